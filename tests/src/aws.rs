//! `examples/aws`, with its modules in a registry and moto in place of AWS.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::{Moto, Project, Registry, Run, binary, platform, repository};

const AWS_PROVIDER: &str = "registry.terraform.io/hashicorp/aws";

/// A project in which Wardian and the stock clients take turns, with one lock and one state.
pub struct AwsProject {
    pub project: Project,
    pub moto: Moto,
}

impl AwsProject {
    /// Publishes the example's modules, and installs them for every client.
    pub fn example() -> Self {
        let (registry, dir) = (Registry::start(), repository().join("examples/aws"));
        for module in fs::read_dir(dir.join("modules")).unwrap().map(Result::unwrap) {
            let name = format!("acme/{}/aws", module.file_name().display());
            registry.publish(&module.path(), &name, "1.0.0");
        }
        let main = fs::read_to_string(dir.join("main.tf")).unwrap();
        let aws = Self::of(registry.project(&main.replace("registry.example.com", "$HOST")));
        aws.ok("wardian", &["get", "--locked"]);
        aws
    }

    /// Installs the provider, and grants it what it asks for and moto.
    pub fn of(project: Project) -> Self {
        let mirror = format!("filesystem_mirror {{ path = {:?} }}", project.path("../mirror"));
        project.write("../cli.tfrc", format!("provider_installation {{\n{mirror}\n}}"));
        // The two stock clients look under different hosts, and follow only a platform's link.
        let version = fs::read_dir(installed()).unwrap().next().unwrap().unwrap();
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            let dir =
                project.path(format!("../mirror/{host}/hashicorp/aws")).join(version.file_name());
            fs::create_dir_all(&dir).unwrap();
            symlink(version.path().join(platform()), dir.join(platform())).unwrap();
        }
        let aws = Self { project, moto: Moto::start() };
        aws.ok("wardian", &["grant", AWS_PROVIDER, "--requested"]);
        aws.ok("wardian", &["grant", AWS_PROVIDER, "--host", &aws.moto.endpoint()]);
        aws.ok("wardian", &["init"]);
        aws
    }

    pub fn command(&self, client: &str, args: &[&str]) -> Command {
        let mut command =
            self.project.program(if client == "wardian" { binary(client) } else { client.into() });
        command.args(args).envs(self.moto.environment()).env("CHECKPOINT_DISABLE", "1");
        command.env("TF_CLI_CONFIG_FILE", self.project.path("../cli.tfrc"));
        command
    }

    #[track_caller]
    pub fn ok(&self, client: &str, args: &[&str]) -> Run {
        Run::of(&mut self.command(client, args)).exits(0)
    }
}

/// The provider's versions, which conda-forge's package puts beside a directory on the `PATH`.
fn installed() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut mirrors =
        env::split_paths(&path).map(|dir| dir.with_file_name("plugins").join(AWS_PROVIDER));
    mirrors.find(|it| it.is_dir()).expect("install the AWS provider, as .ci/run does")
}
