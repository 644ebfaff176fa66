//! What a saved plan knows of its backend: where it is, and none of its secrets.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_backends::{Given, is_secret};
use wardian_encryption::Encryption;
use wardian_lang::{Module, ModuleFiles, eval_constant};
use wardian_plan::{BackendSettings, SavedPlan};
use wardian_syntax::{Diagnostics, Sources};
use wardian_value::Value;

use super::setup::{Setup, to_json};
use super::{Storage, current_workspace};
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

/// Stands in a plan for a variable that is a backend's secret.
pub const WITHHELD: &str = "(withheld: a secret of the backend)";

#[derive(Serialize, Deserialize)]
struct Planned {
    identity: String,
    settings: Given,
    has_secrets: bool,
}

impl Planned {
    fn of(saved: &BackendSettings) -> Result<Self, Failure> {
        serde_json::from_str(saved.config.as_str().unwrap_or_default())
            .or_fail("Cannot read the saved plan's backend")
    }
}

/// A plan's backend and its settings, on one line.
pub fn describe(saved: &BackendSettings) -> Result<String, Failure> {
    let settings = Planned::of(saved)?.settings.into_iter();
    let settings = settings.map(|(name, value)| format!(" {name}={value}"));
    Ok(format!("{}{}", saved.kind, String::from_iter(settings)))
}

impl Storage {
    /// Options such as `-state` are left out, since each command has its own.
    pub fn settings(&self) -> BackendSettings {
        let (settings, secrets) = self.setup.split();
        let planned = Planned {
            identity: self.target.identity(),
            settings,
            has_secrets: !secrets.is_empty(),
        };
        let config = Value::string(serde_json::to_string(&planned).unwrap_or_default());
        BackendSettings { kind: self.setup.kind.as_str().into(), config }
    }

    /// The backend that a plan was made for. Only its secrets come from the working directory.
    pub fn planned(
        ui: &Ui,
        saved: &BackendSettings,
        encryption: Encryption,
    ) -> Result<Self, Failure> {
        let planned = Planned::of(saved)?;
        let stale = || {
            let detail = "The backend's settings have changed since it was made. Plan again.";
            Failure::new("Saved plan is stale", detail)
        };
        let mut setup = Setup::new(&saved.kind, planned.settings);
        if planned.has_secrets {
            let here = Self::find(ui)?;
            if here.target.identity() != planned.identity {
                return Err(stale());
            }
            setup.settings.extend(here.setup.split().1);
        }
        let target = setup.target()?;
        if target.identity() != planned.identity {
            return Err(stale());
        }
        Ok(Self::new(setup, target, current_workspace()?, encryption))
    }
}

/// Takes the backend's secrets out of a plan: those written in the block, and the variables that
/// nothing but such a setting uses.
pub fn redact(saved: &mut SavedPlan) {
    let before = saved.configuration.root.clone();
    redact_files(Arc::make_mut(&mut saved.configuration.root));
    let after = &saved.configuration.root;
    for (name, value) in saved.plan.variables.iter_mut().filter(|_| before != *after) {
        let reference = format!("var.{name}");
        let is_unused = !mentions(after, &reference) && !mentions(after, "var[");
        if is_unused && mentions(&before, &reference) && value.as_str().is_some() {
            *value = Value::string(WITHHELD).marked(value.marks());
        }
    }
}

fn mentions(root: &ModuleFiles, text: &str) -> bool {
    root.files.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
}

fn redact_files(root: &mut ModuleFiles) {
    let empty = ModuleFiles { files: Vec::new(), ..root.clone() };
    for (name, bytes) in &mut root.files {
        if !String::from_utf8_lossy(bytes).contains("backend") {
            continue;
        }
        // One file at a time, since an override hides the block that it replaces.
        let (sources, files) = (Sources::default(), vec![(name.clone(), bytes.clone())]);
        let Some(block) =
            Module::parse(&sources, &ModuleFiles { files, ..empty.clone() }).0.backend
        else {
            continue;
        };
        let mut text = sources.text(block.span.file).to_string();
        let mut attributes = block.body.attributes(&mut Diagnostics::default());
        attributes.sort_by_key(|attribute| attribute.expr.span().range().start);
        for attribute in attributes.iter().rev() {
            let range = attribute.expr.span().range();
            let constant =
                eval_constant(&attribute.expr).ok().and_then(|value| to_json(&value).ok());
            if is_secret(&attribute.name, &constant.unwrap_or_else(|| text[range.clone()].into())) {
                // Lines keep their numbers, for messages.
                let lines = "\n".repeat(text[range.clone()].matches('\n').count());
                let end = if text[range.clone()].ends_with('\n') { "\n" } else { "" };
                text.replace_range(range, &format!("[{}]{end}", &lines[end.len()..]));
            }
        }
        *bytes = text.into_bytes();
    }
}
