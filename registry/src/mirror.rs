//! A pull-through cache of other registries.
//!
//! A version is pinned to what it holds at first sight, and answers come from what is stored. The
//! upstream is asked for what is missing, and now and then to see whether anything has changed.

mod flights;
mod location;
mod options;
mod upstream;

use std::io::Seek;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use wardian_package::{Digest, Hashing, Kind, PackageAddr, Version};
use wardian_stock::{ModuleVersion, Platform, ProviderVersion, version_in};

use self::flights::Flights;
pub use self::options::Options;
use self::upstream::Upstreams;
use crate::db::{Checked, Pin, now};
use crate::error::{Error, Result};
use crate::http::Registry;
use crate::outbound::Outbound;

/// How long a client waits for a newer list than the one that is stored.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Mirror {
    pub options: Options,
    upstreams: Upstreams,
    flights: Flights,
}

impl Mirror {
    pub fn new(options: &Options, outbound: &Outbound) -> anyhow::Result<Self> {
        let upstreams = Upstreams::new(options, outbound)?;
        Ok(Self { options: options.clone(), upstreams, flights: Flights::default() })
    }
}

/// One upstream package that the operator allows.
#[derive(Clone)]
pub struct Mirrored {
    registry: Arc<Registry>,
    package: PackageAddr,
}

impl Mirrored {
    pub fn new(registry: Arc<Registry>, package: PackageAddr) -> Result<Self> {
        if !registry.mirror.options.allows(&package) {
            return Err(Error::not_found(format_args!(
                "{package} in this mirror; its operator can allow it with --mirror"
            )));
        }
        Ok(Self { registry, package })
    }

    /// [`ModuleVersion`]s or [`ProviderVersion`]s: the last that the upstream listed.
    pub async fn versions<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let Registry { database, mirror, .. } = &*self.registry;
        let mut list = database.mirrored_list(&self.package).await?;
        if !self.is_fresh(&list) {
            let refresh = mirror.flights.share(self.package.to_string(), self.clone().refresh());
            match list {
                Some(_) => drop(tokio::time::timeout(PATIENCE, refresh).await),
                None => refresh.await?,
            }
            list = database.mirrored_list(&self.package).await?;
        }
        Ok(serde_json::from_str(&list.context("a list was lost")?.value)?)
    }

    fn is_fresh(&self, list: &Option<Checked<String>>) -> bool {
        let life = i64::from(self.registry.mirror.options.mirror_refresh);
        list.as_ref().is_some_and(|list| now() < list.at + life)
    }

    async fn refresh(self) -> Result<()> {
        let Registry { database, mirror, .. } = &*self.registry;
        let stored = database.mirrored_list(&self.package).await?;
        if self.is_fresh(&stored) {
            return Ok(());
        }
        let listed = mirror.upstreams.versions(&self.package).await.map_err(|it| self.failed(it));
        let absent = || Error::not_found(format_args!("{} upstream", self.package));
        let listed = listed.and_then(|listed| listed.ok_or_else(absent));
        // A failure counts as a check, or every client would wait for an upstream that is down.
        if listed.is_ok() || stored.is_some() {
            database.keep_list(&self.package, listed.as_deref().ok()).await?;
        }
        listed.map(drop)
    }

    /// The parts of a version that is listed. A module has one, and its archive is stored.
    pub async fn pins(&self, version: &Version) -> Result<Vec<Pin>> {
        let Registry { database, mirror, .. } = &*self.registry;
        let (release, platforms) = ((&self.package, version), self.platforms(version).await?);
        let survey = || {
            let work = self.clone().survey(version.clone(), platforms);
            mirror.flights.share_with_replicas(
                database,
                format!("{} {version}", self.package),
                work,
            )
        };
        let Some(pins) = database.pins(release).await? else {
            survey().await?;
            return Ok(database.pins(release).await?.context("a pin was lost")?.value);
        };
        if self.is_due(&pins) {
            // It goes on by itself. The answer cannot change a pin, so nobody waits for it.
            drop(survey());
        }
        Ok(pins.value)
    }

    /// Fails for a version that the upstream does not list, such as one that it has withdrawn.
    async fn platforms(&self, version: &Version) -> Result<Vec<Platform>> {
        let is_it = |text: &str| version_in(text).as_ref() == Some(version);
        let platforms = match self.package.kind() {
            Kind::Module => {
                let listed = self.versions::<ModuleVersion>().await?;
                listed.iter().any(|it| is_it(&it.version)).then(Vec::new)
            }
            Kind::Provider => {
                let mut listed = self.versions::<ProviderVersion>().await?.into_iter();
                listed.find(|it| is_it(&it.version)).and_then(|it| it.platforms)
            }
        };
        platforms.ok_or_else(|| Error::not_found(format_args!("{} {version}", self.package)))
    }

    fn is_due(&self, pins: &Checked<Vec<Pin>>) -> bool {
        now() >= pins.at + i64::from(self.registry.mirror.options.mirror_recheck)
    }

    /// Finds out what the upstream says that a version holds, and pins that or compares it.
    async fn survey(self, version: Version, platforms: Vec<Platform>) -> Result<()> {
        let Registry { database, mirror, uploads, .. } = &*self.registry;
        let release = (&self.package, &version);
        let known = database.pins(release).await?;
        match &known {
            Some(pins) if self.is_due(pins) => database.count_as_checked(release).await?,
            Some(_) => return Ok(()),
            None => {}
        }
        if self.package.kind() == Kind::Provider {
            let zips = mirror.upstreams.zips(release, &platforms).await;
            let (pins, provenance) = zips.map_err(|error| self.failed(error))?;
            return self.pin(&version, (&pins, &provenance), None::<&[u8]>).await;
        }
        let fetched = mirror.upstreams.module(release, uploads.scratch()?).await;
        let fetched = fetched.map_err(|error| self.failed(error))?;
        let (subdir, provenance) = (fetched.location.subdir.clone(), fetched.location.to_string());
        let (packed, _turn) = uploads.in_turn(move || Ok(fetched.repack())).await?;
        let packed = packed.map_err(|error| self.failed(error))?;
        let archive = known.is_none().then_some(&packed.archive[..]);
        let digest = packed.tree.digest();
        let pin = Pin { platform: String::new(), digest, subdir, archive: archive.map(Digest::of) };
        self.pin(&version, (&[pin], &provenance), archive).await
    }

    /// The stored archive of a module, or the zip for `platform`.
    pub async fn archive(&self, version: &Version, platform: &str) -> Result<Digest> {
        let pins = self.pins(version).await?;
        let pin = pins.into_iter().find(|pin| pin.platform == platform);
        let pin = pin.ok_or_else(|| Error::not_found("such file"))?;
        if pin.archive.is_none() {
            let key = format!("{} {version} {platform}", self.package);
            let work = self.clone().fetch_zip(version.clone(), pin.clone());
            let Registry { database, mirror, .. } = &*self.registry;
            mirror.flights.share_with_replicas(database, key, work).await?;
        }
        Ok(pin.archive.unwrap_or(pin.digest))
    }

    async fn fetch_zip(self, version: Version, pin: Pin) -> Result<()> {
        let Registry { database, mirror, uploads, .. } = &*self.registry;
        let release = (&self.package, &version);
        let pins = database.pins(release).await?.map(|it| it.value).unwrap_or_default();
        if pins.iter().any(|it| it.platform == pin.platform && it.archive.is_some()) {
            return Ok(());
        }
        let zip = mirror.upstreams.zip(release, &pin.platform, uploads.scratch()?).await;
        let mut zip = zip.map_err(|error| self.failed(error))?;
        let hash = move || {
            let (digest, _) = Hashing::new(&mut zip).finish()?;
            Ok(zip.rewind().map(|()| (digest, zip))?)
        };
        let ((digest, zip), _turn) = uploads.in_turn(hash).await?;
        let zip = (digest == pin.digest).then(|| tokio::fs::File::from_std(zip));
        let seen = Pin { digest, archive: zip.is_some().then_some(digest), ..pin };
        self.pin(&version, (&[seen], ""), zip).await
    }

    /// `bytes` is the archive that one of the parts names. It is stored before it is recorded.
    async fn pin(
        &self,
        version: &Version,
        seen: (&[Pin], &str),
        bytes: Option<impl AsyncRead + Unpin>,
    ) -> Result<()> {
        let Registry { database, blobs, .. } = &*self.registry;
        let mut reservation = None;
        if let Some((name, bytes)) = seen.0.iter().find_map(|pin| pin.archive).zip(bytes) {
            reservation = Some(database.reserve(&[name]).await?);
            blobs.put_archive(name, bytes).await?;
        }
        if database.pin((&self.package, version), seen, reservation).await? {
            return Ok(());
        }
        Err(self.failed(anyhow::anyhow!(
            "{version} has changed upstream since it was pinned, so it is refused; the audit \
             trail has both digests"
        )))
    }

    /// The upstream is at fault, and both the client and the operator are told how.
    fn failed(&self, error: anyhow::Error) -> Error {
        let reason = format!("cannot mirror {}: {error:#}", self.package);
        tracing::warn!("{reason}");
        Error::refused(StatusCode::BAD_GATEWAY, reason)
    }
}
