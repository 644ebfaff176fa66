//! A guest's values, checked against their types as they are rebuilt.

use wardian_provider::{RemoteObject, ResourceSchema};
use wardian_value::{
    Bound, Fields, MAX_DEPTH, MAX_WEIGHT, Number, Path, PathError, Refinements, Step, Str, Type,
    Value, convert, json, normalize,
};

use crate::wit::lifecycle::Object;
use crate::wit::values::{self, Node, Value as Wire};

type Result<T> = std::result::Result<T, PathError>;

/// Far more digits than a number holds, and few enough to parse at once.
const MAX_DECIMAL_BYTES: usize = 16 << 10;

pub fn value(wire: &Wire, ty: &Type) -> Result<Value> {
    let mut reader = Reader { nodes: wire.nodes.iter(), text: &wire.text, weight: 0 };
    let value = reader.value(ty, 0)?;
    if reader.nodes.len() > 0 || !reader.text.is_empty() {
        return malformed("something is left over after the value");
    }
    Ok(value)
}

pub fn object(object: Object, schema: &ResourceSchema) -> Result<RemoteObject> {
    let identity = match (&object.identity, &schema.identity) {
        (Some(identity), Some(schema)) => Some(value(identity, &schema.ty())?),
        (Some(_), None) => return malformed("it has an identity, and its schema has none"),
        (None, _) => None,
    };
    let value = value(&object.value, schema.block.ty())?;
    Ok(RemoteObject { value, private: object.private, identity })
}

pub fn path(steps: &[values::Step], text: fn(&str) -> String) -> Path {
    let step = |step: &values::Step| match step {
        values::Step::Attribute(name) => Step::Attr(text(name).into()),
        values::Step::Key(key) => Step::Key(text(key).into()),
        values::Step::Index(index) => Step::Index(*index),
    };
    steps.iter().take(MAX_DEPTH).map(step).collect()
}

pub fn ty(notation: &str) -> Result<Type> {
    json::read_type(notation).or_else(|_| malformed("a type is not in Terraform's JSON notation"))
}

fn malformed<T>(reason: impl Into<String>) -> Result<T> {
    Err(PathError::new(reason))
}

fn too_deep<T>() -> Result<T> {
    malformed(format!("it is nested past the limit of {MAX_DEPTH} levels"))
}

struct Reader<'a> {
    nodes: std::slice::Iter<'a, Node>,
    text: &'a str,
    /// Of the elements read so far.
    weight: u64,
}

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return too_deep();
        }
        match (self.node()?, ty) {
            (Node::Null, _) => Ok(Value::null(ty.clone())),
            (Node::Unknown(0), _) => Ok(Value::unknown(ty.clone())),
            (Node::Unknown(count), _) => self.refined(ty, count),
            (Node::Boolean(value), Type::Bool) => Ok(Value::bool(value)),
            (Node::Integer(value), Type::Number) => Ok(Value::number(value)),
            (Node::Decimal(length), Type::Number) => self.number(length).map(Value::number),
            (Node::Text(length), Type::String) => self.text(length).map(Value::string),
            (Node::Typed(length), Type::Dynamic) => {
                let ty = self::ty(self.text(length)?)?;
                match ty {
                    Type::Dynamic => malformed("its own type is dynamic"),
                    // Even a null brings its type, which must not be deeper than a value may be.
                    _ if depth + nesting(&ty) > MAX_DEPTH => too_deep(),
                    _ => self.value(&ty, depth),
                }
            }
            (Node::Items(count), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                self.items(ty, count as usize, depth + 1)
            }
            (Node::Entries(count), Type::Map(_) | Type::Object(_)) => {
                self.entries(ty, count as usize, depth + 1)
            }
            (Node::Attributes(count), Type::Object(types)) if count as usize == types.len() => {
                let attribute = |name: &Str, ty: &Type| {
                    self.value(ty, depth + 1).map_err(|e| e.within(Step::Attr(name.clone())))
                };
                Ok(Value::table(ty.clone(), types.try_map(attribute)?))
            }
            _ => malformed(format!("it does not fit the type {}", ty.keyword())),
        }
    }

    /// A null is one node, but weighs as much as its type.
    fn element(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        let before = self.weight;
        let value = self.value(ty, depth)?;
        self.weight = before + value.weight();
        if self.weight > MAX_WEIGHT {
            return malformed(format!("written out, it would be over {} MiB", MAX_WEIGHT >> 20));
        }
        Ok(value)
    }

    fn items(&mut self, ty: &Type, count: usize, depth: usize) -> Result<Value> {
        if matches!(ty, Type::Tuple(types) if types.len() != count) {
            return malformed("it has the wrong number of elements");
        }
        // The count is only a claim, so it does not decide how much is allocated.
        let mut items = Vec::with_capacity(count.min(64));
        for index in 0..count {
            let item = self.element(ty.element().unwrap_or_else(|| &ty.children()[index]), depth);
            items.push(item.map_err(|error| error.within(Step::Index(index as u64)))?);
        }
        if ty.has_dynamic() {
            convert(&Value::tuple(items), ty)
        } else {
            Ok(Value::sequence(ty.clone(), items))
        }
    }

    fn entries(&mut self, ty: &Type, count: usize, depth: usize) -> Result<Value> {
        let mut entries = Vec::with_capacity(count.min(64));
        for _ in 0..count {
            let Node::Text(length) = self.node()? else { return malformed("a key is not text") };
            let key = normalize(self.text(length)?.into());
            let Some(inner) = ty.element().or_else(|| ty.attributes()?.get(&key)) else {
                return malformed("it has an attribute that its type lacks");
            };
            // The key stays out of the path, since the map may be a secret.
            entries.push((key, self.element(inner, depth)?));
        }
        let fields: Fields<Value> = entries.into_iter().collect();
        if fields.len() != ty.attributes().map_or(count, Fields::len) || fields.len() != count {
            return malformed("it has missing or repeated keys");
        }
        if ty.has_dynamic() {
            convert(&Value::object(fields), ty)
        } else {
            Ok(Value::table(ty.clone(), fields))
        }
    }

    fn refined(&mut self, ty: &Type, count: u32) -> Result<Value> {
        let mut known = Refinements::default();
        for _ in 0..count {
            match self.node()? {
                Node::NotNull => known.not_null = true,
                Node::Prefix(length) => known.prefix = self.text(length)?.into(),
                Node::MinLength(length) => known.min_length = length as usize,
                Node::MaxLength(length) => known.max_length = Some(length as usize),
                Node::AtLeast(length) => known.min = Some(self.bound(length, true)?),
                Node::Above(length) => known.min = Some(self.bound(length, false)?),
                Node::AtMost(length) => known.max = Some(self.bound(length, true)?),
                Node::Below(length) => known.max = Some(self.bound(length, false)?),
                _ => return malformed("an unknown is followed by something that is no refinement"),
            }
        }
        // An exact length would be turned into that many elements, at no cost to the guest.
        known.max_length.take_if(|max| *max <= known.min_length && *max > 0);
        Ok(Value::refined(ty.clone(), known))
    }

    fn bound(&mut self, length: u32, inclusive: bool) -> Result<Bound> {
        Ok(Bound { value: self.number(length)?, inclusive })
    }

    fn number(&mut self, length: u32) -> Result<Number> {
        let digits = Some(self.text(length)?).filter(|digits| digits.len() <= MAX_DECIMAL_BYTES);
        digits
            .and_then(|digits| digits.parse().ok())
            .map_or_else(|| malformed("it is not a number"), Ok)
    }

    fn node(&mut self) -> Result<Node> {
        self.nodes.next().copied().map_or_else(|| malformed("it ends too soon"), Ok)
    }

    fn text(&mut self, length: u32) -> Result<&'a str> {
        let Some((text, rest)) = self.text.split_at_checked(length as usize) else {
            return malformed("a length does not fit its text");
        };
        self.text = rest;
        Ok(text)
    }
}

fn nesting(ty: &Type) -> usize {
    ty.children().iter().map(|inner| 1 + nesting(inner)).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_null_counts_for_the_size_of_its_type() {
        let ty = Type::list(Type::tuple(vec![Type::Bool; 9]));
        let nodes = [Node::Items(3), Node::Null, Node::Null, Node::Null];
        let read = |room: u64| {
            Reader { nodes: nodes.iter(), text: "", weight: MAX_WEIGHT - room }.value(&ty, 0)
        };
        assert!(read(30).is_ok());
        assert!(read(29).unwrap_err().to_string().contains("over 1024 MiB"));
    }
}
