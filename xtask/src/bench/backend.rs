//! An apply whose state and lock are on a real S3 server.

use anyhow::{Result, ensure};
use wardian_tests::{Bucket, Run};

use super::engine::workload;
use super::measure::{Client, Cost};
use super::score::Scores;

const RESOURCES: usize = 1000;

pub fn run(scores: &mut Scores) -> Result<()> {
    let time = |client| Cost::typical(|| apply(client)).map(|cost| cost.time);
    let name = format_args!("apply with S3 state, {RESOURCES} resources");
    scores.faster(name, (time(Client::Wardian)?, time(Client::Tofu)?), 50.0);
    Ok(())
}

fn apply(client: Client) -> Result<Cost> {
    let (bucket, project) = (Bucket::create(), workload("pairs", RESOURCES));
    let settings = format!("{}\nkey = \"state\"\nuse_lockfile = true", bucket.backend_settings());
    project.write("backend.tf", format!("terraform {{\nbackend \"s3\" {{\n{settings}\n}}\n}}\n"));
    let command = |client: Client, args: &[&str]| {
        let mut command = client.command(&project, args);
        command.envs(bucket.environment());
        command
    };
    Cost::of(&mut command(client, &["init"]))?;
    // Fills the compile cache.
    Cost::of(&mut command(client, &["validate"]))?;
    let cost = Cost::of(&mut command(client, &["apply", "-no-color", "-auto-approve"]))?;
    let stored = Run::of(&mut command(Client::Wardian, &["state", "list"])).stdout.lines().count();
    ensure!(stored >= RESOURCES, "{client:?} stored only {stored} resources");
    Ok(cost)
}
