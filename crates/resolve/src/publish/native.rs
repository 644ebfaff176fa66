//! A native provider's release: a directory with a zip for each platform, as goreleaser leaves it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wardian_package::{NativeRelease, PackageName, PlatformZip, SigningKey, Version};

use super::unpublishable;
use crate::Result;
use crate::client::Registry;
use crate::files::cannot;

/// Where a provider's repository says which plugin protocols it speaks.
const MANIFEST: &str = "terraform-registry-manifest.json";
/// What the public registries assume when there is no manifest.
const DEFAULT_PROTOCOL: &str = "5.0";

pub struct NativeDraft {
    pub release: NativeRelease,
    /// Where each of the release's zips is, in the same order.
    pub paths: Vec<PathBuf>,
}

impl NativeDraft {
    pub(super) fn read(
        dir: &Path,
        package: &PackageName,
        version: &Version,
        key: &SigningKey,
    ) -> Result<Self> {
        let prefix = NativeRelease::file_prefix(package, version);
        let built = read_if_present(&dir.join(format!("{prefix}SHA256SUMS")))?;
        let mut zips = Vec::new();
        for entry in fs::read_dir(dir).map_err(cannot("read", dir))? {
            let path = entry.map_err(cannot("read", dir))?.path();
            if path.extension().is_some_and(|extension| extension == "zip") {
                zips.push(read_zip(&path, package, &prefix, built.as_deref())?);
            }
        }
        if zips.is_empty() {
            let reason = format!(
                "a provider is one .wasm file, or a directory of {prefix}OS_ARCH.zip files; a \
                 module's address is HOST/NAMESPACE/NAME/SYSTEM"
            );
            return Err(unpublishable(dir, reason));
        }
        let release = NativeRelease::sign(package, version, protocols(dir, &prefix)?, zips, key)
            .map_err(|error| unpublishable(dir, error))?;
        let paths = release.zips.iter().map(|zip| dir.join(zip.file_name(package, version)));
        let paths: Vec<_> = paths.collect();
        let mut listed = built.iter().flat_map(|text| text.split_whitespace());
        let is_lost = |name: &&str| name.ends_with(".zip") && !paths.contains(&dir.join(name));
        if let Some(name) = listed.find(is_lost) {
            return Err(unpublishable(dir, format!("{name:?} is in SHA256SUMS, but is not here")));
        }
        Ok(Self { release, paths })
    }

    /// The registry takes the release only once it has the zips.
    pub(super) fn send_zips(&self, registry: &Registry, package: &PackageName) -> Result<()> {
        self.release.zips.iter().zip(&self.paths).try_for_each(|(zip, path)| {
            registry.put_zip(package, zip.digest, File::open(path).map_err(cannot("read", path))?)
        })
    }
}

/// `built` is the build's own `SHA256SUMS`, if it left one.
fn read_zip(
    path: &Path,
    package: &PackageName,
    prefix: &str,
    built: Option<&str>,
) -> Result<PlatformZip> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let platform = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(".zip"));
    let (os, arch) = platform.and_then(|platform| platform.split_once('_')).ok_or_else(|| {
        unpublishable(path, format!("each zip of this release must be named {prefix}OS_ARCH.zip"))
    })?;
    let file = File::open(path).map_err(cannot("read", path))?;
    let (digest, size) =
        PlatformZip::inspect(file, package).map_err(|error| unpublishable(path, error))?;
    let is_its_line = |line: &str| line.starts_with(&digest.hex()) && line.ends_with(&*name);
    if built.is_some_and(|text| !text.lines().any(is_its_line)) {
        return Err(unpublishable(path, "it does not match the SHA256SUMS beside it; build again"));
    }
    Ok(PlatformZip { os: os.to_owned(), arch: arch.to_owned(), digest, size })
}

fn protocols(dir: &Path, prefix: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Manifest {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        protocol_versions: Vec<String>,
    }
    for name in [format!("{prefix}manifest.json"), MANIFEST.into(), format!("../{MANIFEST}")] {
        let path = dir.join(name);
        if let Some(json) = read_if_present(&path)? {
            let manifest: Manifest =
                serde_json::from_str(&json).map_err(|error| unpublishable(&path, error))?;
            return Ok(manifest.metadata.protocol_versions);
        }
    }
    Ok(vec![DEFAULT_PROTOCOL.to_owned()])
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(cannot("read", path)(error)),
    }
}
