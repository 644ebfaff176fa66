//! The variables that a provider starts with.

use std::env;
use std::ffi::OsString;

use wardian_addr::ProviderAddr;
use wardian_grants::{Act, Actor, Capabilities, Refusal, Rights, stock};

/// They say where things are and how to log, and hold no secret.
const BASICS: [&str; 14] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TF_APPEND_USER_AGENT",
    "TF_LOG",
    "TF_LOG_PROVIDER",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
];

const PROXIES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

pub fn basics() -> impl Iterator<Item = (&'static str, OsString)> {
    those_set(&BASICS)
}

/// For a provider that makes its own connections.
pub fn proxies() -> impl Iterator<Item = (&'static str, OsString)> {
    those_set(&PROXIES)
}

fn those_set(names: &'static [&str]) -> impl Iterator<Item = (&'static str, OsString)> {
    names.iter().filter_map(|name| Some((*name, env::var_os(name)?)))
}

#[derive(Default)]
pub struct Selection {
    pub granted: Vec<(String, OsString)>,
    /// Reading a variable cannot be seen, so these are for the ones that look meant for it.
    pub withheld: Vec<Refusal>,
}

pub fn select(
    rights: &Rights,
    address: &ProviderAddr,
    request: &Capabilities,
) -> Result<Selection, Refusal> {
    let mut selection = Selection::default();
    if stock::is_built_in(address) {
        return Ok(selection);
    }
    let actor = Actor::Stock { address, configured: Capabilities::NONE };
    let prefix = format!("{}_", address.type_name().to_uppercase().replace('-', "_"));
    for (name, value) in env::vars_os() {
        let Ok(name) = name.into_string() else { continue };
        let is_granted = rights.settings().provider(address).has_variable(&name);
        let is_wanted =
            request.has_variable(&name) || request.is_empty() && name.starts_with(&prefix);
        if is_granted || is_wanted {
            let decision = rights.may_read_variable(actor, &name);
            rights.record(actor, Act::Variable { name: &name }, decision.as_ref().err())?;
            match decision {
                Ok(()) => selection.granted.push((name, value)),
                Err(refusal) => selection.withheld.push(refusal),
            }
        }
    }
    Ok(selection)
}
