//! Workspace names, and which one is selected.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use wardian_files as files;

use crate::Error;

/// Shared with stock clients, so that switching in one switches in all.
const SELECTION_FILE: &str = "environment";
const DEFAULT: &str = "default";

/// A name that is safe as one segment of a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workspace(String);

impl Workspace {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_default(&self) -> bool {
        self.0 == DEFAULT
    }

    pub fn selected(data_dir: &Path) -> Result<Self, Error> {
        let path = data_dir.join(SELECTION_FILE);
        let text =
            files::if_present(fs::read_to_string(&path)).map_err(Error::io("read", &path))?;
        match text.unwrap_or_default().trim() {
            "" => Ok(Self::default()),
            name => name.parse(),
        }
    }

    pub fn select(&self, data_dir: &Path) -> Result<(), Error> {
        let path = data_dir.join(SELECTION_FILE);
        fs::create_dir_all(data_dir)
            .and_then(|()| fs::write(&path, &self.0))
            .map_err(Error::io("write", &path))
    }
}

impl Default for Workspace {
    fn default() -> Self {
        Self(DEFAULT.to_owned())
    }
}

impl FromStr for Workspace {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+:=@".contains(c);
        if matches!(name, "" | "." | "..") || !name.chars().all(allowed) {
            return Err(Error::WorkspaceName(name.to_owned()));
        }
        Ok(Self(name.to_owned()))
    }
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
