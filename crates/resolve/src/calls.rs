//! Follows module calls. `init` and the other commands differ only in where a package comes from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_addr::version::Constraint;
use wardian_addr::{ModulePath, Origin};
use wardian_interface::descend;
use wardian_lang::{LocalModules, ModuleCall, ModuleFiles, ModuleReader};
use wardian_package::{PackageAddr, Version};
use wardian_syntax::Diagnostic;

use crate::contents::Contents;
use crate::source::{self, Source};
use crate::{Lock, Pin, Project, Result};

/// A call to a module in a registry.
pub(crate) struct Wanted<'a> {
    pub(crate) path: &'a ModulePath,
    pub(crate) key: String,
    pub(crate) package: PackageAddr,
    pub(crate) constraint: Constraint,
}

#[derive(Default)]
pub(crate) struct Calls {
    /// By the directory that each is installed in.
    packages: HashMap<PathBuf, Package>,
    /// What each registry call led to, by its key.
    targets: HashMap<String, (Source, Version)>,
}

struct Package {
    origin: Origin,
    version: Version,
    contents: Arc<Contents>,
    modules: HashMap<String, Arc<ModuleFiles>>,
}

impl Calls {
    /// `obtain` supplies verified contents. Calls within a package are answered from those, and
    /// never from the disk.
    pub(crate) fn read(
        &mut self,
        project: &Project,
        (path, call, parent): (&ModulePath, &ModuleCall, &ModuleFiles),
        obtain: impl FnOnce(&Wanted<'_>) -> Result<(Version, Arc<Contents>)>,
    ) -> Result<Arc<ModuleFiles>> {
        let files = match &parent.origin {
            _ if !call.is_local() => self.registry_module(project, path, call, obtain),
            Origin::Project => LocalModules.read(path, call, parent),
            Origin::Installed { address, dir } => {
                let from = parent.dir.strip_prefix(dir).ok().and_then(Path::to_str);
                let subdir = from.and_then(|from| descend(from, &call.source));
                self.module(dir, &subdir.ok_or_else(|| escape(address, call))?)
            }
        };
        files.map_err(|error| if error.span.is_some() { error } else { error.at(call.source_span) })
    }

    fn registry_module(
        &mut self,
        project: &Project,
        path: &ModulePath,
        call: &ModuleCall,
        obtain: impl FnOnce(&Wanted<'_>) -> Result<(Version, Arc<Contents>)>,
    ) -> Result<Arc<ModuleFiles>> {
        let source = Source::parse(&call.source)?;
        let wanted = Wanted::new(path, call, source.package.clone())?;
        let (version, contents) = obtain(&wanted)?;
        let Wanted { key, package, .. } = wanted;

        // Each call gets a directory of its own, so the loader could not see this kind of cycle.
        let target = (source.clone(), version.clone());
        let mut callers = key.match_indices('.').map(|(end, _)| &key[..end]);
        if callers.any(|caller| self.targets.get(caller) == Some(&target)) {
            let detail = format!("{path} leads back to {package} {version}, which calls it.");
            return Err(Diagnostic::error("Module calls itself", detail));
        }
        let dir = project.module_dir(&key);
        let origin = Origin::Installed { address: package.to_string().into(), dir: dir.clone() };
        let package = Package { origin, version, contents, modules: HashMap::new() };
        self.packages.insert(dir.clone(), package);
        self.targets.insert(key, target);
        self.module(&dir, &source.subdir)
    }

    fn module(&mut self, dir: &Path, subdir: &str) -> Result<Arc<ModuleFiles>> {
        let missing = || {
            let (dir, subdir) = (dir.display(), if subdir.is_empty() { "." } else { subdir });
            let detail = format!("The package for {dir} has no configuration files in {subdir:?}.");
            Diagnostic::error("No such module in the package", detail)
        };
        let package = self.packages.get_mut(dir).ok_or_else(missing)?;
        if let Some(known) = package.modules.get(subdir) {
            return Ok(known.clone());
        }
        let files = Arc::new(ModuleFiles {
            dir: if subdir.is_empty() { dir.to_owned() } else { dir.join(subdir) },
            origin: package.origin.clone(),
            version: Some(package.version.to_string()),
            files: package.contents.module_files(subdir).ok_or_else(missing)?,
        });
        package.modules.insert(subdir.to_owned(), files.clone());
        Ok(files)
    }
}

impl<'a> Wanted<'a> {
    fn new(path: &'a ModulePath, call: &ModuleCall, package: PackageAddr) -> Result<Self> {
        let key = path.key();
        if !source::is_call_key(&key) {
            let detail = format!("{key:?} cannot name a directory. Shorten or rename the calls.");
            return Err(Diagnostic::error("Invalid module call name", detail));
        }
        let constraint = call.version.as_deref().map(Constraint::module).transpose();
        let constraint = constraint.map_err(|error| {
            Diagnostic::error("Invalid version constraint", format!("{error}."))
                .at_opt(call.version_span)
        })?;
        Ok(Self { path, key, package, constraint: constraint.unwrap_or_default() })
    }

    /// The lock's entry for this call, or why it has none that fits.
    pub(crate) fn locked<'l>(&self, lock: &'l Lock) -> Result<&'l Pin, String> {
        let Self { path, key, package, constraint } = self;
        match lock.modules.get(key) {
            None => Err(format!("{path} ({package}) is not locked")),
            Some(Pin { source, .. }) if source != package => {
                Err(format!("{path} is locked to {source}, but now calls {package}"))
            }
            Some(Pin { version, .. }) if !constraint.allows(version) => {
                Err(format!("{path} is locked at {version}, which does not meet \"{constraint}\""))
            }
            Some(pin) => Ok(pin),
        }
    }
}

fn escape(package: &str, call: &ModuleCall) -> Diagnostic {
    let detail = format!(
        "The path {:?} leaves {package}. A package can call only its own directories and \
         other packages.",
        call.source
    );
    Diagnostic::error("Local module path leaves its package", detail).at(call.source_span)
}
