//! `wardian version`

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::Path;
use std::process::ExitCode;

use wardian_report::TERRAFORM_VERSION;
use wardian_resolve::Lock;

use crate::failure::Failure;
use crate::ui::Ui;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian version -json")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    // The version is what a bug report needs, so a damaged lock must not hide it.
    let lock = Lock::read(Path::new(Lock::FILE_NAME)).unwrap_or_default();
    let providers: BTreeMap<_, _> = (lock.providers.iter())
        .filter_map(|(provider, locked)| match locked.pin() {
            Some(pin) => Some((provider, pin.version.to_string())),
            None => Some((provider, wardian_sandbox::builtin_version(provider)?.to_owned())),
        })
        .collect();
    if args.json {
        let document = serde_json::json!({
            "wardian_version": VERSION,
            "terraform_version": TERRAFORM_VERSION,
            "platform": platform(),
            "provider_selections": providers,
            "terraform_outdated": false,
        });
        ui.say(format_args!("{document:#}"));
    } else {
        ui.say(format_args!("Wardian v{VERSION}\non {}", platform()));
        providers
            .iter()
            .for_each(|(name, version)| ui.say(format_args!("+ provider {name} v{version}")));
    }
    Ok(ExitCode::SUCCESS)
}

/// In Go's words, which tools that read this expect.
fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}_{arch}")
}
