//! `wardian copy`

use std::path::PathBuf;
use std::process::ExitCode;

use wardian_package::{PackageAddr, SigningKey};
use wardian_resolve::{Copied, Copier, CopyPlace, Project, signing_key};
use wardian_text::{indented, one_line};

use crate::failure::Failure;
use crate::packages;
use crate::ui::Ui;

const EXAMPLES: &str = "\
Run it again to go on after a failure, or to pick up new versions.

Examples:
  wardian copy app.terraform.io/acme/vpc/aws registry.example.com/acme
  wardian copy old.example.com/acme registry.example.com/acme";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A package's address, or HOST/NAMESPACE for all of its packages
    from: CopyPlace,
    /// HOST/NAMESPACE in a Wardian registry, or for one package its new address
    to: CopyPlace,
    /// Copy this file although it holds a private key; may be repeated
    #[arg(long, value_name = "PATH")]
    allow_private_key: Vec<PathBuf>,
}

#[derive(Default)]
struct Tally {
    new: usize,
    present: usize,
    failed: Vec<String>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (project, key) = (packages::open(ui)?, signing_key(ui.home()?)?);
    let mut tally = Tally::default();
    for (from, to) in args.from.copied_to(&args.to, ui.home()?)? {
        if let Err(failure) = copy_package(&args, (&project, &key), (&from, &to), &mut tally, ui) {
            ui.report(&failure.0);
            tally.failed.push(from.to_string());
        }
    }
    let Tally { new, present, failed } = tally;
    ui.say(format_args!("Copied: {new}. Already there: {present}. Failed: {}.", failed.len()));
    if failed.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let detail = format!("{}\n\nMend what is reported above and run this again.", indented(failed));
    Err(Failure::new("Not everything could be copied", detail))
}

fn copy_package(
    args: &Args,
    (project, key): (&Project, &SigningKey),
    (from, to): (&PackageAddr, &PackageAddr),
    tally: &mut Tally,
    ui: &Ui,
) -> Result<(), Failure> {
    let mut copier = Copier::open(project, from, to)?;
    for version in copier.versions().keys() {
        match copier.copy(version, key, (&args.allow_private_key, ui.sources())) {
            Ok(copied) => {
                *(if copied.is_new { &mut tally.new } else { &mut tally.present }) += 1;
                show(&format!("{to} {version}"), &copied, ui);
            }
            Err(errors) => {
                ui.note(format_args!("{from} {version} was not copied:"));
                ui.report(&errors);
                tally.failed.push(format!("{from} {version}"));
            }
        }
        ui.flush();
    }
    Ok(())
}

fn show(release: &str, Copied { is_new, is_breaking, marks, omitted }: &Copied, ui: &Ui) {
    if *is_new {
        let guard = if *is_breaking { ", overriding the semver guard" } else { "" };
        ui.say(format_args!("Copied {release}{guard}."));
        omitted.iter().for_each(|line| ui.say(format_args!("Left out: {}", one_line(line))));
    }
    marks.iter().for_each(|mark| ui.say(format_args!("Marked {release} as {mark}.")));
}
