use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The top of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

static DIR: OnceLock<PathBuf> = OnceLock::new();

/// The path of `wardian` or `wardian-registry`.
pub fn binary(name: &str) -> PathBuf {
    let find = || env::var_os("WARDIAN_BIN").map_or_else(build, |dir| repository().join(dir));
    DIR.get_or_init(find).join(name)
}

/// Does what `WARDIAN_BIN` does, if no binary has been used yet.
pub fn use_binaries_in(dir: PathBuf) {
    DIR.set(dir).unwrap();
}

/// Shared by all tests and kept between runs, since a debug build compiles components slowly.
pub(crate) fn compile_cache() -> PathBuf {
    kept("wardian-compile-cache")
}

/// A place for what is slow to make, which lasts from run to run.
pub fn kept(name: &str) -> PathBuf {
    profile_dir().join(name)
}

/// `target/debug`, or whatever stands for it. A test binary is in its `deps`.
fn profile_dir() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// Cargo builds a package's binaries only for that package's own tests.
fn build() -> PathBuf {
    let dir = profile_dir();
    let profile = dir.file_name().filter(|name| *name != "debug").unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    // `--workspace --examples` selects the features that `cargo test --workspace` did, those of
    // dev-dependencies included, so no dependency is compiled twice.
    cargo.args(["build", "--workspace", "--examples", "--bin=wardian", "--bin=wardian-registry"]);
    cargo.arg("--profile").arg(profile).arg("--target-dir").arg(dir.parent().unwrap());
    // Some build scripts watch the variables that Cargo set for this test, and would run again.
    for (name, _) in env::vars_os() {
        let is_ours = |prefix| name.to_string_lossy().starts_with(prefix);
        if is_ours("CARGO_PKG_") || is_ours("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    dir
}
