//! Builds a value from the events of one YAML document.

use foldhash::HashMap;
use wardian_value::{Kind, MAX_DEPTH, Str, Type, Value, convert};

use super::events::{Event, Parser, Properties};
use super::scalar;
use crate::call::{Call, Fault, Outcome};

/// How much larger than its text aliases may make a document, by [`Value::weight`].
const MAX_ALIAS_GROWTH: u64 = 16 << 20;

pub fn yamldecode(call: &Call) -> Outcome {
    let document = yaml_document(call.str(0)?).map_err(|problem| Fault::at(0, problem))?;
    document.ok_or_else(|| Fault::at(0, "the string holds no YAML document"))
}

/// The one document in a text, if it has any.
pub fn yaml_document(text: &str) -> Result<Option<Value>, String> {
    let mut parser = Parser::new(text);
    build(&mut parser).map_err(|problem| format!("invalid YAML on line {}: {problem}", parser.line))
}

fn build(parser: &mut Parser) -> Built<Option<Value>> {
    let mut builder = Builder::default();
    while let Some(event) = parser.next_event()? {
        builder.accept(event)?;
    }
    Ok(builder.document)
}

type Built<T = ()> = Result<T, String>;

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
    /// With the anchor of each.
    open: Vec<(Open, Option<String>)>,
    anchors: HashMap<String, Value>,
    alias_growth: u64,
    document: Option<Value>,
}

/// The name in one of YAML's own tags, such as `str` in `!!str`.
fn tag_name(properties: &Properties) -> Result<Option<&str>, &'static str> {
    let name = |tag| str::strip_prefix(tag, "tag:yaml.org,2002:").ok_or("unsupported tag");
    properties.tag.as_deref().map(name).transpose()
}

impl Builder {
    fn accept(&mut self, event: Event) -> Built {
        match event {
            Event::DocumentStart if self.document.is_some() => {
                Err("only one document is allowed".into())
            }
            Event::DocumentStart | Event::DocumentEnd => Ok(()),
            Event::SequenceStart(properties) => {
                self.start(Open::Sequence(Vec::new()), properties, "seq")
            }
            Event::MappingStart(properties) => {
                self.start(Open::Mapping { entries: Vec::new(), key: None }, properties, "map")
            }
            Event::CollectionEnd => match self.open.pop() {
                Some((Open::Sequence(elements), anchor)) => {
                    self.add(Value::tuple(elements), anchor)
                }
                Some((Open::Mapping { entries, .. }, anchor)) => {
                    self.add(Value::object(entries.into_iter().collect()), anchor)
                }
                None => Ok(()),
            },
            Event::Scalar(text, style, properties) => match self.open.last_mut() {
                Some((Open::Mapping { key: key @ None, .. }, _))
                    if text == "<<" && properties.tag.is_none() =>
                {
                    *key = Some(Key::Merge);
                    Ok(())
                }
                _ => self
                    .add(scalar::resolve(&text, style, tag_name(&properties)?)?, properties.anchor),
            },
            Event::Alias(anchor) => {
                let value = self
                    .anchors
                    .get(&anchor)
                    .ok_or("the alias refers to no finished anchor")?
                    .clone();
                self.alias_growth += value.weight();
                if self.alias_growth > MAX_ALIAS_GROWTH {
                    return Err(format!(
                        "aliases add more than the limit of {} MiB",
                        MAX_ALIAS_GROWTH >> 20
                    ));
                }
                self.check_depth(value.depth())?;
                self.add(value, None)
            }
        }
    }

    fn check_depth(&self, added: usize) -> Built {
        if self.open.len() + added > MAX_DEPTH {
            return Err(format!("the document is nested more than {MAX_DEPTH} levels deep"));
        }
        Ok(())
    }

    fn start(&mut self, collection: Open, properties: Properties, kind: &str) -> Built {
        if tag_name(&properties)?.is_some_and(|name| name != kind) {
            return Err("the tag does not suit this collection".into());
        }
        self.check_depth(1)?;
        if let Some(anchor) = &properties.anchor {
            self.anchors.remove(anchor);
        }
        self.open.push((collection, properties.anchor));
        Ok(())
    }

    fn add(&mut self, value: Value, anchor: Option<String>) -> Built {
        if let Some(anchor) = anchor {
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
                    _ => return Err("a key must be a string, number or bool".into()),
                },
            },
        }
        Ok(())
    }
}
