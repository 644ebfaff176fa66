//! Makes a package and checks it as a consumer would. [`Releaser`] chooses its version and
//! holds it to the semver guard, and [`Publisher`] signs and uploads it.

mod bundle;
mod copy;
mod git;
mod history;
mod monorepo;
mod native;
mod publisher;
mod release;
mod secrets;
mod select;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use wardian_addr::ProviderAddr;
use wardian_interface::{Files, Interface};
use wardian_package::{
    Entry, FilePath, Input, Kind, Launcher, Manifest, NativeRelease, PackageAddr, PackageName,
    Packed, Packer, SigningKey, Tree, TreeError, Version, limits, read_archive,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

pub use self::copy::{Copied, Copier, Place as CopyPlace};
pub use self::git::Provenance;
use self::native::NativeDraft;
pub use self::publisher::Publisher;
pub use self::release::{ReleaseEvent, ReleaseOptions, Releaser};
use crate::files::cannot;
use crate::{Components, Home, Result};

/// Sent with a provider when they lie beside its component.
const PROVIDER_DOCUMENTS: [&str; 2] = ["README.md", "CHANGELOG.md"];

/// A package that is ready to publish.
pub struct Draft {
    packed: Packed,
    /// `None` for a native provider.
    pub interface: Option<Interface>,
    pub manifest: Option<Manifest>,
    pub native: Option<NativeDraft>,
    /// What stock clients install, if this is a component.
    launcher: Option<Launcher>,
    pub makeup: Makeup,
    /// The files that hold a private key.
    private_keys: Vec<FilePath>,
}

/// Where a module's files came from, and what they call.
#[derive(Default)]
pub struct Makeup {
    /// What was kept out by its name or contents, and why. Not what git ignores.
    pub left_out: Vec<(String, &'static str)>,
    /// The directories copied in from elsewhere in the repository, by their paths from its top.
    pub bundled: BTreeSet<String>,
    warnings: Diagnostics,
    /// Every file, by its path from the repository's top.
    origins: BTreeSet<String>,
    registry_calls: BTreeSet<PackageAddr>,
}

impl Draft {
    pub fn module(dir: &Path, home: &Home, sources: &Sources) -> Result<Self, Diagnostics> {
        Self::module_shown_as(dir, dir, home, sources)
    }

    fn module_shown_as(
        dir: &Path,
        shown: &Path,
        home: &Home,
        sources: &Sources,
    ) -> Result<Self, Diagnostics> {
        if !dir.metadata().map_err(cannot("read", shown))?.is_dir() {
            let reason = "a module is a directory; a provider's address is HOST/NAMESPACE/TYPE";
            return Err(unpublishable(shown, reason).into());
        }
        let (files, makeup) = bundle::gather(dir, shown, home, sources)?;
        let packed = Packer::pack(&files).map_err(|error| unpublishable(shown, error))?;
        Ok(Self { makeup, ..Self::inspect(packed, Kind::Module, shown, sources)? })
    }

    pub fn provider(
        file: &Path,
        address: &ProviderAddr,
        components: &dyn Components,
    ) -> Result<Self, Diagnostics> {
        let mut component = Vec::new();
        File::open(file)
            .and_then(|open| open.take(limits::UNPACKED_BYTES + 1).read_to_end(&mut component))
            .map_err(cannot("read", file))?;
        if component.len() as u64 > limits::UNPACKED_BYTES {
            let error = TreeError::TooLarge(Manifest::COMPONENT_FILE.into());
            return Err(unpublishable(file, error).into());
        }
        let described = Manifest::check_component(&component).map_err(|error| error.to_string());
        let manifest =
            described.and_then(|()| components.describe(address, &component)).map_err(|why| {
                let why = why.trim_end_matches('.');
                let detail =
                    format!("{} cannot be published as a provider: {why}.", file.display());
                Diagnostic::error("Not a provider component", detail)
            })?;
        let package = PackageAddr::try_from(address).map_err(|error| unpublishable(file, error))?;
        let launcher = Launcher::write(&mut Cursor::new(Vec::new()), &package.name, &component[..]);
        let launcher = Some(launcher.map_err(|error| unpublishable(file, error))?);
        let documents = PROVIDER_DOCUMENTS.map(|name| (name, file.with_file_name(name)));
        let documents = documents.into_iter().filter(|(_, path)| is_plain_file(path));
        let made = [(Manifest::COMPONENT_FILE, component), (Manifest::FILE, manifest.to_json())];
        let files = (documents.map(|(name, path)| (name, Input::Disk(path))))
            .chain(made.map(|(name, bytes)| (name, Input::Memory(bytes))))
            .map(|(name, input)| Ok((FilePath::new(name.as_bytes())?, input)));
        let packed = (files.collect::<Result<BTreeMap<_, _>, _>>())
            .and_then(|files| Packer::pack(&files))
            .map_err(|error| unpublishable(file, error))?;
        let draft = Self::inspect(packed, Kind::Provider, file, &Sources::default())?;
        Ok(Self { manifest: Some(manifest), launcher, ..draft })
    }

    /// A native provider, from a directory with a zip for each platform.
    fn native(
        dir: &Path,
        package: &PackageName,
        version: &Version,
        key: &SigningKey,
    ) -> Result<Self, Diagnostics> {
        let native = NativeDraft::read(dir, package, version, key)?;
        let packed =
            Packer::pack_files(&[(NativeRelease::FILE, native.release.to_json().as_bytes())]);
        let packed = packed.map_err(|error| unpublishable(dir, error))?;
        let draft = Self::inspect(packed, Kind::Provider, dir, &Sources::default())?;
        Ok(Self { native: Some(native), ..draft })
    }

    /// Reads the archive back, so that what is checked is what will be sent.
    fn inspect(
        packed: Packed,
        kind: Kind,
        shown: &Path,
        sources: &Sources,
    ) -> Result<Self, Diagnostics> {
        let (mut files, mut private_keys) = (Files::new(kind), Vec::new());
        let read = read_archive(&packed.archive[..], |mut entry| {
            let bytes = entry.read_all()?;
            if secrets::holds_private_key(entry.path.split().1, &bytes) {
                private_keys.push(entry.path.clone());
            }
            files.keep(Entry { content: &mut &bytes[..], ..entry })
        });
        read.map_err(|error| unpublishable(shown, error))?;
        let interface = files.interface(shown, sources)?;
        Ok(Self {
            packed,
            interface,
            manifest: None,
            native: None,
            launcher: None,
            makeup: Makeup::default(),
            private_keys,
        })
    }

    pub fn tree(&self) -> &Tree {
        &self.packed.tree
    }

    /// Stops on any private key in a file that is not listed.
    fn check_keys(&self, allowed: &[PathBuf]) -> Result<()> {
        let is_allowed = |path: &&FilePath| allowed.iter().any(|it| it == Path::new(path.as_str()));
        let found = self.private_keys.iter().filter(|path| !is_allowed(path));
        let list: String = found.map(|path| format!("  {path}\n")).collect();
        if list.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "These files hold a private key, which every reader of the package would get:\n{list}\n\
             Nothing was sent. Remove each, or have git ignore it. For a key that is meant to be \
             public, such as one for tests, add --allow-private-key PATH."
        );
        Err(Diagnostic::error("Private key in the package", detail))
    }
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}

fn unpublishable(path: &Path, reason: impl Display) -> Diagnostic {
    Diagnostic::error("Cannot make a package", format!("{}: {reason}.", path.display()))
}
