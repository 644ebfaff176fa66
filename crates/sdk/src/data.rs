//! Rust types that attributes can have.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Problem, Result, Schema, Step, Value};

/// A Rust type with a counterpart in the Terraform language.
pub trait Data: Sized {
    /// The type without its `Option`, which is what defaults and validators deal in.
    type Present: Data;

    const NULLABLE: bool = false;

    /// The type in Terraform's JSON notation.
    fn type_json() -> String;

    fn from_value(value: &Value) -> Result<Self>;

    fn into_value(self) -> Value;

    /// What a field holds while its attribute is null or not yet known.
    fn empty() -> Result<Self>;

    /// Finds what [`from_value`](Self::from_value) would refuse, in a value that may be unknown.
    fn check(value: &Value) -> Result {
        check_whole::<Self>(value)
    }
}

fn check_whole<T: Data>(value: &Value) -> Result {
    if value.is_wholly_known() { T::from_value(value).map(drop) } else { Ok(()) }
}

fn mismatch<T>(value: &Value, expected: &str) -> Result<T> {
    Err(Problem::invalid(match value {
        Value::Null => "must not be null".into(),
        Value::Unknown(_) => "is not known yet".into(),
        _ => format!("must be {expected}"),
    }))
}

macro_rules! primitive {
    ($ty:ty, $name:literal, $expected:expr, $into:expr, $($pattern:pat => $from:expr),+) => {
        impl Data for $ty {
            type Present = Self;

            fn type_json() -> String {
                concat!('"', $name, '"').into()
            }

            fn from_value(value: &Value) -> Result<Self> {
                let converted = match value {
                    $($pattern => $from,)+
                    _ => None,
                };
                converted.map_or_else(|| mismatch(value, &$expected), Ok)
            }

            fn into_value(self) -> Value {
                $into(self)
            }

            fn empty() -> Result<Self> {
                Ok(Self::default())
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty),+) => {$(
        primitive!(
            $ty, "number", format!("a whole number from {} to {}", <$ty>::MIN, <$ty>::MAX),
            |n| integer(i128::from(n)),
            Value::Integer(n) => i128::from(*n).try_into().ok(),
            Value::Decimal(digits) => digits.parse().ok()
        );
    )+};
}

fn integer(n: i128) -> Value {
    n.try_into().map_or_else(|_| Value::Decimal(n.to_string()), Value::Integer)
}

fn float(n: f64) -> Value {
    let digits = n.to_string();
    digits.parse().map_or(Value::Decimal(digits), Value::Integer)
}

integers!(i32, i64, u8, u16, u32, u64);
primitive!(bool, "bool", "true or false", Value::Bool, Value::Bool(value) => Some(*value));
primitive!(String, "string", "a string", Value::String, Value::String(text) => Some(text.clone()));
primitive!(
    f64, "number", "a number", float,
    Value::Integer(n) => Some(*n as f64),
    Value::Decimal(digits) => digits.parse().ok()
);

impl<T: Data> Data for Option<T> {
    type Present = T;

    const NULLABLE: bool = true;

    fn type_json() -> String {
        T::type_json()
    }

    fn from_value(value: &Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn into_value(self) -> Value {
        self.map_or(Value::Null, T::into_value)
    }

    fn empty() -> Result<Self> {
        Ok(None)
    }

    fn check(value: &Value) -> Result {
        if value.is_null() { Ok(()) } else { T::check(value) }
    }
}

macro_rules! sequence {
    ($collection:ident, $name:literal $(, $bound:path)?) => {
        impl<T: Data $(+ $bound)?> Data for $collection<T> {
            type Present = Self;

            fn type_json() -> String {
                format!("[\"{}\",{}]", $name, T::type_json())
            }

            fn from_value(value: &Value) -> Result<Self> {
                let Value::Items(items) = value else { return mismatch(value, concat!("a ", $name)) };
                let item = |(i, item)| T::from_value(item).map_err(|e| e.inside(Step::Index(i)));
                (0..).zip(items).map(item).collect()
            }

            fn into_value(self) -> Value {
                Value::Items(self.into_iter().map(T::into_value).collect())
            }

            fn empty() -> Result<Self> {
                Ok(Self::new())
            }

            fn check(value: &Value) -> Result {
                let Value::Items(items) = value else { return check_whole::<Self>(value) };
                let item = |(i, item)| T::check(item).map_err(|e| e.inside(Step::Index(i)));
                (0..).zip(items).try_for_each(item)
            }
        }
    };
}

sequence!(Vec, "list");
sequence!(BTreeSet, "set", Ord);

impl<T: Data> Data for BTreeMap<String, T> {
    type Present = Self;

    fn type_json() -> String {
        format!("[\"map\",{}]", T::type_json())
    }

    fn from_value(value: &Value) -> Result<Self> {
        let Value::Entries(entries) = value else { return mismatch(value, "a map") };
        let mut map = Self::new();
        for (key, value) in entries {
            let value = T::from_value(value).map_err(|e| e.inside(Step::Key(key.clone())))?;
            map.insert(key.clone(), value);
        }
        Ok(map)
    }

    fn into_value(self) -> Value {
        let mut entries = BTreeMap::new();
        entries.extend(self.into_iter().map(|(key, value)| (key, value.into_value())));
        Value::Entries(entries)
    }

    fn empty() -> Result<Self> {
        Ok(Self::new())
    }

    fn check(value: &Value) -> Result {
        let Value::Entries(entries) = value else { return check_whole::<Self>(value) };
        let entry = |(key, value): (&String, _)| {
            T::check(value).map_err(|e| e.inside(Step::Key(key.clone())))
        };
        entries.iter().try_for_each(entry)
    }
}

impl<T: Schema> Data for T {
    type Present = Self;

    fn type_json() -> String {
        let fields = T::BLOCK.fields.iter();
        let fields: Vec<_> = fields.map(|f| format!("\"{}\":{}", f.name, (f.ty)())).collect();
        format!("[\"object\",{{{}}}]", fields.join(","))
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Attributes(_) => T::from_attributes(value),
            Value::Entries(entries) => T::from_attributes(&T::BLOCK.arrange(entries)),
            _ => mismatch(value, "an object"),
        }
    }

    fn into_value(self) -> Value {
        Value::Attributes(self.into_attributes())
    }

    fn empty() -> Result<Self> {
        T::from_attributes(&Value::Null)
    }
}

/// A value of any type. It cannot go in a list or map of nested blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct Dynamic {
    /// The type in Terraform's JSON notation.
    pub type_json: String,
    pub value: Value,
}

impl Dynamic {
    pub fn new<T: Data>(value: T) -> Self {
        Self { type_json: T::type_json(), value: value.into_value() }
    }
}

impl Data for Dynamic {
    type Present = Self;

    fn type_json() -> String {
        "\"dynamic\"".into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        let (type_json, value) = match value {
            Value::Typed(ty, value) => (ty.clone(), &**value),
            // A state file keeps the type beside the value.
            Value::Entries(stored)
                if let (Some(ty), Some(value)) = (stored.get("type"), stored.get("value")) =>
            {
                (stored_type(ty), value)
            }
            _ => return mismatch(value, "a value with its type"),
        };
        Ok(Self { type_json, value: value.clone() })
    }

    fn into_value(self) -> Value {
        match self.value {
            Value::Null if self.type_json == Self::type_json() => Value::Null,
            value => Value::Typed(self.type_json, Box::new(value)),
        }
    }

    fn empty() -> Result<Self> {
        Ok(Self { type_json: Self::type_json(), value: Value::Null })
    }
}

fn stored_type(ty: &Value) -> String {
    let quote = |text: &str| {
        let units: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        format!("\"{units}\"")
    };
    match ty {
        Value::String(name) => format!("\"{name}\""),
        Value::Items(parts) => {
            format!("[{}]", parts.iter().map(stored_type).collect::<Vec<_>>().join(","))
        }
        Value::Entries(fields) => {
            let field = |(name, ty): (&String, _)| format!("{}:{}", quote(name), stored_type(ty));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        _ => "null".into(),
    }
}
