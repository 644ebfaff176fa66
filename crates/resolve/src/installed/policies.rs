//! What policies need of the installed packages.

use wardian_policy::Files;
use wardian_syntax::Diagnostic;

use super::{Installed, needs_init, verify_into};
use crate::contents::Contents;
use crate::{Result, Source, policies};

impl Installed {
    /// The files of a published set, which have just been checked against the lock.
    pub fn policies(&self, address: &str) -> Result<Files> {
        let project = &self.project;
        let wanted = policies::wanted(project)?.remove(&Source::parse(address)?.address());
        let wanted =
            wanted.ok_or_else(|| needs_init(format_args!("{address} is not a policy set")))?;
        let pinned = wanted.locked(project).map_err(needs_init)?;
        let contents = verify_into(
            Contents::of_policies(),
            project,
            pinned,
            &project.module_dir(&wanted.key),
        )?;
        Files::of(address.as_ref(), contents.into_files())
            .map_err(|error| Diagnostic::error("Invalid policy set", error.to_string()))
    }

    /// For `data.wardian.lock`. `with_marks` asks the registries what has been withdrawn since.
    pub fn describe_lock(&self, with_marks: bool) -> Result<serde_json::Value> {
        policies::describe_lock(&self.project, with_marks)
    }
}
