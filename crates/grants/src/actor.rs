//! Who asks, and how they are told no.

use std::fmt;

use wardian_addr::{Origin, ProviderAddr};

use crate::Capabilities;

/// Whose rights a request is made with.
#[derive(Clone, Copy, Debug)]
pub enum Actor<'a> {
    /// A module, acting through a function, a provisioner or a built-in provider.
    Module(&'a Origin),
    /// A third-party provider, which may do what it requests and the project grants.
    Provider { address: &'a ProviderAddr, requested: &'a Capabilities },
    /// A stock provider, which may do what the project grants. `configured` has the hosts and
    /// files that its configuration names.
    Stock { address: &'a ProviderAddr, configured: &'a Capabilities },
}

impl Actor<'_> {
    /// Empty for the project's own code.
    pub(crate) fn address(&self) -> String {
        match self {
            Self::Module(Origin::Project) => String::new(),
            Self::Module(Origin::Installed { address, .. }) => address.to_string(),
            Self::Provider { address, .. } | Self::Stock { address, .. } => address.to_string(),
        }
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Module(Origin::Project) => "project",
            Self::Module(_) => "module",
            Self::Provider { .. } | Self::Stock { .. } => "provider",
        }
    }
}

impl fmt::Display for Actor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(Origin::Project) => f.write_str("The project"),
            Self::Module(_) => write!(f, "Module {}", self.address()),
            Self::Provider { .. } | Self::Stock { .. } => write!(f, "Provider {}", self.address()),
        }
    }
}

/// Who was refused what, by which rule, and the command that would allow it if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    message: String,
    rule: String,
}

impl Refusal {
    pub fn new(actor: impl fmt::Display, act: &str, rule: &str) -> Self {
        Self { message: format!("{actor} may not {act}: {rule}."), rule: rule.into() }
    }

    pub fn advising(mut self, advice: impl fmt::Display) -> Self {
        self.message += &format!(" {advice}");
        self
    }

    pub(crate) fn rule(&self) -> &str {
        &self.rule
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.message
    }
}
