//! The one place that decides a file access or a command.

use std::fmt;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use wardian_addr::{Origin, ProviderAddr};

use crate::{Capabilities, Permit, Settings, names, paths};

/// Whose rights a request is made with.
#[derive(Clone, Copy, Debug)]
pub enum Actor<'a> {
    /// A module, acting through a function, a provisioner or a built-in provider.
    Module(&'a Origin),
    /// A third-party provider, which may do what it requests and the project grants.
    Provider { address: &'a ProviderAddr, requested: &'a Capabilities },
}

impl Actor<'_> {
    fn address(&self) -> String {
        match self {
            Self::Module(Origin::Project) => String::new(),
            Self::Module(Origin::Installed { address, .. }) => address.to_string(),
            Self::Provider { address, .. } => address.to_string(),
        }
    }
}

impl fmt::Display for Actor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(Origin::Project) => f.write_str("The project"),
            Self::Module(_) => write!(f, "Module {}", self.address()),
            Self::Provider { address, .. } => write!(f, "Provider {address}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A write that acts on a link itself, and not on what the link leads to.
    Remove,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Remove => "remove",
        })
    }
}

/// Who was refused what, by which rule, and the command that would allow it if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    pub fn new(actor: impl fmt::Display, act: &str, rule: &str) -> Self {
        Self(format!("{actor} may not {act}: {rule}."))
    }

    fn ungranted(actor: Actor<'_>, act: &str, rule: &str, needed: &Capabilities) -> Self {
        let (refusal, command) =
            (Self::new(actor, act, rule), needed.grant_command(actor.address()));
        Self(format!("{refusal} To allow it, run:\n  {command}"))
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.0
    }
}

#[derive(Debug)]
pub struct Rights {
    root: PathBuf,
    settings: Settings,
    protected: RwLock<Vec<PathBuf>>,
}

impl Rights {
    pub fn new(
        root_dir: impl AsRef<Path>,
        settings: Settings,
        wardian_home: impl AsRef<Path>,
    ) -> Self {
        let root_dir = root_dir.as_ref();
        // If the directory is gone, so is everything that could be allowed in it.
        let root = root_dir.canonicalize().unwrap_or_else(|_| root_dir.to_owned());
        let protected = RwLock::new(vec![wardian_home.as_ref().to_owned()]);
        Self { root, settings, protected }
    }

    /// Puts a path beyond every grant: a data directory, a cache, a state or a saved plan.
    ///
    /// Its companions `NAME.*` and `.NAME.*`, such as journals and backups, go with it. The usual
    /// names (`.terraform`, `*.tfstate*`) are covered without this.
    pub fn protect(&self, path: impl Into<PathBuf>) {
        self.protected.write().push(path.into());
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The root module's directory, which relative paths start from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn file(&self, actor: Actor<'_>, access: Access, path: &Path) -> Result<Permit, Refusal> {
        let act = || format!("{access} {path:?}");
        let refuse = |rule: &str| Refusal::new(actor, &act(), rule);
        let real = match (access, path.parent(), path.file_name()) {
            (Access::Remove, Some(parent), Some(name)) => {
                paths::resolve(&self.root, parent).map(|parent| parent.join(name))
            }
            _ => paths::resolve(&self.root, path),
        };
        let real = real.map_err(|error| refuse(&error.to_string()))?;
        let permit = |scope| Permit { scope, path: real.clone(), regular_only: true };

        let (granted, requested) = match actor {
            Actor::Module(Origin::Project) => {
                return Ok(Permit { regular_only: false, ..permit(real.clone()) });
            }
            Actor::Module(Origin::Installed { address, dir }) => {
                if access == Access::Read
                    && let Ok(package) = paths::resolve(&self.root, dir)
                    && let Ok(inside) = real.strip_prefix(&package)
                    && !inside.iter().any(|name| names::off_limits(name).is_some())
                {
                    return Ok(permit(package));
                }
                (self.settings.module(address), None)
            }
            Actor::Provider { address, requested } => {
                (self.settings.provider(address), Some(requested))
            }
        };
        if let Some(rule) = self.forbids(access, path, &real) {
            return Err(refuse(rule));
        }
        let relevant = |capabilities: &'_ Capabilities| match access {
            Access::Read => self.scope(&capabilities.read, &real),
            Access::Write | Access::Remove => self.scope(&capabilities.write, &real),
        };
        if requested.is_some_and(|requested| relevant(requested).is_none()) {
            return Err(refuse("that is outside the paths that it requests"));
        }
        let mut scope = relevant(granted);
        if access == Access::Read && requested.is_none() {
            // A module must be able to refresh what it has written.
            scope = scope.or_else(|| self.scope(&granted.write, &real));
            scope = scope.or_else(|| self.scope(&["."], &real));
        }
        scope.map(permit).ok_or_else(|| self.ungranted_file(actor, access, &act(), &real))
    }

    /// For file functions.
    pub fn may_read(&self, origin: &Origin, path: &Path) -> Result<(), Refusal> {
        match origin {
            Origin::Project => Ok(()),
            _ => self.file(Actor::Module(origin), Access::Read, path).map(drop),
        }
    }

    pub fn may_execute(&self, actor: Actor<'_>) -> Result<(), Refusal> {
        self.switch(actor, "run commands", Capabilities { exec: true, ..Default::default() })
    }

    pub fn may_read_remote_state(&self, origin: &Origin) -> Result<(), Refusal> {
        let needed = Capabilities { remote_state: true, ..Default::default() };
        self.switch(Actor::Module(origin), "use terraform_remote_state", needed)
    }

    pub fn may_configure_providers(&self, origin: &Origin) -> Result<(), Refusal> {
        let needed = Capabilities { provider_blocks: true, ..Default::default() };
        self.switch(Actor::Module(origin), "have a provider block", needed)
    }

    fn switch(&self, actor: Actor<'_>, act: &str, needed: Capabilities) -> Result<(), Refusal> {
        let granted = match actor {
            Actor::Module(Origin::Project) => return Ok(()),
            Actor::Module(Origin::Installed { address, .. }) => self.settings.module(address),
            Actor::Provider { address, requested } => {
                if !needed.missing_from(requested).is_empty() {
                    return Err(Refusal::new(actor, act, "it does not request that"));
                }
                self.settings.provider(address)
            }
        };
        if needed.missing_from(granted).is_empty() {
            return Ok(());
        }
        Err(Refusal::ungranted(actor, act, "no grant covers that", &needed))
    }

    /// The rule that puts a file beyond every grant.
    fn forbids(&self, access: Access, spelled: &Path, real: &Path) -> Option<&'static str> {
        let below_root = real.strip_prefix(&self.root).unwrap_or(real);
        if let Some(rule) = below_root.iter().find_map(names::off_limits) {
            return Some(rule);
        }
        let protected = self.protected.read();
        let mut protected = protected.iter().flat_map(|path| paths::resolve(&self.root, path));
        if protected.any(|path| real.starts_with(&path) || is_companion(real, &path)) {
            return Some("no grant covers state, plans, the data directory or WARDIAN_HOME");
        }
        let mut names = spelled.file_name().into_iter().chain(below_root);
        (access != Access::Read && names.any(names::is_configuration))
            .then_some("no write grant covers configuration files, wardian.toml or the lock")
    }

    /// The first of `grants` that covers `real`.
    fn scope(&self, grants: &[impl AsRef<Path>], real: &Path) -> Option<PathBuf> {
        grants.iter().map(AsRef::as_ref).find_map(|grant| {
            // A link in the project must not be able to widen a grant that is relative to it.
            let scope = match grant.is_absolute() {
                true => paths::resolve(&self.root, grant).ok()?,
                false => paths::join(&self.root, grant),
            };
            let hides_secrets = real.strip_prefix(&scope).ok()?.iter().any(names::holds_secrets);
            (!hides_secrets).then_some(scope)
        })
    }

    fn ungranted_file(&self, actor: Actor<'_>, access: Access, act: &str, real: &Path) -> Refusal {
        let path = real.strip_prefix(&self.root).unwrap_or(real);
        let rule = match path.iter().any(names::holds_secrets) {
            true => "it may hold secrets, so only a grant that names it covers it",
            false => "no grant covers it",
        };
        let paths = vec![path.to_string_lossy().replace(char::is_control, "?")];
        let needed = match access {
            Access::Read => Capabilities { read: paths, ..Default::default() },
            Access::Write | Access::Remove => Capabilities { write: paths, ..Default::default() },
        };
        Refusal::ungranted(actor, act, rule, &needed)
    }
}

/// Whether `path` is a `NAME.*` or `.NAME.*` beside `of`.
fn is_companion(path: &Path, of: &Path) -> bool {
    let (Some(name), Some(stem)) = (path.file_name(), of.file_name()) else { return false };
    let (name, stem) = (name.to_string_lossy(), format!("{}.", stem.to_string_lossy()));
    path.parent() == of.parent()
        && !of.is_dir()
        && (name.starts_with(&stem) || name.trim_start_matches('.').starts_with(&stem))
}
