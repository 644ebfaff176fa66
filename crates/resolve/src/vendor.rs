//! Copies every locked package into the project, for places that no registry reaches.

use std::fs;
use std::path::{Path, PathBuf};

use wardian_syntax::Diagnostic;

use crate::files::{self, Readers, cannot};
use crate::install::unpack_into;
use crate::listing::ModuleList;
use crate::store::{Expected, Store};
use crate::{Pin, Platform, Resolution, Result, mirror_providers};

/// In the root module.
pub const DIR: &str = "wardian-vendor";
/// For Wardian, which reads it like the user's store.
pub(crate) const STORE: &str = "store-v1";
/// For stock clients.
pub(crate) const MODULES: &str = "modules";
/// Stock providers as a filesystem mirror, for Wardian and stock clients alike.
pub(crate) const PROVIDERS: &str = "providers";

/// Keeps git from changing line ends, and so digests.
const ATTRIBUTES: &str = "* -text linguist-vendored\n";

impl Resolution<'_> {
    /// Builds the directory aside, and then puts it in the place of the old one. Stock providers
    /// are copied for each of `platforms`.
    pub fn vendor(&self, platforms: &[Platform]) -> Result<()> {
        let (project, dir) = (self.project, self.project.path(DIR));
        project.checkouts.refuse("vendor")?;
        if dir.exists() && !dir.join(STORE).exists() {
            let detail =
                format!("{} was not made by this version of Wardian. Move it away.", dir.display());
            return Err(Diagnostic::error("Cannot vendor", detail));
        }
        let staged = project.path(format!(".{DIR}.new"));
        files::remove(&staged)?;
        fs::create_dir_all(staged.join(STORE)).map_err(cannot("create", &staged))?;
        let (store, copy) = (Store::of(project), Store::at(staged.join(STORE)));
        let installed = project.module_dir("");
        for placement in &self.placements {
            match placement.pinned.signed() {
                Some(pin) => copy_release(pin, &store, &copy)?,
                None => copy_archive(placement.expected, &store, &copy)?,
            }
            if let Ok(key) = placement.dir.strip_prefix(&installed) {
                unpack_into(&staged.join(MODULES).join(key), &store, placement)?;
            }
        }
        let natives = self.lock.providers.values().filter_map(|it| it.native()?.release());
        for pin in natives.filter(|_| !platforms.is_empty()) {
            copy_release(pin, &store, &copy)?;
        }
        mirror_providers(project, &self.lock, platforms, &staged.join(PROVIDERS))?;
        let list = self.list.clone().moved(&installed, &modules_dir()).without_secrets();
        list.write(&staged.join(MODULES).join(ModuleList::FILE_NAME))?;
        files::replace(&staged.join(".gitattributes"), ATTRIBUTES.as_bytes(), Readers::Anyone)?;
        files::remove(&dir)?;
        fs::rename(&staged, &dir).map_err(cannot("create", &dir))
    }
}

pub(crate) fn modules_dir() -> PathBuf {
    Path::new(DIR).join(MODULES)
}

/// With its signatures and its namespace's endorsements.
fn copy_release(Pin { source, version, digest, .. }: &Pin, from: &Store, to: &Store) -> Result<()> {
    let archive = from.release(source, version).map(|release| release.archive);
    copy_archive(Expected { archive, tree: *digest }, from, to)?;
    let release = from.or_vendored(from.release_path(source, version));
    files::copy_out(&release, &to.release_path(source, version))?;
    let keys = from.or_vendored(from.keys_path(&source.namespace()));
    if keys.exists() { files::copy_out(&keys, &to.keys_path(&source.namespace())) } else { Ok(()) }
}

fn copy_archive(expected: Expected, from: &Store, to: &Store) -> Result<()> {
    files::copy_out(&from.find(expected), &to.archive_path(expected))
}
