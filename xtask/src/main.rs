//! Maintenance tasks: `cargo xtask --help`.

mod bench_providers;
mod bench_registry;
mod dist;
mod plugins;
mod toolchain;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Maintenance tasks")]
enum Task {
    /// Times 1,000 `rest` resources on a slow API, and a provider's start beside tofu's
    BenchProviders {
        /// The directory of release builds of wardian and wardian-registry
        #[arg(long, value_name = "DIR")]
        bin_dir: std::path::PathBuf,
    },
    /// Compares the registry's speed with nginx's, at 100,000 versions
    BenchRegistry {
        /// The directory of a release build of wardian-registry
        #[arg(long, value_name = "DIR")]
        bin_dir: std::path::PathBuf,
        /// How long each server is loaded with each kind of request
        #[arg(long, default_value_t = 3)]
        seconds: u32,
    },
    /// Builds and packs a release archive for this platform
    Dist(dist::Args),
    /// Builds the committed components from their source
    Plugins {
        /// Only this one, such as `random`
        name: Option<String>,
        /// Write nothing, and fail if a committed component differs from its source
        #[arg(long)]
        check: bool,
    },
    /// Runs cargo on the components' workspace, with their toolchain: `guest clippy`
    Guest {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    if toolchain::is_wrapping_rustc() {
        return toolchain::wrap_rustc();
    }
    match Task::parse() {
        Task::BenchProviders { bin_dir } => bench_providers::run(&bin_dir)?,
        Task::BenchRegistry { bin_dir, seconds } => bench_registry::run(&bin_dir, seconds)?,
        Task::Dist(args) => dist::run(args)?,
        Task::Plugins { name, check } => plugins::build(name.as_deref(), check)?,
        Task::Guest { arguments } => toolchain::run(toolchain::cargo()?.args(arguments))?,
    }
    Ok(ExitCode::SUCCESS)
}
