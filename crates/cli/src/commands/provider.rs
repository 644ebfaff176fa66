//! `wardian provider`

mod serve;

use std::path::Path;
use std::process::{self, ExitCode};
use std::{env, fs};

use wardian_authoring::{Workspace, scaffold};

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

const CANNOT_BUILD: &str = "Cannot build the provider";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wardian provider new dns\n  wardian -chdir=provider-dns provider build"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make the directory provider-NAME, with a working provider in Rust and its test
    #[command(after_help = "Example:\n  wardian provider new dns")]
    New {
        /// What its resource types start with, such as dns
        name: String,
    },
    /// Build this directory's Rust package as a component, NAME.wasm
    #[command(after_help = "Example:\n  wardian provider build")]
    Build,
    /// Run a component, in the sandbox, as a provider for tofu or terraform
    Serve(serve::Args),
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.command {
        Command::New { name } => {
            let dir = scaffold(Path::new("."), &name).or_fail("Cannot start the provider")?;
            let dir = dir.display();
            ui.say(format_args!(
                "Created {dir}. Next:\n  cd {dir}\n  cargo test\n  wardian provider build"
            ));
        }
        Command::Build => build(ui)?,
        Command::Serve(args) => serve::run(&args, ui)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn build(ui: &Ui) -> Result<(), Failure> {
    let cargo = || process::Command::new("cargo");
    let here = env::current_dir().or_fail(CANNOT_BUILD)?;
    let no_package = || {
        let detail = "This directory is not in a Rust package. Change to the provider's \
                      directory, or start one with `wardian provider new NAME`.";
        Failure::new(CANNOT_BUILD, detail)
    };
    if !here.ancestors().any(|dir| dir.join("Cargo.toml").exists()) {
        return Err(no_package());
    }
    let workspace = Workspace::read(cargo()).or_fail(CANNOT_BUILD)?;
    let package = workspace.package_at(&here).ok_or_else(no_package)?;
    let component = workspace.build(package, cargo()).or_fail(CANNOT_BUILD)?;
    let cache = ui.home().ok().map(|home| home.compile_cache().to_owned());
    wardian_sandbox::describe(&component, cache).or_fail("The package is not a provider")?;

    let path = package.component_path();
    let path = path.strip_prefix(&here).unwrap_or(&path);
    fs::write(path, &component).or_fail(format_args!("Cannot write {}", path.display()))?;
    ui.say(format_args!(
        "Wrote {path} ({} kB). To publish it, run:\n  \
         wardian publish {path} HOST/NAMESPACE/{} --version {}",
        component.len() / 1000,
        package.provider_name().unwrap_or(&package.name),
        package.version,
        path = path.display(),
    ));
    Ok(())
}
