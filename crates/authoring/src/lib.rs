//! Starts a provider's project, and builds its component.

mod component;
mod scaffold;

use std::io;
use std::path::PathBuf;

pub use component::{Package, TARGET, Workspace};
pub use scaffold::scaffold;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0:?} cannot name a provider. Use up to 64 lower-case letters and digits, starting with \
         a letter."
    )]
    InvalidName(String),
    #[error("{} already exists. Choose another name, or another directory.", .0.display())]
    Exists(PathBuf),
    #[error("cannot {verb} {}: {error}", path.display())]
    Io { verb: &'static str, path: PathBuf, error: io::Error },
    #[error("cannot run cargo: {0}. Install Rust, from https://rustup.rs for example.")]
    NoCargo(io::Error),
    #[error("`cargo {0}` failed. Its messages are above.")]
    Cargo(&'static str),
    #[error(
        "This Rust toolchain has no WebAssembly target. Add it with:\n  rustup target add {TARGET}"
    )]
    NoTarget,
    #[error("{0} builds no WebAssembly module. It needs `crate-type = [\"cdylib\"]` under [lib].")]
    NoModule(String),
    #[error("cannot make a component of {package}: {reason}")]
    Component { package: String, reason: String },
}
