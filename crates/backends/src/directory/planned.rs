//! What a saved plan knows of its backend: where it is, and none of its secrets.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wardian_syntax::Diagnostic;
use wardian_value::Value;

use super::{Result, Setup, cannot};
use crate::{Given, Target};

#[derive(Serialize, Deserialize)]
pub struct Planned {
    /// The plan keeps this beside the rest.
    #[serde(skip)]
    kind: String,
    identity: String,
    settings: Given,
    has_secrets: bool,
}

impl Planned {
    pub fn write(setup: &Setup, target: &Target) -> Value {
        let (settings, secrets) = setup.split();
        let (kind, identity) = (setup.kind.clone(), target.identity());
        let planned = Self { kind, identity, settings, has_secrets: !secrets.is_empty() };
        Value::string(serde_json::to_string(&planned).unwrap_or_default())
    }

    pub fn read(kind: &str, written: &Value) -> Result<Self, Diagnostic> {
        let planned = serde_json::from_str(written.as_str().unwrap_or_default())
            .map_err(cannot("Cannot read the saved plan's backend"))?;
        Ok(Self { kind: kind.into(), ..planned })
    }

    /// Only secrets come from the working directory's backend, so without any `here` is not called.
    pub fn open(
        self,
        data_dir: &Path,
        here: impl FnOnce() -> Result<(Setup, Target)>,
    ) -> Result<(Setup, Target)> {
        let detail = "The backend's settings have changed since it was made. Plan again.";
        let check = |target: &Target| match target.identity() == self.identity {
            true => Ok(()),
            false => Err(Diagnostic::error("Saved plan is stale", detail)),
        };
        let mut setup = Setup::new(&self.kind, self.settings);
        if self.has_secrets {
            let (here, target) = here()?;
            check(&target)?;
            setup.settings.extend(here.split().1);
        }
        let target = setup.target(data_dir)?;
        check(&target)?;
        Ok((setup, target))
    }
}

/// The backend and its settings, on one line.
impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.settings.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}
