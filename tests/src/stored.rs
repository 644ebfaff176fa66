//! What each release wrote, from `tests/fixtures/stored`, and the checks that it still opens whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use wardian_package::Digest;

use crate::http_server::{HttpServer, Reply};
use crate::{Backend, Project, Replica, Run, files_under, repository};

pub const HOME: &str = "test-only-home";
/// Pairs of a command or a request, and what the release answered.
pub const ANSWERS: &str = "answers.json";

/// One release's directory.
pub struct Stored {
    pub dir: PathBuf,
    /// Is every server that the files name, and is down.
    outage: HttpServer,
}

impl Stored {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir, outage: HttpServer::start(|_| Reply::new(503)) }
    }

    pub fn all() -> Vec<Self> {
        let current = Self::of_this_version();
        assert!(current.exists(), "{} is missing: see CONTRIBUTING.md", current.display());
        let entries = fs::read_dir(current.parent().unwrap()).unwrap();
        entries.map(|entry| entry.unwrap().path()).filter(|it| it.is_dir()).map(Self::at).collect()
    }

    pub fn of_this_version() -> PathBuf {
        repository().join("tests/fixtures/stored").join(env!("CARGO_PKG_VERSION"))
    }

    /// A copy of a project, and of the home of its user.
    pub fn project(&self, name: &str) -> Project {
        self.project_on(name, &self.host())
    }

    /// The servers' address in such a copy.
    pub fn host(&self) -> String {
        self.outage.address().to_string()
    }

    fn project_on(&self, name: &str, host: &str) -> Project {
        let project = Project::new();
        let places = places(&project, host);
        copy(&self.dir.join(name), &project.dir(), &places);
        copy(&self.dir.join(HOME), &project.home(), &places);
        project
    }

    /// Runs each of a project's commands, which must say all that they said then.
    pub fn check_project(&self, name: &str) -> Project {
        let project = self.project(name);
        for (line, recorded) in answers(&project.path(ANSWERS)) {
            let place = format!("{}: {line}", self.dir.join(name).display());
            assert_holds(&ask(&project, &line), &recorded, &place);
        }
        project
    }

    /// Serves the registry in `dir`, with `flags` for its database.
    pub fn serve(&self, dir: &Path, flags: &[String]) -> Replica {
        let mirror = mirror_flags(&self.host());
        Replica::start(&Backend::Local, dir, "127.0.0.1:0", &[flags, &mirror].concat())
    }

    /// The JSON at a path of the API, or the digest of anything else.
    pub fn get(&self, replica: &Replica, path: &str) -> Value {
        let token = fs::read_to_string(self.dir.join(HOME).join("admin.token")).unwrap();
        let bearer = format!("Bearer {}", token.trim());
        let headers = [("Authorization", &*bearer), ("Host", &replica.host)];
        let (status, body) = replica.request(&format!("GET {path}"), &headers, b"");
        assert_eq!(status, 200, "{path}: {}", String::from_utf8_lossy(&body));
        serde_json::from_slice(&body).unwrap_or_else(|_| Digest::of(&body).to_string().into())
    }

    /// The registry in `dir` has every row, gives every answer, and still takes the next release.
    pub fn check_registry(&self, dir: &Path, flags: &[String]) {
        let replica = self.serve(dir, flags);
        let operator = |args: &[&str]| Run::of(Backend::Local.command(dir).args(args).args(flags));
        operator(&["verify"]).exits(0);
        operator(&["export", "again"]).exits(0);
        let now = tables(&dir.join("again"));
        for (name, rows) in tables(&self.dir.join("backup")) {
            assert!(now[&name].len() >= rows.len(), "{name:?} has lost rows");
            for (now, then) in now[&name].iter().zip(&rows) {
                assert_holds(now, then, name.to_str().unwrap());
            }
        }
        for (path, recorded) in answers(&self.dir.join("registry").join(ANSWERS)) {
            assert_holds(&self.get(&replica, &path), &recorded, &path);
        }

        let user = self.project_on("lock-signed", &replica.host);
        fs::remove_dir_all(user.path("wardian-vendor")).unwrap();
        user.ok(["init", "--locked"]);
        let address = format!("{}/acme/app/any", replica.host);
        let publish = ["publish", "next", &address, "--version=1.9.0"];
        user.write("next/main.tf", "output \"other\" { value = 1 }").fails(publish).says("said");
        user.write("next/main.tf", crate::modules::saying("next")).ok(publish);
    }
}

/// Makes a registry mirror `up.test/acme`, which is at `upstream`.
pub fn mirror_flags(upstream: &str) -> [String; 3] {
    [
        "--mirror=up.test/acme".to_owned(),
        format!("--mirror-upstream=up.test=http://{upstream}"),
        format!("--allow-outbound={upstream}"),
    ]
}

/// The JSON that a command prints, or null. It must succeed.
pub fn ask(project: &Project, line: &str) -> Value {
    serde_json::from_str(&project.ok(line.split(' ')).stdout).unwrap_or_default()
}

type Replacements = Vec<(String, String)>;

/// Each placeholder, and what it stands for in a project whose server is `host`.
fn places(project: &Project, host: &str) -> Replacements {
    let top = project.dir().parent().unwrap().canonicalize().unwrap();
    vec![
        ("@HOST@".into(), host.into()),
        // As the key of a policy set spells it.
        ("@HOST+@".into(), host.replace(['.', ':'], "+")),
        ("@TOP@".into(), top.display().to_string()),
    ]
}

/// Puts placeholders where a project names its directory or these servers.
pub fn placeholders(project: &Project, hosts: &[&str]) -> Replacements {
    let places = hosts.iter().flat_map(|host| places(project, host));
    places.map(|(placeholder, place)| (place, placeholder)).collect()
}

pub fn replace(text: &str, replacements: &[(String, String)]) -> String {
    replacements.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

/// Copies files with their modes, and replaces text in the names and in the files that are text.
pub fn copy(from: &Path, to: &Path, replacements: &[(String, String)]) {
    let replace = |text: &str| replace(text, replacements);
    for (path, bytes) in files_under(from) {
        let copy = to.join(replace(path.to_str().unwrap()));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(&copy, str::from_utf8(&bytes).map_or(bytes.clone(), |it| replace(it).into()))
            .unwrap();
        fs::set_permissions(copy, from.join(path).metadata().unwrap().permissions()).unwrap();
    }
}

fn answers(file: &Path) -> Vec<(String, Value)> {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The rows of each table in a backup, as objects.
fn tables(backup: &Path) -> BTreeMap<PathBuf, Vec<Value>> {
    let rows = |bytes: &[u8]| {
        let mut lines = serde_json::Deserializer::from_slice(bytes).into_iter::<Vec<Value>>();
        let columns = lines.next().unwrap().unwrap();
        let names = || columns.iter().map(|name| name.as_str().unwrap().to_owned());
        lines.map(|cells| Map::from_iter(names().zip(cells.unwrap())).into()).collect()
    };
    files_under(&backup.join("tables")).into_iter().map(|(name, it)| (name, rows(&it))).collect()
}

/// Equality, except that an object may have gained keys.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().for_each(|(key, then)| {
            let now = now.get(key).unwrap_or_else(|| panic!("{place} has lost {key:?}"));
            assert_holds(now, then, &format!("{place}.{key}"));
        }),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
