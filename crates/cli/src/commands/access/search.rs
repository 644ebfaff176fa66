//! `wardian search`

use std::process::ExitCode;

use wardian_package::Host;

use super::{connect, say_row};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian search registry.example.com vpc")]
pub struct Args {
    /// The registry
    host: Host,
    /// Text that a package's name must contain
    text: Option<String>,
}

pub fn run(Args { host, text }: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (registry, text) = (connect(&host, ui)?, text.unwrap_or_default());
    let mut after = String::new();
    loop {
        let page = registry.search(&text, &after)?;
        for package in &page.packages {
            say_row(ui, &[&format!("{host}/{}", package.name), &package.kind]);
        }
        match page.next {
            Some(next) if next > after => after = next,
            _ => return Ok(ExitCode::SUCCESS),
        }
    }
}
