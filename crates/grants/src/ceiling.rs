//! The operator's ceiling: a file like `wardian.toml`, which a project may not exceed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::http::HttpSettings;
use crate::settings::Kind;
use crate::{CONFIGURED, Capabilities, Grantee, Limits, Settings, SettingsError, paths};

pub const VARIABLE: &str = "WARDIAN_CEILING";

#[derive(Clone, Debug)]
pub struct Ceiling {
    pub(crate) settings: Settings,
    /// The root module's directory, so that relative and absolute paths can be compared.
    root: PathBuf,
}

impl Ceiling {
    /// `project` is the directory of `wardian.toml`.
    pub(crate) fn read(path: &Path, root: &Path, project: &Path) -> Result<Self, SettingsError> {
        let unreadable = |error| SettingsError::Io { verb: "read", path: path.into(), error };
        let real = path.canonicalize().map_err(unreadable)?;
        if real.starts_with(project) {
            return Err(SettingsError::CeilingInProject { path: path.into() });
        }
        let text = fs::read_to_string(&real).map_err(unreadable)?;
        Ok(Self { settings: Settings::parse_as(Kind::Ceiling, real, text)?, root: root.into() })
    }

    pub fn path(&self) -> &Path {
        self.settings.path()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What the project's own code may do, beyond what an installed module needs no grant for.
    pub fn project(&self) -> &Capabilities {
        &self.settings.project
    }

    pub fn http(&self, grantee: &Grantee) -> &HttpSettings {
        self.settings.http(grantee)
    }

    /// Whether stock providers may run on a system that cannot confine them.
    pub(crate) fn allows_unconfined(&self) -> bool {
        self.settings.allow_unconfined
    }

    /// The part of `wanted` that may not be granted. What a configuration names is not known yet,
    /// and is held to the ceiling when it is used.
    pub fn excess(&self, grantee: &Grantee, wanted: &Capabilities) -> Capabilities {
        let mut excess = wanted.uncovered(self.settings.granted(grantee), |limit, path| {
            let [limit, path] =
                [limit, path].map(|path| paths::join(&self.root, &paths::expand(path.as_ref())));
            path.starts_with(limit)
        });
        excess.hosts.retain(|host| host != CONFIGURED);
        excess.read.retain(|path| path != CONFIGURED);
        excess
    }

    /// Refuses the first entry of `project` that goes further than the ceiling.
    pub(crate) fn check(&self, project: &Settings) -> Result<(), SettingsError> {
        let exceeds = |entry: String, excess: String| SettingsError::AboveCeiling {
            entry: format!("{entry} in {}", project.path().display()),
            excess,
            ceiling: self.path().into(),
        };
        for (namespace, keys) in project.signers.iter().flatten() {
            let Some(allowed) = self.signers(namespace) else { break };
            if let Some(key) = keys.iter().find(|key| !allowed.contains(key)) {
                let excess = format!("the signer {key} for {namespace}");
                return Err(exceeds("[signers]".into(), excess));
            }
        }
        for grantee in project.grantees() {
            let capabilities = self.excess(&grantee, project.granted(&grantee));
            let limit = || {
                let Grantee::Provider(address) = &grantee else { return None };
                let (set, most) = (project.own_limits(address), self.settings.own_limits(address));
                let raised = set.raised_above(&most, &Limits::usual(address))?;
                Some(format!("a higher `{raised}`"))
            };
            let excess = ((!capabilities.is_empty()).then(|| capabilities.to_string()))
                .or_else(|| project.http(&grantee).exceeds(self.settings.http(&grantee)))
                .or_else(limit);
            if let Some(excess) = excess {
                return Err(exceeds(grantee.table(), excess));
            }
        }
        Ok(())
    }

    /// With a `[signers]` table, a namespace that it leaves out has no signer at all.
    pub(crate) fn signers(&self, namespace: &str) -> Option<&[String]> {
        Some(self.settings.signers.as_ref()?.get(namespace).map_or(&[], Vec::as_slice))
    }
}
