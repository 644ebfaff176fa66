//! Plan, apply, an unchanged plan and destroy, on the configurations in `bench/workloads`.

use std::fs::File;
use std::io::BufReader;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use wardian_tests::{Project, files_under, repository};

use super::measure::{Client, Cost};
use super::score::Scores;

pub const WORKLOADS: [&str; 3] = ["modules", "pairs", "refs"];
pub const STEPS: [&str; 4] = ["plan", "apply", "unchanged plan", "destroy"];

/// The number of instances and the output `check`, which every client must agree on.
type Reached = (usize, serde_json::Value);

pub fn run(scores: &mut Scores, size: usize, target: f64) -> Result<()> {
    let mut races = Vec::new();
    let mut memory = (0.0, String::new());
    for name in WORKLOADS {
        let (ours, reached) = cycle(Client::Wardian, &workload(name, size))?;
        for peer in Client::PEERS {
            let (theirs, also) = cycle(peer, &workload(name, size))?;
            ensure!(reached == also, "{peer:?} reached {also:?}, but Wardian reached {reached:?}");
            races.push((ours, theirs));
            let (ours, theirs) = (peak(&ours), peak(&theirs));
            if ours / theirs > memory.0 {
                memory = (ours / theirs, format!("{ours:.1} MB against {theirs:.1} MB"));
            }
        }
    }
    for (step, name) in STEPS.iter().enumerate() {
        let times = races.iter().map(|(ours, theirs)| (ours[step].time, theirs[step].time));
        let gain = |(ours, theirs): &(_, std::time::Duration)| theirs.div_duration_f64(*ours);
        let worst = times.min_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or_default();
        scores.faster(format_args!("{name}, {size} resources"), worst, target);
    }
    scores.at_most(format_args!("memory, {size} resources"), memory.0, 0.25, memory.1);
    Ok(())
}

pub fn workload(name: &str, size: usize) -> Project {
    let project = Project::new();
    for (path, text) in files_under(&repository().join("bench/workloads").join(name)) {
        project.write(path, text);
    }
    project.write("terraform.tfvars", format!("n = {size}\n"));
    project
}

pub fn cycle(client: Client, project: &Project) -> Result<([Cost; 4], Reached)> {
    client.cost(project, ["init"])?;
    // Fills the compile cache, and the system's cache of the programs' files.
    client.cost(project, ["validate"])?;
    let mut reached = Reached::default();
    let costs = Cost::typical_of_steps(|| {
        let plan = client.cost(project, ["plan", "-no-color"])?;
        let apply = client.cost(project, ["apply", "-no-color", "-auto-approve"])?;
        reached = read_state(project)?;
        let unchanged = client.cost(project, ["plan", "-no-color", "-detailed-exitcode"])?;
        Ok([
            plan,
            apply,
            unchanged,
            client.cost(project, ["destroy", "-no-color", "-auto-approve"])?,
        ])
    })?;
    Ok((costs, reached))
}

pub fn peak(costs: &[Cost]) -> f64 {
    costs.iter().map(|cost| cost.megabytes).fold(0.0, f64::max)
}

/// Keeps little of the state, because a child's peak memory starts from that of this process.
fn read_state(project: &Project) -> Result<Reached> {
    #[derive(Deserialize)]
    struct State {
        resources: Vec<Resource>,
        outputs: serde_json::Value,
    }
    #[derive(Deserialize)]
    struct Resource {
        instances: Vec<IgnoredAny>,
    }
    let file = BufReader::new(File::open(project.path("terraform.tfstate"))?);
    let State { resources, mut outputs } = serde_json::from_reader(file)?;
    let instances = resources.iter().map(|resource| resource.instances.len()).sum();
    Ok((instances, outputs["check"]["value"].take()))
}
