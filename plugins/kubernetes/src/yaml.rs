//! YAML as Kubernetes reads it, which is version 1.1: `yes` is true and `0644` is octal.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::{Map, Number, Value as Json};

/// Leaves room for what wraps an object, below the 128 levels that the JSON parser takes.
pub const MAX_DEPTH: usize = 100;
/// How many bytes, roughly, anchors and aliases may copy.
const MAX_COPIED: usize = 32 << 20;

/// The documents that are not empty, each with the line on which it starts.
pub fn documents(text: &str) -> Result<Vec<(usize, Json)>, String> {
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) =
            event.map_err(|error| format!("Line {}: {}.", error.marker().line(), error.info()))?;
        let line = span.start.line();
        builder.accept(event, line).map_err(|problem| format!("Line {line}: {problem}."))?;
    }
    builder.documents.retain(|(_, document)| !document.is_null());
    Ok(builder.documents)
}

enum Open {
    Sequence(Vec<Json>),
    Mapping(Map<String, Json>, Option<Key>),
}

enum Key {
    Name(String),
    Merge,
}

#[derive(Default)]
struct Builder {
    /// With the anchor of each, or zero.
    open: Vec<(Open, usize)>,
    anchors: BTreeMap<usize, Json>,
    copied: usize,
    first_line: usize,
    documents: Vec<(usize, Json)>,
}

impl Builder {
    fn accept(&mut self, event: Event<'_>, line: usize) -> Result<(), String> {
        if self.open.is_empty() {
            self.first_line = line;
        }
        match event {
            Event::SequenceStart(anchor, _) => self.start(Open::Sequence(Vec::new()), anchor),
            Event::MappingStart(anchor, _) => self.start(Open::Mapping(Map::new(), None), anchor),
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some((Open::Sequence(items), anchor)) => self.add(items.into(), anchor),
                Some((Open::Mapping(entries, _), anchor)) => self.add(entries.into(), anchor),
                None => Ok(()),
            },
            Event::Scalar(text, style, anchor, tag) => match self.open.last_mut() {
                Some((Open::Mapping(_, key @ None), _)) if anchor == 0 => {
                    let merges = text == "<<" && style == ScalarStyle::Plain;
                    *key = Some(if merges { Key::Merge } else { Key::Name(text.into()) });
                    Ok(())
                }
                _ => self.add(scalar(&text, style, tag.as_deref())?, anchor),
            },
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).ok_or("the alias is inside its anchor")?;
                let value = value.clone();
                self.count_copy(&value, self.open.len())?;
                self.add(value, 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, collection: Open, anchor: usize) -> Result<(), String> {
        self.open.push((collection, anchor));
        check_depth(self.open.len())
    }

    fn count_copy(&mut self, value: &Json, depth: usize) -> Result<(), String> {
        check_depth(depth)?;
        self.copied += size_of::<Json>() + value.as_str().map_or(0, str::len);
        if self.copied > MAX_COPIED {
            return Err(format!("aliases add more than the limit of {} MiB", MAX_COPIED >> 20));
        }
        match value {
            Json::Array(items) => items.iter().try_for_each(|it| self.count_copy(it, depth + 1)),
            Json::Object(entries) => entries.iter().try_for_each(|(key, value)| {
                self.copied += key.len();
                self.count_copy(value, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    fn add(&mut self, value: Json, anchor: usize) -> Result<(), String> {
        if anchor != 0 {
            self.count_copy(&value, 0)?;
            self.anchors.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            None => self.documents.push((self.first_line, value)),
            Some((Open::Sequence(items), _)) => items.push(value),
            Some((Open::Mapping(entries, key), _)) => match (key.take(), value) {
                // Charts do repeat keys, and Helm keeps the last.
                (Some(Key::Name(name)), value) => drop(entries.insert(name, value)),
                (Some(Key::Merge), Json::Array(sources)) => {
                    sources.into_iter().try_for_each(|source| merge(entries, source))?;
                }
                (Some(Key::Merge), source) => merge(entries, source)?,
                (None, Json::String(name)) => *key = Some(Key::Name(name)),
                (None, _) => return Err("a key must be a string".into()),
            },
        }
        Ok(())
    }
}

pub fn check_depth(depth: usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
    }
    Ok(())
}

fn merge(entries: &mut Map<String, Json>, source: Json) -> Result<(), String> {
    let Json::Object(source) = source else { return Err("only a mapping can be merged".into()) };
    for (key, value) in source {
        entries.entry(key).or_insert(value);
    }
    Ok(())
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, String> {
    match tag.map(|tag| (tag.is_yaml_core_schema(), tag.suffix.as_str())) {
        None if style == ScalarStyle::Plain => Ok(plain(text)),
        None | Some((true, "str" | "timestamp")) => Ok(text.into()),
        Some((true, "int" | "float" | "bool" | "null")) => Ok(plain(text)),
        Some(_) => Err("the tag is not supported".into()),
    }
}

/// What an unquoted scalar means.
pub fn plain(text: &str) -> Json {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        _ => number(text).map_or_else(|| text.into(), Json::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)))
        .unwrap_or((unsigned, 10));
    match i64::from_str_radix(digits, radix) {
        Ok(n) if !digits.starts_with(['+', '-']) => {
            Some(if text.starts_with('-') { -n } else { n }.into())
        }
        _ => {
            // Helm prints a million as `1e+06`, which has to fit a field of integers.
            let float: f64 = text.parse().ok()?;
            float.to_string().parse::<i64>().map(Number::from).ok().or(Number::from_f64(float))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        let text =
            "[0644, 0x1f, -3, 0, 1e+06, 0.5, yes, 'yes', !!str 1, 1.2.3, 500m, 0-1, -inf, ~]";
        let expected = json!([
            420, 31, -3, 0, 1000000, 0.5, true, "yes", "1", "1.2.3", "500m", "0-1", "-inf", null
        ]);
        assert_eq!(documents(text).unwrap(), [(1, expected)]);
    }

    #[test]
    fn empty_documents_go_and_merges_yield_to_keys() {
        let text = "\u{feff}---\r\n# nothing\r\n---\r\na: &a {x: 1, y: 1}\r\nb: {x: 2, <<: *a}\r\n";
        let expected = json!({"a": {"x": 1, "y": 1}, "b": {"x": 2, "y": 1}});
        assert_eq!(documents(text).unwrap(), [(4, expected)]);
    }

    #[test]
    fn depth_and_aliases_are_limited() {
        assert!(documents(&"- ".repeat(5000)).unwrap_err().contains("levels deep"));
        let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let text = format!("k: &a0 x\n{}", (1..12).map(level).collect::<String>());
        assert!(documents(&text).unwrap_err().contains("aliases add more"));
    }
}
