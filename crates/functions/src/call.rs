//! What the body of a function is given, and how it fails.

use std::fmt::Display;

use wardian_value::{Fields, Marks, Number, Type, Value};

use crate::{Host, MAX_STRING_BYTES};

/// Why a call failed. The message never quotes a hidden value.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CallError {
    /// The position of the argument at fault.
    pub argument: Option<usize>,
    pub message: String,
}

/// An error in two parts, of which only the detail may draw on the arguments' contents.
pub(crate) struct Fault {
    argument: Option<usize>,
    message: String,
    detail: Option<String>,
}

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

impl Fault {
    pub fn new(message: impl Into<String>) -> Fault {
        Fault { argument: None, message: message.into(), detail: None }
    }

    pub fn at(argument: usize, message: impl Into<String>) -> Fault {
        Fault { argument: Some(argument), ..Fault::new(message) }
    }

    pub fn wrong_type(argument: usize, wanted: &str, given: &Type) -> Fault {
        Fault::at(argument, format!("{wanted} is required, but have {given}"))
    }

    pub fn because(self, detail: impl Display) -> Fault {
        Fault { detail: Some(detail.to_string()), ..self }
    }

    /// Quotes the start of the offending text.
    pub fn quoting(self, text: &str) -> Fault {
        let shown = &text[..text.floor_char_boundary(200)];
        self.because(format_args!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" }))
    }

    /// The error for a call whose arguments had `marks`.
    pub fn reveal(self, marks: Marks) -> CallError {
        let message = match self.detail {
            Some(_) if marks.intersects(Marks::ALL) => {
                format!("{} (the details are sensitive)", self.message)
            }
            Some(detail) => format!("{}: {detail}", self.message),
            None => self.message,
        };
        CallError { argument: self.argument, message }
    }
}

/// Refuses to build a string of `bytes` that is past the limit.
pub(crate) fn check_string_size(bytes: usize) -> Outcome<()> {
    if bytes > MAX_STRING_BYTES {
        return Err(Fault::new(format!(
            "the result would exceed the limit of {} MiB",
            MAX_STRING_BYTES >> 20
        )));
    }
    Ok(())
}

/// Arguments that have the types, and keep the promises, of the function's parameters.
pub(crate) struct Call<'a> {
    pub args: &'a [Value],
    pub host: &'a dyn Host,
}

impl<'a> Call<'a> {
    fn typed<T>(
        &self,
        position: usize,
        wanted: &str,
        view: impl Fn(&'a Value) -> Option<T>,
    ) -> Outcome<T> {
        let value = &self.args[position];
        view(value).ok_or_else(|| Fault::wrong_type(position, wanted, value.type_ref()))
    }

    pub fn str(&self, position: usize) -> Outcome<&'a str> {
        self.typed(position, "a string", Value::as_str)
    }

    pub fn number(&self, position: usize) -> Outcome<&'a Number> {
        self.typed(position, "a number", Value::as_number)
    }

    pub fn integer(&self, position: usize) -> Outcome<i64> {
        self.number(position)?
            .to_i64()
            .ok_or_else(|| Fault::at(position, "a whole number of at most 64 bits is required"))
    }

    pub fn count(&self, position: usize) -> Outcome<usize> {
        usize::try_from(self.integer(position)?)
            .map_err(|_| Fault::at(position, "the number must not be negative"))
    }

    pub fn elements(&self, position: usize) -> Outcome<&'a [Value]> {
        self.typed(position, "a list, set or tuple", Value::elements)
    }

    /// The elements of a list or tuple. Those of a set have no positions.
    pub fn ordered(&self, position: usize) -> Outcome<&'a [Value]> {
        let is_set = |value: &Value| matches!(value.kind(), wardian_value::Kind::Set(_));
        self.typed(position, "a list or tuple", |value| value.elements().filter(|_| !is_set(value)))
    }

    pub fn fields(&self, position: usize) -> Outcome<&'a Fields<Value>> {
        self.typed(position, "a map or object", Value::fields)
    }

    /// The elements of a wholly known list of strings.
    pub fn strings(&self, position: usize) -> Outcome<Vec<&'a str>> {
        let strings = self.elements(position)?.iter().map(Value::as_str).collect::<Option<_>>();
        strings.ok_or_else(|| Fault::at(position, "the list must not contain null"))
    }

    /// The marks on the arguments themselves.
    pub fn marks(&self) -> Marks {
        self.args.iter().map(Value::marks).collect()
    }
}

pub(crate) fn string_list<'a>(strings: impl IntoIterator<Item = &'a str>) -> Value {
    Value::sequence(
        crate::function::Shape::Strings.ty().clone(),
        strings.into_iter().map(Value::string).collect(),
    )
}
