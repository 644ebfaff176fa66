//! Values for the attributes that a provider would have computed.

use std::hash::{DefaultHasher, Hash, Hasher};

use wardian_provider::{Block, Field, Nesting, map_elements};
use wardian_value::{Fields, Path, PathError, Step, Type, Value, convert};

const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const STRING_LENGTH: usize = 8;

/// Made-up strings follow from a seed, since planning twice must give the same answer.
pub fn mix(seed: u64, more: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, more).hash(&mut hasher);
    hasher.finish()
}

/// `object`, with each unknown attribute taken from `given` or else made up.
pub fn fill(
    block: &Block,
    object: &Value,
    given: Option<&Value>,
    seed: u64,
) -> Result<Value, PathError> {
    let Some(fields) = object.fields() else { return Ok(object.clone()) };
    let attribute = |name: &wardian_value::Str, value: &Value| {
        let (given, seed) = (given.and_then(|it| it.get(name)), mix(seed, name));
        let filled = match block.fields().get(name).and_then(Field::nested) {
            _ if !value.is_known() => make(&value.ty(), given, seed),
            Some((nesting, block)) => fill_nested(nesting, block, value, given, seed),
            None => Ok(value.clone()),
        };
        filled.map_err(|PathError { path, message }| PathError {
            path: Path([Step::Attr(name.clone())].into_iter().chain(path.0).collect()),
            message,
        })
    };
    Ok(Value::object(fields.try_map(attribute)?))
}

/// One given object serves all of the blocks. A list has an object for each.
fn fill_nested(
    nesting: Nesting,
    block: &Block,
    value: &Value,
    given: Option<&Value>,
    seed: u64,
) -> Result<Value, PathError> {
    if matches!(nesting, Nesting::Single | Nesting::Group) {
        return fill(block, value, given, seed);
    }
    let mut failure = None;
    let filled = map_elements(value, |step, item| {
        // The order of a set changes as its elements become known.
        let seed = if nesting == Nesting::Set { seed } else { mix(seed, &step) };
        let given = match given {
            Some(list) if list.elements().is_some() => list.at(&[step]),
            other => other,
        };
        fill(block, item, given, seed).unwrap_or_else(|error| {
            failure = Some(error);
            item.clone()
        })
    });
    failure.map_or(Ok(filled), Err)
}

fn make(ty: &Type, given: Option<&Value>, seed: u64) -> Result<Value, PathError> {
    convert(&complete(ty, given, seed), ty).map(|value| value.plain())
}

/// `given`, with whatever it lacks of the type made up.
fn complete(ty: &Type, given: Option<&Value>, seed: u64) -> Value {
    match (ty, given) {
        (Type::Object(attributes), _) if given.is_none_or(|it| it.fields().is_some()) => {
            Value::object(
                attributes.map(|name, ty| {
                    complete(ty, given.and_then(|it| it.get(name)), mix(seed, name))
                }),
            )
        }
        (Type::List(element) | Type::Set(element), Some(given)) => {
            let one = |(i, item)| complete(element, Some(item), mix(seed, i));
            let all = given.elements().map(|items| items.iter().enumerate().map(one).collect());
            all.map_or_else(|| given.clone(), Value::tuple)
        }
        (Type::Map(element), Some(given)) => given.fields().map_or_else(
            || given.clone(),
            |all| Value::object(all.map(|key, it| complete(element, Some(it), mix(seed, key)))),
        ),
        (_, Some(given)) => given.clone(),
        (Type::String, None) => {
            let letter = |i| char::from(ALPHABET[(mix(seed, i) % ALPHABET.len() as u64) as usize]);
            Value::string((0..STRING_LENGTH).map(letter).collect::<String>())
        }
        (Type::Number, None) => Value::number(0),
        (Type::Bool, None) => Value::bool(false),
        (Type::List(_) | Type::Set(_), None) => Value::tuple(Vec::new()),
        (Type::Map(_), None) => Value::object(Fields::from_iter([])),
        (_, None) => Value::null(ty.clone()),
    }
}

#[cfg(test)]
mod tests {
    use wardian_provider::{Attribute, NestedBlock};
    use wardian_value::json::read_plain;

    use super::*;

    fn filled(config: &str, given: &str) -> Result<Value, PathError> {
        let computed = |name: &str, ty| (name.into(), Field::Attribute(Attribute::computed(ty)));
        let pair = Type::object([("a".into(), Type::Number), ("b".into(), Type::Bool)]);
        let rule = Block::new([computed("id", Type::String)]);
        let rule = NestedBlock { nesting: Nesting::List, block: rule, min_items: 0, max_items: 0 };
        let block =
            Block::new([computed("pairs", Type::list(pair)), ("rule".into(), Field::Block(rule))]);
        let config = wardian_value::json::read(config, block.ty()).unwrap();
        fill(&block, &block.with_unknown_computed(&config), Some(&read_plain(given).unwrap()), 1)
    }

    fn json(value: &Value) -> String {
        let mut text = Vec::new();
        wardian_value::json::write_plain(value, &mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn given_values_fill_only_what_the_configuration_leaves_open() {
        let given = r#"{"pairs": [{"a": "7"}], "rule": {"id": "given"}}"#;
        assert_eq!(
            json(&filled(r#"{"rule": [{}, {"id": "own"}]}"#, given).unwrap()),
            r#"{"pairs":[{"a":7,"b":false}],"rule":[{"id":"given"},{"id":"own"}]}"#
        );
    }

    #[test]
    fn made_up_strings_differ_by_place_and_not_by_call() {
        let [first, second] = [(); 2].map(|()| filled(r#"{"rule": [{}, {}]}"#, "{}").unwrap());
        let rules = first.get("rule").unwrap().elements().unwrap();
        assert_ne!(rules[0], rules[1]);
        assert_eq!(first, second);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_named() {
        let error = filled(r#"{"rule": [{}]}"#, r#"{"rule": {"id": [1]}}"#).unwrap_err();
        assert_eq!(error.path.to_string(), "rule.id");
    }
}
