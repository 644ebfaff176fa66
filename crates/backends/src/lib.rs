//! The remote backends. Each keeps states and locks exactly where stock clients do, so that they
//! and Wardian take turns and exclude each other. [`directory`] chooses the one to use.

mod azurerm;
mod digest;
pub mod directory;
mod gcs;
mod http;
mod locks;
mod objects;
mod pg;
mod place;
mod s3;
mod secrets;
mod store;
mod target;

use std::path::{Path, PathBuf};

pub use target::{Target, is_supported};
pub use wardian_cloud::Given;
use wardian_cloud::{Error as SettingsError, Setting, Settings};
use wardian_state::{Backend, Error, Store, Workspace};

use crate::digest::fingerprint;
use crate::place::{Place, Trouble};
use crate::store::{RemoteStore, Slot};

/// One type of backend.
pub struct Kind {
    pub name: &'static str,
    settings: &'static [&'static [Setting]],
    open: fn(Settings) -> Result<Box<dyn Service>, SettingsError>,
}

const KINDS: [&Kind; 5] = [&azurerm::KIND, &gcs::KIND, &http::KIND, &pg::KIND, &s3::KIND];

impl Kind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.into_iter().find(|kind| kind.name == name)
    }

    /// Whether a setting's value is more than one word, and so is written as an expression.
    pub fn is_structured(&self, name: &str) -> bool {
        use wardian_cloud::Kind::{List, Map, Object};
        let mut settings = self.settings.iter().copied().flatten();
        settings.any(|it| it.name == name && matches!(it.kind, List | Map | Object(_)))
    }

    /// Checks the settings, and makes no request. Applies keep their journals in `journals`.
    fn configure(&self, given: &Given, journals: &Path) -> Result<Remote, SettingsError> {
        let service = (self.open)(Settings::new(self.settings, given)?)?;
        Ok(Remote { service, journals: journals.to_owned() })
    }
}

/// What differs between backends.
trait Service {
    /// Where a workspace's state is, for messages. It holds no secret.
    fn location(&self, workspace: &Workspace) -> String;

    /// What else decides where the states are, such as the server.
    fn site(&self) -> String;

    /// In any order, with or without the default one.
    fn workspaces(&self) -> Result<Vec<String>, Trouble>;

    fn has_workspaces(&self) -> bool {
        true
    }

    fn delete(&self, workspace: &Workspace) -> Result<(), Trouble>;

    fn slot(&self, workspace: &Workspace) -> Box<dyn Slot>;
}

pub struct Remote {
    service: Box<dyn Service>,
    journals: PathBuf,
}

impl Remote {
    pub fn location(&self, workspace: &Workspace) -> String {
        self.service.location(workspace)
    }

    /// Differs between two backends if they keep their states in different places, whatever
    /// credentials they use.
    pub fn identity(&self) -> String {
        fingerprint(format!("{}\n{}", self.location(&Workspace::default()), self.service.site()))
    }

    /// Refuses a workspace that this backend could not keep.
    fn admit(&self, workspace: &Workspace) -> Result<(), Error> {
        if workspace.is_default() || self.service.has_workspaces() {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "This backend keeps one state, so it cannot have the workspace \"{workspace}\". Use \
             the default workspace, and another address for each state."
        )))
    }

    fn place(&self, workspace: &Workspace) -> Place {
        let name = fingerprint(format!("{}\n{workspace}", self.identity()));
        let journal = self.journals.join(format!("wardian-{name}.journal"));
        Place { location: self.location(workspace), journal }
    }
}

impl Backend for Remote {
    fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        let place = self.place(&Workspace::default());
        let names = self.service.workspaces();
        let names = names.map_err(|trouble| place.error("list the workspaces beside", trouble))?;
        let mut workspaces: Vec<Workspace> = names.iter().flat_map(|name| name.parse()).collect();
        workspaces.retain(|workspace| !workspace.is_default());
        workspaces.sort();
        workspaces.insert(0, Workspace::default());
        Ok(workspaces)
    }

    /// A workspace exists once it has a state, which only a session can seal and write.
    fn create_workspace(&self, workspace: &Workspace) -> Result<(), Error> {
        self.admit(workspace)?;
        match self.workspaces()?.contains(workspace) {
            true => Err(Error::WorkspaceExists(workspace.clone())),
            false => Ok(()),
        }
    }

    fn delete_workspace(&self, workspace: &Workspace) -> Result<(), Error> {
        if workspace.is_default() {
            return Err(Error::Refused("The default workspace cannot be deleted.".into()));
        }
        let place = self.place(workspace);
        self.service.delete(workspace).map_err(|trouble| place.error("delete", trouble))?;
        // A role may be allowed no more than the state, and then it has made no records either.
        if let Some(records) = self.store(workspace).records() {
            let names = records.list("").unwrap_or_default();
            names.iter().try_for_each(|name| records.delete(name))?;
        }
        Ok(())
    }

    fn store(&self, workspace: &Workspace) -> Box<dyn Store> {
        Box::new(RemoteStore { slot: self.service.slot(workspace), place: self.place(workspace) })
    }
}
