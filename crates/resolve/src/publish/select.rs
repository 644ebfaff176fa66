//! Chooses the files of a module's directory that belong in its package.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder};
use wardian_package::{FilePath, SigningKey, TreeError, limits};

use super::unpublishable;
use crate::files::cannot;
use crate::{Home, Result};

pub(super) struct Selected {
    pub(super) paths: BTreeSet<FilePath>,
    pub(super) left_out: Vec<(String, &'static str)>,
}

pub(super) fn files(dir: &Path, home: &Home) -> Result<Selected> {
    let top = dir.canonicalize().map_err(cannot("read", dir))?;
    let private: Vec<PathBuf> =
        home.directories().iter().filter_map(|dir| dir.canonicalize().ok()).collect();
    if private.contains(&top) {
        return Err(unpublishable(dir, "it is the directory of Wardian's keys or caches"));
    }
    // Outside a repository, only the directory's own .gitignore files have a say.
    let in_repository = top.ancestors().any(|above| above.join(".git").exists());
    let (report, left_out) = mpsc::channel();
    let walk = walker(&top, in_repository)
        .filter_entry(move |entry| match reason_to_leave_out(entry, &private) {
            Some(reason) => {
                report.send((entry.path().to_owned(), reason)).expect("the walk ends first");
                false
            }
            None => true,
        })
        .build();

    let relative = |path: &Path| path.strip_prefix(&top).unwrap_or(path).to_owned();
    let mut paths = BTreeSet::new();
    for entry in walk {
        let entry = entry.map_err(|error| unpublishable(dir, error))?;
        if paths.len() > limits::ENTRIES {
            return Err(unpublishable(dir, TreeError::TooManyEntries));
        }
        if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            let path = FilePath::from_relative(&relative(entry.path()));
            paths.insert(path.map_err(|error| unpublishable(dir, error))?);
        }
    }
    let shown = |(path, reason): (PathBuf, _)| (relative(&path).display().to_string(), reason);
    let mut left_out: Vec<_> = left_out.try_iter().map(shown).collect();
    left_out.sort();
    Ok(Selected { paths, left_out })
}

/// Whether git ignores a directory of the repository, or it is one that is never sent.
pub(super) fn is_left_out(repository: &Path, dir: &Path) -> bool {
    let target = dir.to_owned();
    let is_on_the_way = move |entry: &DirEntry| {
        target.starts_with(entry.path()) && reason_to_leave_out(entry, &[]).is_none()
    };
    let walk = walker(repository, true).filter_entry(is_on_the_way).build();
    !walk.flatten().any(|entry| entry.path() == dir)
}

fn walker(top: &Path, in_repository: bool) -> WalkBuilder {
    let mut walker = WalkBuilder::new(top);
    walker.hidden(false).ignore(false);
    walker.parents(in_repository).require_git(in_repository).git_global(in_repository);
    walker
}

fn reason_to_leave_out(entry: &DirEntry, private: &[PathBuf]) -> Option<&'static str> {
    if private.iter().any(|dir| dir == entry.path()) {
        return Some("Wardian's keys or caches");
    }
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
    by_name(&name).or_else(|| is_file.then(|| by_contents(entry.path())).flatten())
}

fn by_name(name: &str) -> Option<&'static str> {
    let has_extension = |wanted| name.split('.').skip(1).any(|extension| extension == wanted);
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    match name {
        ".git" => Some("git's own files"),
        ".terraform" => Some("installed dependencies"),
        _ if has_extension("tfstate") => Some("state"),
        _ if name == "tfplan" || has_extension("tfplan") => Some("a saved plan"),
        _ if ends_with(&[crate::checkouts::FILE_NAME]) => Some("local overrides"),
        _ if ends_with(&[".tfvars", ".tfvars.json"]) => Some("variable values"),
        _ if ends_with(&[".env", ".envrc"]) || name.starts_with(".env.") => Some("environment"),
        _ => None,
    }
}

/// A saved plan can have any name. A file that cannot be read is left for the packer to report.
fn by_contents(path: &Path) -> Option<&'static str> {
    /// Where a zip file has its first entry's name.
    const ZIP_NAME: usize = 30;
    let mut start = Vec::new();
    File::open(path).ok()?.take(64).read_to_end(&mut start).ok()?;
    // Terraform's plans are zip files, but a module may well ship other zip files.
    let is_plan = if start.starts_with(b"PK") {
        start.get(ZIP_NAME..).is_some_and(|name| name.starts_with(b"tfplan"))
    } else {
        wardian_plan::is_plan_file(path)
    };
    let is_key = start.starts_with(SigningKey::PREFIX.as_bytes());
    is_plan.then_some("a saved plan").or(is_key.then_some("a signing key"))
}
