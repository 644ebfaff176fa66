//! `wardian audit`

use std::process::ExitCode;

use wardian_package::{Host, namespace_name};

use super::{connect, say_row, time};
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian audit registry.example.com/acme
  wardian audit registry.example.com --after 1200 --json")]
pub struct Args {
    /// HOST/NAMESPACE for an owner, or HOST for an admin
    target: String,
    /// Show only the events that follow the one with this number
    #[arg(long, value_name = "ID", default_value = "0")]
    after: i64,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { target, mut after, json }: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (host, namespace) = target.split_once('/').unzip();
    let host: Host = host.unwrap_or(&target).parse().or_fail("Invalid host")?;
    let namespace = namespace.map(namespace_name).transpose().or_fail("Invalid namespace")?;
    let registry = connect(&host, ui)?;
    loop {
        let page = registry.audit(namespace.as_deref(), after)?;
        for event in &page.events {
            if json {
                ui.say(serde_json::json!(event));
                continue;
            }
            let (id, at) = (event.id.to_string(), time(event.at));
            let namespace = event.namespace.as_deref().unwrap_or("-");
            let what = [event.action.as_str(), namespace, &event.subject, &event.detail];
            say_row(ui, &[&[&id, &at, event.actor.as_str()], &what[..]].concat());
        }
        match page.next {
            Some(next) if next > after => after = next,
            _ => return Ok(ExitCode::SUCCESS),
        }
    }
}
