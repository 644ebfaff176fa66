//! The commands that manage who may do what in a registry.

pub mod account;
pub mod audit;
pub mod identity;
pub mod info;
pub mod namespace;
pub mod search;
pub mod token;
pub mod webhook;

use wardian_package::api::handle;
use wardian_package::{Host, ParseError};
use wardian_resolve::Access;

use crate::failure::Failure;
use crate::ui::Ui;

fn connect(host: &Host, ui: &Ui) -> Result<Access, Failure> {
    Ok(Access::new(ui.home()?, host)?)
}

fn account_name(text: &str) -> Result<String, ParseError> {
    handle(text, "an account's name")
}

/// One line, with tabs between fields that the registry chose and that may hold anything.
fn say_row(ui: &Ui, fields: &[&str]) {
    let plain = fields.iter().map(|field| wardian_text::one_line(field));
    ui.say(Vec::from_iter(plain).join("\t"));
}

fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |at| at.to_string())
}
