//! Reads the package that is being copied, from a Wardian registry or a stock one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;
use wardian_package::{
    FilePath, Input, Kind, Launcher, Manifest, NativeRelease, PackageAddr, PackageName, Packer,
    ReleaseNotes, SigningKey, Version,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use super::refusal;
use crate::fetch::Fetcher;
use crate::files::cannot;
use crate::native::Hash;
use crate::native::export::StockProvider;
use crate::publish::{Draft, unpublishable};
use crate::store::Expected;
use crate::{Listing, Location, Project, Result, Source, Versions};

type Files = BTreeMap<FilePath, Input>;

pub(super) struct Original<'a> {
    project: &'a Project,
    fetcher: Arc<Fetcher<'a>>,
    place: Place,
    pub(super) package: PackageAddr,
    pub(super) versions: Arc<Versions>,
}

enum Place {
    Signed,
    StockModule(Box<Source>),
    StockProvider(StockProvider),
}

pub(super) enum Contents {
    Files(Files),
    /// A native provider, whose zips are large and so not fetched yet.
    Zips(Zips),
}

pub(super) struct Zips {
    protocols: Option<Vec<String>>,
    /// By `OS_ARCH`.
    pub(super) hashes: BTreeMap<String, Hash>,
    /// The signed list, in a Wardian registry.
    release: Option<Box<NativeRelease>>,
}

impl<'a> Original<'a> {
    pub(super) fn open(
        project: &'a Project,
        fetcher: Arc<Fetcher<'a>>,
        package: &PackageAddr,
    ) -> Result<Self> {
        let source =
            Source { location: Location::Registry(package.clone()), subdir: String::new() };
        let catalogue = &fetcher.catalogue;
        let (versions, place) = match (fetcher.signed_package(&source)?, package.kind()) {
            (Some(_), _) => (catalogue.signed_versions(package)?, Place::Signed),
            (None, Kind::Module) => {
                (catalogue.versions(&source)?, Place::StockModule(source.into()))
            }
            (None, Kind::Provider) => {
                let provider = StockProvider::open(catalogue, package)?;
                let versions = provider.versions.keys().map(|it| (it.clone(), Listing::default()));
                (Arc::new(versions.collect()), Place::StockProvider(provider))
            }
        };
        if versions.is_empty() {
            let detail = format!("{package} has no versions. Check the address, and your token.");
            return Err(Diagnostic::error("Not found in the registry", detail));
        }
        Ok(Self { project, fetcher, place, package: package.clone(), versions })
    }

    pub(super) fn read(
        &self,
        version: &Version,
        omitted: &mut Vec<String>,
    ) -> Result<(Contents, ReleaseNotes)> {
        let (package, catalogue) = (&self.package, &self.fetcher.catalogue);
        match &self.place {
            Place::Signed => {
                let fetched = self.fetcher.fetch(package, version)?;
                let native = fetched.contents.native_release().transpose();
                let contents = match native.map_err(|error| refusal(format!("{error}.")))? {
                    Some(release) => Contents::Zips(Zips {
                        protocols: Some(release.protocols.clone()),
                        hashes: hashes_of(&release),
                        release: Some(release.into()),
                    }),
                    None => Contents::Files(self.files(fetched.expected, "")?),
                };
                Ok((contents, fetched.notes))
            }
            Place::StockModule(source) => {
                let download = catalogue.download(source, Some(version), None)?;
                let subdir = download.contents.expand(&download.subdir);
                let files = self.files(Expected::tree(download.digest), &subdir)?;
                let commit = download.revision.map(|revision| revision.commit);
                *omitted = download.omitted;
                Ok((Contents::Files(files), ReleaseNotes { commit, ..ReleaseNotes::default() }))
            }
            Place::StockProvider(provider) => {
                let protocols = provider.versions.get(version).and_then(|it| it.protocols.clone());
                let hashes = provider.hashes(self.project, version)?;
                let zips = Zips { protocols, hashes, release: None };
                Ok((Contents::Zips(zips), ReleaseNotes::default()))
            }
        }
    }

    /// The files below one directory of a stored package.
    fn files(&self, expected: Expected, subdir: &str) -> Result<Files> {
        let prefix = if subdir.is_empty() { String::new() } else { format!("{subdir}/") };
        let mut files = Files::new();
        let read = self.fetcher.store.read(expected, |mut entry| {
            let path = entry.path.as_str().strip_prefix(&prefix);
            if let Some(path) = path.and_then(|path| FilePath::new(path.as_bytes()).ok()) {
                let input = if entry.executable { Input::Executable } else { Input::Memory };
                files.insert(path, input(entry.read_all()?));
            }
            Ok(())
        });
        read.map_err(|reason| Diagnostic::error("Stored package failed verification", reason))?;
        Ok(files)
    }

    /// Fetches the zips into a directory, which must outlive the draft.
    pub(super) fn native_draft(
        &self,
        zips: &Zips,
        (name, version): (&PackageName, &Version),
        key: &SigningKey,
    ) -> Result<(Draft, TempDir), Diagnostics> {
        let dir =
            self.fetcher.store.scratch_dir().map_err(cannot("write", Path::new("the store")))?;
        let prefix = NativeRelease::file_prefix(name, version);
        let path = |end: &str| dir.path().join(format!("{prefix}{end}"));
        let create = |platform: &str| {
            let path = path(&format!("{platform}.zip"));
            File::create(&path).map_err(cannot("write", &path))
        };
        if let Place::StockProvider(provider) = &self.place {
            for platform in zips.hashes.keys() {
                provider.download(version, platform, &mut create(platform)?)?;
            }
        }
        if let Some(release) = &zips.release {
            let PackageAddr { host, name } = &self.package;
            // This also shows that each platform is fit for a file's name.
            release.check(name, version).map_err(|error| refusal(format!("{error}.")))?;
            for zip in &release.zips {
                let mut file = create(&zip.platform())?;
                let registries = &self.fetcher.catalogue.registries;
                registries.ask(host, |it| it.download_zip((name, version), zip, &mut file))?;
            }
        }
        if let Some(protocols) = zips.protocols.as_ref().filter(|all| !all.is_empty()) {
            // Old releases name a protocol by its major version alone.
            let whole = |it: &String| if it.contains('.') { it.clone() } else { format!("{it}.0") };
            let protocols = Vec::from_iter(protocols.iter().map(whole));
            let manifest = json!({"metadata": {"protocol_versions": protocols}}).to_string();
            let path = path("manifest.json");
            fs::write(&path, manifest).map_err(cannot("write", &path))?;
        }
        let draft = Draft::native(dir.path(), name, version, key)?;
        if draft.native.as_ref().map(|it| hashes_of(&it.release)).as_ref() != Some(&zips.hashes) {
            let detail = format!("{} {version} does not match its signed checksums.", self.package);
            return Err(Diagnostic::error("Provider failed verification", detail).into());
        }
        Ok((draft, dir))
    }
}

/// A module, or a component. The same files give the same digest as the original's.
pub(super) fn draft(
    files: Files,
    name: &PackageName,
    version: &Version,
    sources: &Sources,
) -> Result<Draft, Diagnostics> {
    let shown = format!("{name}@{version}");
    let shown = Path::new(&shown);
    let component = files.iter().find(|(path, _)| path.as_str() == Manifest::COMPONENT_FILE);
    let launcher = match component.filter(|_| name.kind() == Kind::Provider) {
        Some((_, Input::Memory(bytes) | Input::Executable(bytes))) => {
            let launcher = Launcher::write(&mut Cursor::new(Vec::new()), name, &bytes[..]);
            Some(launcher.map_err(|error| unpublishable(shown, error))?)
        }
        _ => None,
    };
    let packed = Packer::pack(&files).map_err(|error| unpublishable(shown, error))?;
    Ok(Draft { launcher, ..Draft::inspect(packed, name.kind(), shown, sources)? })
}

pub(super) fn hashes_of(release: &NativeRelease) -> BTreeMap<String, Hash> {
    release.zips.iter().map(|zip| (zip.platform(), Hash::of_zip(zip.digest))).collect()
}
