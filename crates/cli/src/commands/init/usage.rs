//! Tells each registry which of its packages this root has locked, if `wardian.toml` asks for that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use wardian_package::Host;
use wardian_package::api::{LockReport, LockedRelease};
use wardian_resolve::{Access, Lock, Pin, Pinned};

use crate::failure::{Failure, OrFail};
use crate::project;
use crate::ui::Ui;

#[derive(Default, Deserialize)]
struct File {
    usage: Option<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    report_as: String,
}

pub(super) struct Reporter {
    root: String,
    /// Those of the lock before `init`, which must hear of it if their last package has gone.
    hosts: BTreeSet<Host>,
}

impl Reporter {
    pub(super) fn new(lock: &Lock, ui: &Ui) -> Result<Option<Self>, Failure> {
        let settings = project::settings(ui)?;
        let file: File = settings.sections().or_fail("Invalid wardian.toml")?;
        let Some(Table { report_as }) = file.usage else { return Ok(None) };
        let here = Path::new(".").canonicalize().or_fail("Cannot read the working directory")?;
        let below = settings.path().parent().and_then(|top| here.strip_prefix(top).ok());
        let below = below.into_iter().flatten().map(|part| part.to_string_lossy());
        let root = below.fold(report_as, |name, part| format!("{name}/{part}"));
        Ok(Some(Self { root, hosts: pins(lock).map(|pin| pin.source.host.clone()).collect() }))
    }

    /// Goes by the lock file, which a person's overrides never reach. A failure is only a warning.
    pub(super) fn report(self, ui: &Ui) {
        let (Ok(lock), Ok(home)) = (Lock::read(Lock::FILE_NAME.as_ref()), ui.home()) else {
            return;
        };
        let mut by_host: BTreeMap<_, _> =
            self.hosts.into_iter().map(|host| (host, BTreeSet::new())).collect();
        for Pin { source, version, .. } in pins(&lock) {
            let release = LockedRelease { package: source.name.clone(), version: version.clone() };
            by_host.entry(source.host.clone()).or_default().insert(release);
        }
        for (host, releases) in by_host {
            let report = LockReport { root: self.root.clone(), releases: Vec::from_iter(releases) };
            match Access::new(home, &host).and_then(|registry| registry.report_lock(&report)) {
                Ok(()) => ui.say(format_args!("Reported the lock to {host}, as {}.", self.root)),
                Err(error) => ui.warn(format_args!("The lock was not reported to {host}"), error),
            }
        }
    }
}

fn pins(lock: &Lock) -> impl Iterator<Item = &Pin> {
    let modules = lock.modules.values().filter_map(|pinned| match pinned {
        Pinned::Signed(pin) => Some(pin),
        Pinned::Unsigned(_) => None,
    });
    modules.chain(lock.providers.values().filter_map(|locked| locked.pin()))
}
