//! The directory in which a branch is followed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use wardian_files::create_private_dir;
use wardian_roots::{git, real_path};
use wardian_syntax::Diagnostic;

use crate::{Result, child};

pub const REPOSITORY_VARIABLE: &str = "WARDIAN_REPOSITORY";
/// Its name gives the version of the directory's layout.
const LOCK: &str = "reconcile-v1.lock";
const TIP: &str = "refs/remotes/followed/tip";
/// Journals, and the states that a failed write leaves for rescue.
const KEPT: [&str; 2] = ["--exclude=.terraform", "--exclude=*.tfstate*"];

pub struct Checkout {
    dir: PathBuf,
    repository: String,
    branch: String,
    _lock: File,
}

impl Checkout {
    /// `dir` must be absolute. Only one process at a time can have it.
    pub fn open(dir: &Path, repository: &str, branch: &str) -> Result<Self> {
        let dir = real_path(dir);
        let unusable =
            |why: String| Diagnostic::error(format!("Cannot use {}", dir.display()), why);
        let failed = |error: io::Error| unusable(format!("{error}."));
        let (work, plans) = (dir.join("work"), dir.join("plans"));
        if !dir.join(LOCK).exists() && (work.exists() || plans.exists()) {
            return Err(unusable(
                "Its work and plans would be overwritten. Name a new directory.".into(),
            ));
        }
        let lock =
            create_private_dir(&dir).and_then(|()| File::create(dir.join(LOCK))).map_err(failed)?;
        lock.try_lock().map_err(|_| unusable("Another `wardian reconcile` is using it.".into()))?;
        create_private_dir(&work.join("tree")).map_err(failed)?;
        // The search for settings ends here, and not in whatever happens to be above.
        fs::write(work.join(wardian_grants::FILE_NAME), "").map_err(failed)?;
        let local = fs::canonicalize(repository).ok().and_then(|it| Some(it.to_str()?.to_owned()));
        let repository = local.unwrap_or_else(|| repository.to_owned());
        let checkout = Self { dir, repository, branch: branch.to_owned(), _lock: lock };
        checkout.git(&["check-ref-format", &format!("refs/heads/{branch}")]).map_err(|_| {
            Diagnostic::error("Invalid branch", format!("Git has no names such as {branch:?}."))
        })?;
        checkout.git(&["init", "--quiet"]).map(|_| checkout)
    }

    pub(super) fn tree(&self) -> PathBuf {
        self.dir.join("work/tree")
    }

    /// Whether a real path is among the files that a commit can replace.
    pub(super) fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.dir.join("work"))
    }

    /// The absolute path of a ceiling, if no commit can change that file.
    pub fn ceiling(&self, path: &Path) -> Result<PathBuf> {
        let unusable = |why: String| {
            Diagnostic::error(format!("Cannot use the ceiling {}", path.display()), why)
        };
        let failed = |error: io::Error| unusable(error.to_string());
        if self.holds(&path.canonicalize().map_err(failed)?) {
            return Err(unusable("A commit could change it. Keep it outside the checkout.".into()));
        }
        std::path::absolute(path).map_err(failed)
    }

    /// Where the plans of a root are kept, which is named from the top of the tree.
    pub(super) fn plans_of(&self, root: &Path) -> PathBuf {
        self.dir.join("plans").join(root).components().collect()
    }

    /// Makes the tree the branch's newest commit, and gives its name.
    pub(super) fn update(&self, stop: &AtomicBool) -> Result<String> {
        let mut fetch = git::command_in(&self.tree());
        // Any user can read a command line, and the repository's own settings stay on the disk.
        fetch.env(REPOSITORY_VARIABLE, &self.repository);
        fetch.arg(format!("--config-env=remote.followed.url={REPOSITORY_VARIABLE}"));
        fetch.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"]);
        fetch.args(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "followed"]);
        fetch.arg(format!("+refs/heads/{}:{TIP}", self.branch));
        let said = match child::capture(fetch, stop) {
            Ok(ended) if ended.code == Some(0) => None,
            Ok(ended) => Some(redacted(ended.stderr.trim(), &self.repository)),
            Err(error) => Some(format!("Cannot start git: {error}.")),
        };
        if let Some(said) = said {
            return Err(Diagnostic::error(format!("Cannot fetch {}", self.branch), said));
        }
        self.git(&["checkout", "--quiet", "--force", "--detach", TIP, "--"])?;
        self.git(&[&["clean", "--quiet", "-ffdx"][..], &KEPT].concat())?;
        self.git(&["rev-parse", "--short=12", "HEAD"])
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        git::output(git::command_in(&self.tree()).args(args))
    }
}

/// Without the user, password and query of `url`. A token can be any of them.
fn redacted(text: &str, url: &str) -> String {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let login = rest.rsplit_once('@').map_or("", |(login, _)| login);
    let query = rest.split_once('?').map_or("", |(_, query)| query);
    let parts = login.split([':', '/', '@']).chain([query]).filter(|part| !part.is_empty());
    let mut secrets = Vec::from_iter(parts.filter(|part| *part != "git"));
    secrets.sort_by_key(|secret| usize::MAX - secret.len());
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_login_is_repeated() {
        let url = "https://robot:pa55/word@example.com/infra.git?token=t0ken";
        let said = redacted(&format!("fatal: {url}: bad port pa55"), url);
        assert_eq!(said, "fatal: https://***:***/***@example.com/infra.git?***: bad port ***");
    }
}
