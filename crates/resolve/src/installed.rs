//! Installed packages, verified again each time that they are used.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use wardian_addr::{ModulePath, ProviderAddr};
use wardian_grants::Settings;
use wardian_lang::{ModuleCall, ModuleFiles, ModuleReader, Requirement};
use wardian_package::{Manifest, Tree, read_dir};
use wardian_syntax::Diagnostic;

use crate::calls::Calls;
use crate::contents::Contents;
use crate::providers::{self, Demands};
use crate::store::{Expected, Store};
use crate::{Home, Lock, Pin, Project, Result, trust};

const CHANGES_SHOWN: usize = 10;

/// Reads modules and providers for every command but `init`. With only local modules and built-in
/// providers, it needs no lock and no `init`.
pub struct Installed {
    project: Project,
    calls: Calls,
}

pub enum ProviderCode {
    Builtin,
    /// The very bytes that were hashed. All that the provider requests has been granted.
    Component(Vec<u8>),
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

    /// `requirements` is empty for a provider that only the state mentions. `builtin_version` is
    /// the sandbox's answer for this address.
    pub fn provider(
        &self,
        provider: &ProviderAddr,
        requirements: &[Requirement],
        builtin_version: Option<&str>,
    ) -> Result<ProviderCode> {
        let demands = Demands::new(provider, requirements)?;
        self.provider_code(&demands, builtin_version).map_err(|error| demands.locate(error))
    }

    fn provider_code(&self, demands: &Demands<'_>, builtin: Option<&str>) -> Result<ProviderCode> {
        let (project, provider) = (&self.project, demands.provider);
        let Some(package) = demands.package(builtin)? else { return Ok(ProviderCode::Builtin) };
        let pin = demands.locked(&project.lock).map_err(needs_init)?;
        let contents = verify(project, pin, &project.provider_dir(&package))?;
        let invalid = |error| providers::invalid_package(pin, error);
        let (manifest, component) = contents.provider_files().map_err(invalid)?;
        let requests = Manifest::requests(manifest).map_err(invalid)?;
        providers::check_grant(&project.settings, provider, &pin.version, &requests, None)?;
        Ok(ProviderCode::Component(component.to_vec()))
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
