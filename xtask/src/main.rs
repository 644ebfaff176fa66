//! Maintenance tasks: `cargo xtask --help`.

mod bench;
mod dist;
mod hot_functions;
mod plugins;
mod toolchain;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Maintenance tasks")]
enum Task {
    /// Measures each speed target beside its peer, and fails if one is missed
    Bench(bench::Args),
    /// Builds and packs a release archive for this platform
    Dist(dist::Args),
    /// Lists the functions that a release build links side by side; needs valgrind and nm
    HotFunctions(hot_functions::Args),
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
        Task::Bench(args) => return bench::run(args),
        Task::Dist(args) => dist::run(args)?,
        Task::HotFunctions(args) => hot_functions::run(args)?,
        Task::Plugins { name, check } => plugins::build(name.as_deref(), check)?,
        Task::Guest { arguments } => toolchain::run(toolchain::cargo()?.args(arguments))?,
    }
    Ok(ExitCode::SUCCESS)
}
