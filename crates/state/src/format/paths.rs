//! Attribute paths, as `sensitive_attributes` spells them.

use serde::{Deserialize, Deserializer};
use wardian_value::{Path, Step, Str, json};

#[derive(Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
enum StoredStep {
    GetAttr(Str),
    Index(Key),
}

#[derive(Deserialize)]
struct Key {
    value: serde_json::Value,
}

/// A step into a set is the element itself. Marks inside a set belong to the whole set, so a
/// path ends there.
pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Path>, D::Error> {
    let step = |step| match step {
        StoredStep::GetAttr(name) => Some(Step::Attr(name)),
        StoredStep::Index(Key { value }) => match value.as_str() {
            Some(key) => Some(Step::Key(key.into())),
            None => value.as_u64().map(Step::Index),
        },
    };
    let paths: Vec<Vec<StoredStep>> = super::null_as_empty(deserializer)?;
    Ok(paths.into_iter().map(|steps| Path(steps.into_iter().map_while(step).collect())).collect())
}

pub fn write(paths: &[Path], out: &mut Vec<u8>) {
    list(paths, out, |path, out| list(&path.0, out, write_step));
}

fn write_step(step: &Step, out: &mut Vec<u8>) {
    match step {
        Step::Attr(name) => {
            out.extend_from_slice(br#"{"type":"get_attr","value":"#);
            json::write_string(name, out);
            out.push(b'}');
        }
        Step::Key(key) => {
            out.extend_from_slice(br#"{"type":"index","value":{"value":"#);
            json::write_string(key, out);
            out.extend_from_slice(br#","type":"string"}}"#);
        }
        Step::Index(index) => {
            out.extend_from_slice(br#"{"type":"index","value":{"value":"#);
            out.extend_from_slice(itoa::Buffer::new().format(*index).as_bytes());
            out.extend_from_slice(br#","type":"number"}}"#);
        }
    }
}

fn list<T>(items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    out.push(b'[');
    for (i, item) in items.iter().enumerate() {
        if i > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(b']');
}
