use std::cmp::Ordering;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Quoted, Str};

/// What tells one instance of a block from the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    #[default]
    None,
    Index(u64),
    Key(Str),
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => write!(f, "[{}]", Quoted(key)),
        }
    }
}

/// A module in the configuration: the names of the calls that lead to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(Arc<[Str]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn calls(&self) -> &[Str] {
        &self.0
    }

    pub fn child(&self, call: impl Into<Str>) -> Self {
        self.0.iter().cloned().chain([call.into()]).collect()
    }

    /// The call names joined with dots, as the lock file and `modules.json` spell them.
    pub fn key(&self) -> String {
        self.0.join(".")
    }
}

impl FromIterator<Str> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Str>>(calls: I) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, call) in self.0.iter().enumerate() {
            write!(f, "{}module.{call}", if i == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub call: Str,
    pub key: InstanceKey,
}

/// One instance of a module, such as `module.zone["east"].module.host[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, call: Str, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([ModuleStep { call, key }]).collect()
    }

    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.call.clone()).collect()
    }
}

impl FromIterator<ModuleStep> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl Ord for ModuleInstance {
    /// Shallower modules come first.
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Ordering::Equal;
        }
        self.0.len().cmp(&other.0.len()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for ModuleInstance {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, ModuleStep { call, key }) in self.0.iter().enumerate() {
            write!(f, "{}module.{call}{key}", if i == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}

/// Who wrote a module, which decides the rights that it runs with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The project's own code.
    #[default]
    Project,
    /// Part of an installed package.
    Installed {
        /// The address that grants name.
        address: Str,
        /// The package's top directory, relative to the root module unless absolute.
        dir: PathBuf,
    },
}
