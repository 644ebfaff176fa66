//! The commands other than plan and apply, and the very first run on a machine.

use std::fs::File;

use anyhow::Result;
use wardian_tests::Project;

use super::growth::blocks;
use super::measure::{Client, Cost, race};
use super::score::Scores;

const TARGET: f64 = 10.0;
pub const COMMANDS: [&[&str]; 7] = [
    &["validate"],
    &["fmt", "-check"],
    &["show", "-json"],
    &["output"],
    &["state", "list"],
    &["console"],
    &["test"],
];
/// The largest component comes first.
const ALL_BUILT_IN: [&str; 5] = [
    r#"resource "tls_private_key" "a" { algorithm = "ED25519" }"#,
    r#"resource "null_resource" "a" {}"#,
    r#"resource "random_pet" "a" {}"#,
    r#"resource "time_static" "a" {}"#,
    "resource \"local_file\" \"a\" {\n filename = \"a\"\n content = \"a\"\n}",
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
    // A peer takes minutes to test 1,000 blocks.
    for (size, commands) in [(12, &COMMANDS[..]), (1000, &COMMANDS[..COMMANDS.len() - 1])] {
        let projects =
            [Client::Wardian, Client::Tofu, Client::Terraform].map(|client| applied(client, size));
        let projects = projects.into_iter().collect::<Result<Vec<_>>>()?;
        for &args in commands {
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
    for (name, main) in [("one provider", &ALL_BUILT_IN[..1]), ("five providers", &ALL_BUILT_IN)] {
        let times = race(|client| Ok(Cost::typical(|| first_run(client, &main.join("\n")))?.time))?;
        scores.faster(format_args!("first init and plan, {name}"), times, 1.0);
    }
    Ok(())
}

pub fn applied(client: Client, size: usize) -> Result<Project> {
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

/// With nothing in any cache of Wardian's. The peers install from a directory on this machine.
fn first_run(client: Client, main: &str) -> Result<Cost> {
    let project = Project::with_main(main);
    let cost =
        |name| Cost::of(client.command(&project, [name]).env_remove("WARDIAN_COMPILE_CACHE"));
    let (init, plan) = (cost("init")?, cost("plan")?);
    Ok(Cost { time: init.time + plan.time, ..plan })
}
