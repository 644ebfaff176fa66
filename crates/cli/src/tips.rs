//! Advice for command lines that come from a habit, or from a script for a stock client.

use std::path::Path;

use clap::Error;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Puts what we know about the offending word in place of clap's guess.
pub fn add(mut error: Error) -> Error {
    let word = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg),
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand),
        _ => None,
    };
    if let Some(ContextValue::String(word)) = word
        && let Some(tip) = tip(word)
    {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip(word: &str) -> Option<&'static str> {
    Some(match word {
        "--chdir" => "-chdir goes before the command, as in `wardian -chdir=DIR plan`",
        "--from-module" => "copy the module's files here, and then run `wardian init`",
        "metadata" | "query" | "stacks" => "this is a stock client's command, which Wardian lacks",
        _ if Path::new(word).is_dir() => {
            "to work in another directory, write `wardian -chdir=DIR COMMAND`"
        }
        _ => return None,
    })
}
