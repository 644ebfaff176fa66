//! Configuration for an imported object, as `-generate-config-out` writes it.

use wardian_addr::{Quoted, ResourceInstance};
use wardian_provider::{Attribute, Block, Field, Nesting};
use wardian_syntax::is_identifier;
use wardian_value::{Kind, Value, json};

/// A `resource` block that sets everything in `value` that a configuration may set. `provider` is
/// the reference to write, such as `aws.east`. Secrets are left for the user to fill in.
pub fn generate_block(
    addr: &ResourceInstance,
    provider: Option<&str>,
    block: &Block,
    value: &Value,
) -> String {
    let resource = &addr.resource;
    let mut entries = body(block, value, 1, true);
    if let Some(provider) = provider {
        entries.insert(0, Entry::Argument("provider".into(), provider.into()));
    }
    let (type_name, name) = (Quoted(resource.type_name()), Quoted(resource.name()));
    format!("resource {type_name} {name} {}\n", braces(&entries, 0))
}

enum Entry {
    Argument(String, String),
    Block(String),
}

const SECRET: &str = "null # sensitive";

fn indent(level: usize) -> String {
    "  ".repeat(level)
}

/// Lines up the `=` of neighbouring one-line arguments, as `fmt` does.
fn braces(entries: &[Entry], level: usize) -> String {
    let short_name = |entry: &Entry| match entry {
        Entry::Argument(name, value) if !value.contains('\n') => Some(name.chars().count()),
        _ => None,
    };
    let (mut text, margin) = (String::from("{\n"), indent(level + 1));
    for run in entries.chunk_by(|a, b| short_name(a).is_some() && short_name(b).is_some()) {
        let width = run.iter().filter_map(short_name).max().unwrap_or(0);
        text.extend(run.iter().map(|entry| match entry {
            Entry::Argument(name, value) => format!("{margin}{name:width$} = {value}\n"),
            Entry::Block(block) => format!("{margin}{block}\n"),
        }));
    }
    text + &indent(level) + "}"
}

fn body(schema: &Block, object: &Value, level: usize, is_resource: bool) -> Vec<Entry> {
    let (mut arguments, mut blocks) = (Vec::new(), Vec::new());
    for (name, field) in schema.fields() {
        let Some(value) = object.get(name) else { continue };
        let value = value.clone().marked(object.marks());
        match field {
            // Older providers declare `id` as optional, but refuse a value for it.
            Field::Attribute(attribute) if is_resource && name == "id" && attribute.computed => {}
            Field::Attribute(attribute) if attribute.deprecated && !attribute.required => {}
            Field::Attribute(attribute) if attribute.required || attribute.optional => {
                arguments.push(Entry::Argument(key(name), argument(attribute, &value, level)));
            }
            Field::Attribute(_) => {}
            Field::Block(_) if value.is_null() => {}
            Field::Block(_) if !value.marks().is_empty() => {
                blocks.push(Entry::Block(format!("{name} {{}} # sensitive")));
            }
            Field::Block(nested) => {
                let mut add = |label: String, object: &Value| {
                    let inside = braces(&body(&nested.block, object, level + 1, false), level);
                    blocks.push(Entry::Block(format!("{name} {label}{inside}")));
                };
                match (nested.nesting, value.fields()) {
                    (Nesting::Single | Nesting::Group, _) => add(String::new(), &value),
                    (Nesting::Map, Some(fields)) => {
                        fields
                            .iter()
                            .for_each(|(key, item)| add(format!("{} ", Quoted(key)), item));
                    }
                    _ => value.children().iter().for_each(|item| add(String::new(), item)),
                }
            }
        }
    }
    arguments.append(&mut blocks);
    arguments
}

fn argument(attribute: &Attribute, value: &Value, level: usize) -> String {
    let object = |schema, value: &Value, level| match value.fields() {
        Some(_) => braces(&body(schema, value, level + 1, false), level),
        None => "null".to_owned(),
    };
    match &attribute.nested {
        _ if attribute.sensitive || !value.marks().is_empty() => SECRET.into(),
        Some(nested) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
            object(&nested.block, value, level)
        }
        Some(nested) => literal(value, level, &|item, level| object(&nested.block, item, level)),
        None if !value.deep_marks().is_empty() => SECRET.into(),
        None => match value.as_str().and_then(encoded_json) {
            Some(document) => format!("jsonencode({})", expression(&document, level)),
            None => expression(value, level),
        },
    }
}

/// The value that `jsonencode` turns into exactly this text. Any other would plan a change.
fn encoded_json(text: &str) -> Option<Value> {
    if !text.starts_with(['{', '[']) || text.contains(['<', '>', '&', '\u{2028}', '\u{2029}']) {
        return None;
    }
    let (value, mut again) = (json::read_plain(text).ok()?, Vec::new());
    json::write_plain(&value, &mut again);
    (again == text.as_bytes()).then_some(value)
}

fn key(name: &str) -> String {
    // An object that starts with a bare `for` would be read as a loop.
    if is_identifier(name) && name != "for" { name.into() } else { Quoted(name).to_string() }
}

fn expression(value: &Value, level: usize) -> String {
    literal(value, level, &expression)
}

fn literal(value: &Value, level: usize, child: &dyn Fn(&Value, usize) -> String) -> String {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => "null".into(),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(number) => number.to_string(),
        Kind::String(text) => Quoted(text).to_string(),
        Kind::Map(fields) | Kind::Object(fields) if fields.is_empty() => "{}".into(),
        Kind::Map(fields) | Kind::Object(fields) => {
            let entries = fields.iter().map(|(k, v)| Entry::Argument(key(k), child(v, level + 1)));
            braces(&entries.collect::<Vec<_>>(), level)
        }
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            let items: Vec<_> = items.iter().map(|item| child(item, level + 1)).collect();
            if !items.iter().any(|item| item.contains('\n')) {
                return format!("[{}]", items.join(", "));
            }
            let margin = indent(level + 1);
            let lines: String = items.iter().map(|item| format!("{margin}{item},\n")).collect();
            format!("[\n{lines}{}]", indent(level))
        }
    }
}

#[cfg(test)]
mod tests {
    use wardian_provider::NestedBlock;
    use wardian_value::Type;

    use super::*;

    #[test]
    fn settable_attributes_and_blocks_are_written_as_fmt_would() {
        let optional = Attribute::optional;
        let rule = Block::new([("port".into(), Field::Attribute(optional(Type::Number)))]);
        let rules = NestedBlock { nesting: Nesting::List, block: rule, min_items: 0, max_items: 0 };
        let attributes = [
            ("id", Attribute { computed: true, ..optional(Type::String) }),
            ("arn", Attribute::computed(Type::String)),
            ("name", optional(Type::String)),
            ("password", Attribute { sensitive: true, ..optional(Type::String) }),
            ("policy", optional(Type::String)),
            ("tags", optional(Type::map(Type::String))),
        ];
        let attributes = attributes.map(|(name, a)| (name.into(), Field::Attribute(a)));
        let schema =
            Block::new(attributes.into_iter().chain([("rule".into(), Field::Block(rules))]));
        let stored = r#"{"id":"1","arn":"a","name":"${x}\n","password":"p","policy":"{\"a\":[1]}",
                         "tags":{"for":"1","a b":"2"},"rule":[{"port":80}]}"#;
        let value = json::read(stored, schema.ty()).unwrap();
        let text = generate_block(&"a_b.c".parse().unwrap(), Some("a.east"), &schema, &value);
        let expected = r#"resource "a_b" "c" {
  provider = a.east
  name     = "$${x}\n"
  password = null # sensitive
  policy = jsonencode({
    a = [1]
  })
  tags = {
    "a b" = "2"
    "for" = "1"
  }
  rule {
    port = 80
  }
}
"#;
        assert_eq!(text, expected);
    }
}
