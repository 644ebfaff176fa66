//! A project that manages objects in the API, and the ways its runs can go wrong.

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Pid;
use serde_json::Value;
use wardian_tests::{Project, Run};

use super::servers::{LOCK, STATE, Servers};

pub const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// A new `generation` replaces an object, in either order, and a new `size` updates it.
const MAIN: &str = r#"
variable "items" { type = map(object({ generation = number, size = number })) }

resource "rest_object" "base" {
  for_each       = var.items
  path           = "/things"
  body           = merge(each.value, { owner = "rest_object.base[\"${each.key}\"]" })
  replace_fields = ["generation"]
}

resource "rest_object" "leaf" {
  for_each = var.items
  path     = "/things"
  body     = { owner = "rest_object.leaf[\"${each.key}\"]", on = rest_object.base[each.key].id }
}

resource "rest_object" "rolling" {
  for_each       = var.items
  path           = "/things"
  body           = merge(each.value, { owner = "rest_object.rolling[\"${each.key}\"]" })
  replace_fields = ["generation"]
  lifecycle { create_before_destroy = true }
}

output "count" { value = length(rest_object.leaf) }
"#;

pub const BLOCKS: [&str; 3] = ["base", "leaf", "rolling"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Local,
    Http,
    S3,
}

pub struct Site {
    pub backend: Backend,
    pub project: Project,
    pub servers: Servers,
}

impl Site {
    pub fn new(backend: Backend) -> Self {
        let servers = Servers::start();
        let (project, url) = (Project::with_rest(&servers.api.url(), ""), servers.store.url());
        let block = match backend {
            // Outside the working directory, which gets lost.
            Backend::Local => "\"local\" {\n path = \"../terraform.tfstate\"".to_owned(),
            Backend::Http => format!(
                r#""http" {{
                  address        = "{url}{STATE}"
                  lock_address   = "{url}{LOCK}"
                  unlock_address = "{url}{LOCK}""#
            ),
            Backend::S3 => format!(
                r#""s3" {{
                  bucket         = "bucket"
                  key            = "state"
                  region         = "us-east-1"
                  endpoints      = {{ s3 = "{url}" }}
                  use_path_style = true
                  use_lockfile   = true
                  skip_credentials_validation = true
                  skip_requesting_account_id  = true"#
            ),
        };
        project.write("backend.tf", format!("terraform {{\n backend {block}\n }}\n}}\n"));
        project.write("main.tf", MAIN);
        let site = Self { backend, project, servers };
        site.want(&serde_json::json!({ "a": { "generation": 0, "size": 0 } }));
        site.run(["init"]).exits(0);
        site
    }

    pub fn want(&self, items: &Value) {
        self.project.write("terraform.tfvars.json", format!(r#"{{"items":{items}}}"#));
    }

    pub fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.project.command(args);
        command.envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            // These runs are too short for the usual interval.
            ("TF_STATE_PERSIST_INTERVAL", "0"),
        ]);
        command
    }

    /// The same command on a disk that is full once a file has this many blocks of 512 bytes.
    pub fn with_file_limit(&self, command: &Command, blocks: u32) -> Command {
        self.project.after_shell(&format!("trap '' XFSZ; ulimit -f {blocks}"), command)
    }

    pub fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
        self.supervise(&mut self.command(args), None)
    }

    /// Runs a command that the servers may strike, and that is killed after `lifetime`. Afterwards
    /// the servers are healthy, and done with its requests.
    pub fn supervise(&self, command: &mut Command, lifetime: Option<Duration>) -> Run {
        let mut world = self.servers.world();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        world.running = Some(Pid::from_child(&child));
        drop(world);
        let (mut pipe, mut stdout) = (child.stdout.take().unwrap(), Vec::new());
        if let Some(lifetime) = lifetime {
            thread::sleep(lifetime);
            self.servers.world().kill();
        }
        pipe.read_to_end(&mut stdout).unwrap();
        self.servers.world().running = None;
        let run = Run::from(std::process::Output { stdout, ..child.wait_with_output().unwrap() });
        if run.code.is_none() {
            self.servers.api.settle();
            self.servers.store.settle();
        }
        let mut world = self.servers.world();
        (world.strike, world.struck) = (None, None);
        run
    }

    /// Leaves a fresh checkout, and the rescued state too if the job kept that as an artifact.
    pub fn lose_directory(&self, keeps_artifact: bool) {
        for entry in fs::read_dir(self.project.dir()).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                fs::remove_dir_all(entry.path()).unwrap();
            } else if name.contains("tfstate") && !keeps_artifact {
                fs::remove_file(entry.path()).unwrap();
            }
        }
        self.run(["init"]).exits(0);
    }

    /// What the backend holds, apart from the record of each apply.
    pub fn files_but_records(&self) -> Vec<String> {
        let world = self.servers.world();
        world.files.keys().filter(|path| !path.contains(".wardian/apply-")).cloned().collect()
    }

    pub fn stored(&self) -> Option<Vec<u8>> {
        match self.backend {
            Backend::Local => fs::read(self.project.path("../terraform.tfstate")).ok(),
            _ => self.servers.world().files.get(STATE).map(|(bytes, _)| bytes.clone()),
        }
    }

    pub fn store(&self, bytes: Vec<u8>) {
        match self.backend {
            Backend::Local => _ = self.project.write("../terraform.tfstate", bytes),
            _ => _ = self.servers.world().put(STATE, bytes),
        }
    }

    /// Writes the state as a stock client would: with the next serial, and only the keys it knows.
    pub fn rewrite_as_stock_client(&self) {
        let stored = self.stored().unwrap_or_default();
        if let Ok(Value::Object(mut state)) = serde_json::from_slice(&stored) {
            state.retain(|key, _| !key.starts_with("wardian"));
            state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
            self.store(Value::Object(state).to_string().into_bytes());
        }
    }

    /// The IDs in the stored state, deposed objects included.
    pub fn ids_in_state(&self) -> Vec<String> {
        let state: Value =
            serde_json::from_slice(&self.stored().unwrap_or_default()).unwrap_or_default();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let instances =
            items(&state["resources"]).into_iter().flat_map(|it| items(&it["instances"]));
        instances.map(|it| it["attributes"]["id"].as_str().unwrap().to_owned()).collect()
    }

    /// The ID and the owner of each object in the API.
    pub fn things(&self) -> Vec<(String, String)> {
        let world = self.servers.world();
        let owner = |thing: &Value| thing["owner"].as_str().unwrap().to_owned();
        world.things.iter().map(|(id, thing)| (id.clone(), owner(thing))).collect()
    }
}
