//! Plans with the very providers that the stock clients run.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use wardian_tests::AwsProject;

use super::engine::{WORKLOADS, workload};
use super::measure::{Cost, race};
use super::score::Scores;

const SIZE: usize = 1000;
const TARGET: f64 = 2.0;

pub fn run(scores: &mut Scores) -> Result<()> {
    let aws = AwsProject::example();
    let times = race(|client| {
        let name = format!("{client:?}").to_lowercase();
        plan(|args| aws.command(&name, args))
    })?;
    scores.faster("plan, examples/aws", times, TARGET);

    for name in WORKLOADS {
        let times = race(|client| {
            let project = workload(name, SIZE);
            plan(|args| client.command(project.use_stock_builds(), args))
        })?;
        scores.faster(format_args!("plan, stock providers, {SIZE} in {name}"), times, TARGET);
    }
    Ok(())
}

fn plan(command: impl Fn(&[&str]) -> Command) -> Result<Duration> {
    Cost::of(&mut command(&["init"]))?;
    // Fills the schema cache, and the system's cache of the programs' files.
    Cost::of(&mut command(&["validate"]))?;
    Ok(Cost::typical(|| Cost::of(&mut command(&["plan", "-no-color"])))?.time)
}
