//! Keys and certificates pass between the built-in `tls` provider and the stock one.

use wardian_tests::{Project, Run, repository};

use crate::state::peer;

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const EXPECT_NO_CHANGES: [&str; 2] = ["plan", "-detailed-exitcode"];

/// Each plan reads the other's keys and certificates, and its outputs must come out the same.
#[test]
fn each_reads_what_the_other_issued() {
    let main = std::fs::read(repository().join("tests/fixtures/certificates/main.tf")).unwrap();
    let [ours, theirs] = [&main, &main].map(Project::with_main);
    let tofu = |project, args: &[&str]| Run::of(&mut peer(project, "tofu", args)).exits(0);

    ours.ok(APPLY);
    tofu(&ours, &["init"]);
    tofu(&ours, &EXPECT_NO_CHANGES);

    tofu(&theirs, &["init"]);
    tofu(&theirs, &APPLY);
    theirs.ok(EXPECT_NO_CHANGES);
}
