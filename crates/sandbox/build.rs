//! Lists the stand-ins for stock providers for embedding, hashing each now so that no run has to.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn Error>> {
    let plugins = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../plugins");
    println!("cargo::rerun-if-changed={}", plugins.join("Cargo.toml").display());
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
        let digest = hex::encode(Sha256::digest(bytes));
        entries.push(format!(
            "Builtin {{ name: {name:?}, version: {version}, digest: {digest:?}, \
             bytes: include_bytes!({component:?}) }}"
        ));
    }
    entries.sort();
    let list = format!("&[{}]", entries.join(","));
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("builtins.rs"), list)?)
}
