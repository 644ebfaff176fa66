use std::collections::BTreeMap;
use std::io;

use wardian_lang::ModuleFiles;
use wardian_package::{Entry, Kind, Manifest, ManifestError, NativeError, NativeRelease};

/// The files of a package that get parsed or run, kept from the one read that hashed them.
pub(crate) struct Contents {
    is_wanted: fn(&str) -> bool,
    /// By directory, then by name.
    directories: BTreeMap<String, BTreeMap<String, Vec<u8>>>,
}

impl Contents {
    pub(crate) fn new(kind: Kind) -> Self {
        let is_wanted = match kind {
            Kind::Module => ModuleFiles::is_configuration,
            Kind::Provider => |name: &str| {
                [Manifest::FILE, Manifest::COMPONENT_FILE, NativeRelease::FILE].contains(&name)
            },
        };
        Self { is_wanted, directories: BTreeMap::new() }
    }

    pub(crate) fn of_policies() -> Self {
        Self { is_wanted: wardian_policy::Files::is_wanted, directories: BTreeMap::new() }
    }

    /// By path.
    pub(crate) fn into_files(self) -> impl Iterator<Item = (String, Vec<u8>)> {
        self.directories.into_iter().flat_map(|(dir, files)| {
            let start = if dir.is_empty() { dir } else { dir + "/" };
            files.into_iter().map(move |(name, bytes)| (format!("{start}{name}"), bytes))
        })
    }

    pub(crate) fn keep(&mut self, mut entry: Entry<'_>) -> io::Result<()> {
        let (dir, name) = entry.path.split();
        if (self.is_wanted)(name) {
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

    /// Fills in each `*` of a path, such as the one top directory of a forge's archive. The path
    /// stays as it is unless exactly one module fits.
    pub(crate) fn expand(&self, pattern: &str) -> String {
        let fits = |dir: &&String| {
            let is_alike = |(part, name): (&str, &str)| match part.split_once('*') {
                Some((start, end)) => name.strip_prefix(start).is_some_and(|it| it.ends_with(end)),
                None => part == name,
            };
            !dir.is_empty()
                && dir.split('/').count() == pattern.split('/').count()
                && pattern.split('/').zip(dir.split('/')).all(is_alike)
        };
        match self.directories.keys().filter(fits).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            _ => pattern.to_owned(),
        }
    }

    /// The same as [`provider_files`](Self::provider_files), with no copy of many megabytes.
    pub(crate) fn into_provider_files(mut self) -> Result<(Vec<u8>, Vec<u8>), ManifestError> {
        let mut file = |name| self.directories.get_mut("")?.remove(name);
        file(Manifest::FILE).zip(file(Manifest::COMPONENT_FILE)).ok_or(ManifestError::Incomplete)
    }

    /// A provider's manifest and component.
    pub(crate) fn provider_files(&self) -> Result<(&[u8], &[u8]), ManifestError> {
        let file = |name| self.directories.get("")?.get(name).map(Vec::as_slice);
        file(Manifest::FILE).zip(file(Manifest::COMPONENT_FILE)).ok_or(ManifestError::Incomplete)
    }
}
