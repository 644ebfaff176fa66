//! Installed packages, verified again each time that they are used.

mod audit;
mod policies;
mod providers;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use wardian_addr::ModulePath;
use wardian_grants::Settings;
use wardian_lang::{ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::{Kind, Tree, read_dir};
use wardian_syntax::Diagnostic;

pub use self::providers::ProviderCode;
use crate::calls::{Calls, Obtained};
use crate::contents::Contents;
use crate::store::{Expected, Store};
use crate::{Home, Lock, Pin, Pinned, Project, Result, trust};

const CHANGES_SHOWN: usize = 10;

/// Reads modules and providers for every command but `init`. With only local modules and built-in
/// providers, it needs no lock and no `init`.
pub struct Installed {
    project: Project,
    calls: Calls,
}

impl Installed {
    pub fn open(root: &Path, data_dir: &Path, home: &Home, settings: &Settings) -> Result<Self> {
        let project = Project::open(root, data_dir, home, settings)?;
        if let Some(warning) = project.checkouts.warning().filter(|_| !project.lock_path.exists()) {
            return Err(needs_init(warning.detail.trim_end_matches('.')));
        }
        Ok(Self { project, calls: Calls::default() })
    }

    /// Identifies the locked packages, for a saved plan.
    pub fn lock_digest(&self) -> String {
        let suffix = if self.project.checkouts.is_empty() { "" } else { " with overrides" };
        format!("{}{suffix}", self.project.lock.digest())
    }

    /// What each run must tell its user.
    pub fn warning(&self) -> Option<Diagnostic> {
        self.project.checkouts.warning()
    }

    pub fn lock(&self) -> &Lock {
        &self.project.lock
    }

    /// Verifies the package that a call installed, if the call is to one. A saved plan carries its
    /// configuration, but its modules can still read their other files from the disk.
    pub fn verify_module(&self, path: &ModulePath) -> Result<()> {
        let key = path.key();
        let Some(pinned) = self.project.lock.modules.get(&key) else { return Ok(()) };
        verify_pinned(&self.project, pinned, &self.project.module_dir(&key)).map(drop)
    }
}

impl ModuleReader for Installed {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>> {
        let project = &self.project;
        self.calls.read(project, (path, call, parent), |wanted| {
            let pinned = wanted.locked(project).map_err(needs_init)?.clone();
            let contents =
                verify_pinned(project, &pinned, &project.module_dir(&wanted.key))?.into();
            Ok(Obtained { expected: Expected::tree(pinned.digest()), pinned, contents })
        })
    }
}

fn verify(project: &Project, pin: &Pin, dir: &Path) -> Result<Contents> {
    verify_pinned(project, &Pinned::Signed(pin.clone()), dir)
}

fn verify_pinned(project: &Project, pinned: &Pinned, dir: &Path) -> Result<Contents> {
    let kind = pinned.signed().map_or(Kind::Module, |it| it.source.kind());
    verify_into(Contents::new(kind), project, pinned, dir)
}

fn verify_into(
    mut contents: Contents,
    project: &Project,
    pinned: &Pinned,
    dir: &Path,
) -> Result<Contents> {
    let (source, version) = (pinned.address(), pinned.label());
    pinned.signed().map_or(Ok(()), |pin| trust::check_pin(project, pin))?;
    let dir = project.path(dir);
    if !dir.exists() {
        return Err(needs_init(format_args!("{source} {version} is locked, but not installed")));
    }
    let findings = match read_dir(&dir, |entry| contents.keep(entry)) {
        Ok(tree) if tree.digest() == pinned.digest() => return Ok(contents),
        Ok(tree) => describe_changes(project, pinned, &dir, &tree),
        Err(error) => format!("  {error}"),
    };
    let detail = format!(
        "{} should hold {source} {version}, but does not match the digest in {}:\n{findings}\n\n\
         None of it was run. Run `wardian init` to install the locked version again.",
        dir.display(),
        Lock::FILE_NAME,
    );
    Err(Diagnostic::error("Installed package failed verification", detail))
}

/// Names the changed files, when the store still has the original to compare with.
fn describe_changes(project: &Project, pinned: &Pinned, dir: &Path, found: &Tree) -> String {
    let (store, tree) = (Store::of(project), pinned.digest());
    let release = pinned.signed().and_then(|pin| store.release(&pin.source, &pin.version));
    let expected = Expected { archive: release.map(|release| release.archive), tree };
    let original = store.read(expected, |_| Ok(())).ok();
    let mut lines = vec![format!("  locked {tree}\n  found  {}", found.digest())];
    if let Some(original) = &original {
        let changes = found.changes_from(original).take(CHANGES_SHOWN);
        lines.extend(changes.map(|(path, change)| format!("  {}/{path} {change}", dir.display())));
    }
    lines.join("\n")
}

fn needs_init(reason: impl Display) -> Diagnostic {
    Diagnostic::error("Dependency not installed", format!("{reason}. Run `wardian init`."))
}
