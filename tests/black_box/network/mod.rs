//! The egress gate, through a provider that sends whatever it is told to, to servers on loopback.

mod confinement;
mod secrets;
mod traffic;
mod transport;

use std::process::Command;

use wardian_tests::http_server::{HttpServer, Reply, Request};
use wardian_tests::{Project, Registry, Run, repository};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// A project that has installed the test provider.
struct Caller {
    project: Project,
    address: String,
    /// Holds the signers, which `init` wrote.
    base_settings: String,
    variables: Vec<(&'static str, String)>,
}

impl Caller {
    fn new() -> Self {
        let registry = Registry::start();
        let component = repository().join("tests/provider-caller/caller.wasm");
        registry.publish(&component, "acme/caller", "1.0.0");
        let project = registry.project(
            r#"terraform {
                 required_providers {
                   caller = { source = "$HOST/acme/caller" }
                 }
               }"#,
        );
        project.ok(["init"]);
        let base_settings =
            std::fs::read_to_string(project.path("wardian.toml")).unwrap_or_default();
        Self {
            project,
            address: registry.address("acme/caller"),
            base_settings,
            variables: Vec::new(),
        }
    }

    /// Grants these servers and no others. `$URL` in the settings is the first.
    fn grant(&self, servers: &[&HttpServer], settings: &str) -> &Self {
        let hosts: Vec<_> = servers.iter().map(|server| server.url()).collect();
        let Self { base_settings, address, .. } = self;
        let settings = settings.replace("$URL", &hosts[0]);
        let text =
            format!("{base_settings}\n[providers.\"{address}\"]\nhosts = {hosts:?}\n{settings}");
        self.project.write("wardian.toml", text);
        self
    }

    /// Declares one request, with no state left from earlier ones. Commas may separate arguments.
    fn declare(&self, mode: &str, url: &str, arguments: &str) {
        for name in ["terraform.tfstate", "terraform.tfstate.journal", "terraform.tfstate.backup"] {
            drop(std::fs::remove_file(self.project.path(name)));
        }
        let arguments = arguments.replace(", ", "\n");
        let prefix = if mode == "data" { "data." } else { "" };
        let text = format!(
            "{mode} \"caller_request\" \"it\" {{\nurl = \"{url}\"\n{arguments}\n}}\n\
             output \"response\" {{ value = {prefix}caller_request.it[*].response }}"
        );
        self.project.write("request.tf", text);
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        command.envs(self.variables.clone());
        command
    }

    /// Sends a request from a create.
    fn create(&self, url: &str, arguments: &str) -> Run {
        self.declare("resource", url, arguments);
        Run::of(&mut self.command(&APPLY))
    }

    /// Sends a request during plan.
    fn plan(&self, url: &str, arguments: &str) -> Run {
        self.declare("data", url, arguments);
        Run::of(&mut self.command(&["plan"]))
    }

    fn is_unresolved(&self) -> bool {
        let plan = Run::of(&mut self.command(&["plan"])).exits(0);
        format!("{plan}").contains("wardian state dismiss")
    }
}

fn hello(_: &Request) -> Reply {
    Reply::new(200).body("hello")
}

fn count(server: &HttpServer, target: &str) -> usize {
    server.requests().iter().filter(|request| request.target == target).count()
}

fn gzip(bytes: &[u8]) -> Reply {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    Reply::new(200).header("content-encoding", "gzip").body(encoder.finish().unwrap())
}
