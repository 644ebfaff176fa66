//! The options that `plan`, `apply`, `destroy` and `refresh` share.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ArgAction;
use wardian_addr::{ResourceInstance, Target};
use wardian_engine::PlanOptions;
use wardian_plan::PlanMode;

use crate::failure::{Failure, OrFail};
use crate::options::Variables;

// How to run, whatever the plan.
#[derive(clap::Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub variables: Variables,
    /// Run at most this many provider calls at once [default: 10]
    #[arg(long, value_name = "N")]
    pub parallelism: Option<NonZeroUsize>,
    /// Print a stream of JSON events, and ask no questions
    #[arg(long)]
    pub json: bool,
    /// Print no progress lines
    #[arg(long)]
    pub concise: bool,
}

// What to plan.
#[derive(clap::Args)]
pub struct Goal {
    /// Plan to delete every object
    #[arg(long, conflicts_with = "refresh_only")]
    pub destroy: bool,
    /// Only bring the state up to date with the real objects
    #[arg(long)]
    pub refresh_only: bool,
    /// With false, trust the state and do not look at the real objects
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    refresh: bool,
    /// Replace this resource instance even if it has not changed
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<ResourceInstance>,
    /// Plan only this module or resource, and what it needs
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Target>,
    /// Like -target, for each line of a file
    #[arg(long, value_name = "PATH")]
    target_file: Vec<PathBuf>,
    /// Leave out this module or resource, and what needs it
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Target>,
    /// Like -exclude, for each line of a file
    #[arg(long, value_name = "PATH")]
    exclude_file: Vec<PathBuf>,
}

impl Goal {
    /// The options for the engine, without variables. `implied` is the command's own mode.
    pub fn resolve(self, implied: PlanMode) -> Result<PlanOptions, Failure> {
        let mode = match (implied, self.destroy, self.refresh_only) {
            (PlanMode::Normal, true, _) => PlanMode::Destroy,
            (PlanMode::Normal, _, true) => PlanMode::RefreshOnly,
            (_, false, false) => implied,
            _ => {
                let detail = "This command takes neither -destroy nor -refresh-only.";
                return Err(Failure::new("Incompatible options", detail));
            }
        };
        let options = PlanOptions {
            mode,
            targets: with_files(self.target, &self.target_file)?,
            excludes: with_files(self.exclude, &self.exclude_file)?,
            replace: self.replace,
            skip_refresh: !self.refresh,
            ..PlanOptions::default()
        };
        options.conflict().map_or(Ok(options), |conflict| Err(conflict.into()))
    }
}

fn with_files(mut targets: Vec<Target>, files: &[PathBuf]) -> Result<Vec<Target>, Failure> {
    for path in files {
        let name = path.display();
        let text = fs::read_to_string(path).or_fail(format_args!("Cannot read {name}"))?;
        let before = targets.len();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                targets.push(
                    line.parse().or_fail(format_args!("Invalid address at {name}:{number}"))?,
                );
            }
        }
        // An empty list would mean everything.
        if targets.len() == before {
            return Err(Failure::new("No addresses", format_args!("{name} names nothing.")));
        }
    }
    Ok(targets)
}
