//! Any backend, local or remote, ready to use.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use wardian_state::{Backend, Error, LocalBackend, Store, Workspace};

use crate::{Given, KINDS, Kind, Remote, SettingsError};

pub const LOCAL: &str = "local";

#[derive(Clone)]
pub enum Target {
    Local(LocalBackend),
    Remote(Rc<Remote>),
}

/// Why settings make no backend.
pub struct Unusable {
    /// The one at fault, if it is one.
    pub setting: Option<String>,
    pub detail: String,
}

impl Target {
    /// Makes no request. A remote backend keeps its journals in `journals`.
    pub fn new(kind: &str, settings: &Given, journals: &Path) -> Result<Self, Unusable> {
        if kind == LOCAL {
            return local(settings).map(Self::Local);
        }
        let known = Kind::named(kind)
            .ok_or_else(|| Unusable { setting: None, detail: unsupported(kind) })?;
        let remote = known.configure(settings, journals).map_err(|error| Unusable {
            detail: format!("For the {kind} backend, {error}."),
            setting: match error {
                SettingsError::Setting { name, .. } => name.split('.').next().map(String::from),
                _ => None,
            },
        })?;
        Ok(Self::Remote(Rc::new(remote)))
    }

    pub fn backend(&self) -> &dyn Backend {
        match self {
            Self::Local(local) => local,
            Self::Remote(remote) => remote.as_ref(),
        }
    }

    pub fn store(&self, workspace: &Workspace) -> Result<Box<dyn Store>, Error> {
        if let Self::Remote(remote) = self {
            remote.admit(workspace)?;
        }
        Ok(self.backend().store(workspace))
    }

    pub fn location(&self, workspace: &Workspace) -> String {
        match self {
            Self::Local(local) => local.state_path(workspace).display().to_string(),
            Self::Remote(remote) => remote.location(workspace),
        }
    }

    /// The same for two backends that keep their states in one place.
    pub fn identity(&self) -> String {
        let tidy = |path: &Path| path.strip_prefix(".").unwrap_or(path).display().to_string();
        match self {
            Self::Local(local) => format!("{}, {}", tidy(&local.path), tidy(&local.workspace_dir)),
            Self::Remote(remote) => remote.identity(),
        }
    }
}

pub fn is_supported(kind: &str) -> bool {
    kind == LOCAL || Kind::named(kind).is_some()
}

pub fn unsupported(kind: &str) -> String {
    let kinds = KINDS.map(|kind| kind.name).join(", ");
    let route = match kind {
        "cloud" | "remote" => {
            "save each workspace's state with `terraform state pull > FILE`, put one of those in the \
             configuration, and run `wardian init -reconfigure` and `wardian state push FILE`"
        }
        _ => {
            "put one of those in the configuration, and run `init -migrate-state` with the client \
             that you use today"
        }
    };
    format!("Wardian has no {kind:?} backend. It has {kinds} and local. To move, {route}.")
}

fn local(settings: &Given) -> Result<LocalBackend, Unusable> {
    let mut backend = LocalBackend::default();
    for (name, value) in settings.iter().filter(|(_, value)| !value.is_null()) {
        let refuse = |detail| Unusable { setting: Some(name.clone()), detail };
        let setting = match name.as_str() {
            "path" => &mut backend.path,
            "workspace_dir" => &mut backend.workspace_dir,
            _ => return Err(refuse(format!("The local backend has no setting {name:?}."))),
        };
        let path = value.as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
        *setting =
            path.ok_or_else(|| refuse(format!("The local backend's {name} must be a path.")))?;
    }
    Ok(backend)
}
