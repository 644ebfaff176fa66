//! The records beside a local state: one file for each, in `STATE.records`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use wardian_files as files;

use super::history::EXTENSION;
use crate::{Error, Records};

pub(super) struct Shelf(PathBuf);

impl Shelf {
    pub fn beside(state: &Path) -> Self {
        Self(state.with_added_extension("records"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}{EXTENSION}"))
    }
}

impl Records for Shelf {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.path(name);
        files::if_present(fs::read(&path)).map_err(Error::io("read", &path))
    }

    /// Nothing depends on a record, so it is not worth a sync.
    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        let path = self.path(name);
        files::create_private_dir(&self.0)
            .and_then(|()| files::write_private(&path, |file| file.write_all(&bytes)).map(drop))
            .map_err(Error::io("write", &path))
    }

    fn delete(&mut self, name: &str) -> Result<(), Error> {
        let path = self.path(name);
        files::remove(&path).map_err(Error::io("remove", &path))
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Error> {
        let failed = || Error::io("list", &self.0);
        let mut names = Vec::new();
        for entry in
            files::if_present(fs::read_dir(&self.0)).map_err(failed())?.into_iter().flatten()
        {
            let file = entry.map_err(failed())?.file_name();
            let name = file.to_str().and_then(|file| file.strip_suffix(EXTENSION));
            names.extend(name.filter(|name| name.starts_with(prefix)).map(String::from));
        }
        Ok(names)
    }
}
