//! Evaluates the `encryption` block, once for each command.

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use parking_lot::Mutex;
use wardian_addr::Origin;
use wardian_encryption::{Declared, ENVIRONMENT_VARIABLE, Encryption};
use wardian_functions::{Clock, FileKind, Host};
use wardian_grants::Rights;
use wardian_lang::{EarlyScope, Inputs, Module, ModuleFiles, Reference, RootValues, Variable};
use wardian_state::Session;
use wardian_syntax::Diagnostic;
use wardian_text::indented;
use wardian_value::Value;

use crate::failure::{Failure, OrFail};
use crate::project;
use crate::storage;
use crate::ui::Ui;

/// What outlasts an evaluation, so that no key is derived and no question asked twice.
#[derive(Default)]
pub struct Keys {
    encryption: OnceLock<Encryption>,
    /// Variables that the user typed in.
    pub answers: Mutex<Inputs>,
}

fn is_in_environment() -> bool {
    env::var_os(ENVIRONMENT_VARIABLE).is_some_and(|text| !text.is_empty())
}

/// Checks what can be checked without variables.
pub fn declared(ui: &Ui, root: &Module) -> Result<Declared, Failure> {
    let environment = env::var_os(ENVIRONMENT_VARIABLE).unwrap_or_default().into_string();
    let environment = environment
        .map_err(|_| "It is not valid UTF-8.")
        .or_fail(format_args!("Invalid {ENVIRONMENT_VARIABLE}"))?;
    Ok(Declared::of(root, &environment, ui.sources())?)
}

/// The encryption of a root module. `inputs` is called only if the block needs a variable.
pub fn of(
    ui: &Ui,
    (root, files): (&Module, &ModuleFiles),
    inputs: &dyn Fn() -> Result<Inputs, Failure>,
) -> Result<Encryption, Failure> {
    if let Some(known) = ui.keys.encryption.get() {
        return Ok(known.clone());
    }
    if root.encryption.is_empty() && !is_in_environment() {
        return Ok(Encryption::default());
    }
    let declared = declared(ui, root)?;
    let values = Values { ui, inputs, purpose: "The encryption block" };
    let encryption = declared.evaluate(&EarlyScope::root(ui.sources(), root, files, &values))?;
    Ok(ui.keys.encryption.get_or_init(|| encryption).clone())
}

/// The working directory's encryption, for a command that has not loaded its configuration.
pub fn here(ui: &Ui) -> Result<Encryption, Failure> {
    if let Some(known) = ui.keys.encryption.get() {
        return Ok(known.clone());
    }
    let files = storage::root_files()?;
    let mentions =
        |(_, text): &(String, Vec<u8>)| String::from_utf8_lossy(text).contains("encryption");
    let is_mentioned = files.files.iter().any(mentions);
    if !is_mentioned && !is_in_environment() {
        return Ok(Encryption::default());
    }
    let (root, diagnostics) = Module::parse(ui.sources(), &files);
    // An error may hide the block, and the state would then be written in the clear.
    if diagnostics.has_errors() && is_mentioned && root.encryption.is_empty() {
        return Err(diagnostics.into());
    }
    of(ui, (&root, &files), &|| ui.inputs(&root))
}

/// Names what still holds in the clear a state that is now encrypted.
pub fn warn_of_plain_copies(ui: &Ui, session: &Session) {
    const SUMMARY: &str = "Earlier versions of the state are not encrypted";
    let files = session.plain_copies(Path::new("."));
    if !files.is_empty() {
        let detail = format!(
            "Anyone who can read these can read its secrets. Delete them:\n\n{}",
            indented(files.iter().map(|path| path.display()))
        );
        ui.warn(SUMMARY, detail);
    }
    if session.leaves_outdated_versions() {
        let detail = format!(
            "The next apply writes {} with the new method. Any earlier version that the backend \
             keeps stays as it is: in the clear, or under the old key. `wardian state history` \
             lists them, and the backend's own tools delete them.",
            session.location()
        );
        ui.warn("Earlier versions of the state keep their old protection", detail);
    }
}

/// What the blocks that say how to reach the state may use.
pub struct Values<'a> {
    pub ui: &'a Ui,
    pub purpose: &'static str,
    pub inputs: &'a dyn Fn() -> Result<Inputs, Failure>,
}

impl Values<'_> {
    fn find(&self, variable: &Variable) -> Result<Option<Value>, Failure> {
        if let Some(input) = (self.inputs)()?.remove(&variable.name) {
            return Ok(Some(input.value));
        }
        if variable.default.is_some() || !self.ui.may_ask() {
            return Ok(None);
        }
        // It is hidden as it is typed, whatever its declaration says.
        let secret = Variable { sensitive: true, ..variable.clone() };
        let Some(answer) = project::ask(self.ui, &secret)? else { return Ok(None) };
        self.ui.keys.answers.lock().insert(variable.name.clone(), answer.clone());
        Ok(Some(answer.value))
    }

    /// The project's own code is held to the ceiling here too.
    fn permitted<'p>(&self, path: &'p str) -> Result<&'p Path, String> {
        let unusable = |failure: Failure| first_error(failure).detail;
        let settings = project::settings(self.ui).map_err(unusable)?;
        let [keys, ..] = self.ui.home().map_err(unusable)?.directories();
        let rights = Rights::new(Path::new("."), settings, keys);
        rights.may_read(&Origin::Project, path.as_ref()).map_err(|refusal| refusal.to_string())?;
        Ok(path.as_ref())
    }
}

pub fn first_error(failure: Failure) -> Diagnostic {
    let error = failure.0.into_iter().find(Diagnostic::is_error);
    error.unwrap_or_else(|| Diagnostic::error("Cannot evaluate the encryption block", ""))
}

impl RootValues for Values<'_> {
    fn purpose(&self) -> &str {
        self.purpose
    }

    fn given(&self, _: &Module, variable: &Variable) -> Result<Option<Value>, Diagnostic> {
        self.find(variable).map_err(first_error)
    }

    fn host(&self) -> &dyn Host {
        self
    }

    fn other(&self, reference: &Reference) -> Option<Value> {
        Some(match reference {
            Reference::Workspace => Value::string(storage::current_workspace().ok()?.as_str()),
            Reference::PathCwd => Value::string(&*self.ui.launch_dir().to_string_lossy()),
            _ => return None,
        })
    }
}

impl Host for Values<'_> {
    fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        fs::read(self.permitted(path)?).map_err(|error| format!("cannot read {path:?}: {error}"))
    }

    fn file_kind(&self, path: &str) -> Result<Option<FileKind>, String> {
        let path = self.permitted(path)?;
        let kind = if path.is_file() { FileKind::File } else { FileKind::Other };
        Ok(path.exists().then_some(kind))
    }

    fn list_files(&self, _: &str) -> Result<Vec<String>, String> {
        Err("this block can read a file, but not list a directory".to_owned())
    }

    fn clock(&self) -> Clock {
        Clock::Validating
    }
}
