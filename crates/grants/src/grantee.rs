//! Who holds a grant, and what each kind of holder can have.

use std::fmt;

use wardian_addr::ProviderAddr;

use crate::{CONFIGURED, Capabilities, stock};

/// Who a grant is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grantee {
    Provider(ProviderAddr),
    /// An installed module, by the address in its [`Origin`](wardian_addr::Origin).
    Module(String),
}

impl Grantee {
    /// Why this grant is malformed, or would have no effect.
    pub(crate) fn cannot_have(&self, grant: &Capabilities) -> Option<String> {
        let has_configured = |list: &[String]| list.iter().any(|entry| entry == CONFIGURED);
        let is_known = || matches!(self, Self::Provider(it) if stock::profile(it).is_some());
        let reason = match self {
            Self::Provider(_) if grant.remote_state || grant.provider_blocks => {
                "`remote_state` and `provider_blocks` are for modules"
            }
            Self::Provider(address) if stock::is_built_in(address) && !grant.is_empty() => {
                "a built-in provider has the rights of the module that uses it, so grant the module"
            }
            Self::Module(_) if !grant.env.is_empty() => "`env` is for providers",
            _ if has_configured(&grant.write) => "\"@configured\" is for `hosts` and `read`",
            _ if (has_configured(&grant.hosts) || has_configured(&grant.read)) && !is_known() => {
                "\"@configured\" is for the stock providers that Wardian ships a request for, so \
                 name the host or the file"
            }
            _ => return grant.fault(),
        };
        Some(reason.into())
    }

    /// The header of its table in `wardian.toml`.
    pub fn table(&self) -> String {
        let section = if matches!(self, Self::Provider(_)) { "providers" } else { "modules" };
        format!("[{section}.\"{self}\"]")
    }
}

impl fmt::Display for Grantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Provider(address) => address.fmt(f),
            Self::Module(address) => address.fmt(f),
        }
    }
}
