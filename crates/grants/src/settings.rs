//! Reading `wardian.toml`.

mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use toml::Spanned;
use wardian_addr::ProviderAddr;

use self::file::{File, Table};
use crate::http::HttpSettings;
use crate::limits::LimitsTable;
use crate::{Capabilities, Ceiling, Grantee, Limits, stock};

pub const FILE_NAME: &str = "wardian.toml";

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot {verb} {}: {error}", path.display())]
    Io { verb: &'static str, path: PathBuf, error: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
    #[error("cannot grant that to {grantee}: {reason}")]
    Ungrantable { grantee: Grantee, reason: String },
    #[error(
        "{entry} may not have {excess}: the ceiling {} does not allow it. Do without it, or ask \
         the ceiling's operator to add it there.",
        ceiling.display()
    )]
    AboveCeiling { entry: String, excess: String, ceiling: PathBuf },
    #[error("{} is inside the project that it should restrict. Move it outside.", path.display())]
    CeilingInProject { path: PathBuf },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Project,
    Ceiling,
}

/// A project's signers, grants and limits. The default grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    path: PathBuf,
    /// The file as it was read, for edits that keep its comments.
    pub(crate) text: String,
    pub(crate) signers: Option<BTreeMap<String, Vec<String>>>,
    providers: BTreeMap<ProviderAddr, Grant>,
    modules: BTreeMap<String, Grant>,
    /// Only a ceiling has this.
    pub(crate) project: Capabilities,
    /// And this.
    pub(crate) allow_unconfined: bool,
    /// What other parts of Wardian read.
    sections: toml::Table,
    /// Everything above has been checked against it.
    ceiling: Option<Box<Ceiling>>,
}

#[derive(Clone, Debug)]
struct Grant {
    capabilities: Capabilities,
    http: HttpSettings,
    limits: Option<LimitsTable>,
    declines_exec: bool,
    declines_builtin: bool,
}

impl Settings {
    /// Reads the nearest `wardian.toml`, in `root_dir` or above. With none, nothing is granted.
    pub fn find(root_dir: impl AsRef<Path>) -> Result<Self, SettingsError> {
        let root = real_dir(root_dir.as_ref())?;
        for path in root.ancestors().map(|dir| dir.join(FILE_NAME)) {
            match fs::read_to_string(&path) {
                Ok(text) => return Self::parse(path, text),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(SettingsError::Io { verb: "read", path, error }),
            }
        }
        Ok(Self { path: root.join(FILE_NAME), ..Self::default() })
    }

    /// Holds these settings, and every later edit, to the ceiling in a file.
    pub fn under(self, ceiling: &Path, root_dir: &Path) -> Result<Self, SettingsError> {
        let root = real_dir(root_dir)?;
        let ceiling = Ceiling::read(ceiling, &root, self.path.parent().unwrap_or(&root))?;
        self.capped(Some(&ceiling))
    }

    pub(crate) fn capped(self, ceiling: Option<&Ceiling>) -> Result<Self, SettingsError> {
        ceiling.map_or(Ok(()), |ceiling| ceiling.check(&self))?;
        Ok(Self { ceiling: ceiling.cloned().map(Box::new), ..self })
    }

    pub fn parse(path: impl Into<PathBuf>, text: impl Into<String>) -> Result<Self, SettingsError> {
        Self::parse_as(Kind::Project, path.into(), text.into())
    }

    pub(crate) fn parse_as(kind: Kind, path: PathBuf, text: String) -> Result<Self, SettingsError> {
        let mut settings = Self { path, text, ..Self::default() };
        let mut file: File = settings.deserialized()?;
        settings.sections = file.take_sections();
        settings.signers = file.signers.map(|table| settings.signer_table(table)).transpose()?;
        for (key, table) in file.providers {
            let at = key.span().start;
            let address: ProviderAddr =
                key.get_ref().parse().map_err(|e| settings.invalid(at, e))?;
            let grant = settings.checked(at, &Grantee::Provider(address.clone()), table)?;
            if settings.providers.insert(address.clone(), grant).is_some() {
                return Err(settings.invalid(at, format!("{address} is listed twice")));
            }
        }
        for (key, table) in file.modules {
            let (at, address) = (key.span().start, key.into_inner());
            if table.limits.is_some() {
                return Err(settings.invalid(at, "`limits` is for providers"));
            }
            if table.builtin.is_some() {
                return Err(settings.invalid(at, "`builtin` is for providers"));
            }
            let grant = settings.checked(at, &Grantee::Module(address.clone()), table)?;
            settings.modules.insert(address, grant);
        }
        if let Some(allow) = file.allow_unconfined {
            if kind == Kind::Project {
                let message = "only a ceiling has `allow_unconfined`; a user opts in for their own \
                               machine, with `wardian grant --unconfined`";
                return Err(settings.invalid(allow.span().start, message));
            }
            settings.allow_unconfined = allow.into_inner();
        }
        if let Some(table) = file.project {
            let (at, project) = (table.span().start, table.into_inner());
            let fault = match kind {
                Kind::Project => Some("only a ceiling has a [project] table".into()),
                Kind::Ceiling => Grantee::Module(String::new()).cannot_have(&project),
            };
            fault.map_or(Ok(()), |fault| Err(settings.invalid(at, fault)))?;
            settings.project = project;
        }
        Ok(settings)
    }

    fn signer_table(
        &self,
        table: BTreeMap<Spanned<String>, Vec<String>>,
    ) -> Result<BTreeMap<String, Vec<String>>, SettingsError> {
        let mut signers = BTreeMap::new();
        for (namespace, keys) in table {
            let name = namespace.get_ref().to_lowercase();
            if name.split('/').count() != 2 || signers.insert(name, keys).is_some() {
                let message = "signers are listed once for each \"HOST/NAMESPACE\"";
                return Err(self.invalid(namespace.span().start, message));
            }
        }
        Ok(signers)
    }

    fn checked(&self, at: usize, to: &Grantee, table: Table) -> Result<Grant, SettingsError> {
        let grant = Grant::from(table);
        match to.cannot_have(&grant.capabilities).or_else(|| grant.http.fault()) {
            Some(reason) => Err(self.invalid(at, reason)),
            None => Ok(grant),
        }
    }

    pub(crate) fn invalid(&self, offset: usize, message: impl ToString) -> SettingsError {
        let line = wardian_text::line_at(&self.text, offset);
        SettingsError::Invalid { path: self.path.clone(), line, message: message.to_string() }
    }

    /// The tables that another part of Wardian reads, such as `[[policies]]`.
    pub fn sections<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        // Only the text knows which line a fault is on.
        self.sections.clone().try_into().or_else(|_| self.deserialized())
    }

    fn deserialized<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        toml::from_str(&self.text)
            .map_err(|error| self.invalid(error.span().unwrap_or_default().start, error.message()))
    }

    /// Where the file is, or where the first grant will create it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn ceiling(&self) -> Option<&Ceiling> {
        self.ceiling.as_deref()
    }

    /// The keys that may sign for `HOST/NAMESPACE`, if this file or the ceiling says.
    pub fn signers(&self, namespace: &str) -> Option<&[String]> {
        let capped = || self.ceiling()?.signers(&namespace.to_lowercase());
        self.own_signers(namespace).or_else(capped)
    }

    /// The file that [`signers`](Self::signers) goes by.
    pub fn signers_path(&self, namespace: &str) -> &Path {
        let ceiling = self.ceiling().filter(|_| self.own_signers(namespace).is_none());
        ceiling.map_or(&self.path, Ceiling::path)
    }

    fn own_signers(&self, namespace: &str) -> Option<&[String]> {
        self.signers.as_ref()?.get(&namespace.to_lowercase()).map(Vec::as_slice)
    }

    /// Everyone who has a table.
    pub fn grantees(&self) -> impl Iterator<Item = Grantee> {
        let providers = self.providers.keys().cloned().map(Grantee::Provider);
        providers.chain(self.modules.keys().cloned().map(Grantee::Module))
    }

    pub fn provider(&self, address: &ProviderAddr) -> &Capabilities {
        self.providers.get(address).map_or(Capabilities::NONE, |grant| &grant.capabilities)
    }

    /// Whether `builtin = false` chooses the stock build of a built-in provider.
    pub fn declines_builtin(&self, address: &ProviderAddr) -> bool {
        self.providers.get(address).is_some_and(|grant| grant.declines_builtin)
    }

    pub fn module(&self, address: &str) -> &Capabilities {
        self.modules.get(address).map_or(Capabilities::NONE, |grant| &grant.capabilities)
    }

    pub fn granted(&self, grantee: &Grantee) -> &Capabilities {
        match grantee {
            Grantee::Provider(address) => self.provider(address),
            Grantee::Module(address) => self.module(address),
        }
    }

    /// What must be granted before a provider is installed. A shipped request is only a
    /// suggestion, so any grant answers it, however narrow.
    pub fn unanswered(&self, address: &ProviderAddr, requested: &Capabilities) -> Capabilities {
        match self.providers.contains_key(address) && stock::profile(address).is_some() {
            true => Capabilities::default(),
            false => self.withheld(address, requested),
        }
    }

    /// The part of a provider's request that has been neither granted nor declined.
    pub fn withheld(&self, address: &ProviderAddr, requested: &Capabilities) -> Capabilities {
        let mut missing = requested.specific().missing_from(self.provider(address));
        missing.exec &= !self.providers.get(address).is_some_and(|grant| grant.declines_exec);
        missing
    }

    pub fn http(&self, grantee: &Grantee) -> &HttpSettings {
        let grant = match grantee {
            Grantee::Provider(address) => self.providers.get(address),
            Grantee::Module(address) => self.modules.get(address),
        };
        grant.map_or(HttpSettings::NONE, |grant| &grant.http)
    }

    /// The HTTP settings of everyone, here and in the ceiling.
    pub(crate) fn all_http(&self) -> impl Iterator<Item = &HttpSettings> {
        let files = [self].into_iter().chain(self.ceiling().map(|ceiling| &ceiling.settings));
        let grants = files.flat_map(|file| file.providers.values().chain(file.modules.values()));
        grants.map(|grant| &grant.http)
    }

    pub fn limits(&self, address: &ProviderAddr) -> Limits {
        let own = self.own_limits(address);
        self.ceiling().map_or(own, |ceiling| own.min(ceiling.settings.own_limits(address)))
    }

    pub(crate) fn own_limits(&self, address: &ProviderAddr) -> Limits {
        let listed = self.providers.get(address).and_then(|grant| grant.limits);
        listed.unwrap_or_default().for_provider(address)
    }

    /// Identifies the grants, for a saved plan. Comments, layout, signers and limits do not count.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for grantee in self.grantees() {
            let (capabilities, http) = (self.granted(&grantee), self.http(&grantee));
            if !capabilities.is_empty() || !http.is_empty() {
                hash.update(
                    serde_json::to_vec(&(grantee.table(), capabilities, http)).unwrap_or_default(),
                );
            }
        }
        format!("sha256:{}", hex::encode(hash.finalize()))
    }
}

fn real_dir(dir: &Path) -> Result<PathBuf, SettingsError> {
    dir.canonicalize().map_err(|error| SettingsError::Io { verb: "read", path: dir.into(), error })
}
