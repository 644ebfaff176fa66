//! `wardian history`

use std::process::ExitCode;

use wardian_approvals::history;
use wardian_report::text::printable;
use wardian_text::indented;

use crate::failure::Failure;
use crate::gates::record;
use crate::options::{StateFile, UnusedVariables};
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian history --limit 5")]
pub struct Args {
    /// Show this many applies, the newest first
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let storage = Storage::find(ui)?.reading(&args.file);
    let mut store = storage.store()?;
    let place = store.location();
    let Some(shelf) = store.records() else {
        let detail = format!(
            "{place} has room only for the state. To hear of each apply, name a webhook under \
             [history] in wardian.toml."
        );
        return Err(Failure::new("This backend keeps no records", detail));
    };
    let (records, unreadable) =
        history::read(shelf, storage.encryption.state().as_deref(), args.limit)?;
    if args.json {
        ui.say(format_args!("{:#}", serde_json::json!(records)));
    } else if records.is_empty() && unreadable.is_empty() {
        ui.say(format_args!("No apply is recorded beside {place}."));
    } else {
        for (index, it) in records.iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            ui.say(format_args!("{gap}{:.0}  {}", it.started, record::summary(it)));
            ui.say(indented(record::details(it).iter().map(|line| printable(line))));
        }
    }
    match unreadable.is_empty() {
        true => Ok(ExitCode::SUCCESS),
        false => Err(Failure::new("Cannot read some records", indented(unreadable))),
    }
}
