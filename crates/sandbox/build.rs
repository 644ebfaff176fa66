//! Hashes and compiles the stand-ins for stock providers, so that not even a first run has to.

#[path = "src/codegen.rs"]
mod codegen;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};
use wasmtime::Engine;

fn main() -> Result<(), Box<dyn Error>> {
    let plugins = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../plugins");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed={}", plugins.join("Cargo.toml").display());
    // Naming the target keeps this processor's extensions out of the code. There is no engine for
    // another architecture, whose build then compiles each component on first use.
    let engine = codegen::config().target(&env::var("TARGET")?).and_then(|it| Engine::new(it)).ok();
    let mut entries = Vec::new();
    for directory in fs::read_dir(plugins)? {
        let directory = directory?;
        let name = directory.file_name().display().to_string();
        let manifest = directory.path().join("Cargo.toml");
        let settings = fs::read_to_string(&manifest).unwrap_or_default();
        if !settings.contains("description = \"Stands in for hashicorp/") {
            continue;
        }
        let component = directory.path().join(format!("{name}.wasm"));
        println!("cargo::rerun-if-changed={}", manifest.display());
        println!("cargo::rerun-if-changed={}", component.display());
        let Ok(bytes) = fs::read(&component) else {
            println!("cargo::warning={name} is left out; `cargo xtask plugins {name}` builds it");
            continue;
        };
        let version = settings.lines().find_map(|line| line.strip_prefix("version = "));
        let version = version.ok_or_else(|| format!("plugins/{name} has no version"))?;
        let digest = hex::encode(Sha256::digest(&bytes));
        let compiled = match &engine {
            Some(engine) => {
                let path = out.join(format!("{name}.cwasm"));
                fs::write(&path, engine.precompile_component(&bytes)?)?;
                format!("Some(include_bytes!({path:?}))")
            }
            None => "None".to_owned(),
        };
        entries.push(format!(
            "Builtin {{ name: {name:?}, version: {version}, digest: {digest:?}, \
             bytes: include_bytes!({component:?}), compiled: {compiled} }}"
        ));
    }
    entries.sort();
    Ok(fs::write(out.join("builtins.rs"), format!("&[{}]", entries.join(",")))?)
}
