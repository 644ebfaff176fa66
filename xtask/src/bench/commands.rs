//! The commands other than plan and apply, and the very first run on a machine.

use std::fs::File;

use anyhow::Result;
use wardian_tests::Project;

use super::engine::workload;
use super::growth::blocks;
use super::measure::{Client, Cost, race};
use super::score::Scores;

const TARGET: f64 = 10.0;
const COMMANDS: [&[&str]; 7] = [
    &["validate"],
    &["fmt", "-check"],
    &["show", "-json"],
    &["output"],
    &["state", "list"],
    &["console"],
    &["test"],
];
const TESTS: &str = r#"run "plans" {
  command = plan
}

run "applies" {
  assert {
    condition     = output.check == 8
    error_message = "Four bytes make eight digits."
  }
}
"#;

pub fn run(scores: &mut Scores) -> Result<()> {
    for size in [12, 1000] {
        let projects =
            [Client::Wardian, Client::Tofu, Client::Terraform].map(|client| applied(client, size));
        let projects = projects.into_iter().collect::<Result<Vec<_>>>()?;
        for args in COMMANDS {
            let times = race(|client| {
                let project = &projects[client as usize];
                let round = || {
                    Cost::of(
                        client.command(project, args).stdin(File::open(project.path("input"))?),
                    )
                };
                Ok(Cost::typical(round)?.time)
            })?;
            scores.faster(format_args!("{}, {size} blocks", args.join(" ")), times, TARGET);
        }
    }
    let times = race(|client| Ok(Cost::typical(|| first_run(client))?.time))?;
    scores.faster("first init and plan, with no caches", times, 1.0);
    Ok(())
}

fn applied(client: Client, size: usize) -> Result<Project> {
    let project = blocks(size);
    project.write("main.tftest.hcl", TESTS).write("input", "upper(random_id.r0.hex)\n");
    // Every client reads what Wardian wrote, and a peer would take long to write it.
    Client::Wardian.cost(&project, ["apply", "-auto-approve"])?;
    if client == Client::Tofu {
        project.edit("terraform.tfstate", "registry.terraform.io", "registry.opentofu.org");
    }
    client.cost(&project, ["init"])?;
    Ok(project)
}

fn first_run(client: Client) -> Result<Cost> {
    let project = workload("modules", 12);
    let cost =
        |name| Cost::of(client.command(&project, [name]).env_remove("WARDIAN_COMPILE_CACHE"));
    let (init, plan) = (cost("init")?, cost("plan")?);
    Ok(Cost { time: init.time + plan.time, ..plan })
}
