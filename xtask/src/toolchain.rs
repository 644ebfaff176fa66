//! The pinned toolchain for guests, set up to give the same bytes from any checkout.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use wardian_authoring::TARGET;

const RUST: &str = include_str!("../../plugins/rust-version").trim_ascii();

/// Set for the cargo that we start, which then runs this program in place of rustc.
const WRAPPING: &str = "WARDIAN_XTASK_WRAPS_RUSTC";

pub fn repository() -> Result<PathBuf> {
    Ok(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?)
}

/// The pinned cargo, in the guests' workspace.
pub fn cargo() -> Result<Command> {
    let cache = etcetera::base_strategy::Xdg::new()?.cache_dir().join("wardian");
    let toolchain = cache.join(format!("guest-rust-{RUST}"));
    if !toolchain.join("lib/rustlib").join(TARGET).exists() {
        install(&toolchain)?;
    }
    // Cargo goes by file times, so two checkouts must not share build products.
    let checkout = repository()?.to_string_lossy().replace(['/', '\\', ':'], "-");
    let (bin, path) = (toolchain.join("bin"), env::var_os("PATH").unwrap_or_default());
    let mut cargo = Command::new(bin.join("cargo"));
    cargo
        .current_dir(repository()?.join("plugins"))
        .env("PATH", env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?)
        .env("RUSTC", bin.join("rustc"))
        .env("RUSTC_WRAPPER", env::current_exe()?)
        .env(WRAPPING, "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_TARGET_DIR", cache.join(format!("guest-target{checkout}")));
    Ok(cargo)
}

fn install(toolchain: &Path) -> Result<()> {
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"]);
    let packages = ["rust", "rust-std-x86_64-unknown-linux-gnu", &format!("rust-std-{TARGET}")];
    run(micromamba.arg(toolchain).args(packages.map(|name| format!("{name}={RUST}"))))
        .context("cannot install the guest toolchain, which needs micromamba on x86-64 Linux")
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed with {status}");
    Ok(())
}

pub fn is_wrapping_rustc() -> bool {
    env::var_os(WRAPPING).is_some()
}

/// Runs rustc without the two ways in which a checkout's place gets into a component: the paths
/// in panic messages, and the hash of a package's path that cargo puts in every symbol.
pub fn wrap_rustc() -> Result<ExitCode> {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    if arguments.iter().any(|argument| argument == TARGET)
        && let (Ok(name), Ok(version), Ok(directory)) = (
            env::var("CARGO_PKG_NAME"),
            env::var("CARGO_PKG_VERSION"),
            env::var("CARGO_MANIFEST_DIR"),
        )
    {
        for argument in arguments.iter_mut().filter(|argument| argument.starts_with("metadata=")) {
            *argument = format!("metadata={name}-{version}");
        }
        arguments.push(format!("--remap-path-prefix={directory}={name}"));
    }
    let (rustc, arguments) = arguments.split_first().context("cargo named no compiler")?;
    let status = Command::new(rustc).args(arguments).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
