//! Somebody who types what a page says.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use regex::{Captures, Regex};

use super::Page;
use crate::{Project, Registry, Replica, Run, binary};

static SYSTEM_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([ =])(/(backups|etc|run|srv|tmp|var)/[\w./-]*)").unwrap());
static REGISTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)(^|[ '"/])(registry\.)?example\.com"#).unwrap());
static BEYOND_LOOPBACK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\w\.(com|io|org)\b|0\.0\.0\.0:|@db/").unwrap());

/// Runs a page's shell blocks in a project. It fails when dropped if it has left one out.
///
/// The example registry becomes a real one, and paths such as `/var/lib/wardian` lead to a directory
/// beside the project.
pub struct Reader<'a> {
    page: Page,
    scripts: Vec<String>,
    unread: Vec<String>,
    project: &'a Project,
    dir: PathBuf,
    host: Option<String>,
    swaps: BTreeMap<String, String>,
    variables: BTreeMap<OsString, OsString>,
}

impl<'a> Reader<'a> {
    pub fn of(path: &str, project: &'a Project) -> Self {
        let page = Page::read(path);
        let (scripts, dir) = (page.scripts_to_run(), project.dir());
        let (host, swaps, variables) = Default::default();
        Self { page, unread: scripts.clone(), scripts, project, dir, host, swaps, variables }
    }

    /// For a block that the page's own test leaves out.
    pub fn skimming(mut self) -> Self {
        (self.scripts, self.unread) = (self.page.scripts(), Vec::new());
        self
    }

    /// Logs in to the registry, and takes it for the one in the examples.
    pub fn using(mut self, registry: &Registry) -> Self {
        registry.login(self.project);
        std::os::unix::fs::symlink(registry.data(), self.system_path("/var/lib/wardian")).unwrap();
        self.registry_at(&registry.host);
        self
    }

    pub fn registry_at(&mut self, host: &str) -> &mut Self {
        self.host = Some(host.into());
        self
    }

    /// From now on, types `ours` wherever the page says `theirs`.
    pub fn swap(&mut self, theirs: &str, ours: impl ToString) -> &mut Self {
        self.swaps.insert(theirs.into(), ours.to_string());
        self
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    /// Sets the variables that this command has.
    pub fn set_like(&mut self, command: &Command) -> &mut Self {
        let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        self.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
        self
    }

    pub fn change_to(&mut self, dir: &str) -> &mut Self {
        self.dir = self.project.path(dir);
        self
    }

    /// What stands for an absolute path. Its parent exists.
    pub fn system_path(&self, path: &str) -> PathBuf {
        let ours = self.project.dir().with_file_name("system").join(path.trim_start_matches('/'));
        fs::create_dir_all(ours.parent().unwrap()).unwrap();
        ours
    }

    /// The first block in another language that has these words, ready to be saved as a file.
    #[track_caller]
    pub fn file(&self, language: &str, words: &str) -> String {
        let mut blocks = self.page.blocks.iter().filter(|block| block.language == language);
        let block = blocks.find(|block| block.text.contains(words));
        self.adapt(&block.unwrap_or_else(|| panic!("no {language} block has {words:?}")).text)
    }

    /// Runs the one block that has these words, and answers each question with yes.
    #[track_caller]
    pub fn run(&mut self, words: &str) -> Run {
        self.attempt(words).exits(0)
    }

    /// The same, for a block that may end with another status.
    #[track_caller]
    pub fn attempt(&mut self, words: &str) -> Run {
        // Each program that asks reads a whole buffer of them.
        Run::with_input(&mut self.shell("", words), &"yes\n".repeat(1 << 16))
    }

    /// Starts a block that is one `wardian-registry serve`, on a free port.
    #[track_caller]
    pub fn serve(&mut self, words: &str) -> Replica {
        let mut shell = self.shell("exec ", words);
        shell.env("WARDIAN_REGISTRY_LISTEN", "127.0.0.1:0");
        Replica::of(shell, &self.system_path("/registry.log"))
    }

    #[track_caller]
    fn shell(&mut self, prefix: &str, words: &str) -> Command {
        let found = Vec::from_iter(self.scripts.iter().filter(|script| script.contains(words)));
        let [script] = found[..] else {
            panic!("{} blocks of {} have {words:?}", found.len(), self.page.path)
        };
        self.unread.retain(|other| other != script);
        let script = self.adapt(script);
        assert!(!BEYOND_LOOPBACK.is_match(&script), "swap the host for a local one:\n{script}");

        let path = self.variables.get(OsStr::new("PATH")).cloned().or_else(|| env::var_os("PATH"));
        let ours = binary("wardian").parent().map(PathBuf::from);
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&path.unwrap())));
        let mut shell = self.project.program("bash");
        shell.args(["-euo", "pipefail", "-c", &format!("{prefix}{script}")]);
        shell.current_dir(&self.dir).envs(&self.variables).env("PATH", path.unwrap());
        shell
    }

    fn adapt(&self, text: &str) -> String {
        let text = SYSTEM_PATH.replace_all(text, |found: &Captures| {
            let ours = self.project.dir().with_file_name("system");
            format!("{}{}{}", &found[1], ours.display(), &found[2])
        });
        let text = self.swaps.iter().fold(text.into_owned(), |text, (a, b)| text.replace(a, b));
        match &self.host {
            Some(host) => REGISTRY.replace_all(&text, format!("${{1}}{host}")).into_owned(),
            None => text,
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let (path, unread) = (&self.page.path, self.unread.join("\n"));
        assert!(
            thread::panicking() || self.unread.is_empty(),
            "run these blocks of {path} in this test, or add them to ONLY_PARSED:\n{unread}"
        );
    }
}
