//! Regular expressions in Go's syntax. Regorus reads Rust's, and takes a pattern that it cannot
//! read as undefined, which lets a plan through. Here that is an error.

use anyhow::{Context, Result};
use regex::{Captures, Regex};
use regorus::Value;

use super::text;

type Search = fn(&Regex, &str, &[Value]) -> Option<Value>;

/// Each takes a pattern and a text, and then its other arguments. `regex.replace` has the
/// text first.
pub(super) const SEARCHES: [(&str, u8, Search); 6] = [
    ("re_match", 2, |regex, text, _| Some(regex.is_match(text).into())),
    ("regex.match", 2, |regex, text, _| Some(regex.is_match(text).into())),
    ("regex.replace", 3, |regex, subject, rest| {
        Some(regex.replace_all(subject, text(&rest[0])?).into_owned().into())
    }),
    ("regex.split", 2, |regex, text, _| Some(strings(regex.split(text)))),
    ("regex.find_n", 3, |regex, text, rest| {
        Some(strings(regex.find_iter(text).take(most(&rest[0])?).map(|found| found.as_str())))
    }),
    ("regex.find_all_string_submatch_n", 3, |regex, text, rest| {
        let groups =
            |found: Captures<'_>| strings(found.iter().map(|it| it.map_or("", |it| it.as_str())));
        Some(Vec::from_iter(regex.captures_iter(text).take(most(&rest[0])?).map(groups)).into())
    }),
];

pub(super) fn search(name: &str, search: Search, args: &[Value]) -> Result<Option<Value>> {
    let Some((first, second)) = text(&args[0]).zip(text(&args[1])) else { return Ok(None) };
    let (pattern, subject) =
        if name == "regex.replace" { (second, first) } else { (first, second) };
    let regex = wardian_functions::go_regex(pattern, subject);
    let regex = regex.with_context(|| format!("{pattern:?} is not a regular expression"))?;
    Ok(search(&regex, subject, &args[2..]))
}

fn strings<'a>(items: impl Iterator<Item = &'a str>) -> Value {
    Vec::from_iter(items.map(Value::from)).into()
}

/// A negative number means all.
fn most(value: &Value) -> Option<usize> {
    Some(usize::try_from(value.as_i64().ok()?).unwrap_or(usize::MAX))
}
