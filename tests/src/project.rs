use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::Run;
use crate::binaries::{binary, compile_cache};

/// A root module's directory and a user's home, both deleted on drop.
pub struct Project {
    temporary: TempDir,
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    pub fn new() -> Self {
        let project = Self { temporary: TempDir::new().unwrap() };
        fs::create_dir(project.dir()).unwrap();
        project
    }

    pub fn with_main(text: impl AsRef<[u8]>) -> Self {
        let project = Self::new();
        project.write("main.tf", text);
        project
    }

    pub fn dir(&self) -> PathBuf {
        self.temporary.path().join("project")
    }

    /// `WARDIAN_HOME`, which is beside the project.
    pub fn home(&self) -> PathBuf {
        self.temporary.path().join("home")
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir().join(relative)
    }

    /// Creates the directories above the file too.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.path(relative);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Replaces text that the file must have.
    #[track_caller]
    pub fn edit(&self, relative: impl AsRef<Path>, from: &str, to: &str) -> &Self {
        let text = self.read(&relative);
        assert!(text.contains(from), "expected {from:?} in:\n{text}");
        self.write(relative, text.replace(from, to))
    }

    pub fn has(&self, relative: impl AsRef<Path>) -> bool {
        self.path(relative).exists()
    }

    #[track_caller]
    pub fn state(&self) -> serde_json::Value {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    /// Any program, in the project, with no input and none of the caller's variables but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).stdin(Stdio::null()).env_clear();
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.temporary.path().join("user"));
        command.env("WARDIAN_HOME", self.home()).env("WARDIAN_COMPILE_CACHE", compile_cache());
        command
    }

    /// `wardian`, not yet started. Finish it with [`Run::of`] or [`Run::with_input`].
    pub fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.program(binary("wardian"));
        command.args(args);
        command
    }

    /// The same command, after a line of shell such as `ulimit -f 5`.
    pub fn after_shell(&self, line: &str, command: &Command) -> Command {
        let mut shell = self.program("sh");
        shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.arg("-c").arg(format!(r#"{line} && exec "$0" "$@""#));
        shell.arg(command.get_program()).args(command.get_args());
        shell
    }

    /// Runs `wardian`, which aborts if it asks for more memory than this. The cap is on data and
    /// not on addresses, of which the sandbox reserves gigabytes. Only Linux enforces it.
    pub fn run_within(&self, mib: u64, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        Run::of(&mut self.after_shell(&format!("ulimit -d {}", mib << 10), &self.command(args)))
    }

    /// Runs git in the project, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let mut git = self.program("git");
        git.env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        Run::of(git.args(args)).exits(0).stdout.trim().to_owned()
    }

    /// Commits every file, in a new repository if need be, and gives the commit these tags.
    #[track_caller]
    pub fn commit(&self, tags: &[&str]) -> &Self {
        self.git(["init"]);
        self.git(["add", "--all"]);
        self.git(["commit", "--allow-empty", "--message=Change"]);
        for tag in tags {
            self.git(["tag", tag]);
        }
        self
    }

    pub fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        Run::of(&mut self.command(args))
    }

    #[track_caller]
    pub fn ok(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        self.run(args).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        self.run(args).exits(1)
    }

    /// Fails, and changes no state, lock or setting: no file but in `.terraform` and the records.
    #[track_caller]
    pub fn refuses(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        let snapshot = || {
            let mut files = files_under(&self.dir());
            let passed_over = [".terraform", "terraform.tfstate.records"];
            files.retain(|path, _| !passed_over.iter().any(|dir| path.starts_with(dir)));
            files
        };
        let before = snapshot();
        let run = self.fails(args);
        let after = snapshot();
        let mut paths = before.keys().chain(after.keys());
        let changed = paths.find(|path| before.get(*path) != after.get(*path));
        assert_eq!(changed, None, "a file was changed by {run}");
        run
    }
}

/// The contents of every plain file, by its path from `dir`.
pub fn files_under(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut pending = Vec::from_iter(dir.exists().then(|| dir.to_owned()));
    while let Some(parent) = pending.pop() {
        for entry in fs::read_dir(parent).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() {
                pending.push(path);
            } else if kind.is_file() {
                files.insert(path.strip_prefix(dir).unwrap().to_owned(), fs::read(&path).unwrap());
            }
        }
    }
    files
}
