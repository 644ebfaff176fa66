//! A set of policies: its files, and how strictly they are held to.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::Error;

pub(crate) const MAX_FILES: usize = 10_000;
pub(crate) const MAX_BYTES: u64 = 64 << 20;
const ENDINGS: [&str; 4] = [".rego", ".json", ".yaml", ".yml"];

macro_rules! starter {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../policies/starter/", $name)))),*]
    };
}

const STARTER: [(&str, &str); 7] = starter![
    "encryption.rego",
    "open_ingress.rego",
    "plan.rego",
    "public_buckets.rego",
    "required_tags.rego",
    "stateful_deletion.rego",
    "wildcard_iam.rego"
];

/// Rego and data files, by their paths within the set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files(pub(crate) BTreeMap<String, String>);

impl Files {
    pub fn starter() -> Self {
        Self(STARTER.iter().map(|&(name, text)| (name.into(), text.into())).collect())
    }

    /// Links are followed, since a policy that was silently left out would pass everything.
    pub fn read(dir: &Path) -> Result<Self, Error> {
        let unreadable = |path: &Path, error| Error::Unreadable { path: path.into(), error };
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let (mut files, mut bytes) = (Vec::new(), 0);
        for entry in WalkDir::new(dir).follow_links(true).into_iter().filter_entry(is_visible) {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(dir).to_owned();
                let cause = error.into_io_error();
                unreadable(&path, cause.unwrap_or_else(|| io::Error::other("links form a loop")))
            })?;
            let path = entry.path();
            let inner = path.strip_prefix(dir).ok().filter(|_| entry.depth() > 0);
            let name = inner.unwrap_or(entry.file_name().as_ref()).to_string_lossy();
            if !entry.file_type().is_file() || !Self::is_wanted(&name) {
                continue;
            }
            bytes += fs::metadata(path).map_err(|error| unreadable(path, error))?.len();
            if files.len() == MAX_FILES || bytes > MAX_BYTES {
                return Err(Error::TooLarge(dir.display().to_string()));
            }
            files.push((
                name.into_owned(),
                fs::read(path).map_err(|error| unreadable(path, error))?,
            ));
        }
        Self::of(dir, files)
    }

    /// Picks the policies and their data out of a package's files.
    pub fn of(
        origin: &Path,
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
    ) -> Result<Self, Error> {
        let decode = |(name, bytes): (String, Vec<u8>)| match str::from_utf8(&bytes) {
            Ok(text) => Ok((name, text.trim_start_matches('\u{feff}').to_owned())),
            Err(_) => {
                let error = io::Error::other("it is not UTF-8; save it in that encoding");
                Err(Error::Unreadable { path: origin.join(name), error })
            }
        };
        let wanted = files.into_iter().filter(|(name, _)| Self::is_wanted(name));
        wanted.map(decode).collect::<Result<_, _>>().map(Self)
    }

    pub fn mention(&self, word: &str) -> bool {
        self.0.values().any(|text| text.contains(word))
    }

    pub fn is_wanted(path: &str) -> bool {
        ENDINGS.iter().any(|ending| path.ends_with(ending))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Reported, and nothing more.
    Advisory,
    /// Stops the apply, unless whoever applies gives a reason.
    Overridable,
    #[default]
    Mandatory,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Advisory => "advisory",
            Self::Overridable => "overridable",
            Self::Mandatory => "mandatory",
        })
    }
}

/// Whose file asked for a set, or made an exception.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    #[default]
    Project,
    Operator,
}

/// How a set is to be used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub author: Author,
    pub level: Level,
    /// By rule or by package.
    pub levels: BTreeMap<String, Level>,
    /// Added to what the policies see as `data`.
    pub data: serde_json::Map<String, serde_json::Value>,
    pub seconds: Option<NonZeroU64>,
}

/// Each set is evaluated alone, so none can redefine another's rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicySet {
    /// A directory or an address. It begins the path of each file in a message.
    pub name: String,
    pub files: Files,
    pub terms: Terms,
}

impl PolicySet {
    /// The most specific setting wins.
    pub(crate) fn level_of(&self, rule: &str) -> Level {
        let named = self.terms.levels.iter().filter(|(name, _)| is_within(rule, name));
        named.max_by_key(|(name, _)| name.len()).map_or(self.terms.level, |(_, level)| *level)
    }
}

/// Whether a dotted name or an address is `outer`, or lies inside it.
pub(crate) fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
