//! What a saved plan knows of its backend: where it is, and none of its secrets.

use serde::{Deserialize, Serialize};
use wardian_backends::Given;
use wardian_encryption::Encryption;
use wardian_plan::BackendSettings;
use wardian_value::Value;

use super::setup::Setup;
use super::{Storage, current_workspace};
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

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
    pub fn secrets(&self) -> Given {
        self.setup.split().1
    }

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
            setup.settings.extend(here.secrets());
        }
        let target = setup.target()?;
        if target.identity() != planned.identity {
            return Err(stale());
        }
        Ok(Self::new(setup, target, current_workspace()?, encryption))
    }
}
