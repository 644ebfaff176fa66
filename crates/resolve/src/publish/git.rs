//! What publishing asks of git.
//!
//! No tag or path can become an option: a commit is named by its id, a new tag by its full
//! `refs/tags/` name, and paths come after `--`, taken literally.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use wardian_package::{ReleaseNotes, Version, release_version};
use wardian_roots::git::{command_in, whole_output};
use wardian_syntax::{Diagnostics, Sources};

use super::{Draft, unpublishable};
use crate::client::printable;
use crate::files::cannot;
use crate::{Home, Result};

pub struct Repository {
    top: PathBuf,
}

/// A tag that names a version, such as `v1.2.0` or `vpc/v1.2.0`.
#[derive(Clone, Debug)]
pub struct Tag {
    pub name: String,
    pub version: Version,
    commit: String,
}

/// Where a draft came from.
#[derive(Default)]
pub struct Provenance {
    /// Has a commit only if the draft is what that commit holds.
    pub notes: ReleaseNotes,
    /// A file that differs from the commit.
    pub uncommitted: Option<String>,
}

impl Tag {
    fn parse(line: &str) -> Option<Self> {
        // An annotated tag ends with what it points at.
        let ([name, "commit", commit, "", ""] | [name, "tag", _, "commit", commit]) =
            line.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let last = name.rsplit('/').next()?;
        let version = release_version(last.strip_prefix('v').unwrap_or(last)).ok()?;
        Some(Self { name: name.to_owned(), version, commit: commit.to_owned() })
    }

    /// What comes before the version. Empty for a tag of the whole repository.
    pub(crate) fn prefix(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(prefix, _)| prefix)
    }
}

impl Repository {
    /// The repository that a file or a directory is in. This does not run git.
    pub fn around(path: &Path) -> Result<Option<Self>> {
        let real = path.canonicalize().map_err(cannot("read", path))?;
        Ok(wardian_roots::repository_of(&real).map(|top| Self { top: top.to_owned() }))
    }

    pub(super) fn top(&self) -> &Path {
        &self.top
    }

    /// The way from the top to a directory of the repository.
    pub(super) fn path_of(&self, dir: &Path) -> Result<String> {
        let real = dir.canonicalize().map_err(cannot("read", dir))?;
        let path = real.strip_prefix(&self.top).ok().and_then(Path::to_str);
        path.map(str::to_owned).ok_or_else(|| unpublishable(dir, "its path is not UTF-8"))
    }

    /// Lowest version first.
    pub fn tags(&self) -> Result<Vec<Tag>> {
        self.list_tags(None)
    }

    /// The tags of the checked-out commit and of its ancestors.
    pub fn reachable_tags(&self) -> Result<Vec<Tag>> {
        match self.head()? {
            Some(head) => self.list_tags(Some(&format!("--merged={head}"))),
            None => Ok(Vec::new()),
        }
    }

    pub fn tags_at_head(&self) -> Result<Vec<Tag>> {
        let head = self.head()?;
        Ok(self.tags()?.into_iter().filter(|tag| Some(&tag.commit) == head.as_ref()).collect())
    }

    fn list_tags(&self, filter: Option<&str>) -> Result<Vec<Tag>> {
        let format =
            "--format=%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)";
        let listing =
            whole_output(self.git().args(["for-each-ref", format]).args(filter).arg("refs/tags"))?;
        let mut tags: Vec<Tag> = listing.lines().filter_map(Tag::parse).collect();
        tags.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(tags)
    }

    /// Fails if the tag exists.
    pub fn tag_head(&self, name: &str) -> Result<()> {
        whole_output(self.git().args(["update-ref", &format!("refs/tags/{name}"), "HEAD", ""]))
            .map(drop)
    }

    /// `path` is the module's directory. A provider is built from the whole repository.
    pub fn provenance(&self, path: &Path, draft: &Draft) -> Result<Provenance> {
        let mut status = self.git();
        status.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"]);
        if !draft.makeup.origins.is_empty() {
            let own = self.path_of(path)?;
            let dirs = draft.makeup.bundled.iter().chain([&own]);
            status.args(dirs.map(|dir| format!("./{dir}")));
        }
        let status = whole_output(&mut status)?;
        let uncommitted = (status.split('\0').filter_map(|line| line.split_at_checked(3)))
            .find(|(state, file)| *state != "?? " || draft.makeup.origins.contains(*file))
            .map(|(_, file)| printable(file));
        let commit = self.head()?.filter(|_| uncommitted.is_none());
        Ok(Provenance { notes: self.notes(commit)?, uncommitted })
    }

    fn notes(&self, commit: Option<String>) -> Result<ReleaseNotes> {
        let remote =
            whole_output(self.git().args(["config", "--default=", "--get", "remote.origin.url"]))?;
        let source = ReleaseNotes::public_url(remote.trim());
        Ok(ReleaseNotes { source, commit, guard_override: None })
    }

    /// `None` before the first commit.
    fn head(&self) -> Result<Option<String>> {
        let id =
            whole_output(self.git().args(["rev-list", "--ignore-missing", "-1", "HEAD", "--"]))?;
        Ok(id.lines().next().map(str::to_owned))
    }

    fn git(&self) -> Command {
        let mut command = command_in(&self.top);
        command.args(["--literal-pathspecs", "--no-optional-locks"]);
        command
    }
}

/// A private copy of the repository's files, which leaves the user's files and index alone.
pub struct Checkout<'a> {
    repository: &'a Repository,
    temporary: TempDir,
}

impl<'a> Checkout<'a> {
    pub fn new(repository: &'a Repository) -> Result<Self> {
        let made = TempDir::new().and_then(|temporary| {
            // This marks the top for ignore rules and for bundling. Git never looks in it.
            fs::create_dir_all(temporary.path().join("tree/.git"))?;
            Ok(Self { repository, temporary })
        });
        made.map_err(cannot("create a directory in", &std::env::temp_dir()))
    }

    /// The module in `dir` as it was at a tag. Only the files that differ from the last are written.
    pub fn draft(
        &self,
        tag: &Tag,
        dir: &Path,
        home: &Home,
        sources: &Sources,
    ) -> Result<(Draft, ReleaseNotes), Diagnostics> {
        let tree = self.temporary.path().canonicalize().map_err(cannot("read", dir))?.join("tree");
        let mut work_tree = OsString::from("--work-tree=");
        work_tree.push(&tree);
        let mut git = self.repository.git();
        git.env("GIT_INDEX_FILE", tree.with_file_name("index")).arg(work_tree);
        for setting in ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor"] {
            git.args(["-c", &format!("{setting}=false")]);
        }
        whole_output(git.args([
            "read-tree",
            "--reset",
            "-u",
            "--no-recurse-submodules",
            &tag.commit,
        ]))?;

        let path = self.repository.path_of(dir)?;
        let (full, shown) = (tree.join(&path), Path::new(&tag.name).join(&path));
        if full.canonicalize().map_err(cannot("read", &shown))? != full {
            return Err(unpublishable(&shown, "it is a link").into());
        }
        let draft = Draft::module_shown_as(&full, &shown, home, sources)?;
        Ok((draft, self.repository.notes(Some(tag.commit.clone()))?))
    }
}
