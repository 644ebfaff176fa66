//! `wardian version`

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use wardian_report::TERRAFORM_VERSION;
use wardian_resolve::{Lock, Platform};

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
        .filter_map(|(provider, locked)| match locked.version() {
            Some(version) => Some((provider, version.to_string())),
            None => Some((provider, wardian_sandbox::builtin_version(provider)?.to_owned())),
        })
        .collect();
    if args.json {
        let document = serde_json::json!({
            "wardian_version": VERSION,
            "terraform_version": TERRAFORM_VERSION,
            "platform": Platform::current().to_string(),
            "provider_selections": providers,
            "terraform_outdated": false,
        });
        ui.say(format_args!("{document:#}"));
    } else {
        ui.say(format_args!("Wardian v{VERSION}\non {}", Platform::current()));
        providers
            .iter()
            .for_each(|(name, version)| ui.say(format_args!("+ provider {name} v{version}")));
    }
    Ok(ExitCode::SUCCESS)
}
