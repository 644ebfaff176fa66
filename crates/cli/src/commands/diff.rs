//! `wardian diff`

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use wardian_addr::ProviderAddr;
use wardian_interface::{Change, Impact, Interface, diff};
use wardian_package::{PackageAddr, release_version};
use wardian_resolve::{Draft, Publisher};

use super::CHANGES_PRESENT;
use crate::failure::{Failure, OrFail};
use crate::packages::Inspector;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian diff registry.example.com/acme/vpc/aws@1.2.0 modules/vpc
  wardian diff registry.example.com/acme/dns@0.3.0 registry.example.com/acme/dns@0.4.0
  wardian diff -json old.wasm new.wasm")]
pub struct Args {
    /// A module's directory, a provider's .wasm component, or ADDRESS@VERSION
    old: String,
    /// The same, for the later release
    new: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 2 if a change is breaking
    #[arg(long)]
    detailed_exitcode: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    breaking: bool,
    changes: &'a [Change],
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (old, new) = (interface(&args.old, ui)?, interface(&args.new, ui)?);
    if std::mem::discriminant(&old) != std::mem::discriminant(&new) {
        return Err(Failure::new(
            "Nothing to compare",
            "One is a module, and the other a provider.",
        ));
    }
    let changes = diff(&old, &new);
    let breaking = changes.iter().any(Change::is_breaking);
    if args.json {
        let document = Document { format_version: "1.0", breaking, changes: &changes };
        serde_json::to_writer(ui.out(), &document).map_err(std::io::Error::from)?;
        writeln!(ui.out())?;
    } else if changes.is_empty() {
        ui.say("The interface has not changed.");
    } else {
        list(&changes, ui);
    }
    Ok(if breaking && args.detailed_exitcode { CHANGES_PRESENT.into() } else { ExitCode::SUCCESS })
}

pub fn list(changes: &[Change], ui: &Ui) {
    for group in changes.chunk_by(|a, b| a.impact == b.impact) {
        let (heading, mark) = match group[0].impact {
            Impact::Breaking => ("Breaking", '!'),
            Impact::Changed => ("Changed", '~'),
            Impact::Added => ("Added", '+'),
        };
        ui.say(format_args!("{heading}:"));
        group.iter().for_each(|change| ui.say(format_args!("  {mark} {change}")));
    }
}

/// What is on the disk is read as `publish` would pack it.
fn interface(text: &str, ui: &Ui) -> Result<Interface, Failure> {
    let path = Path::new(text);
    let interface = match text.rsplit_once('@').filter(|_| !path.exists()) {
        Some((address, version)) => {
            let address: PackageAddr = address.parse().or_fail("Invalid address")?;
            let version = release_version(version).or_fail("Invalid version")?;
            Publisher::open(ui.home()?, &address)?.interface(&version)?
        }
        None if path.is_dir() => Draft::module(path, ui.home()?, ui.sources())?.interface,
        None if path.exists() => {
            Draft::provider(path, &ProviderAddr::stock("compared"), &Inspector::new(ui)?)?.interface
        }
        None => {
            let detail = format!(
                "There is no file or directory {text:?}. Name a release as ADDRESS@VERSION."
            );
            return Err(Failure::new("Nothing to compare", detail));
        }
    };
    interface.ok_or_else(|| {
        let detail = format!("{text} is a native provider, which shows its schema only when run.");
        Failure::new("Nothing to compare", detail)
    })
}
