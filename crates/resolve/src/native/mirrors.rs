//! Mirrors of providers: directories, packed or unpacked, and the network mirror protocol.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wardian_net::Url;
use wardian_package::Version;
use wardian_syntax::Diagnostic;

use super::shelf::Stored;
use super::sources::{Archive, Offer};
use super::{Build, Hashes, Listing, Platform, contents, download};
use crate::discovery::Services;
use crate::files::{self, Readers, cannot};
use crate::{Home, Result};

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Serialize, Deserialize)]
struct Archives {
    archives: BTreeMap<String, Linked>,
}

#[derive(Serialize, Deserialize)]
struct Linked {
    url: String,
    hashes: Option<Hashes>,
}

/// Every package of a provider in a directory. A zip wins over the same build unpacked, since it
/// can be checked against either kind of hash.
pub(super) fn in_directory(
    mirror: &Path,
    listing: &Listing,
) -> Result<BTreeMap<(Version, Platform), Archive>> {
    let entries = |dir: &Path| {
        let entries = files::if_present(fs::read_dir(dir)).map_err(cannot("read", dir))?;
        let named =
            |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.path()));
        Result::<_>::Ok(entries.into_iter().flatten().flatten().filter_map(named))
    };
    let prefix = format!("{}_", listing.program());
    let packed = |name: &str| {
        let (version, platform) =
            name.strip_prefix(&prefix)?.strip_suffix(".zip")?.split_once('_')?;
        Some((version.parse().ok()?, platform.parse().ok()?))
    };
    let mut found = BTreeMap::new();
    for (name, path) in entries(&mirror.join(listing.to_string()))? {
        if let Some(build) = packed(&name) {
            found.insert(build, Archive::Zip(path));
        } else if let Some(version) = name.parse::<Version>().ok().filter(|_| path.is_dir()) {
            for (name, path) in entries(&path)?.filter(|(_, path)| path.is_dir()) {
                if let Ok(platform) = name.parse() {
                    found.entry((version.clone(), platform)).or_insert(Archive::Directory(path));
                }
            }
        }
    }
    Ok(found)
}

pub(super) fn directory_offer(mirror: &Path, build: &Build) -> Result<Option<Offer>> {
    let mut found = in_directory(mirror, &build.listing)?;
    found.retain(|(version, _), _| *version == build.version);
    Ok(found.remove(&(build.version.clone(), build.platform.clone())).map(|archive| {
        let (hashes, all_platforms, signed) = Default::default();
        Offer { archive, hashes, all_platforms, beside: found.into_values().collect(), signed }
    }))
}

fn document<T: DeserializeOwned>(
    home: &Home,
    mirror: &Url,
    path: &str,
) -> Result<Option<(T, Url)>> {
    let host = mirror.host_str().unwrap_or_default();
    let host = mirror.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
    let host = host.parse().map_err(|e| Diagnostic::error("Invalid mirror", format!("{e}.")))?;
    let services = Services::at(home, &host, [("mirror".to_owned(), mirror.clone())])?;
    services.get_json(&services.url("mirror", path)?)
}

pub(super) fn network_versions(home: &Home, mirror: &Url, of: &Listing) -> Result<Vec<Version>> {
    let index = document::<Index>(home, mirror, &format!("{of}/index.json"))?;
    let names = index.into_iter().flat_map(|(index, _)| index.versions.into_keys());
    Ok(names.filter_map(|name| name.parse().ok()).collect())
}

pub(super) fn network_offer(home: &Home, mirror: &Url, build: &Build) -> Result<Option<Offer>> {
    let path = format!("{}/{}.json", build.listing, build.version);
    let Some((Archives { archives }, base)) = document(home, mirror, &path)? else {
        return Ok(None);
    };
    let Some(own) = archives.get(&build.platform.to_string()) else { return Ok(None) };
    Ok(Some(Offer {
        archive: Archive::Remote(download::link(&base, &own.url)?),
        hashes: own.hashes.clone().unwrap_or_default(),
        all_platforms: archives.values().flat_map(|it| it.hashes.clone()).flatten().collect(),
        beside: Vec::new(),
        signed: None,
    }))
}

/// Adds a package to a directory that stock clients can use as a filesystem mirror, and that a web
/// server can serve as a network mirror of the packages that came as zips.
pub(super) fn lay_out(mirror: &Path, build: &Build, package: &Stored) -> Result<()> {
    let Some((zip, _)) = package.zip() else {
        let dir = mirror.join(build.dir());
        files::remove(&dir)?;
        let copied = contents::read_dir(&package.files(), Some(&dir));
        return copied.map(drop).map_err(cannot("write", &dir));
    };
    let dir = mirror.join(build.listing.to_string());
    files::copy_out(&zip, &dir.join(build.zip_name()))?;

    let write = |path: &Path, json: serde_json::Value| {
        files::replace(path, format!("{json:#}\n").as_bytes(), Readers::Anyone)
    };
    let path = dir.join(format!("{}.json", build.version));
    let known = files::read_text(&path)?.and_then(|text| serde_json::from_str(&text).ok());
    let mut known: Archives = known.unwrap_or_default();
    let linked = Linked { url: build.zip_name(), hashes: Some(package.hashes()) };
    known.archives.insert(build.platform.to_string(), linked);
    write(&path, json!(known))?;
    let zips = in_directory(mirror, &build.listing)?.into_iter();
    let zips = zips.filter(|(_, archive)| matches!(archive, Archive::Zip(_)));
    let versions: BTreeMap<_, _> = zips.map(|((version, _), _)| (version, json!({}))).collect();
    write(&dir.join("index.json"), json!({ "versions": versions }))
}
