//! The text by which a plan shows an object.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::manifest::{Manifest, SECRET};
use crate::yaml;

/// A copy of `json` in which `label` has replaced each hidden value, given its JSON pointer.
/// A Secret's data is hidden, and whatever lies under one of the patterns.
pub fn mask(
    manifest: &Manifest,
    json: &Json,
    patterns: &[String],
    label: &mut dyn FnMut(&str, &Json) -> String,
) -> Json {
    let secret = (manifest.group_kind() == SECRET).then_some("/data");
    let patterns: Vec<_> = patterns.iter().map(String::as_str).chain(secret).collect();
    let mut masked = json.clone();
    if !patterns.is_empty() {
        visit_leaves(&mut masked, "", &mut |pointer, value| {
            if patterns.iter().any(|pattern| covers(pattern, pointer)) {
                *value = label(pointer, value).into();
            }
        });
    }
    masked
}

fn covers(pattern: &str, pointer: &str) -> bool {
    let mut steps = pointer.split('/');
    pattern.split('/').all(|wanted| steps.next().is_some_and(|it| wanted == "*" || wanted == it))
}

fn visit_leaves(json: &mut Json, pointer: &str, visit: &mut dyn FnMut(&str, &mut Json)) {
    match json {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit_leaves(item, &format!("{pointer}/{index}"), visit);
            }
        }
        Json::Object(entries) => {
            for (key, value) in entries {
                visit_leaves(value, &child(pointer, key), visit);
            }
        }
        _ => visit(pointer, json),
    }
}

fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Notes each place where `live` differs, by its pointer, and quotes nothing that is declared.
pub fn differences(declared: &Json, live: &Json, at: &str, found: &mut BTreeMap<String, String>) {
    let mut note = |text: &str| drop(found.insert(at.into(), text.into()));
    match (declared, live) {
        _ if declared == live => {}
        (Json::Object(before), Json::Object(after)) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                differences(&declared[key], &live[key], &child(at, key), found);
            }
        }
        (Json::Array(before), Json::Array(after)) if before.len() == after.len() => {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                differences(before, after, &format!("{at}/{index}"), found);
            }
        }
        (_, Json::Null) => note("(removed)"),
        (_, Json::Array(_) | Json::Object(_)) => note("(has other items)"),
        (_, Json::String(text)) => note(text),
        _ => note(&live.to_string()),
    }
}

/// A message from the server, which may quote what it was sent, without the hidden values.
pub fn scrub(message: &str, manifest: &Manifest, patterns: &[String]) -> String {
    let mut hidden = Vec::new();
    mask(manifest, manifest.json(), patterns, &mut |_, value| {
        hidden.push(value.to_string().trim_matches('"').to_owned());
        hidden.extend(value.as_str().map(str::to_owned));
        String::new()
    });
    // Shorter ones would match parts of ordinary words.
    hidden.retain(|value| value.len() >= 4);
    hidden.sort_by_key(|value| usize::MAX - value.len());
    hidden.iter().fold(message.to_owned(), |message, value| message.replace(value, "(hidden)"))
}

/// YAML with sorted keys and a line for each value, so that plans can compare it line by line.
pub fn render(json: &Json) -> String {
    let mut out = String::new();
    write(&mut out, json, 0);
    out
}

/// Continues the current line. Further lines are indented by `depth`.
fn write(out: &mut String, json: &Json, depth: usize) {
    let indent = "  ".repeat(depth);
    match json {
        Json::Object(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                let lead = if index == 0 { "" } else { &indent };
                out.extend([lead, &quoted(key), ":"]);
                let is_nested = value.as_object().is_some_and(|it| !it.is_empty())
                    || value.as_array().is_some_and(|it| !it.is_empty());
                if is_nested {
                    out.extend(["\n  ", &indent])
                } else {
                    out.push(' ')
                }
                write(out, value, depth + 1);
            }
        }
        Json::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                out.extend([if index == 0 { "" } else { &indent }, "- "]);
                write(out, item, depth + 1);
            }
        }
        Json::String(text) if fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            text.lines().for_each(|line| out.extend([&indent, line, "\n"]));
        }
        Json::String(text) => out.extend([&quoted(text), "\n"]),
        _ => out.extend([&json.to_string(), "\n"]),
    }
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}

fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "/(".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || " /().,_-=+:@".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && yaml::plain(text).is_string();
    if is_plain { text.into() } else { Json::from(text).to_string() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_rendered_reads_back_the_same() {
        let strings =
            ["", "no", "1", "a: b", "a #b", "x\ny", "x\n y\n", "x\n\n", " x\n", "é\r\n", "<<"];
        for text in strings {
            let json = json!({ "a": [text, [text], { text: text, "b": {} }], "c": [], "d": 0.5 });
            assert_eq!(yaml::documents(&render(&json)).unwrap(), [(1, json)]);
        }
    }
}
