//! `drift` over many small roots, beside a loop of `tofu plan`.

use std::os::unix::fs::symlink;
use std::time::Duration;

use anyhow::Result;
use wardian_tests::Project;

use super::measure::{Client, Cost};
use super::score::Scores;

const ROOTS: usize = 100;
const LOCK: &str = ".terraform.lock.hcl";
const MAIN: &str = r#"resource "random_id" "name" {
  byte_length = 4
}

resource "terraform_data" "server" {
  count = 4
  input = "${random_id.name.hex}-${count.index}"
}

output "servers" {
  value = terraform_data.server[*].output
}
"#;

pub fn run(scores: &mut Scores) -> Result<()> {
    let (ours, theirs) = (Project::new(), Project::with_main(MAIN));
    let dirs = Vec::from_iter((0..ROOTS).map(|index| format!("root-{index}")));
    for dir in &dirs {
        ours.write(format!("{dir}/main.tf"), MAIN);
    }
    Client::Wardian.cost(&ours, ["run", "--all", "apply", "-auto-approve"])?;
    let drift = Cost::typical(|| Client::Wardian.cost(&ours, ["drift"]))?;

    // One `init` and one apply serve every root, since only the plans are timed.
    Client::Tofu.cost(&theirs, ["init"])?;
    Client::Tofu.cost(&theirs, ["apply", "-auto-approve"])?;
    let mut looped = Duration::ZERO;
    for dir in &dirs {
        for file in ["main.tf", LOCK, "terraform.tfstate"] {
            theirs.write(format!("{dir}/{file}"), theirs.read(file));
        }
        symlink(theirs.path(".terraform"), theirs.path(dir).join(".terraform"))?;
        let plan = [&format!("-chdir={dir}"), "plan", "-detailed-exitcode", "-lock=false"];
        looped += Client::Tofu.cost(&theirs, plan)?.time;
    }
    scores.faster(format_args!("drift, {ROOTS} roots"), (drift.time, looped), 30.0);
    Ok(())
}
