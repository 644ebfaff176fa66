//! Tells each registry which of its packages this root has locked, if `wardian.toml` asks for that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use wardian_grants::Settings;
use wardian_package::Host;
use wardian_package::api::{LockReport, LockedRelease};
use wardian_syntax::Diagnostic;

use crate::files::cannot;
use crate::{Access, Home, Lock, Pin, Pinned, Result};

#[derive(Default, Deserialize)]
struct File {
    usage: Option<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    report_as: String,
}

pub struct LockReporter {
    /// The name that registries know this root by.
    pub root: String,
    /// Those of the lock before `init`, which must hear of it if their last package has gone.
    hosts: BTreeSet<Host>,
}

impl LockReporter {
    /// For the working directory, whose lock is this.
    pub fn new(lock: &Lock, settings: &Settings) -> Result<Option<Self>> {
        let file: File = (settings.sections())
            .map_err(|error| Diagnostic::error("Invalid wardian.toml", error.to_string()))?;
        let Some(Table { report_as }) = file.usage else { return Ok(None) };
        let here = Path::new(".").canonicalize().map_err(cannot("read", Path::new(".")))?;
        let below = settings.path().parent().and_then(|top| here.strip_prefix(top).ok());
        let below = below.into_iter().flatten().map(|part| part.to_string_lossy());
        let root = below.fold(report_as, |name, part| format!("{name}/{part}"));
        Ok(Some(Self { root, hosts: pins(lock).map(|pin| pin.source.host.clone()).collect() }))
    }

    /// Says how each registry took it. Goes by the lock file, which a person's overrides never reach.
    pub fn report(&self, home: &Home) -> Vec<(Host, Result<()>)> {
        let Ok(lock) = Lock::read(Lock::FILE_NAME.as_ref()) else { return Vec::new() };
        let mut by_host =
            BTreeMap::from_iter(self.hosts.iter().map(|it| (it.clone(), BTreeSet::new())));
        for Pin { source, version, .. } in pins(&lock) {
            let release = LockedRelease { package: source.name.clone(), version: version.clone() };
            by_host.entry(source.host.clone()).or_default().insert(release);
        }
        let send = |(host, releases)| {
            let report = LockReport { root: self.root.clone(), releases: Vec::from_iter(releases) };
            let sent = Access::new(home, &host).and_then(|registry| registry.report_lock(&report));
            (host, sent)
        };
        by_host.into_iter().map(send).collect()
    }
}

fn pins(lock: &Lock) -> impl Iterator<Item = &Pin> {
    let modules = lock.modules.values().filter_map(|pinned| match pinned {
        Pinned::Signed(pin) => Some(pin),
        Pinned::Unsigned(_) => None,
    });
    modules.chain(lock.providers.values().filter_map(|locked| locked.pin()))
}
