//! Modules from every kind of source: locking, installing, and the commands around that.

mod archives;
mod commands;
mod git;
mod locks;
mod stores;

use wardian_tests::{Project, Run};

/// Installs and applies, which prints what each module says.
#[track_caller]
fn applied(project: &Project) -> Run {
    project.ok(["init"]);
    project.ok(["apply", "-auto-approve"])
}
