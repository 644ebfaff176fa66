//! Building and inspecting values.

use std::fmt;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::collection::Summary;
use crate::{Fields, Marks, Number, Seq, Step, Str, Table, Type, Unknown, set_order};

/// An immutable value. Clones share their contents.
#[derive(Clone)]
pub struct Value {
    kind: Kind,
    pub(crate) marks: Marks,
}

#[derive(Clone)]
pub enum Kind {
    Null(Type),
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    /// In Unicode normalization form C.
    String(Str),
    List(Seq),
    /// Distinct, unmarked members in iteration order.
    Set(Seq),
    Tuple(Seq),
    Map(Table),
    Object(Table),
}

/// Puts text in Unicode normalization form C, as every string and key of the language is.
pub fn normalize(text: Str) -> Str {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}

impl Value {
    pub(crate) fn new(kind: Kind) -> Value {
        Value { kind, marks: Marks::NONE }
    }

    pub fn null(ty: Type) -> Value {
        Value::new(Kind::Null(ty))
    }

    pub fn bool(value: bool) -> Value {
        Value::new(Kind::Bool(value))
    }

    pub fn number(value: impl Into<Number>) -> Value {
        Value::new(Kind::Number(value.into()))
    }

    pub fn string(text: impl Into<Str>) -> Value {
        Value::new(Kind::String(normalize(text.into())))
    }

    /// A list of `elements`, which all have the type `element`.
    pub fn list(element: Type, elements: Vec<Value>) -> Value {
        Value::sequence(Type::list(element), elements)
    }

    /// A set of `members`, which all have the type `element`. Their marks move to the set.
    pub fn set(element: Type, members: Vec<Value>) -> Value {
        Value::sequence(Type::set(element), members)
    }

    /// A map of `fields`, whose values all have the type `element`.
    pub fn map(element: Type, fields: Fields<Value>) -> Value {
        Value::table(Type::map(element), fields)
    }

    pub fn tuple(elements: Vec<Value>) -> Value {
        Value::new(Kind::Tuple(Seq::new(None, elements)))
    }

    pub fn object(fields: Fields<Value>) -> Value {
        Value::new(Kind::Object(Table::new(None, fields)))
    }

    /// A list or set of exactly the type `ty`, which it shares; for any other type, a tuple.
    pub fn sequence(ty: Type, mut elements: Vec<Value>) -> Value {
        match ty {
            Type::List(_) => Value::new(Kind::List(Seq::new(Some(ty), elements))),
            Type::Set(_) => {
                let mut marks = Marks::NONE;
                for member in elements.iter_mut().filter(|member| !member.deep_marks().is_empty()) {
                    marks |= member.deep_marks();
                    *member = member.plain();
                }
                Value { kind: Kind::Set(Seq::new(Some(ty), set_order::arrange(elements))), marks }
            }
            _ => Value::tuple(elements),
        }
    }

    /// A map of exactly the type `ty`, which it shares; for any other type, an object.
    pub fn table(ty: Type, fields: Fields<Value>) -> Value {
        match ty {
            Type::Map(_) => Value::new(Kind::Map(Table::new(Some(ty), fields))),
            _ => Value::object(fields),
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn ty(&self) -> Type {
        self.type_ref().clone()
    }

    /// The type, without the cost of a clone.
    pub fn type_ref(&self) -> &Type {
        match &self.kind {
            Kind::Null(ty) => ty,
            Kind::Unknown(unknown) => unknown.ty(),
            Kind::Bool(_) => &Type::Bool,
            Kind::Number(_) => &Type::Number,
            Kind::String(_) => &Type::String,
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq.ty(),
            Kind::Map(table) | Kind::Object(table) => table.ty(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether the value itself is known. It may still hold unknown values.
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, Kind::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        !self.summary().has_unknown
    }

    /// How many collections deep the value or its type goes: 0 for a string, 1 for a list of strings.
    pub fn depth(&self) -> usize {
        self.measure().depth as usize
    }

    /// Roughly the size of the value written out: one for each value inside, and for each byte of a
    /// string, a key or a long number.
    pub fn weight(&self) -> u64 {
        self.measure().weight
    }

    /// How many values this is written out, itself included. A shared part counts each time.
    pub fn count(&self) -> usize {
        self.measure().count as usize
    }

    /// The summary, counting the type of a null or unknown value too.
    pub(crate) fn measure(&self) -> Summary {
        match &self.kind {
            Kind::Null(ty) => Summary::of_type(ty),
            Kind::Unknown(unknown) => {
                Summary { has_unknown: true, ..Summary::of_type(unknown.ty()) }
            }
            _ => self.summary(),
        }
    }

    /// Facts about the value, of which `marks` leaves out those on the value itself.
    pub(crate) fn summary(&self) -> Summary {
        let leaf = Summary::LEAF;
        match &self.kind {
            Kind::Null(_) | Kind::Bool(_) => leaf,
            Kind::Number(number) => Summary { weight: 1 + number.large_bytes(), ..leaf },
            Kind::String(text) => Summary { weight: 1 + text.len() as u64, ..leaf },
            Kind::Unknown(_) => Summary { has_unknown: true, ..leaf },
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => seq.summary(),
            Kind::Map(table) | Kind::Object(table) => table.summary(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The elements of a list, set or tuple. They do not carry the marks of the whole.
    pub fn elements(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq) => Some(seq),
            _ => None,
        }
    }

    /// The entries of a map or object. They do not carry the marks of the whole.
    pub fn fields(&self) -> Option<&Fields<Value>> {
        match &self.kind {
            Kind::Map(table) | Kind::Object(table) => Some(table),
            _ => None,
        }
    }

    /// The values directly inside any kind of collection.
    pub fn children(&self) -> &[Value] {
        self.elements().or_else(|| self.fields().map(Fields::values)).unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.fields()?.get(key)
    }

    pub fn at(&self, path: &[Step]) -> Option<&Value> {
        path.iter()
            .try_fold(self, |value, step| Some(&value.children()[value.child_position(step)?]))
    }

    /// Where `step` leads among [`Value::children`].
    pub(crate) fn child_position(&self, step: &Step) -> Option<usize> {
        match step {
            Step::Attr(name) | Step::Key(name) => self.fields()?.position(name),
            Step::Index(index) => usize::try_from(*index)
                .ok()
                .filter(|&i| self.elements().is_some_and(|e| i < e.len())),
        }
    }

    /// The step that leads to the child at `position`.
    pub(crate) fn child_step(&self, position: usize) -> Step {
        match &self.kind {
            Kind::Map(table) => Step::Key(table.keys()[position].clone()),
            Kind::Object(table) => Step::Attr(table.keys()[position].clone()),
            _ => Step::Index(position as u64),
        }
    }

    /// The same collection, marks included, with each child replaced. A list, set or map keeps its type.
    pub fn map_children(&self, f: impl FnMut(&Value) -> Value) -> Value {
        self.with_children(self.children().iter().map(f).collect())
    }

    pub(crate) fn with_children(&self, children: Vec<Value>) -> Value {
        let rebuilt = match &self.kind {
            Kind::List(seq) | Kind::Set(seq) => Value::sequence(seq.ty().clone(), children),
            Kind::Tuple(_) => Value::tuple(children),
            Kind::Map(table) => {
                Value::table(table.ty().clone(), Fields::with_keys(table.keys().clone(), children))
            }
            Kind::Object(table) => Value::object(Fields::with_keys(table.keys().clone(), children)),
            _ => self.clone(),
        };
        rebuilt.marked(self.marks)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.marks.is_hidden() {
            return f.write_str("(sensitive value)");
        }
        match &self.kind {
            Kind::Null(ty) => write!(f, "null({ty})"),
            Kind::Unknown(unknown) => write!(f, "unknown({})", unknown.ty()),
            Kind::Bool(value) => value.fmt(f),
            Kind::Number(number) => number.fmt(f),
            Kind::String(text) => text.fmt(f),
            Kind::List(seq) | Kind::Set(seq) => write!(f, "{}{:?}", seq.ty().keyword(), &**seq),
            Kind::Tuple(seq) => seq.fmt(f),
            Kind::Map(table) => write!(f, "map{:?}", &**table),
            Kind::Object(table) => table.fmt(f),
        }
    }
}
