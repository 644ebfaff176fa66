//! Which commit a directory is at, without starting git.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

/// For a job that has no `.git`, or one whose references are not files.
const COMMIT_VARIABLES: [&str; 2] = ["GITHUB_SHA", "CI_COMMIT_SHA"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    pub commit: Option<String>,
    /// The directory's path from the top of its repository, or else its name.
    pub root: String,
}

impl Checkout {
    /// `dir` is absolute.
    pub fn of(dir: &Path) -> Self {
        let top = dir.ancestors().find(|top| top.join(".git").exists());
        let from_job = || COMMIT_VARIABLES.iter().find_map(|name| commit(&env::var(name).ok()?));
        let within = top.and_then(|top| dir.strip_prefix(top).ok()).map(Path::as_os_str);
        let root = within.filter(|path| !path.is_empty()).or(dir.file_name()).unwrap_or_default();
        Self { commit: top.and_then(head).or_else(from_job), root: root.to_string_lossy().into() }
    }
}

fn head(top: &Path) -> Option<String> {
    let read = |path: PathBuf| fs::read_to_string(path).ok();
    // In a worktree or a submodule, `.git` is a file that names the directory.
    let dir = match read(top.join(".git")) {
        Some(link) => top.join(link.strip_prefix("gitdir:")?.trim()),
        None => top.join(".git"),
    };
    let head = read(dir.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref:").map(str::trim) else { return commit(&head) };
    let shared = dir.join(read(dir.join("commondir")).unwrap_or_default().trim());
    read(shared.join(branch)).and_then(|text| commit(&text)).or_else(|| {
        let packed = read(shared.join("packed-refs"))?;
        packed.lines().find_map(|line| commit(line.strip_suffix(branch)?))
    })
}

fn commit(text: &str) -> Option<String> {
    let id = text.trim();
    (matches!(id.len(), 40 | 64) && id.bytes().all(|it| it.is_ascii_hexdigit())).then(|| id.into())
}
