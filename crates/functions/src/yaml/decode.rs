//! Builds a value from the events of one YAML document.

use foldhash::HashMap;
use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use wardian_value::{Kind, MAX_DEPTH, Str, Type, Value, convert};

use super::scalar;
use crate::call::{Call, Fault, Outcome};

/// How much larger than its text aliases may make a document, by [`Value::weight`].
const MAX_ALIAS_GROWTH: u64 = 64 << 20;

pub fn yamldecode(call: &Call) -> Outcome {
    let text = call.str(0)?;
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text.strip_prefix('\u{feff}').unwrap_or(text)) {
        let (event, span) =
            event.map_err(|error| invalid(error.marker().line()).because(error.info()))?;
        builder.accept(event).map_err(|problem| {
            Fault::at(0, format!("invalid YAML on line {}: {problem}", span.start.line()))
        })?;
    }
    builder.document.ok_or_else(|| Fault::at(0, "the string holds no YAML document"))
}

fn invalid(line: usize) -> Fault {
    Fault::at(0, format!("invalid YAML on line {line}"))
}

type Built<T = ()> = Result<T, &'static str>;

/// A collection whose end has not come yet.
enum Open {
    Sequence(Vec<Value>),
    Mapping { entries: Vec<(Str, Value)>, key: Option<Key> },
}

enum Key {
    Name(Str),
    /// `<<`, whose value supplies further entries.
    Merge,
}

#[derive(Default)]
struct Builder {
    /// With the anchor of each, or zero.
    open: Vec<(Open, usize)>,
    anchors: HashMap<usize, Value>,
    alias_growth: u64,
    document: Option<Value>,
}

/// The name in one of YAML's own tags, such as `str` in `!!str`.
fn tag_name(tag: Option<&Tag>) -> Built<Option<String>> {
    let Some(tag) = tag else { return Ok(None) };
    match [tag.handle.as_str(), &tag.suffix].concat().as_str() {
        "!" => Ok(None),
        full => full
            .strip_prefix("tag:yaml.org,2002:")
            .map(|name| Some(name.to_owned()))
            .ok_or("unsupported tag"),
    }
}

impl Builder {
    fn accept(&mut self, event: Event) -> Built {
        match event {
            Event::DocumentStart(_) if self.document.is_some() => {
                Err("only one document is allowed")
            }
            Event::SequenceStart(anchor, tag) => {
                self.start(Open::Sequence(Vec::new()), anchor, tag.as_deref(), "seq")
            }
            Event::MappingStart(anchor, tag) => self.start(
                Open::Mapping { entries: Vec::new(), key: None },
                anchor,
                tag.as_deref(),
                "map",
            ),
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some((Open::Sequence(elements), anchor)) => {
                    self.add(Value::tuple(elements), anchor)
                }
                Some((Open::Mapping { entries, .. }, anchor)) => {
                    self.add(Value::object(entries.into_iter().collect()), anchor)
                }
                None => Ok(()),
            },
            Event::Scalar(text, style, anchor, tag) => match self.open.last_mut() {
                Some((Open::Mapping { key: key @ None, .. }, _))
                    if text == "<<" && style == ScalarStyle::Plain =>
                {
                    *key = Some(Key::Merge);
                    Ok(())
                }
                _ => self.add(
                    scalar::resolve(&text, style, tag_name(tag.as_deref())?.as_deref())?,
                    anchor,
                ),
            },
            Event::Alias(anchor) => {
                let value = self
                    .anchors
                    .get(&anchor)
                    .ok_or("an alias cannot be inside its own anchor")?
                    .clone();
                self.alias_growth += value.weight();
                if self.alias_growth > MAX_ALIAS_GROWTH {
                    return Err("aliases expand the document by more than the limit of 64 MiB");
                }
                self.check_depth(value.depth())?;
                self.add(value, 0)
            }
            _ => Ok(()),
        }
    }

    fn check_depth(&self, added: usize) -> Built {
        if self.open.len() + added > MAX_DEPTH {
            Err("the document is nested too deeply")
        } else {
            Ok(())
        }
    }

    fn start(&mut self, collection: Open, anchor: usize, tag: Option<&Tag>, kind: &str) -> Built {
        if tag_name(tag)?.is_some_and(|name| name != kind) {
            return Err("the tag does not suit this collection");
        }
        self.check_depth(1)?;
        self.open.push((collection, anchor));
        Ok(())
    }

    fn add(&mut self, value: Value, anchor: usize) -> Built {
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            None => self.document = Some(value),
            Some((Open::Sequence(elements), _)) => elements.push(value),
            Some((Open::Mapping { entries, key }, _)) => match key.take() {
                Some(Key::Name(name)) => entries.push((name, value)),
                Some(Key::Merge) => {
                    let merged = value.fields().ok_or("only a mapping can be merged")?;
                    entries
                        .extend(merged.iter().map(|(name, value)| (name.clone(), value.clone())));
                }
                None => match convert(&value, &Type::String).as_ref().map(Value::kind) {
                    Ok(Kind::String(name)) => *key = Some(Key::Name(name.clone())),
                    _ => return Err("a key must be a string, number or bool"),
                },
            },
        }
        Ok(())
    }
}
