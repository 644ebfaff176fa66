//! Finds the state that a command works on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use serde::Deserialize;
use wardian_addr::Origin;
use wardian_encryption::Encryption;
use wardian_grants::Rights;
use wardian_lang::{Module, ModuleFiles, eval_constant};
use wardian_plan::BackendSettings;
use wardian_state::{
    Backend, Backup, Cipher, LocalBackend, Locking, Session, State, Store, Workspace,
};
use wardian_syntax::{Diagnostic, Diagnostics, Item};
use wardian_value::{Str, Type, Value};

use crate::encryption;
use crate::failure::{Failure, OrFail};
use crate::operation::session;
use crate::options::{self, StateFile, WriteOptions};
use crate::ui::Ui;

const SETTINGS: [&str; 2] = ["path", "workspace_dir"];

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
    pub backend: LocalBackend,
    pub workspace: Workspace,
    pub encryption: Encryption,
}

impl Storage {
    pub fn of(root: &Module, encryption: Encryption) -> Result<Self, Failure> {
        Ok(Self {
            backend: backend(root.backend.as_ref())?,
            workspace: current_workspace()?,
            encryption,
        })
    }

    /// For commands that need no configuration. They are how a broken one gets repaired, so its
    /// errors matter only if they might hide a `backend` block.
    pub fn find(ui: &Ui) -> Result<Self, Failure> {
        let files = root_files()?;
        let (root, diagnostics) = Module::parse(ui.sources(), &files);
        let mentions_backend = |(_, text): &(String, Vec<u8>)| {
            ["backend", "cloud"].iter().any(|word| String::from_utf8_lossy(text).contains(word))
        };
        if diagnostics.has_errors()
            && root.backend.is_none()
            && files.files.iter().any(mentions_backend)
        {
            return Err(diagnostics.into());
        }
        Self::of(&root, encryption::here(ui)?)
    }

    pub fn reading(mut self, file: &StateFile) -> Self {
        self.backend.state.clone_from(&file.state);
        self
    }

    pub fn writing(mut self, options: &WriteOptions, default_backup: Backup) -> Self {
        self.backend.state_out.clone_from(&options.state_out);
        self.backend.backup = options::backup(options.backup.as_deref(), default_backup);
        self.reading(&options.file)
    }

    /// What a saved plan remembers. Options are left out, since each command has its own.
    pub fn settings(&self) -> BackendSettings {
        let paths = [&self.backend.path, &self.backend.workspace_dir];
        let values = paths.map(|path| Value::string(&*path.to_string_lossy()));
        let config = Value::object(SETTINGS.map(Str::from).into_iter().zip(values).collect());
        BackendSettings { kind: "local".into(), config }
    }

    /// Puts the state's files beyond every grant, whatever they are called.
    pub fn protect(&self, rights: &Rights) {
        let LocalBackend { path, workspace_dir, state, state_out, backup } = &self.backend;
        let backup = if let Backup::At(path) = backup { Some(path) } else { None };
        let paths = [path, workspace_dir].into_iter().chain(state).chain(state_out).chain(backup);
        paths.for_each(|path| rights.protect(path));
    }

    /// Opens the state, and says what was found of an apply that did not finish.
    pub fn open(&self, ui: &Ui, locking: Locking<'_>) -> Result<Session, Failure> {
        let session = session::open(ui, self.store()?, locking, self.encryption.state())?;
        if self.encryption.encrypts_state() {
            encryption::warn_of_plain_copies(ui, &session);
        }
        Ok(session)
    }

    pub fn store(&self) -> Result<Box<dyn Store>, Failure> {
        Ok(self.backend.store(&self.workspace))
    }

    /// Reads the state without locking it. `None` if there is none.
    pub fn peek(&self) -> Result<Option<State>, Failure> {
        Ok(Session::peek(self.store()?, self.encryption.state())?)
    }

    /// Like [`peek`](Self::peek), for commands that mean nothing without a state.
    pub fn require(&self) -> Result<State, Failure> {
        self.peek()?.ok_or_else(|| {
            let path = self.backend.state_path(&self.workspace);
            let detail = format!(
                "There is no state at {}. Apply first, or name another file with -state.",
                path.display()
            );
            Failure::new("No state file was found", detail)
        })
    }
}

/// One indented line for each item.
pub fn bullets(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| format!("  {}", item.to_string())).collect::<Vec<_>>().join("\n")
}

fn unsupported(kind: &str) -> String {
    format!(
        "Wardian keeps state only in local files, and has no {kind:?} backend. To move, remove the \
         block and run `init -migrate-state` with the client that you use today."
    )
}

fn configure(backend: &mut LocalBackend, name: &str, value: &Value) -> Result<(), String> {
    let setting = match name {
        "path" => &mut backend.path,
        "workspace_dir" => &mut backend.workspace_dir,
        _ => return Err(format!("The local backend has no setting {name:?}.")),
    };
    match value.as_str() {
        Some("") => Err(format!("The local backend's {name} must not be empty.")),
        Some(path) => {
            *setting = path.into();
            Ok(())
        }
        None if value.is_null() => Ok(()),
        None => Err(format!("The local backend's {name} must be a string.")),
    }
}

fn backend(block: Option<&wardian_lang::Backend>) -> Result<LocalBackend, Failure> {
    if let Some(block) = block.filter(|block| block.kind != "local") {
        return Err(Diagnostic::error("Unsupported backend", unsupported(&block.kind))
            .at(block.span)
            .into());
    }
    let remembered = remembered_by_init()?;
    let mut backend = LocalBackend::default();
    let Some(block) = block else { return Ok(backend) };
    let mut diagnostics = Diagnostics::default();
    let shape = |name: &str| SETTINGS.contains(&name).then_some(Item::Attribute);
    let content = block.body.split(&shape, &mut diagnostics);
    content.rest.reject_all(&SETTINGS, &mut diagnostics);
    for (name, path) in remembered {
        let value = path.as_str().map_or_else(|| Value::null(Type::String), Value::string);
        configure(&mut backend, &name, &value).or_fail("Invalid backend setting")?;
    }
    for attribute in content.attributes {
        if let Err(detail) =
            configure(&mut backend, &attribute.name, &eval_constant(&attribute.expr)?)
        {
            diagnostics.push(
                Diagnostic::error("Invalid backend setting", detail).at(attribute.expr.span()),
            );
        }
    }
    if diagnostics.has_errors() { Err(diagnostics.into()) } else { Ok(backend) }
}

/// What a stock client's `init` was given with `-backend-config`. Ignoring that, or a remote
/// backend that still holds the state, would mean starting again from an empty one.
fn remembered_by_init() -> Result<BTreeMap<String, serde_json::Value>, Failure> {
    #[derive(Deserialize)]
    struct File {
        backend: Option<Remembered>,
    }
    #[derive(Deserialize)]
    struct Remembered {
        r#type: String,
        config: BTreeMap<String, serde_json::Value>,
    }
    let path = data_dir().join("terraform.tfstate");
    let summary = || format!("Cannot use the backend settings in {}", path.display());
    let text = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        text => text.or_fail(summary())?,
    };
    match serde_json::from_slice::<File>(&text).or_fail(summary())?.backend {
        Some(backend) if backend.r#type == "local" => Ok(backend.config),
        Some(backend) => Err(Failure::new(summary(), unsupported(&backend.r#type))),
        None => Ok(BTreeMap::new()),
    }
}

/// The outputs of another state, for `terraform_remote_state`.
pub fn remote_outputs(
    kind: &str,
    settings: &Value,
    workspace: &str,
    cipher: Option<Arc<dyn Cipher>>,
) -> Result<BTreeMap<Str, Value>, String> {
    if kind != "local" {
        return Err(format!("Wardian reads only local states, and has no {kind:?} backend."));
    }
    let mut backend = LocalBackend::default();
    for (name, value) in settings.fields().into_iter().flat_map(|fields| fields.iter()) {
        configure(&mut backend, name, value)?;
    }
    let workspace: Workspace = workspace.parse().map_err(|error| format!("{error}"))?;
    match Session::peek(backend.store(&workspace), cipher).map_err(|error| error.to_string())? {
        Some(state) => Ok(state.outputs),
        None => Err(format!("There is no state at {}.", backend.state_path(&workspace).display())),
    }
}
