//! What pull requests need of git.
//!
//! The user's repository lends its objects, remotes and credentials. The files and the index are
//! in a directory of our own, so its working tree, index and local branches stay as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tempfile::TempDir;
use wardian_forge::{TOKEN_VARIABLES, Token};
use wardian_package::Digest;
use wardian_roots::git::{command_in, failed, output};
use wardian_syntax::Diagnostic;

use crate::Result;

const TRAILER: &str = "Wardian-Bump: v1 ";

pub(crate) struct Remote {
    repository: PathBuf,
    name: String,
    /// The origin that is sent the token, and the token.
    login: Option<(String, Token)>,
}

pub(crate) struct Heads {
    pub(crate) default: Option<String>,
    /// Each branch's commit.
    pub(crate) tips: BTreeMap<String, String>,
}

/// The files of one commit. There is no `.git` among them, and so no stored credential.
pub(crate) struct Checkout {
    scratch: TempDir,
    git_dir: String,
    base: String,
}

pub(crate) struct Commit {
    pub(crate) id: String,
    /// Identifies the files before and after, whatever else the base holds.
    pub(crate) change: String,
}

impl Remote {
    pub(crate) fn new(repository: &Path, name: &str) -> Self {
        Self { repository: repository.to_owned(), name: name.to_owned(), login: None }
    }

    pub(crate) fn log_in(&mut self, origin: String, token: Token) {
        self.login = Some((origin, token));
    }

    pub(crate) fn url(&self) -> Result<String> {
        if !self.run(&["remote"])?.lines().any(|name| name == self.name) {
            let detail = format!(
                "This repository has no remote {:?} to propose to. Name another with --remote, \
                 or leave out --pr to edit the working tree.",
                self.name
            );
            return Err(Diagnostic::error("No such remote", detail));
        }
        self.run(&["remote", "get-url", "--", &self.name])
    }

    pub(crate) fn heads(&self) -> Result<Heads> {
        let listing =
            self.run(&["ls-remote", "--symref", "--", &self.name, "HEAD", "refs/heads/*"])?;
        let mut heads = Heads { default: None, tips: BTreeMap::new() };
        for (target, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match (target.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(default), None) => heads.default = Some(default.to_owned()),
                (None, Some(branch)) => drop(heads.tips.insert(branch.into(), target.into())),
                _ => {}
            }
        }
        Ok(heads)
    }

    /// Gets the branches' commits, and stores no reference to them.
    pub(crate) fn fetch<'a>(&self, branches: impl Iterator<Item = &'a String>) -> Result<()> {
        let refs: Vec<String> = branches.map(|branch| format!("refs/heads/{branch}")).collect();
        let mut args = vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        args.extend(["--no-write-fetch-head", "--no-auto-gc", "--refmap=", "--", &self.name]);
        args.extend(refs.iter().map(String::as_str));
        self.run(&args).map(drop)
    }

    /// The change of a commit that we made. `None` for any other, and for one of ours that has been
    /// amended or rebased: its trailer then names another parent or tree than it has.
    pub(crate) fn own_change(&self, commit: &str) -> Result<Option<String>> {
        let text = self.run(&["cat-file", "commit", commit])?;
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
        let expected =
            field("parent ").zip(field("tree ")).map(|(parent, tree)| seal(parent, tree));
        let claimed = field(TRAILER).and_then(|trailer| trailer.split_once(' '));
        let own = claimed.filter(|(seal, _)| Some(*seal) == expected.as_deref());
        Ok(own.map(|(_, change)| change.to_owned()))
    }

    /// Moves, makes or deletes a branch, but only if it is still at `seen`.
    pub(crate) fn push(&self, branch: &str, seen: Option<&str>, to: Option<&str>) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", seen.unwrap_or_default());
        let refspec = format!("{}:refs/heads/{branch}", to.unwrap_or_default());
        let quietly = ["push", "--quiet", "--no-verify", "--no-follow-tags"];
        self.run(&[&quietly[..], &[&lease, "--", &self.name, &refspec]].concat()).map(drop)
    }

    pub(crate) fn check_out(&self, commit: &str) -> Result<Checkout> {
        let git_dir = self.run(&["rev-parse", "--absolute-git-dir"])?;
        let scratch = TempDir::with_prefix("wardian-bump-").and_then(|scratch| {
            // The search for settings ends here, and not in a directory that anyone may write to.
            fs::write(scratch.path().join(wardian_grants::FILE_NAME), "")?;
            fs::create_dir(scratch.path().join("files")).map(|()| scratch)
        });
        let scratch =
            scratch.map_err(|error| failed(format!("No temporary directory: {error}.")))?;
        let checkout = Checkout { scratch, git_dir, base: commit.to_owned() };
        checkout.reset().map(|()| checkout)
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        let mut git = command_in(&self.repository);
        let Some((origin, token)) = &self.login else { return output(git.args(args)) };
        // In the environment, since any user can read a command line. The empty value drops the
        // header that a CI checkout may have stored.
        let basic = STANDARD.encode(format!("x-access-token:{}", token.expose()));
        let taken = env::var("GIT_CONFIG_COUNT").ok().and_then(|n| n.parse().ok()).unwrap_or(0u32);
        for (index, value) in
            (taken..).zip([String::new(), format!("Authorization: Basic {basic}")])
        {
            git.env(format!("GIT_CONFIG_KEY_{index}"), format!("http.{origin}/.extraHeader"));
            git.env(format!("GIT_CONFIG_VALUE_{index}"), value);
            git.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        output(git.args(args))
            .map_err(|error| failed(token.redact(&error.detail.replace(&basic, ""))))
    }
}

impl Checkout {
    pub(crate) fn dir(&self) -> PathBuf {
        self.scratch.path().join("files")
    }

    /// Puts back the files of the base.
    pub(crate) fn reset(&self) -> Result<()> {
        let args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", &self.base];
        output(self.git().args(args)).map(drop)
    }

    /// Commits these files, as they are on the disk, on top of the base.
    pub(crate) fn commit(&self, files: &[&Path], subject: &str) -> Result<Commit> {
        output(self.git().args(["update-index", "--add", "--"]).args(files))?;
        let tree = output(self.git().arg("write-tree"))?;
        let change = short_digest(output(self.git().args(["diff-tree", "-r", &self.base, &tree]))?);
        let message = format!("{subject}\n\n{TRAILER}{} {change}", seal(&self.base, &tree));
        let mut git = self.git();
        let identity = ["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"];
        if output(self.git().args(identity)).is_err() {
            git.args(["-c", "user.name=Wardian", "-c", "user.email=wardian@localhost"]);
        }
        let id = output(git.args(["commit-tree", "-p", &self.base, "-m", &message, &tree]))?;
        Ok(Commit { id, change })
    }

    fn git(&self) -> Command {
        let mut git = command_in(&self.dir());
        git.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", self.dir());
        git.env("GIT_INDEX_FILE", self.scratch.path().join("index"));
        for feature in ["sparseCheckout", "splitIndex", "fsmonitor"] {
            git.args(["-c", &format!("core.{feature}=false")]);
        }
        for name in TOKEN_VARIABLES {
            git.env_remove(name);
        }
        git
    }
}

pub(crate) fn short_digest(text: impl AsRef<[u8]>) -> String {
    let digest = Digest::of(text).to_string();
    digest[digest.len() - 10..].to_owned()
}

fn seal(parent: &str, tree: &str) -> String {
    short_digest([parent, tree].concat())
}
