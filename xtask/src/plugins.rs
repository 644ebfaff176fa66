//! Building the committed components.

use std::fs;

use anyhow::{Result, ensure};
use wardian_authoring::Workspace;

use crate::toolchain;

pub fn build(only: Option<&str>, check: bool) -> Result<()> {
    let workspace = Workspace::read(toolchain::cargo()?)?;
    let chosen: Vec<_> = (workspace.packages.iter())
        .filter_map(|package| Some((package.provider_name()?, package)))
        .filter(|(name, _)| only.is_none_or(|only| only == *name))
        .collect();
    ensure!(!chosen.is_empty(), "there is no package provider-{}", only.unwrap_or("NAME"));

    let mut stale = Vec::new();
    for (name, package) in chosen {
        let mut cargo = toolchain::cargo()?;
        cargo.arg("--quiet").args(check.then_some("--locked"));
        let (component, path) = (workspace.build(package, cargo)?, package.component_path());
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
