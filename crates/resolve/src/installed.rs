//! Installed packages, verified again each time that they are used.

mod providers;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use wardian_addr::ModulePath;
use wardian_grants::Settings;
use wardian_lang::{ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::{Tree, read_dir};
use wardian_syntax::Diagnostic;

pub use self::providers::ProviderCode;
use crate::calls::Calls;
use crate::contents::Contents;
use crate::store::{Expected, Store};
use crate::{Home, Lock, Pin, Project, Result, trust};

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
        Ok(Self { project, calls: Calls::default() })
    }

    /// Identifies the locked packages, for a saved plan.
    pub fn lock_digest(&self) -> String {
        self.project.lock.digest().to_string()
    }

    pub fn lock(&self) -> &Lock {
        &self.project.lock
    }

    /// Verifies the package that a call installed, if the call is to one. A saved plan carries its
    /// configuration, but its modules can still read their other files from the disk.
    pub fn verify_module(&self, path: &ModulePath) -> Result<()> {
        let key = path.key();
        let Some(pin) = self.project.lock.modules.get(&key) else { return Ok(()) };
        verify(&self.project, pin, &self.project.module_dir(&key)).map(drop)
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
            let pin = wanted.locked(&project.lock).map_err(needs_init)?;
            let contents = verify(project, pin, &project.module_dir(&wanted.key))?;
            Ok((pin.version.clone(), contents.into()))
        })
    }
}

fn verify(project: &Project, pin: &Pin, dir: &Path) -> Result<Contents> {
    let Pin { source, version, digest, .. } = pin;
    trust::check_pin(project, pin)?;
    let dir = project.path(dir);
    if !dir.exists() {
        return Err(needs_init(format_args!("{source} {version} is locked, but not installed")));
    }
    let mut contents = Contents::new(source.kind());
    let findings = match read_dir(&dir, |entry| contents.keep(entry)) {
        Ok(tree) if tree.digest() == *digest => return Ok(contents),
        Ok(tree) => describe_changes(&project.home, pin, &dir, &tree),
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
fn describe_changes(home: &Home, pin: &Pin, dir: &Path, found: &Tree) -> String {
    let store = Store::new(home);
    let original = store.release(&pin.source, &pin.version).and_then(|release| {
        store.read(Expected { archive: release.archive, tree: pin.digest }, |_| Ok(())).ok()
    });
    let mut lines = vec![format!("  locked {}\n  found  {}", pin.digest, found.digest())];
    if let Some(original) = &original {
        let changes = found.changes_from(original).take(CHANGES_SHOWN);
        lines.extend(changes.map(|(path, change)| format!("  {}/{path} {change}", dir.display())));
    }
    lines.join("\n")
}

fn needs_init(reason: impl Display) -> Diagnostic {
    Diagnostic::error("Dependency not installed", format!("{reason}. Run `wardian init`."))
}
