//! From a Rust package to a component.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::Deserialize;
use wit_component::ComponentEncoder;

use crate::Error;

pub const TARGET: &str = "wasm32-unknown-unknown";

/// What `cargo metadata` says.
#[derive(Deserialize)]
pub struct Workspace {
    pub packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    crate_types: Vec<String>,
}

impl Workspace {
    /// Asks a cargo that has been given its directory, and no arguments.
    pub fn read(mut cargo: Command) -> Result<Self, Error> {
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit());
        let output = cargo.output().map_err(Error::NoCargo)?;
        serde_json::from_slice(&output.stdout).map_err(|_| Error::Cargo("metadata"))
    }

    /// The innermost package that holds a directory.
    pub fn package_at(&self, dir: &Path) -> Option<&Package> {
        let holds = |package: &&Package| dir.starts_with(package.dir());
        self.packages.iter().filter(holds).max_by_key(|package| package.dir().iter().count())
    }

    /// Builds one package alone, so that the features that others enable do not reach it.
    pub fn build(&self, package: &Package, mut cargo: Command) -> Result<Vec<u8>, Error> {
        let name = &package.name;
        let is_module = |target: &&Target| target.crate_types.iter().any(|it| it == "cdylib");
        let target = package.targets.iter().find(is_module);
        let file = target.ok_or_else(|| Error::NoModule(name.clone()))?.name.replace('-', "_");

        if lacks_target(&cargo) {
            return Err(Error::NoTarget);
        }
        cargo.args(["build", "--release", "--lib", "--target", TARGET, "-p", name]);
        if !cargo.status().map_err(Error::NoCargo)?.success() {
            return Err(Error::Cargo("build"));
        }
        let path = self.target_directory.join(format!("{TARGET}/release/{file}.wasm"));
        let module = fs::read(&path).map_err(|error| Error::Io { verb: "read", path, error })?;
        (ComponentEncoder::default().validate(true).module(&module))
            .and_then(|mut encoder| encoder.encode())
            .map_err(|error| Error::Component {
                package: name.clone(),
                reason: format!("{error:#}"),
            })
    }
}

impl Package {
    /// `notes`, for `provider-notes`.
    pub fn provider_name(&self) -> Option<&str> {
        self.name.strip_prefix("provider-")
    }

    /// `NAME.wasm`, beside the manifest.
    pub fn component_path(&self) -> PathBuf {
        self.dir().join(format!("{}.wasm", self.provider_name().unwrap_or(&self.name)))
    }

    fn dir(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }
}

/// Whether the compiler that this cargo uses has no standard library for WebAssembly.
fn lacks_target(cargo: &Command) -> bool {
    let given = cargo.get_envs().find_map(|(name, value)| value.filter(|_| name == "RUSTC"));
    let program = given.map(Into::into).or_else(|| env::var_os("RUSTC"));
    let mut rustc = Command::new(program.unwrap_or_else(|| "rustc".into()));
    let output = rustc.args(["--print=target-libdir", "--target", TARGET]).output();
    output.is_ok_and(|output| !Path::new(String::from_utf8_lossy(&output.stdout).trim()).exists())
}
