//! The file system as functions see it, with the rights of the module that calls them.

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read};
use std::path::Path;

use wardian_functions::{Clock, FileKind, Host};

use super::Place;

const MAX_LISTED_FILES: usize = 1_000_000;

fn cannot_read(path: &str) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot read {path:?}: {error}")
}

impl Place<'_> {
    fn permitted<'f>(&self, path: &'f Path) -> Result<&'f Path, String> {
        self.walk.context.guard.may_read(self.origin(), path).map(|()| path)
    }
}

impl Host for Place<'_> {
    fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        wardian_lang::read_file(self.permitted(path.as_ref())?).map_err(cannot_read(path))
    }

    fn scan_file(&self, path: &str, piece: &mut dyn FnMut(&[u8])) -> Result<(), String> {
        // A pipe or a device may never end, so the limit stays on those.
        if !self.permitted(path.as_ref())?.is_file() {
            return self.read_file(path).map(|bytes| piece(&bytes));
        }
        let mut file = File::open(path).map_err(cannot_read(path))?;
        let mut buffer = [0; 32 << 10];
        while let length @ 1.. = file.read(&mut buffer).map_err(cannot_read(path))? {
            piece(&buffer[..length]);
        }
        Ok(())
    }

    fn file_kind(&self, path: &str) -> Result<Option<FileKind>, String> {
        match fs::metadata(self.permitted(path.as_ref())?) {
            Ok(found) if found.is_file() => Ok(Some(FileKind::File)),
            Ok(found) if found.is_dir() => Ok(Some(FileKind::Directory)),
            Ok(_) => Ok(Some(FileKind::Other)),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(format!("cannot look at {path:?}: {error}")),
        }
    }

    /// Leaves out what the module may not read.
    fn list_files(&self, dir: &str) -> Result<Vec<String>, String> {
        let top = Path::new(if dir.is_empty() { "." } else { dir });
        if !self.permitted(top)?.is_dir() {
            return Ok(Vec::new());
        }
        let mut files = Vec::new();
        let entries = walkdir::WalkDir::new(top).follow_links(true).into_iter();
        for entry in entries.filter_entry(|entry| self.permitted(entry.path()).is_ok()) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_none_or(|it| it.kind() == NotFound) => {
                    // A link that dangles or leads back up names no file.
                    continue;
                }
                Err(error) => return Err(format!("cannot list {dir:?}: {error}")),
            };
            if let (true, Ok(inner)) = (entry.file_type().is_file(), entry.path().strip_prefix(top))
            {
                files.push(inner.to_string_lossy().into_owned());
            }
            if files.len() > MAX_LISTED_FILES {
                return Err(format!("{dir:?} has more than the limit of {MAX_LISTED_FILES} files"));
            }
        }
        Ok(files)
    }

    fn clock(&self) -> Clock {
        self.walk.clock.clone()
    }
}
