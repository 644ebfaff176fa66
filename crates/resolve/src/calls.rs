//! Follows module calls. `init` and the other commands differ only in where a package comes from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_addr::version::Constraint;
use wardian_addr::{ModulePath, Origin};
use wardian_interface::descend;
use wardian_lang::{ModuleCall, ModuleFiles};
use wardian_syntax::Diagnostic;

use crate::contents::Contents;
use crate::fetch::Fetched;
use crate::listing::{Listed, ModuleList};
use crate::source::{self, Location, Source};
use crate::store::Expected;
use crate::{Lock, Pinned, Project, Result, trust};

/// A call to a package.
pub(crate) struct Wanted {
    pub(crate) path: ModulePath,
    pub(crate) key: String,
    pub(crate) source: Source,
    pub(crate) constraint: Option<Constraint>,
}

/// A package that has been verified.
#[derive(Clone)]
pub(crate) struct Obtained {
    pub(crate) pinned: Pinned,
    /// How to find it in the store.
    pub(crate) expected: Expected,
    pub(crate) contents: Arc<Contents>,
}

#[derive(Default)]
pub(crate) struct Calls {
    /// By the directory that each is installed in.
    packages: HashMap<PathBuf, Package>,
    /// What each call to a package led to, by its key.
    targets: HashMap<String, String>,
    /// Every call so far, local ones too.
    pub(crate) list: ModuleList,
}

struct Package {
    origin: Origin,
    version: Option<String>,
    /// `None` for a checkout, which is read as it is.
    contents: Option<Arc<Contents>>,
    is_from_disk: bool,
    modules: HashMap<String, Arc<ModuleFiles>>,
}

impl Calls {
    /// `obtain` supplies verified contents. Calls within a package are answered from those, and
    /// never from the disk.
    pub(crate) fn read(
        &mut self,
        project: &Project,
        (path, call, parent): (&ModulePath, &ModuleCall, &ModuleFiles),
        obtain: impl FnOnce(&Wanted) -> Result<Obtained>,
    ) -> Result<Arc<ModuleFiles>> {
        let files = match &parent.origin {
            _ if !call.is_local() => {
                self.wanted(path, call, parent).and_then(|it| self.enter(project, it, obtain))
            }
            Origin::Project => project.local_module(path, call, parent),
            Origin::Installed { address, dir } => {
                let from = parent.dir.strip_prefix(dir).ok().and_then(Path::to_str);
                let subdir = from.and_then(|from| descend(from, &call.source));
                self.module(dir, &subdir.ok_or_else(|| escape(address, call))?)
            }
        };
        let files = files.map_err(|error| locate(error, path, call))?;
        self.list.add(Listed::new(path, call, &files));
        Ok(files)
    }

    pub(crate) fn wanted(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Wanted> {
        let (key, source) = (path.key(), Source::parse(&call.source)?);
        if !source::is_call_key(&key) || key == ModuleList::FILE_NAME {
            let detail = format!("{key:?} cannot name a directory. Shorten or rename the calls.");
            return Err(Diagnostic::error("Invalid module call name", detail));
        }
        if let Origin::Installed { address, dir } = &parent.origin
            && source.is_on_disk()
            && source.git().is_none()
            && self.packages.get(dir).is_some_and(|package| !package.is_from_disk)
        {
            let detail = format!("{address} may not take a module from this machine's {source}.");
            return Err(Diagnostic::error("Module source leaves its package", detail));
        }
        let invalid = |detail: String| Diagnostic::error("Invalid version constraint", detail);
        let constraint = call.version.as_deref().map(Constraint::module).transpose();
        let constraint = constraint.map_err(|error| invalid(format!("{error}.")))?;
        match &source.location {
            Location::Git(git) if constraint.is_some() && git.reference().is_some() => {
                Err(invalid("Give a git source either `version` or `?ref=`, not both.".into()))
            }
            Location::Archive(_) | Location::Directory(_) if constraint.is_some() => {
                let detail = "Only a registry or a git repository has versions. A registry's \
                              address starts with its host, and has no https://.";
                Err(invalid(detail.into()))
            }
            _ => Ok(Wanted { path: path.clone(), key, source, constraint }),
        }
    }

    fn enter(
        &mut self,
        project: &Project,
        wanted: Wanted,
        obtain: impl FnOnce(&Wanted) -> Result<Obtained>,
    ) -> Result<Arc<ModuleFiles>> {
        let Wanted { path, key, source, constraint } = &wanted;
        let (dir, version, contents, subdir, label) = match project.checkouts.of(source) {
            Some(dir) => {
                let version = constraint
                    .as_ref()
                    .map(Constraint::floor)
                    .filter(|_| source.package().is_some());
                (dir.clone(), version, None, source.subdir.clone(), String::new())
            }
            None => {
                let Obtained { pinned, contents, .. } = obtain(&wanted)?;
                let top = pinned.unsigned().map_or("", |pin| &pin.subdir);
                let subdir = contents.expand(&descend(top, &source.subdir).unwrap_or_default());
                let version = pinned.version().filter(|_| source.package().is_some()).cloned();
                (project.module_dir(key), version, Some(contents), subdir, pinned.label())
            }
        };

        // Each call gets a directory of its own, so the loader could not see this kind of cycle.
        let address = source.address();
        let target = format!("{address} {label} {subdir}");
        let mut callers = key.match_indices('.').map(|(end, _)| &key[..end]);
        if callers.any(|caller| self.targets.get(caller) == Some(&target)) {
            let detail = format!("{path} leads back to {address} {label}, which calls it.");
            return Err(Diagnostic::error("Module calls itself", detail));
        }
        let package = Package {
            origin: Origin::Installed { address: address.into(), dir: dir.clone() },
            version: version.map(|version| version.to_string()),
            is_from_disk: contents.is_none() || source.is_on_disk(),
            contents,
            modules: HashMap::new(),
        };
        self.packages.insert(dir.clone(), package);
        self.targets.insert(key.clone(), target);
        self.module(&dir, &subdir)
    }

    fn module(&mut self, top: &Path, subdir: &str) -> Result<Arc<ModuleFiles>> {
        let missing = || {
            let (top, subdir) = (top.display(), if subdir.is_empty() { "." } else { subdir });
            let detail = format!("The package for {top} has no configuration files in {subdir:?}.");
            Diagnostic::error("No such module in the package", detail)
        };
        let package = self.packages.get_mut(top).ok_or_else(missing)?;
        if let Some(known) = package.modules.get(subdir) {
            return Ok(known.clone());
        }
        let dir = if subdir.is_empty() { top.to_owned() } else { top.join(subdir) };
        let (origin, version) = (package.origin.clone(), package.version.clone());
        let files = match &package.contents {
            Some(contents) => contents.module_files(subdir),
            None => ModuleFiles::read_dir(&dir, origin.clone()).ok().map(|read| read.files),
        };
        let files =
            Arc::new(ModuleFiles { dir, origin, version, files: files.ok_or_else(missing)? });
        package.modules.insert(subdir.to_owned(), files.clone());
        Ok(files)
    }
}

impl Wanted {
    /// Whether a version is to be chosen, as opposed to a ref or a URL being followed.
    pub(crate) fn has_versions(&self) -> bool {
        self.source.package().is_some() || self.constraint.is_some()
    }

    /// The lock's entry for this call, or why it has none that fits.
    pub(crate) fn locked<'l>(&self, project: &'l Project) -> Result<&'l Pinned, String> {
        project.in_lock(|lock| self.locked_in(lock, project))
    }

    fn locked_in<'l>(&self, lock: &'l Lock, project: &Project) -> Result<&'l Pinned, String> {
        let Self { path, key, source, .. } = self;
        let Some(pinned) = lock.modules.get(key) else {
            return Err(format!("{path} ({source}) is not locked"));
        };
        let must_be_signed = |package| trust::expects_signatures(project, package);
        match self.misfit(pinned) {
            Some(reason) => Err(format!("{path} {reason}")),
            None if pinned.signed().is_none() && source.package().is_some_and(must_be_signed) => {
                Err(format!("{path} is locked as unsigned, but its namespace has trusted keys"))
            }
            None => Ok(pinned),
        }
    }

    /// Why an entry is not an answer to this call.
    pub(crate) fn misfit(&self, pinned: &Pinned) -> Option<String> {
        let (source, address, label) = (&self.source, pinned.address(), pinned.label());
        if address != source.address() {
            return Some(format!("is locked to {address}, but now calls {}", source.address()));
        } else if pinned.unsigned().and_then(|pin| pin.query) != source.query_digest() {
            return Some("is locked with another query or checksum".to_owned());
        }
        let any = Constraint::default();
        match (self.constraint.as_ref().or(source.package().map(|_| &any)), source.git()) {
            (Some(constraint), _) if !pinned.version().is_some_and(|it| constraint.allows(it)) => {
                Some(format!("is locked at {label}, which does not meet \"{constraint}\""))
            }
            (None, Some(git))
                if !pinned.revision().is_some_and(|it| it.answers(git.reference())) =>
            {
                let asked = git.reference().unwrap_or("the default branch");
                Some(format!("is locked at {label}, but now asks for {asked}"))
            }
            _ => None,
        }
    }
}

impl From<Fetched> for Obtained {
    fn from(Fetched { pin, expected, contents, .. }: Fetched) -> Self {
        Self { pinned: Pinned::Signed(pin), expected, contents }
    }
}

/// A place makes the message quote the source's line, which must not show a password.
fn locate(mut error: Diagnostic, path: &ModulePath, call: &ModuleCall) -> Diagnostic {
    if source::may_hold_secret(&call.source) {
        error.detail += &format!("\n\nThis is the source of {path}.");
        return Diagnostic { span: None, ..error };
    }
    if error.span.is_some() { error } else { error.at(call.source_span) }
}

fn escape(package: &str, call: &ModuleCall) -> Diagnostic {
    let detail = format!(
        "The path {:?} leaves {package}. A package can call only its own directories and \
         other packages.",
        call.source
    );
    Diagnostic::error("Local module path leaves its package", detail).at(call.source_span)
}
