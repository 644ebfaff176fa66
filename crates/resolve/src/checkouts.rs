//! `wardian.override.toml`: one person's choice to use a local checkout in place of a package.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use serde::Deserialize;
use wardian_grants::Settings;
use wardian_syntax::Diagnostic;

use crate::files::{self, cannot};
use crate::{Result, Source};

pub(crate) const FILE_NAME: &str = "wardian.override.toml";

#[derive(Clone, Debug, Default)]
pub(crate) struct Checkouts {
    file: PathBuf,
    /// The top directory of each, by its package's address.
    dirs: BTreeMap<String, PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    modules: BTreeMap<String, PathBuf>,
}

impl Checkouts {
    /// Reads the file in the root module, or else the one beside `wardian.toml`.
    pub(crate) fn find(root: &Path, settings: &Settings) -> Result<Self> {
        for file in [root.join(FILE_NAME), settings.path().with_file_name(FILE_NAME)] {
            let Some(text) = files::read_text(&file)? else { continue };
            let invalid = |reason: &str| {
                Diagnostic::error(
                    format!("Invalid {FILE_NAME}"),
                    format!("{}: {reason}", file.display()),
                )
            };
            let File { modules } =
                toml::from_str(&text).map_err(|error| invalid(error.message()))?;
            let mut dirs = BTreeMap::new();
            for (address, dir) in modules {
                let source = Source::parse(&address).map_err(|error| invalid(&error.detail))?;
                let dir = path::absolute(&file).map(|file| file.with_file_name(dir));
                let dir = dir.map_err(cannot("read", &file))?;
                dirs.insert(source.address(), dir.canonicalize().map_err(cannot("read", &dir))?);
            }
            let checkouts = Self { file, dirs };
            // The checkout would get the package's grants, with code that nobody has signed.
            if settings.ceiling().is_some() {
                checkouts.refuse("a ceiling")?;
            }
            return Ok(checkouts);
        }
        Ok(Self::default())
    }

    pub(crate) fn of(&self, source: &Source) -> Option<&PathBuf> {
        if self.is_empty() { None } else { self.dirs.get(&source.address()) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.dirs.is_empty()
    }

    pub(crate) fn refuse(&self, under: &str) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "{}\n\nWith {under}, only what is locked may be used. Remove that file, and keep it \
             out of version control.",
            self.listing()
        );
        Err(Diagnostic::error("Local overrides are not allowed", detail))
    }

    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        let detail = || format!("{}\n\nThese are not verified, and not locked.", self.listing());
        (!self.is_empty()).then(|| Diagnostic::warning("Local overrides are in use", detail()))
    }

    pub(crate) fn listing(&self) -> String {
        let lines =
            self.dirs.iter().map(|(address, dir)| format!("\n  {address} with {}", dir.display()));
        format!("{} replaces:{}", self.file.display(), lines.collect::<String>())
    }
}
