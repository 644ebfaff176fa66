//! The `[bump]` table of `wardian.toml`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::Deserialize;
use wardian_addr::version::{Constraint, Version};
use wardian_grants::FILE_NAME;
use wardian_syntax::Diagnostic;
use wardian_text::{duration, fits, line_at};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rules {
    /// The directory of the file, from the top. Patterns for roots start there.
    #[serde(skip)]
    dir: PathBuf,
    pub(crate) minimum_age: Option<Age>,
    /// Whether a version whose source gives no date passes `minimum_age`.
    pub(crate) allow_undated: bool,
    pub(crate) separate_majors: bool,
    pub(crate) max_open: usize,
    groups: Vec<Group>,
    ignore: Vec<Ignore>,
    waves: Vec<Wave>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    name: Name,
    packages: Vec<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ignore {
    packages: Vec<Pattern>,
    versions: Option<Versions>,
    roots: Option<Vec<Pattern>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wave {
    name: Name,
    roots: Vec<Pattern>,
}

/// Fit for a branch and a title.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Name(String);

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Versions(Constraint);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Age(pub(crate) Duration);

/// Text in which `*` stands for any characters.
#[derive(Debug, Deserialize)]
struct Pattern(String);

impl Default for Rules {
    fn default() -> Self {
        Self {
            dir: PathBuf::new(),
            minimum_age: None,
            allow_undated: false,
            separate_majors: true,
            max_open: 10,
            groups: Vec::new(),
            ignore: Vec::new(),
            waves: Vec::new(),
        }
    }
}

impl Rules {
    /// The nearest `[bump]` table from `dir` up to `top`.
    pub(crate) fn find(top: &Path, dir: &Path) -> Result<Self, Diagnostic> {
        for dir in dir.strip_prefix(".").unwrap_or(dir).ancestors() {
            let path = dir.join(FILE_NAME);
            let rules = match fs::read_to_string(top.join(&path)) {
                Ok(text) => Self::parse(&text),
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => Err(format!(" {error}")),
            };
            let invalid = |fault| {
                Diagnostic::error("Invalid wardian.toml", format!("{}:{fault}", path.display()))
            };
            if let Some(rules) = rules.map_err(invalid)? {
                return Ok(Self { dir: dir.to_owned(), ..rules });
            }
        }
        Ok(Self::default())
    }

    fn parse(text: &str) -> Result<Option<Self>, String> {
        #[derive(Deserialize)]
        struct File {
            bump: Option<Rules>,
        }
        toml::from_str(text).map(|File { bump }| bump).map_err(|error| {
            let line = line_at(text, error.span().unwrap_or_default().start);
            format!("{line}: {}", error.message())
        })
    }

    pub(crate) fn group(&self, package: &str) -> Option<&str> {
        let group = self.groups.iter().find(|group| names(&group.packages, package));
        group.map(|group| group.name.0.as_str())
    }

    pub(crate) fn ignores(&self, root: &Path, package: &str, version: &Version) -> bool {
        self.ignore.iter().any(|rule| {
            names(&rule.packages, package)
                && rule.versions.as_ref().is_none_or(|versions| versions.0.allows(version))
                && rule.roots.as_ref().is_none_or(|roots| self.covers(roots, root))
        })
    }

    /// The position and the name of the first wave that has this root.
    pub(crate) fn wave(&self, root: &Path) -> Option<(usize, &str)> {
        let position = self.waves.iter().position(|wave| self.covers(&wave.roots, root))?;
        Some((position, &self.waves[position].name.0))
    }

    /// A pattern covers the directories that it matches, and all below them.
    fn covers(&self, patterns: &[Pattern], root: &Path) -> bool {
        let Ok(root) = root.strip_prefix(&self.dir) else { return false };
        root.ancestors().map(Path::to_string_lossy).any(|dir| {
            let dir = if dir.is_empty() { "." } else { &*dir };
            let plain = patterns.iter().map(|it| it.0.trim_start_matches("./"));
            plain.map(|pattern| pattern.trim_end_matches('/')).any(|it| fits(it, dir))
        })
    }
}

/// A pattern names a package by its whole address, or without the host.
fn names(patterns: &[Pattern], package: &str) -> bool {
    let package = package.to_lowercase();
    let short = package.split_once('/').map_or("", |(_, rest)| rest);
    let mut patterns = patterns.iter().map(|pattern| pattern.0.to_lowercase());
    patterns.any(|pattern| fits(&pattern, &package) || fits(&pattern, short))
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c));
        let is_sound = is_plain && (1..=60).contains(&name.len());
        is_sound.then_some(Self(name)).ok_or("a name is 1 to 60 letters, digits, spaces, - or _")
    }
}

impl TryFrom<String> for Versions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Constraint::module(&text).map(Self).map_err(|error| error.to_string())
    }
}

impl TryFrom<String> for Age {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        duration(&text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_names_its_line() {
        for (text, fault) in [
            ("[bump]\n\nminimum_age = \"3\"", "3: write a number and a unit"),
            ("[bump]\nmax_opn = 1", "2: unknown field `max_opn`"),
            ("[[bump.groups]]\npackages = []\nname = \"@all\"", "3: a name is"),
            ("[[bump.ignore]]\npackages = []\nversions = \"^2\"", "3: \"^2\" is not a version"),
        ] {
            let error = Rules::parse(text).unwrap_err();
            assert!(error.starts_with(fault), "{error}");
        }
    }

    #[test]
    fn patterns_match_packages_and_directories() {
        let text = "[bump]\ngroups = [{ name = 'net', packages = ['Acme/v*/a*s'] }]\n\
                    waves = [{ name = 'dev', roots = ['./*/dev/'] }, { name = 'rest', roots = ['.'] }]";
        let rules = Rules::parse(text).unwrap().unwrap();
        assert_eq!(rules.group("example.com/acme/vpc/aws"), Some("net"));
        assert_eq!(rules.group("example.com/other/vpc/aws"), None);
        assert_eq!(rules.wave("envs/dev/eu".as_ref()), Some((0, "dev")));
        assert_eq!(rules.wave("envs/devious".as_ref()), Some((1, "rest")));
    }
}
