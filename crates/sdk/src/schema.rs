//! Schemas as constant data, which the derive macro fills in.

use std::collections::{BTreeMap, BTreeSet};

use crate::bindings::wardian::provider::schema::Nesting;
use crate::{Data, Result, Step, Value};

/// A struct with a schema. [Derive it](macro@crate::Schema).
pub trait Schema: Sized + 'static {
    #[doc(hidden)]
    const BLOCK: &'static Block;

    #[doc(hidden)]
    fn from_attributes(value: &Value) -> Result<Self>;

    #[doc(hidden)]
    fn into_attributes(self) -> Vec<Value>;

    /// An object with its defaults and nothing else, for an import to start from.
    fn with_defaults() -> Result<Self> {
        Self::from_attributes(&Self::BLOCK.blank())
    }
}

pub struct Block {
    pub description: &'static str,
    pub deprecated: bool,
    /// In the order of their names.
    pub fields: &'static [Field],
}

impl Block {
    pub fn decode<T: Data>(&self, index: usize, object: &Value) -> Result<T> {
        match object.attribute(index) {
            Value::Null | Value::Unknown(_) => T::empty(),
            value => T::from_value(value).map_err(|e| e.inside(self.fields[index].step())),
        }
    }

    /// An object as an empty block would make it, with its defaults.
    pub(crate) fn blank(&self) -> Value {
        let value = |field: &Field| match (field.default, field.nested) {
            (Some(default), _) => default(),
            (_, Some(Nested { nesting: Nesting::Group, block })) => block.blank(),
            _ => Value::Null,
        };
        Value::Attributes(self.fields.iter().map(value).collect())
    }

    /// Picks this block's attributes from a map. Missing ones are null.
    pub(crate) fn arrange(&self, entries: &BTreeMap<String, Value>) -> Value {
        let value = |field: &Field| entries.get(field.name).cloned().unwrap_or_default();
        Value::Attributes(self.fields.iter().map(value).collect())
    }

    pub(crate) fn identity_fields(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|(_, field)| field.identity)
    }
}

/// One field of a struct. The members are the options of the derive macro.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// Where the struct declares it, which is the order of a function's parameters.
    pub position: usize,
    pub description: &'static str,
    pub ty: fn() -> String,
    pub check: fn(&Value) -> Result,
    pub nullable: bool,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub stable: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub echoes: bool,
    pub deprecated: bool,
    pub identity: bool,
    pub variadic: bool,
    pub replace: bool,
    pub replace_if: Option<fn(&Value, &Value) -> bool>,
    pub default: Option<fn() -> Value>,
    pub validate: Option<fn(&Value) -> Result>,
    pub nested: Option<Nested>,
    pub block: bool,
    pub min_items: u64,
    pub max_items: u64,
}

impl Field {
    pub const fn new<T: Data>(name: &'static str, position: usize, doc: &'static str) -> Self {
        Self {
            name,
            position,
            description: doc,
            ty: T::type_json,
            check: T::check,
            nullable: T::NULLABLE,
            required: false,
            optional: false,
            computed: false,
            stable: false,
            sensitive: false,
            write_only: false,
            echoes: false,
            deprecated: false,
            identity: false,
            variadic: false,
            replace: false,
            replace_if: None,
            default: None,
            validate: None,
            nested: None,
            block: false,
            min_items: 0,
            max_items: 0,
        }
    }

    pub(crate) fn is_optional(&self) -> bool {
        let implied = self.nullable && !self.computed && !self.required;
        implied || self.optional || self.default.is_some()
    }

    pub(crate) fn is_required(&self) -> bool {
        !self.block && !self.computed && !self.is_optional()
    }

    pub(crate) fn step(&self) -> Step {
        Step::Attribute(self.name.into())
    }
}

#[derive(Clone, Copy)]
pub struct Nested {
    pub nesting: Nesting,
    pub block: &'static Block,
}

impl Nested {
    pub const fn of<T: Nest>() -> Self {
        T::NESTED
    }
}

/// A type that `block` and `nested` can go on.
pub trait Nest {
    const NESTED: Nested;
}

impl<T: Schema> Nest for T {
    const NESTED: Nested = Nested { nesting: Nesting::Group, block: T::BLOCK };
}

impl<T: Nest> Nest for Option<T> {
    const NESTED: Nested = match T::NESTED.nesting {
        Nesting::Group => Nested { nesting: Nesting::Single, ..T::NESTED },
        _ => T::NESTED,
    };
}

impl<T: Schema> Nest for Vec<T> {
    const NESTED: Nested = Nested { nesting: Nesting::List, block: T::BLOCK };
}

impl<T: Schema> Nest for BTreeSet<T> {
    const NESTED: Nested = Nested { nesting: Nesting::Set, block: T::BLOCK };
}

impl<T: Schema> Nest for BTreeMap<String, T> {
    const NESTED: Nested = Nested { nesting: Nesting::Map, block: T::BLOCK };
}

pub fn default<T: Data>(value: impl Into<T::Present>) -> Value {
    value.into().into_value()
}

pub fn validate<T: Data>(value: &Value, validator: impl Fn(&T::Present) -> Result) -> Result {
    validator(&T::Present::from_value(value)?)
}
