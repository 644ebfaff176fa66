//! Rewrites of a value that follow its schema.

use wardian_value::{Fields, Kind, Marks, Step, Type, Value};

use crate::{Attribute, Block, Field, NestedBlock, Nesting};

/// A collection of the same kind and marks with each element replaced. Anything else is kept.
pub fn map_elements(value: &Value, mut replace: impl FnMut(Step, &Value) -> Value) -> Value {
    // A dynamic element type gives way to that of the new elements.
    let element = |items: &[Value]| match (items.first(), value.ty().element()) {
        (_, Some(ty)) if !ty.has_dynamic() => ty.clone(),
        (Some(first), _) => first.ty(),
        (None, ty) => ty.cloned().unwrap_or(Type::Dynamic),
    };
    let rebuilt = if let Some(items) = value.elements() {
        let items: Vec<_> =
            (0..).zip(items).map(|(i, item)| replace(Step::Index(i), item)).collect();
        match value.kind() {
            Kind::List(_) => Value::list(element(&items), items),
            Kind::Set(_) => Value::set(element(&items), items),
            _ => Value::tuple(items),
        }
    } else if let Some(fields) = value.fields() {
        let fields = fields.map(|key, item| replace(Step::Key(key.clone()), item));
        match value.kind() {
            Kind::Map(_) => Value::map(element(fields.values()), fields),
            _ => Value::object(fields),
        }
    } else {
        return value.clone();
    };
    rebuilt.marked(value.marks())
}

impl NestedBlock {
    /// The value when no such block is written.
    pub fn absent(&self) -> Value {
        let ty = self.nesting.wrap_blocks(self.block.ty());
        let unset = |field: &Field| match field {
            Field::Attribute(attribute) => Value::null(attribute.ty.clone()),
            Field::Block(nested) => nested.absent(),
        };
        match self.nesting {
            Nesting::Single => Value::null(ty),
            Nesting::Group => Value::object(self.block.fields().map(|_, field| unset(field))),
            Nesting::List | Nesting::Set => Value::sequence(ty, Vec::new()),
            Nesting::Map => Value::table(ty, Fields::default()),
        }
    }
}

impl Block {
    /// Adds the marks that the schema asks for.
    pub fn mark_sensitive(&self, value: &Value) -> Value {
        self.rewrite(value, &|block| block.has_sensitive, &|attribute, value| {
            attribute.sensitive.then(|| value.clone().marked(Marks::SENSITIVE))
        })
    }

    /// What may be planned and stored of a configuration.
    pub fn without_write_only(&self, value: &Value) -> Value {
        self.rewrite(value, &|block| block.has_write_only, &|attribute, _| {
            attribute.write_only.then(|| Value::null(attribute.ty.clone()))
        })
    }

    /// The configuration that would lead to this object, at its most explicit.
    pub fn without_read_only(&self, value: &Value) -> Value {
        self.rewrite(value, &|_| true, &|attribute, _| {
            (attribute.computed && !attribute.optional).then(|| Value::null(attribute.ty.clone()))
        })
    }

    /// What is known of a data source before it is read.
    pub fn with_unknown_computed(&self, config: &Value) -> Value {
        self.rewrite(config, &|_| true, &|attribute, value| {
            (attribute.computed && value.is_null()).then(|| Value::unknown(attribute.ty.clone()))
        })
    }

    /// Gives absent blocks the value that they have in a configuration. Old SDKs leave them null.
    pub fn with_empty_blocks(&self, value: &Value) -> Value {
        let Some(attributes) = self.attributes_of(value) else { return value.clone() };
        let fill = |(field, value): (&Field, &Value)| match field {
            Field::Attribute(_) => value.clone(),
            Field::Block(nested) if value.is_null() => nested.absent(),
            Field::Block(NestedBlock { nesting, block, .. }) => match nesting {
                Nesting::Single | Nesting::Group => block.with_empty_blocks(value),
                _ => map_elements(value, |_, item| block.with_empty_blocks(item)),
            },
        };
        self.object(self.fields().values().iter().zip(attributes).map(fill).collect())
    }

    /// The part of an object that only its configuration decides.
    pub(crate) fn without_computed(&self, value: &Value) -> Value {
        self.rewrite(value, &|_| true, &|attribute, _| {
            attribute.computed.then(|| Value::null(attribute.ty.clone()))
        })
    }

    /// The attributes of `value`, if it is an object with exactly this block's names.
    pub(crate) fn attributes_of<'v>(&self, value: &'v Value) -> Option<&'v [Value]> {
        let fields = value.fields()?;
        let (own, theirs) = (self.fields().keys(), fields.keys());
        (std::sync::Arc::ptr_eq(own, theirs) || own == theirs).then(|| fields.values())
    }

    pub(crate) fn object(&self, attributes: Vec<Value>) -> Value {
        Value::object(Fields::with_keys(self.fields().keys().clone(), attributes))
    }

    fn rewrite(
        &self,
        value: &Value,
        concerns: &dyn Fn(&Block) -> bool,
        replace: &dyn Fn(&Attribute, &Value) -> Option<Value>,
    ) -> Value {
        let Some(attributes) = self.attributes_of(value).filter(|_| concerns(self)) else {
            return value.clone();
        };
        let rewrite_field = |(field, value): (&Field, &Value)| {
            if let Some(replaced) = field.as_attribute().and_then(|own| replace(own, value)) {
                return replaced;
            }
            match field.nested() {
                None => value.clone(),
                Some((Nesting::Single | Nesting::Group, block)) => {
                    block.rewrite(value, concerns, replace)
                }
                Some((_, block)) => {
                    map_elements(value, |_, item| block.rewrite(item, concerns, replace))
                }
            }
        };
        let attributes = self.fields().values().iter().zip(attributes).map(rewrite_field);
        self.object(attributes.collect()).marked(value.marks())
    }
}
