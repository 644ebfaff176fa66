//! `wardian search`

use std::process::ExitCode;

use wardian_package::Host;
use wardian_package::api::FoundPackage;

use super::{connect, say_row};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian search registry.example.com vpc")]
pub struct Args {
    /// The registry
    host: Host,
    /// Words that a package's name or description must contain
    words: Vec<String>,
    /// Print a JSON object for each package, one on a line
    #[arg(long)]
    json: bool,
}

pub fn run(Args { host, words, json }: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (registry, text) = (connect(&host, ui)?, words.join(" "));
    let mut after = String::new();
    loop {
        let page = registry.search(&text, &after)?;
        for package in &page.packages {
            let FoundPackage { name, kind, version, status, description, .. } = package;
            let address = format!("{host}/{name}");
            if json {
                let mut object = serde_json::json!(package);
                object["address"] = address.into();
                ui.say(object);
            } else {
                say_row(ui, &[&address, kind, version, status, description]);
            }
        }
        match page.next {
            Some(next) if next > after => after = next,
            _ => return Ok(ExitCode::SUCCESS),
        }
    }
}
