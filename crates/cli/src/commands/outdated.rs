//! `wardian outdated`

use std::io::Write;
use std::process::ExitCode;

use serde::Serialize;
use wardian_bump::{Inventory, Usage};
use wardian_package::Version;
use wardian_package::api::Lifecycle;
use wardian_text::one_line;

use super::CHANGES_PRESENT;
use super::bump::with_packages;
use crate::failure::Failure;
use crate::ui::Ui;

const HEADINGS: [&str; 5] = ["USED BY", "PACKAGE", "LOCKED", "ALLOWED", "NEWEST"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian outdated    # every root at or under this directory
  wardian -chdir=envs/prod outdated --json")]
pub struct Args {
    /// List what is current, too
    #[arg(long)]
    all: bool,
    /// Print every package, as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 2 if anything is outdated
    #[arg(long)]
    detailed_exitcode: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    roots: Vec<RootEntry<'a>>,
}

#[derive(Serialize)]
struct RootEntry<'a> {
    directory: String,
    failed: bool,
    packages: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    used_by: String,
    address: &'a str,
    locked: Option<&'a str>,
    newest_allowed: Option<&'a Version>,
    newest: Option<&'a Version>,
    outdated: bool,
    #[serde(flatten)]
    marks: Option<&'a Lifecycle>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    with_packages(ui, |packages, dir| {
        let inventory = Inventory::under(packages, dir);
        inventory.require_roots()?;
        let roots = inventory.roots.iter().map(|root| RootEntry {
            directory: root.dir.display().to_string(),
            failed: !root.faults.is_empty(),
            packages: root.usages.iter().map(Row::of).collect(),
        });
        let document = Document { format_version: "1.0", roots: roots.collect() };
        let is_outdated = document.roots.iter().flat_map(|it| &it.packages).any(|it| it.outdated);
        let faults = inventory.faults([].iter());
        if args.json {
            serde_json::to_writer(ui.out(), &document).map_err(std::io::Error::from)?;
            writeln!(ui.out())?;
        } else {
            document.roots.iter().for_each(|root| print(root, args.all, ui));
            if !is_outdated && faults.is_empty() {
                ui.say("Everything is up to date.");
            }
        }
        ui.check(faults)?;
        Ok(if is_outdated && args.detailed_exitcode {
            CHANGES_PRESENT.into()
        } else {
            ExitCode::SUCCESS
        })
    })
}

impl<'a> Row<'a> {
    fn of(usage: &'a Usage) -> Self {
        Self {
            used_by: usage.user(),
            address: &usage.address,
            locked: usage.locked.as_deref(),
            newest_allowed: usage.newest_allowed(),
            newest: usage.newest(),
            outdated: usage.is_outdated(),
            marks: usage.lifecycle(),
        }
    }

    fn cells(&self) -> [String; 5] {
        let cell = |version: Option<&Version>| version.map_or("-".to_owned(), Version::to_string);
        let [allowed, newest] = [self.newest_allowed, self.newest].map(cell);
        [&self.used_by, self.address, self.locked.unwrap_or("-"), &allowed, &newest].map(one_line)
    }
}

fn print(root: &RootEntry, all: bool, ui: &Ui) {
    let rows = Vec::from_iter(root.packages.iter().filter(|row| all || row.outdated));
    if rows.is_empty() {
        return;
    }
    let mut widths = HEADINGS.map(str::len);
    for cells in rows.iter().map(|row| row.cells()) {
        widths
            .iter_mut()
            .zip(cells)
            .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let line = |cells: [String; 5]| {
        let padded = cells.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}"));
        ui.say(padded.collect::<String>().trim_end());
    };
    ui.say(one_line(&root.directory));
    line(HEADINGS.map(str::to_owned));
    for row in rows {
        line(row.cells());
        for (mark, notice) in row.marks.iter().flat_map(|marks| marks.marks()) {
            let version = row.locked.unwrap_or("the version in use");
            ui.say(one_line(&format!("    {version} is {mark}: {notice}")));
        }
    }
    ui.say("");
}
