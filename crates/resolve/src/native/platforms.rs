//! Locked providers for platforms other than this one: their hashes, and mirrors of them.

use std::path::{Path, PathBuf};

use wardian_addr::ProviderAddr;
use wardian_net::Url;

use super::shelf::{Expected, Found, Shelf};
use super::sources::Source;
use super::stock_lock::StockLock;
use super::{Hashes, Platform, mirrors, openpgp};
use crate::cli_config::Place;
use crate::discovery::Discovery;
use crate::{Lock, LockedProvider, NativePin, Project, Result};

/// Where [`lock_platforms`] looks. It does not go by the CLI configuration, since its purpose is to
/// supply what that configuration's mirrors lack.
pub enum HashSource {
    Registry,
    Directory(PathBuf),
    Network(Url),
}

fn natives(lock: &Lock) -> impl Iterator<Item = (&ProviderAddr, &NativePin)> {
    lock.providers.iter().filter_map(|(provider, locked)| Some((provider, locked.native()?)))
}

/// Adds the hashes of these platforms to both locks, for the `chosen` providers or else for all.
/// Returns a line for each build.
pub fn lock_platforms(
    project: &Project,
    chosen: &[ProviderAddr],
    platforms: &[Platform],
    from: HashSource,
) -> Result<Vec<String>> {
    let place = match from {
        HashSource::Registry => Place::Direct,
        HashSource::Directory(dir) => Place::Directory(dir),
        HashSource::Network(url) => Place::Network(url),
    };
    let (discovery, mut stock) = (Discovery::new(&project.home), StockLock::read(project)?);
    // Not the project's own lock, which is a person's copy while they have overrides.
    let path = project.path(Lock::FILE_NAME);
    let committed = Lock::read(&path)?;
    let (mut lock, mut report) = (committed.clone(), Vec::new());
    for (provider, locked) in &mut lock.providers {
        let LockedProvider::Native { pin, .. } = locked else { continue };
        if !chosen.is_empty() && !chosen.contains(provider) {
            continue;
        }
        let source = Source::new(project, Some(&discovery), pin.listing(provider))?;
        let source = source.only(place.clone());
        for platform in platforms {
            let build = source.listing.build(&pin.version, platform);
            let (offer, shelf) = (source.offer(&build)?, Shelf::new(&project.home, &build));
            // A signed lock has every platform already, so only the unsigned can learn of a new one.
            let is_signed = pin.openpgp().is_some() || pin.release().is_some();
            let signer = offer.signer();
            if !is_signed {
                openpgp::check_signer(project, &build, signer, None)?;
            }
            let locked = Expected { hashes: &pin.hashes, by: Lock::FILE_NAME };
            let _turn = shelf.reserve()?;
            let mut found: Hashes =
                offer.fetch(&build, &shelf, is_signed.then_some(locked).as_slice())?.hashes();
            if signer.is_some() && !is_signed {
                found.extend(offer.all_hashes()?);
            }
            let news = if found.is_subset(&pin.hashes) { "already locked" } else { "locked" };
            report.push(format!("{build} ({news})"));
            pin.hashes.extend(found);
        }
        if let Some(stock) = &mut stock {
            stock.record(source.listing, &pin.version, &pin.hashes);
        }
    }
    if lock != committed {
        lock.write(&path)?;
    }
    stock.iter().try_for_each(StockLock::write).map(|()| report)
}

/// Lays out the locked stock providers in `dir` as a filesystem mirror, from the store where it has
/// them. Returns a line for each build.
pub fn mirror_providers(
    project: &Project,
    lock: &Lock,
    platforms: &[Platform],
    dir: &Path,
) -> Result<Vec<String>> {
    let (discovery, mut report) = (Discovery::new(&project.home), Vec::new());
    for (provider, pin) in natives(lock) {
        for platform in platforms {
            let build = pin.listing(provider).build(&pin.version, platform);
            let shelf = Shelf::new(&project.home, &build);
            let _turn = shelf.reserve()?;
            let package = match shelf.find(&pin.hashes) {
                Found::Sound(package) => package,
                Found::Absent | Found::Damaged(_) => {
                    let source = Source::new(project, Some(&discovery), build.listing.clone())?;
                    let locked = Expected { hashes: &pin.hashes, by: Lock::FILE_NAME };
                    source.offer(&build)?.fetch(&build, &shelf, &[locked])?
                }
            };
            mirrors::lay_out(dir, &build, &package)?;
            report.push(build.to_string());
        }
    }
    Ok(report)
}
