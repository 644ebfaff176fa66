//! Building the committed components.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wit_component::ComponentEncoder;

use crate::toolchain::{self, TARGET};

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
}

pub fn build(only: Option<&str>, check: bool) -> Result<()> {
    let mut metadata = toolchain::cargo()?;
    metadata.args(["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit());
    let workspace: Workspace = serde_json::from_slice(&metadata.output()?.stdout)
        .context("cannot read the workspace in plugins/")?;

    let chosen: Vec<_> = (workspace.packages.iter())
        .filter_map(|package| Some((package.name.strip_prefix("provider-")?, package)))
        .filter(|(name, _)| only.is_none_or(|only| only == *name))
        .collect();
    ensure!(!chosen.is_empty(), "there is no package provider-{}", only.unwrap_or("NAME"));

    let mut stale = Vec::new();
    for (name, package) in chosen {
        // One at a time, or the features that one package enables would reach the others.
        let mut cargo = toolchain::cargo()?;
        cargo.args(["build", "--quiet", "--release", "--target", TARGET, "-p", &package.name]);
        toolchain::run(cargo.args(check.then_some("--locked")))?;

        let built = format!("{TARGET}/release/{}.wasm", package.name.replace('-', "_"));
        let module = fs::read(workspace.target_directory.join(built))?;
        let component = ComponentEncoder::default().validate(true).module(&module)?.encode()?;
        let path = package.manifest_path.with_file_name(format!("{name}.wasm"));
        let verdict = if fs::read(&path).is_ok_and(|committed| committed == component) {
            "up to date"
        } else if check {
            stale.push(name);
            "differs from its source"
        } else {
            fs::write(&path, &component)?;
            "written"
        };
        println!("{name}: {verdict} ({} kB)", component.len() / 1000);
    }
    ensure!(stale.is_empty(), "run `cargo xtask plugins` to rebuild {}", stale.join(", "));
    Ok(())
}
