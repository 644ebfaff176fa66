//! A new provider's files.
//!
//! The project gets a copy of the SDK, so it matches the Wardian that made it and needs no registry.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;

static SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
const SDK_DIR: &str = "wardian-sdk";

static TEMPLATE: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("../template/Cargo.toml.in")),
    (".gitignore", include_str!("../template/gitignore.in")),
    ("README.md", include_str!("../template/README.md.in")),
    ("src/lib.rs", include_str!("../template/src/lib.rs.in")),
];

/// Makes the directory `provider-NAME` in `parent`, whole or not at all.
pub fn scaffold(parent: &Path, name: &str) -> Result<PathBuf, Error> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
    if !starts_well || name.len() > 64 || !name.chars().all(is_plain) {
        return Err(Error::InvalidName(name.into()));
    }
    let path = parent.join(format!("provider-{name}"));
    if path.symlink_metadata().is_ok() {
        return Err(Error::Exists(path));
    }
    let written = tempfile::tempdir_in(parent).and_then(|aside| {
        let project = aside.path().join(name);
        write(&project, name).and_then(|()| fs::rename(project, &path))
    });
    match written {
        Ok(()) => Ok(path),
        Err(error) => Err(Error::Io { verb: "create", path, error }),
    }
}

fn write(dir: &Path, name: &str) -> io::Result<()> {
    let own = TEMPLATE.iter().map(|(path, text)| (dir.join(path), text.replace("{{name}}", name)));
    let sdk = SDK.iter().map(|(path, text)| {
        let text = if path.ends_with("Cargo.toml") { standalone(text) } else { (*text).into() };
        (dir.join(SDK_DIR).join(path), text)
    });
    own.chain(sdk).try_for_each(|(path, text)| {
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        fs::write(path, text)
    })
}

/// Spells out what a manifest inherits from Wardian's workspace.
fn standalone(manifest: &str) -> String {
    let inherited = [
        ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
        ("version", env!("CARGO_PKG_VERSION")),
        ("edition", "2024"),
        ("license", env!("CARGO_PKG_LICENSE")),
    ];
    inherited.iter().fold(
        manifest.replace("\n[lints]\nworkspace = true\n", ""),
        |text, (key, value)| {
            text.replace(&format!("{key}.workspace = true"), &format!("{key} = {value:?}"))
        },
    )
}
