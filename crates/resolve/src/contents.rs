use std::collections::BTreeMap;
use std::io;

use wardian_lang::ModuleFiles;
use wardian_package::{Entry, Kind, Manifest, ManifestError, NativeError, NativeRelease};

/// The files of a package that get parsed or run, kept from the one read that hashed them.
pub(crate) struct Contents {
    kind: Kind,
    /// By directory, then by name.
    directories: BTreeMap<String, BTreeMap<String, Vec<u8>>>,
}

impl Contents {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind, directories: BTreeMap::new() }
    }

    pub(crate) fn keep(&mut self, mut entry: Entry<'_>) -> io::Result<()> {
        let (dir, name) = entry.path.split();
        let wanted = match self.kind {
            Kind::Module => ModuleFiles::is_configuration(name),
            Kind::Provider => {
                [Manifest::FILE, Manifest::COMPONENT_FILE, NativeRelease::FILE].contains(&name)
            }
        };
        if wanted {
            let files = self.directories.entry(dir.to_owned()).or_default();
            files.insert(name.to_owned(), entry.read_all()?);
        }
        Ok(())
    }

    pub(crate) fn module_files(&self, dir: &str) -> Option<Vec<(String, Vec<u8>)>> {
        Some(self.directories.get(dir)?.clone().into_iter().collect())
    }

    /// The list of zips, if this is a stock provider's package.
    pub(crate) fn native_release(&self) -> Option<Result<NativeRelease, NativeError>> {
        Some(NativeRelease::from_json(self.directories.get("")?.get(NativeRelease::FILE)?))
    }

    /// A provider's manifest and component.
    pub(crate) fn provider_files(&self) -> Result<(&[u8], &[u8]), ManifestError> {
        let file = |name| self.directories.get("")?.get(name).map(Vec::as_slice);
        file(Manifest::FILE).zip(file(Manifest::COMPONENT_FILE)).ok_or(ManifestError::Incomplete)
    }
}
