//! Finds the state that a command works on.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wardian_addr::Origin;
use wardian_backends::Target;
use wardian_backends::directory::{Directory, Planned, Setup, may_hide_backend};
use wardian_encryption::Encryption;
use wardian_grants::Rights;
use wardian_lang::{Inputs, Module, ModuleFiles};
use wardian_plan::BackendSettings;
use wardian_roots::real_path;
use wardian_state::{Backend, Backup, LocalBackend, Locking, Session, State, Store, Workspace};

use crate::encryption::{self, Values};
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

pub fn directory(ui: &Ui) -> Directory {
    let private = ui.home().map(|home| home.directories()[0].to_owned());
    Directory { data_dir: data_dir(), private: private.map_err(encryption::first_error) }
}

/// What the `backend` block says. `inputs` is called only if it needs a variable.
pub fn declared(
    ui: &Ui,
    root: (&Module, &ModuleFiles),
    inputs: &dyn Fn() -> Result<Inputs, Failure>,
) -> Result<Setup, Failure> {
    Ok(Setup::declared(ui.sources(), root, &Values { ui, inputs, purpose: "The backend block" })?)
}

pub struct Storage {
    pub target: Target,
    pub workspace: Workspace,
    pub encryption: Encryption,
    pub setup: Setup,
    /// The directory has yet to note this backend, which lets a later change be noticed.
    is_unrecorded: Cell<bool>,
    /// For commands that only read or edit a state, `-state` wins over a remote backend.
    may_use_file: bool,
    has_stray_file: bool,
}

impl Storage {
    fn new(setup: Setup, target: Target, encryption: Encryption) -> Result<Self, Failure> {
        Ok(Self {
            target,
            workspace: current_workspace()?,
            encryption,
            setup,
            is_unrecorded: Cell::new(false),
            may_use_file: false,
            has_stray_file: false,
        })
    }

    pub fn of(
        ui: &Ui,
        root: (&Module, &ModuleFiles),
        inputs: &dyn Fn() -> Result<Inputs, Failure>,
        encryption: Encryption,
    ) -> Result<Self, Failure> {
        let mut setup = declared(ui, root, inputs)?;
        let (target, is_unrecorded) = directory(ui).resume(&mut setup)?;
        Ok(Self { is_unrecorded: is_unrecorded.into(), ..Self::new(setup, target, encryption)? })
    }

    /// The backend that a plan was made for.
    pub fn planned(
        ui: &Ui,
        saved: &BackendSettings,
        encryption: Encryption,
    ) -> Result<Self, Failure> {
        let here = || Ok(Self::find(ui).map(|here| (here.setup, here.target))?);
        let (setup, target) = Planned::read(&saved.kind, &saved.config)?.open(&data_dir(), here)?;
        Self::new(setup, target, encryption)
    }

    /// For a saved plan. Options such as `-state` are left out, since each command has its own.
    pub fn settings(&self) -> BackendSettings {
        let config = Planned::write(&self.setup, &self.target);
        BackendSettings { kind: self.setup.kind.as_str().into(), config }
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
        let real = |path: &Path| real_path(&std::path::absolute(path).unwrap_or_default());
        let is_same = matches!(&self.target, Target::Local(local) if real(&local.state_path(&self.workspace)) == real(&path));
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
            directory(ui).note(&self.setup, &self.target)?;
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
