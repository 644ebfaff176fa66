//! Which files an actor may touch.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use wardian_addr::Origin;

use super::{Rights, above};
use crate::{Act, Actor, CONFIGURED, Capabilities, Permit, Refusal, names, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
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

impl Rights {
    pub fn file(&self, actor: Actor<'_>, access: Access, path: &Path) -> Result<Permit, Refusal> {
        let act = || Act::File { access, path }.to_string();
        let refuse = |rule: &str| Refusal::new(actor, &act(), rule);
        let real = match (access, path.parent(), path.file_name()) {
            (Access::Remove, Some(parent), Some(name)) => {
                paths::resolve(&self.root, parent).map(|parent| parent.join(name))
            }
            _ => paths::resolve(&self.root, path),
        };
        let real = real.map_err(|error| refuse(&error.to_string()))?;
        let permit = |scope| Permit { scope, path: real.clone(), regular_only: true };

        let Some(bounds) = self.bounds(actor) else {
            return Ok(Permit { regular_only: false, ..permit(real.clone()) });
        };
        if let (Actor::Module(Origin::Installed { dir, .. }), Access::Read) = (actor, access)
            && let Ok(package) = paths::resolve(&self.root, dir)
            && let Ok(inside) = real.strip_prefix(&package)
            && !inside.iter().any(|name| names::off_limits(name).is_some())
        {
            return Ok(permit(package));
        }
        if let (Actor::Stock { .. }, Access::Read, Some(modules)) = (actor, access, &self.modules)
            && let Ok(modules) = paths::resolve(&self.root, modules)
            && let Ok(inside) = real.strip_prefix(&modules)
            && !self.root.starts_with(&modules)
        {
            self.file(actor, access, Path::new("."))?;
            return match inside.iter().find_map(names::off_limits) {
                Some(rule) => Err(refuse(rule)),
                None => Ok(permit(modules)),
            };
        }
        if let Some(rule) = self.forbids(actor, access, path, &real) {
            return Err(refuse(rule));
        }
        let covering = |capabilities: &Capabilities| match (access, actor) {
            (Access::Write | Access::Remove, _) => self.scope(&capabilities.write, &real),
            (Access::Read, Actor::Provider { .. }) => self.scope(&capabilities.read, &real),
            (Access::Read, Actor::Stock { configured, .. }) => {
                let is_named = |name: &String| {
                    let named = paths::resolve(&self.root, &paths::expand(name.as_ref()));
                    named.is_ok_and(|named| named == real)
                };
                let follows = capabilities.read.iter().any(|path| path == CONFIGURED);
                (self.scope(&capabilities.read, &real))
                    .or_else(|| self.scope(&capabilities.write, &real))
                    .or_else(|| {
                        (follows && configured.read.iter().any(is_named)).then(|| real.clone())
                    })
            }
            // A module must be able to refresh what it has written.
            (Access::Read, Actor::Module(_)) => (self.scope(&capabilities.read, &real))
                .or_else(|| self.scope(&capabilities.write, &real))
                .or_else(|| self.scope(&["."], &real)),
        };
        if bounds.requested.is_some_and(|requested| covering(requested).is_none()) {
            return Err(refuse("that is outside the paths that it requests"));
        }
        let shown = &*match (real.strip_prefix(&self.root), actor) {
            (Ok(inside), _) if inside == Path::new("") => Path::new(".").into(),
            (Ok(inside), _) => inside.into(),
            (_, Actor::Stock { .. }) => paths::abbreviate(&real),
            _ => real.as_path().into(),
        };
        // Links and secret files mean that a grant spelled within the ceiling can lead above it.
        if let Some(ceiling) = self.settings.ceiling()
            && bounds.ceiling.is_some_and(|ceiling| covering(ceiling).is_none())
        {
            return Err(above(ceiling, actor, &act(), &needed(access, shown)));
        }
        covering(bounds.granted).map(permit).ok_or_else(|| {
            let rule = match shown.iter().any(names::holds_secrets) {
                true => "it may hold secrets, so only a grant that names it covers it",
                false => "no grant covers it",
            };
            self.ungranted(actor, &act(), rule, &needed(access, shown))
        })
    }

    /// Decides and records a read by a file function.
    pub fn may_read(&self, origin: &Origin, path: &Path) -> Result<(), Refusal> {
        let (actor, access) = (Actor::Module(origin), Access::Read);
        let decision =
            self.bounds(actor).map_or(Ok(()), |_| self.file(actor, access, path).map(drop));
        self.recorded(actor, Act::File { access, path }, decision)
    }

    /// The rule that puts a file beyond every grant.
    fn forbids(
        &self,
        actor: Actor<'_>,
        access: Access,
        spelled: &Path,
        real: &Path,
    ) -> Option<&'static str> {
        let below_root = real.strip_prefix(&self.root).unwrap_or(real);
        if let Some(rule) = below_root.iter().find_map(names::off_limits) {
            return Some(rule);
        }
        let protected = self.protected.read();
        let kubeconfigs = self.kubeconfigs.iter().filter(|_| !matches!(actor, Actor::Stock { .. }));
        let mut protected =
            protected.iter().chain(kubeconfigs).flat_map(|path| paths::resolve(&self.root, path));
        let is_kept = |dir: &&Path| {
            dir.extension().is_some_and(|it| KEPT_BESIDE.iter().any(|kind| it == *kind))
        };
        let entries = [real].into_iter().chain(real.parent().filter(is_kept));
        let is_beside = |path: &Path| entries.clone().any(|entry| is_companion(entry, path));
        if protected.any(|path| real.starts_with(&path) || is_beside(&path)) {
            return Some(
                "no grant covers state, plans, the data directory, WARDIAN_HOME, bound \
                         secrets, the ceiling or the audit file",
            );
        }
        let mut names = spelled.file_name().into_iter().chain(below_root);
        (access != Access::Read && names.any(names::is_configuration))
            .then_some("no write grant covers configuration files, wardian.toml or the lock")
    }

    /// The file or directory that an entry of a grant stands for.
    pub fn place(&self, grant: &Path) -> Option<PathBuf> {
        // A link in the project must not be able to widen a grant that is relative to it.
        match paths::expand(grant) {
            grant if grant == Path::new(CONFIGURED) => None,
            grant if grant.is_absolute() => paths::resolve(&self.root, &grant).ok(),
            grant => Some(paths::join(&self.root, &grant)),
        }
    }

    /// The first of `grants` that covers `real`.
    fn scope(&self, grants: &[impl AsRef<Path>], real: &Path) -> Option<PathBuf> {
        grants.iter().filter_map(|grant| self.place(grant.as_ref())).find_map(|scope| {
            let hides_secrets = real.strip_prefix(&scope).ok()?.iter().any(names::holds_secrets);
            (!hides_secrets).then_some(scope)
        })
    }
}

fn needed(access: Access, path: &Path) -> Capabilities {
    let paths = vec![path.to_string_lossy().replace(char::is_control, "?")];
    match access {
        Access::Read => Capabilities { read: paths, ..Default::default() },
        Access::Write | Access::Remove => Capabilities { write: paths, ..Default::default() },
    }
}

/// The extensions of the directories that Wardian keeps beside a state or a plan.
const KEPT_BESIDE: [&str; 3] = ["history", "records", "approvals"];

/// Whether `path` is a `NAME.*` or `.NAME.*` beside `of`.
fn is_companion(path: &Path, of: &Path) -> bool {
    let (Some(name), Some(stem)) = (path.file_name(), of.file_name()) else { return false };
    let (name, stem) = (name.to_string_lossy(), format!("{}.", stem.to_string_lossy()));
    path.parent() == of.parent()
        && !of.is_dir()
        && (name.starts_with(&stem) || name.trim_start_matches('.').starts_with(&stem))
}
