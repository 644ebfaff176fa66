//! Functions of paths as text. None of them reads a file.

use std::borrow::Cow;
use std::path::Path;

use wardian_value::Value;

use crate::call::{Call, Fault, Outcome};

/// The shortest path that means the same, going by its text alone.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_absolute) {
            parts.push(part);
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".to_owned(),
        (false, joined) => joined,
    }
}

fn join(directory: &Path, rest: &str) -> Outcome<String> {
    let directory =
        directory.to_str().ok_or_else(|| Fault::new("the directory's name is not UTF-8"))?;
    Ok(clean(&format!("{directory}/{rest}")))
}

/// Replaces a leading `~` with the home directory.
pub fn expand_home(path: &str) -> Outcome<Cow<'_, str>> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.into()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(Fault::at(0, "another user's home directory cannot be expanded").quoting(path));
    }
    let home =
        std::env::home_dir().ok_or_else(|| Fault::at(0, "there is no home directory; set HOME"))?;
    join(&home, rest).map(Cow::Owned)
}

pub fn pathexpand(call: &Call) -> Outcome {
    expand_home(call.str(0)?).map(Value::string)
}

pub fn abspath(call: &Call) -> Outcome {
    let path = call.str(0)?;
    if path.starts_with('/') {
        return Ok(Value::string(clean(path)));
    }
    let current = std::env::current_dir()
        .map_err(|error| Fault::new("there is no working directory").because(error))?;
    join(&current, path).map(Value::string)
}

pub fn basename(call: &Call) -> Outcome {
    let path = call.str(0)?;
    let last = path.rsplit('/').find(|part| !part.is_empty());
    Ok(Value::string(last.unwrap_or(if path.is_empty() { "." } else { "/" })))
}

pub fn dirname(call: &Call) -> Outcome {
    let path = call.str(0)?;
    Ok(Value::string(clean(path.trim_end_matches(|c| c != '/'))))
}
