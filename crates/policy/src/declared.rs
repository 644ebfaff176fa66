//! The `[[policies]]` and `[[exceptions]]` of `wardian.toml` and of the ceiling.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wardian_grants::{Settings, SettingsError};

use crate::{Author, Exception, Level, Terms};

#[derive(Debug, Default)]
pub struct Declared {
    pub sets: Vec<Declaration>,
    pub exceptions: Vec<Exception>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Table")]
pub struct Declaration {
    pub source: Source,
    pub terms: Terms,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    Starter,
    Directory(PathBuf),
    /// Signed and locked, like a module.
    Package {
        address: String,
        version: Option<String>,
    },
}

impl Declared {
    pub fn read(settings: &Settings) -> Result<Self, SettingsError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct File {
            policies: Vec<Declaration>,
            exceptions: Vec<Exception>,
        }
        let ceiling = settings.ceiling().map(|ceiling| (ceiling.settings(), Author::Operator));
        let mut declared = Self::default();
        for (settings, author) in ceiling.into_iter().chain([(settings, Author::Project)]) {
            let File { policies, exceptions } = settings.sections()?;
            for mut set in policies {
                set.terms.author = author;
                if let Source::Directory(dir) = &mut set.source {
                    let base = settings.path().parent().unwrap_or(Path::new(""));
                    *dir = base.join(&*dir).components().collect();
                }
                declared.sets.push(set);
            }
            declared.exceptions.extend(exceptions.into_iter().map(|it| Exception { author, ..it }));
        }
        Ok(declared)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    source: String,
    version: Option<String>,
    #[serde(default)]
    level: Level,
    #[serde(default)]
    levels: BTreeMap<String, Level>,
    #[serde(default)]
    data: serde_json::Map<String, serde_json::Value>,
    seconds: Option<NonZeroU64>,
}

impl TryFrom<Table> for Declaration {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let Table { source, version, level, levels, data, seconds } = table;
        let is_path = ["./", "../", "/"].iter().any(|start| source.starts_with(start));
        let source = match version {
            None if source == "starter" => Source::Starter,
            None if is_path => Source::Directory(source.into()),
            version if !is_path && source.split('/').count() == 4 => {
                Source::Package { address: source, version }
            }
            _ => {
                return Err("`source` is \"starter\", a directory that begins with ./ or ../, or \
                            HOST/NAMESPACE/NAME/policy, and only the last has a `version`");
            }
        };
        Ok(Self { source, terms: Terms { author: Author::Project, level, levels, data, seconds } })
    }
}
