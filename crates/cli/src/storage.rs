//! Finds the state that a command works on.

mod planned;
mod record;
mod setup;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use wardian_addr::Origin;
use wardian_backends::Target;
use wardian_encryption::Encryption;
use wardian_grants::Rights;
use wardian_lang::{Inputs, Module, ModuleFiles};
use wardian_state::{
    Backend, Backup, Cipher, LocalBackend, Locking, Session, State, Store, Workspace,
};
use wardian_value::{Str, Value};

pub use self::planned::describe;
pub use self::record::Record;
pub use self::setup::{Setup, to_json};
use crate::encryption;
use crate::failure::{Failure, OrFail};
use crate::operation::session;
use crate::options::{self, StateFile, WriteOptions};
use crate::ui::Ui;

pub fn data_dir() -> PathBuf {
    env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).unwrap_or(".terraform".into()).into()
}

pub fn workspace_override() -> Option<String> {
    env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty())
}

pub fn current_workspace() -> Result<Workspace, Failure> {
    Ok(workspace_override()
        .map_or_else(|| Workspace::selected(&data_dir()), |name| name.parse())?)
}

pub fn root_files() -> Result<ModuleFiles, Failure> {
    ModuleFiles::read_dir(Path::new("."), Origin::Project).or_fail("Cannot read the configuration")
}

pub struct Storage {
    pub target: Target,
    pub workspace: Workspace,
    pub encryption: Encryption,
    setup: Setup,
    /// The directory has yet to note this backend, which lets a later change be noticed.
    is_unrecorded: Cell<bool>,
    /// For commands that only read or edit a state, `-state` wins over a remote backend.
    may_use_file: bool,
    has_stray_file: bool,
}

impl Storage {
    pub fn new(setup: Setup, target: Target, workspace: Workspace, encryption: Encryption) -> Self {
        let is_unrecorded = Cell::new(false);
        Self {
            target,
            workspace,
            encryption,
            setup,
            is_unrecorded,
            may_use_file: false,
            has_stray_file: false,
        }
    }

    /// Refuses a backend other than the last one used here, where the states may still be.
    pub fn of(
        ui: &Ui,
        root: (&Module, &ModuleFiles),
        inputs: &dyn Fn() -> Result<Inputs, Failure>,
        encryption: Encryption,
    ) -> Result<Self, Failure> {
        let (mut setup, record) = (Setup::declared(ui, root, inputs)?, Record::load()?);
        record.iter().try_for_each(|record| record.complete(ui, &mut setup))?;
        let target = setup.target()?;
        let is_remote = matches!(target, Target::Remote(_));
        let previous = match &record {
            Some(record) => (record.identity != target.identity()).then(|| record.location.clone()),
            None if is_remote => forgotten_local_state()?,
            None => None,
        };
        if let Some(previous) = previous {
            return Err(changed(&previous, &target));
        }
        let storage = Self::new(setup, target, current_workspace()?, encryption);
        storage.is_unrecorded.set(is_remote && record.is_none());
        Ok(storage)
    }

    /// For commands that need no configuration. They are how a broken one gets repaired, so its
    /// errors matter only if they might hide a `backend` block.
    pub fn find(ui: &Ui) -> Result<Self, Failure> {
        let files = root_files()?;
        let (root, diagnostics) = Module::parse(ui.sources(), &files);
        if diagnostics.has_errors() && may_hide_backend(&root, &files) {
            return Err(diagnostics.into());
        }
        let storage = Self::of(ui, (&root, &files), &|| ui.inputs(&root), encryption::here(ui)?)?;
        Ok(Self { may_use_file: true, ..storage })
    }

    pub fn backend(&self) -> &dyn Backend {
        self.target.backend()
    }

    pub fn with_workspace(self, workspace: Workspace) -> Self {
        Self { workspace, ..self }
    }

    pub fn reading(mut self, file: &StateFile) -> Self {
        if file.state.is_some() && self.may_use_file && matches!(self.target, Target::Remote(_)) {
            self.target = Target::Local(LocalBackend::default());
            self.is_unrecorded.set(false);
        }
        match &mut self.target {
            Target::Local(local) => local.state.clone_from(&file.state),
            Target::Remote(_) => self.has_stray_file = file.state.is_some(),
        }
        self
    }

    pub fn writing(mut self, options: &WriteOptions, default_backup: Backup) -> Self {
        self = self.reading(&options.file);
        match &mut self.target {
            Target::Local(local) => {
                local.state_out.clone_from(&options.state_out);
                local.backup = options::backup(options.backup.as_deref(), default_backup);
            }
            Target::Remote(_) => {
                let has_backup = matches!(
                    options::backup(options.backup.as_deref(), Backup::Off),
                    Backup::At(_)
                );
                self.has_stray_file |= options.state_out.is_some() || has_backup;
            }
        }
        self
    }

    /// Turns to a file in place of the backend. False if that is the state in use already.
    pub fn switch_to_file(&mut self, path: PathBuf, backup: Backup) -> bool {
        let is_same = matches!(&self.target, Target::Local(local) if local.state_path(&self.workspace) == path);
        self.target =
            Target::Local(LocalBackend { state: Some(path), backup, ..LocalBackend::default() });
        !is_same
    }

    /// Puts the state's files beyond every grant, whatever they are called.
    pub fn protect(&self, rights: &Rights) {
        let Target::Local(LocalBackend { path, workspace_dir, state, state_out, backup }) =
            &self.target
        else {
            return;
        };
        let backup = if let Backup::At(path) = backup { Some(path) } else { None };
        let paths = [path, workspace_dir].into_iter().chain(state).chain(state_out).chain(backup);
        paths.for_each(|path| rights.protect(path));
    }

    /// Opens the state, and says what was found of an apply that did not finish.
    pub fn open(&self, ui: &Ui, locking: Locking<'_>) -> Result<Session, Failure> {
        if matches!(self.target, Target::Remote(_)) {
            fs::create_dir_all(data_dir()).or_fail("Cannot make the directory for the journal")?;
        }
        let session = session::open(ui, self.store()?, locking, self.encryption.state())?;
        if self.is_unrecorded.take() {
            Record::save(ui, &self.setup, &self.target)?;
        }
        if self.encryption.encrypts_state() {
            encryption::warn_of_plain_copies(ui, &session);
        }
        Ok(session)
    }

    pub fn store(&self) -> Result<Box<dyn Store>, Failure> {
        if self.has_stray_file {
            let detail = "-state, -state-out and -backup name local files, and this state is in a \
                          remote backend. Leave them out. `wardian state pull` makes a copy.";
            return Err(Failure::new("Incompatible options", detail));
        }
        Ok(self.target.store(&self.workspace)?)
    }

    /// A remote workspace exists only once it has a state, so it gets an empty one by default.
    pub fn create_workspace(
        &self,
        ui: &Ui,
        locking: Locking<'_>,
        state: Option<State>,
    ) -> Result<(), Failure> {
        self.backend().create_workspace(&self.workspace)?;
        if let Some(state) =
            state.or_else(|| matches!(self.target, Target::Remote(_)).then(State::default))
        {
            let mut session = self.open(ui, locking)?;
            if session.exists() {
                return Err(wardian_state::Error::WorkspaceExists(self.workspace.clone()).into());
            }
            session.save(state)?;
        }
        Ok(())
    }

    /// Reads the state without locking it. `None` if there is none.
    pub fn peek(&self) -> Result<Option<State>, Failure> {
        Ok(Session::peek(self.store()?, self.encryption.state())?)
    }

    /// Like [`peek`](Self::peek), for commands that mean nothing without a state.
    pub fn require(&self) -> Result<State, Failure> {
        self.peek()?.ok_or_else(|| {
            let place = self.target.location(&self.workspace);
            let detail = format!(
                "There is no state at {place}. Apply first, or name another file with -state."
            );
            Failure::new("No state file was found", detail)
        })
    }
}

/// Whether an error in these files could be why no `backend` block was found.
pub fn may_hide_backend(root: &Module, files: &ModuleFiles) -> bool {
    let mentions_backend = |(_, text): &(String, Vec<u8>)| {
        ["backend", "cloud"].iter().any(|word| String::from_utf8_lossy(text).contains(word))
    };
    root.backend.is_none() && files.files.iter().any(mentions_backend)
}

/// Whether any client has noted a backend for this directory.
pub fn is_recorded() -> bool {
    record::is_present()
}

pub fn changed(previous: &str, target: &Target) -> Failure {
    let next = Some(target.location(&Workspace::default())).filter(|next| next != previous);
    let next = next.unwrap_or("that name on another server, or with workspaces elsewhere".into());
    let detail = format!(
        "This directory kept its state in {previous}, and the settings now lead to {next}.\n\n\
         To copy the states there, run `wardian init -migrate-state`.\n\
         To use what is there, and leave the old states as they are, run `wardian init -reconfigure`."
    );
    Failure::new("Backend configuration changed", detail)
}

/// A state from before the configuration had a backend. It may be encrypted, so it is not parsed.
fn forgotten_local_state() -> Result<Option<String>, Failure> {
    let local = LocalBackend::default();
    let mut paths = local.workspaces()?.into_iter().map(|workspace| local.state_path(&workspace));
    let found = paths.find(|path| fs::metadata(path).is_ok_and(|file| file.len() > 0));
    Ok(found.map(|path| path.display().to_string()))
}

/// The backend that a `terraform_remote_state` names.
pub fn remote_target(kind: &str, settings: &Value) -> Result<Target, String> {
    let settings = setup::to_json(settings)?.as_object().cloned().unwrap_or_default();
    // Nothing keeps a journal there, so only what the backend holds is seen.
    Target::new(kind, &settings, &data_dir().join("remote")).map_err(|it| it.detail)
}

/// The outputs of another state, for `terraform_remote_state`.
pub fn remote_outputs(
    kind: &str,
    settings: &Value,
    workspace: &str,
    cipher: Option<Arc<dyn Cipher>>,
) -> Result<BTreeMap<Str, Value>, String> {
    let target = remote_target(kind, settings)?;
    let workspace: Workspace = workspace.parse().map_err(|error| format!("{error}"))?;
    let state = target.store(&workspace).and_then(|store| Session::peek(store, cipher));
    match state.map_err(|error| error.to_string())? {
        Some(state) => Ok(state.outputs),
        None => Err(format!("There is no state at {}.", target.location(&workspace))),
    }
}
