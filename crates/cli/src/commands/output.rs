//! `wardian output`

use std::io::Write;
use std::process::ExitCode;

use wardian_report::{json, text};
use wardian_syntax::suggest;
use wardian_value::{Str, Type, Value, convert};

use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables};
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian output -raw address")]
pub struct Args {
    /// Print only this output, even if it is sensitive
    name: Option<Str>,
    /// Print JSON, with sensitive values
    #[arg(long)]
    json: bool,
    /// Print a string, number or bool as it is, without quotes or a line feed
    #[arg(long, requires = "name", conflicts_with = "json")]
    raw: bool,
    /// List sensitive values too
    #[arg(long)]
    show_sensitive: bool,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let mut outputs = Storage::find(ui)?.reading(&args.file).peek()?.unwrap_or_default().outputs;
    let mut out = ui.out();
    let Some(name) = &args.name else {
        if args.json {
            json::outputs(&mut out, &outputs)?;
        } else if outputs.is_empty() {
            ui.warn("No outputs found", "The state has no outputs. Declare one, and apply.");
        } else {
            if args.show_sensitive {
                outputs.values_mut().for_each(|value| *value = value.plain());
            }
            text::outputs(&mut out, &outputs)?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let value = outputs.get(name).map(Value::plain).ok_or_else(|| {
        let hint = suggest(name, outputs.keys().map(Str::as_str));
        let detail = format!("The state has no such output. A new one appears after an apply, unless it is null.{hint}");
        Failure::new(format_args!("Output {name:?} not found"), detail)
    })?;
    if args.json {
        json::value(&mut out, &value)?;
    } else if args.raw {
        let text = convert(&value, &Type::String).ok();
        let text = text.as_ref().and_then(Value::as_str).ok_or_else(|| {
            let detail = format!(
                "-raw prints strings, numbers and bools, but {name:?} is of type {}. Use -json.",
                value.ty()
            );
            Failure::new("Unsupported value for raw output", detail)
        })?;
        out.write_all(text.as_bytes())?;
    } else {
        text::value(&mut out, &value)?;
    }
    Ok(ExitCode::SUCCESS)
}
