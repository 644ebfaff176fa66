use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use crate::{InstanceKey, ModuleInstance, ModulePath, Str};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Data,
    Ephemeral,
    Managed,
}

impl Mode {
    /// The name in state files and JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
            Self::Managed => "managed",
        }
    }

    /// The keyword of the block that declares one.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Managed => "resource",
            other => other.as_str(),
        }
    }
}

/// A `resource`, `data` or `ephemeral` block, relative to its module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource(Arc<(Mode, Str, Str)>);

impl Resource {
    pub fn new(mode: Mode, type_name: impl Into<Str>, name: impl Into<Str>) -> Self {
        Self(Arc::new((mode, type_name.into(), name.into())))
    }

    pub fn mode(&self) -> Mode {
        self.0.0
    }

    pub fn type_name(&self) -> &Str {
        &self.0.1
    }

    pub fn name(&self) -> &Str {
        &self.0.2
    }

    /// The local name of the provider that serves this type unless the block names another.
    pub fn implied_provider(&self) -> &str {
        self.type_name().split_once('_').map_or(self.type_name(), |(prefix, _)| prefix)
    }
}

impl Ord for Resource {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl PartialOrd for Resource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode() != Mode::Managed {
            write!(f, "{}.", self.mode().as_str())?;
        } else if matches!(&**self.type_name(), "data" | "ephemeral" | "module" | "resource") {
            // Alone, such a type would be read back as a keyword.
            f.write_str("resource.")?;
        }
        write!(f, "{}.{}", self.type_name(), self.name())
    }
}

/// A block in the configuration, across all instances of its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub resource: Resource,
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        self.resource.fmt(f)
    }
}

/// A block in one instance of its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbsResource {
    pub module: ModuleInstance,
    pub resource: Resource,
}

impl AbsResource {
    pub fn instance(&self, key: InstanceKey) -> ResourceInstance {
        ResourceInstance { module: self.module.clone(), resource: self.resource.clone(), key }
    }
}

impl fmt::Display for AbsResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance(InstanceKey::None).fmt(f)
    }
}

/// One instance of a block in one instance of its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceInstance {
    pub module: ModuleInstance,
    pub resource: Resource,
    pub key: InstanceKey,
}

impl ResourceInstance {
    pub fn block(&self) -> AbsResource {
        AbsResource { module: self.module.clone(), resource: self.resource.clone() }
    }

    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }
}

impl fmt::Display for ResourceInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "{}{}", self.resource, self.key)
    }
}
