//! Reading `wardian.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::Spanned;
use wardian_addr::ProviderAddr;

use crate::{Capabilities, Limits};

pub const FILE_NAME: &str = "wardian.toml";

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot {verb} {}: {error}", path.display())]
    Io { verb: &'static str, path: PathBuf, error: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
    #[error("cannot grant that to {grantee}: {reason}")]
    Ungrantable { grantee: Grantee, reason: &'static str },
}

/// Who a grant is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grantee {
    Provider(ProviderAddr),
    /// An installed module, by the address in its [`Origin`](wardian_addr::Origin).
    Module(String),
}

impl Grantee {
    /// Why this grant would have no effect.
    pub(crate) fn cannot_have(&self, grant: &Capabilities) -> Option<&'static str> {
        if !grant.hosts.is_empty() {
            Some("`hosts` is not supported, because this version gives providers no network")
        } else if !grant.env.is_empty() {
            Some("`env` is not supported, because this version gives providers no variables")
        } else if grant.read.iter().chain(&grant.write).any(String::is_empty) {
            Some("a path cannot be empty; \".\" is the root module's directory")
        } else if matches!(self, Self::Provider(_)) && (grant.remote_state || grant.provider_blocks)
        {
            Some("`remote_state` and `provider_blocks` are for modules")
        } else if matches!(self, Self::Provider(address) if address.is_stock() && !grant.is_empty())
        {
            Some(
                "a built-in provider has the rights of the module that uses it, so grant the module",
            )
        } else {
            None
        }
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

/// A project's signers, grants and limits. The default grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    path: PathBuf,
    /// The file as it was read, for edits that keep its comments.
    pub(crate) text: String,
    signers: BTreeMap<String, Vec<String>>,
    providers: BTreeMap<ProviderAddr, (Capabilities, Limits)>,
    modules: BTreeMap<String, Capabilities>,
}

impl Settings {
    /// Reads the nearest `wardian.toml`, in `root_dir` or above. With none, nothing is granted.
    pub fn find(root_dir: impl AsRef<Path>) -> Result<Self, SettingsError> {
        let root_dir = root_dir.as_ref();
        let unreadable = |path, error| SettingsError::Io { verb: "read", path, error };
        let root = root_dir.canonicalize().map_err(|error| unreadable(root_dir.into(), error))?;
        for path in root.ancestors().map(|dir| dir.join(FILE_NAME)) {
            match fs::read_to_string(&path) {
                Ok(text) => return Self::parse(path, text),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(unreadable(path, error)),
            }
        }
        Ok(Self { path: root.join(FILE_NAME), ..Self::default() })
    }

    pub fn parse(path: impl Into<PathBuf>, text: impl Into<String>) -> Result<Self, SettingsError> {
        let mut settings = Self { path: path.into(), text: text.into(), ..Self::default() };
        let file: File = toml::from_str(&settings.text).map_err(|error| {
            settings.invalid(error.span().unwrap_or_default().start, error.message())
        })?;
        for (namespace, keys) in file.signers {
            let name = namespace.get_ref().to_lowercase();
            if name.split('/').count() != 2 || settings.signers.insert(name, keys).is_some() {
                let message = "signers are listed once for each \"HOST/NAMESPACE\"";
                return Err(settings.invalid(namespace.span().start, message));
            }
        }
        for (key, table) in file.providers {
            let at = key.span().start;
            let address: ProviderAddr =
                key.get_ref().parse().map_err(|e| settings.invalid(at, e))?;
            let limits = table.limits.unwrap_or_default();
            let grant = settings.checked(at, &Grantee::Provider(address.clone()), table)?;
            if settings.providers.insert(address.clone(), (grant, limits)).is_some() {
                return Err(settings.invalid(at, format!("{address} is listed twice")));
            }
        }
        for (key, table) in file.modules {
            let (at, address) = (key.span().start, key.into_inner());
            if table.limits.is_some() {
                return Err(settings.invalid(at, "`limits` is for providers"));
            }
            let grant = settings.checked(at, &Grantee::Module(address.clone()), table)?;
            settings.modules.insert(address, grant);
        }
        Ok(settings)
    }

    fn checked(
        &self,
        at: usize,
        to: &Grantee,
        table: Table,
    ) -> Result<Capabilities, SettingsError> {
        let Table { hosts, read, write, env, exec, remote_state, provider_blocks, .. } = table;
        let grant = Capabilities { hosts, read, write, env, exec, remote_state, provider_blocks };
        match to.cannot_have(&grant) {
            Some(reason) => Err(self.invalid(at, reason)),
            None => Ok(grant),
        }
    }

    pub(crate) fn invalid(&self, offset: usize, message: impl ToString) -> SettingsError {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        SettingsError::Invalid { path: self.path.clone(), line, message: message.to_string() }
    }

    /// Where the file is, or where the first grant will create it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The keys that may sign for `HOST/NAMESPACE`, if the file says.
    pub fn signers(&self, namespace: &str) -> Option<&[String]> {
        self.signers.get(&namespace.to_lowercase()).map(Vec::as_slice)
    }

    pub fn provider(&self, address: &ProviderAddr) -> &Capabilities {
        self.providers.get(address).map_or(Capabilities::NONE, |(grant, _)| grant)
    }

    pub fn module(&self, address: &str) -> &Capabilities {
        self.modules.get(address).unwrap_or(Capabilities::NONE)
    }

    pub fn granted(&self, grantee: &Grantee) -> &Capabilities {
        match grantee {
            Grantee::Provider(address) => self.provider(address),
            Grantee::Module(address) => self.module(address),
        }
    }

    pub fn limits(&self, address: &ProviderAddr) -> Limits {
        self.providers.get(address).map_or_else(|| Limits::usual(address), |(_, limits)| *limits)
    }

    /// Identifies the grants, for a saved plan. Comments, layout, signers and limits do not count.
    pub fn digest(&self) -> String {
        let providers = self.providers.iter().map(|(to, (grant, _))| (format!("p {to}"), grant));
        let modules = self.modules.iter().map(|(to, grant)| (format!("m {to}"), grant));
        let mut hash = Sha256::new();
        for (grantee, grant) in providers.chain(modules).filter(|(_, grant)| !grant.is_empty()) {
            hash.update(grant.grant_command(grantee) + "\n");
        }
        format!("sha256:{}", hex::encode(hash.finalize()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    signers: BTreeMap<Spanned<String>, Vec<String>>,
    providers: BTreeMap<Spanned<String>, Table>,
    modules: BTreeMap<Spanned<String>, Table>,
}

/// [`Capabilities`] and limits. Serde cannot both flatten a struct and refuse unknown keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    hosts: Vec<String>,
    read: Vec<String>,
    write: Vec<String>,
    env: Vec<String>,
    exec: bool,
    remote_state: bool,
    provider_blocks: bool,
    limits: Option<Limits>,
}
