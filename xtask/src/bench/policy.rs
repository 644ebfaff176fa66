//! The starter set on a plan of 1,000 AWS resources, beside `opa eval`.

use anyhow::{Result, ensure};
use wardian_tests::AwsProject;

use super::measure::{Client, Cost};
use super::score::Scores;

pub fn run(scores: &mut Scores) -> Result<()> {
    let aws = AwsProject::breaking_policies();
    let plan = aws.write_plan_json("wardian", 125);
    ensure!(aws.denials_of_wardian(&plan) == aws.denials_of_opa(&plan), "the verdicts differ");
    let check = || Client::Wardian.command(&aws.project, ["policy", "check", "--json", &plan]);
    let ours = Cost::typical(|| Cost::of_status(&mut check(), 1))?;
    let theirs = Cost::typical(|| Cost::of(&mut aws.opa_eval(&plan)))?;
    scores.faster("starter policies, 1000 resources", (ours.time, theirs.time), 2.0);
    Ok(())
}
