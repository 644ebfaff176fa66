//! What a stock provider can reach, shown by `provider-probe`. Every file and listener that it is
//! pointed at belongs to the test.

mod files;
mod network;
mod process;

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use wardian_tests::{Project, Run};

const ADDRESS: &str = "registry.terraform.io/acme/probe";

/// A project that uses the probe. It may read its steps and write its report, and no more.
struct Probe {
    project: Project,
    variables: Vec<(String, String)>,
}

impl Probe {
    fn new() -> Self {
        let project = Project::with_main(
            r#"terraform {
                 required_providers { probe = { source = "acme/probe" } }
               }
               resource "probe_thing" "one" {}"#,
        );
        let arch = if ARCH == "x86_64" { "amd64" } else { "arm64" };
        let dir = project.path(format!("../mirror/{ADDRESS}/1.0.0/{OS}_{arch}"));
        fs::create_dir_all(&dir).unwrap();
        fs::copy(env!("CARGO_BIN_EXE_provider-probe"), dir.join("terraform-provider-probe_v1.0.0"))
            .unwrap();
        let mirror = format!("filesystem_mirror {{ path = {:?} }}", project.path("../mirror"));
        project.write("../user/.terraformrc", format!("provider_installation {{\n{mirror}\n}}\n"));
        project.ok(["init"]);
        let probe = Self { project, variables: Vec::new() };
        probe.grant("--env PROBE_STEPS --write out");
        probe
    }

    fn grant(&self, rights: &str) -> &Self {
        self.project.ok(["grant", "acme/probe"].into_iter().chain(rights.split_whitespace()));
        self
    }

    fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    /// A path beside the project.
    fn outside(&self, name: &str) -> PathBuf {
        self.project.dir().canonicalize().unwrap().with_file_name(name)
    }

    fn command<'a>(&self, steps: impl IntoIterator<Item = &'a str>) -> Command {
        let mut plan = self.project.command(["plan", "--audit", "../audit"]);
        plan.envs(self.variables.iter().cloned());
        plan.env("PROBE_STEPS", Vec::from_iter(steps).join("\n"));
        plan
    }

    /// Each step's outcome must start with the text beside it, such as `yes` or `no`.
    #[track_caller]
    fn finds(&self, steps: &[(&str, &str)]) -> Run {
        let run = Run::of(&mut self.command(steps.iter().map(|(step, _)| *step)));
        let run = run.exits(1).says("the probe has finished");
        let report = self.project.read("out/report");
        assert_eq!(report.lines().count(), steps.len(), "{report}");
        for ((step, expected), outcome) in steps.iter().zip(report.lines()) {
            assert!(outcome.starts_with(expected), "{step}: {outcome}, and not {expected}\n{run}");
        }
        run
    }
}

fn advice(rights: &str) -> String {
    format!("wardian grant {ADDRESS} {rights}")
}

const DENIED: &str = "no Permission denied";
