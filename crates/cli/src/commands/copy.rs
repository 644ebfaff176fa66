//! `wardian copy`

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use wardian_package::{Namespace, PackageAddr, PackageName, ParseError, SigningKey};
use wardian_resolve::{Copied, Copier, Project, packages_in, signing_key};
use wardian_text::one_line;

use crate::failure::{Failure, OrFail};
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
    from: Place,
    /// HOST/NAMESPACE in a Wardian registry, or for one package its new address
    to: Place,
    /// Copy this file although it holds a private key; may be repeated
    #[arg(long, value_name = "PATH")]
    allow_private_key: Vec<PathBuf>,
}

#[derive(Clone)]
enum Place {
    Namespace(Namespace),
    Package(PackageAddr),
}

impl FromStr for Place {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.matches('/').count() {
            ..=1 => text.parse().map(Self::Namespace),
            _ => text.parse().map(Self::Package),
        }
    }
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
    for from in originals(&args, ui)? {
        if let Err(failure) = copy_package(&args, (&project, &key), &from, &mut tally, ui) {
            ui.report(&failure.0);
            tally.failed.push(from.to_string());
        }
    }
    let Tally { new, present, failed } = tally;
    ui.say(format_args!("Copied: {new}. Already there: {present}. Failed: {}.", failed.len()));
    if failed.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let list: String = failed.iter().map(|name| format!("  {name}\n")).collect();
    let detail = format!("{list}\nMend what is reported above and run this again.");
    Err(Failure::new("Not everything could be copied", detail))
}

fn originals(Args { from, to, .. }: &Args, ui: &Ui) -> Result<Vec<PackageAddr>, Failure> {
    let unfit = |detail| Err(Failure::new("The destination does not fit", detail));
    match (from, to) {
        (Place::Namespace(_), Place::Package(_)) => unfit("Copy a namespace to HOST/NAMESPACE."),
        (Place::Package(from), Place::Package(to)) if from.kind() != to.kind() => {
            unfit("A module is HOST/NAMESPACE/NAME/SYSTEM, and a provider HOST/NAMESPACE/TYPE.")
        }
        (Place::Package(from), Place::Package(to))
            if from.name.system().is_none() && from.name.name() != to.name.name() =>
        {
            unfit("A provider keeps its type, since its program and its resources are named by it.")
        }
        (Place::Package(from), _) => Ok(vec![from.clone()]),
        (Place::Namespace(from), _) => {
            let names = packages_in(ui.home()?, from)?.into_iter();
            Ok(names.map(|name| PackageAddr { host: from.host().clone(), name }).collect())
        }
    }
}

fn copy_package(
    args: &Args,
    (project, key): (&Project, &SigningKey),
    from: &PackageAddr,
    tally: &mut Tally,
    ui: &Ui,
) -> Result<(), Failure> {
    let to = match &args.to {
        Place::Package(to) => to.clone(),
        Place::Namespace(to) => {
            let name = PackageName::new(to.name(), from.name.name(), from.name.system());
            PackageAddr { host: to.host().clone(), name: name.or_fail("Invalid destination")? }
        }
    };
    let mut copier = Copier::open(project, from, &to)?;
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
