//! The shared bodies of collections, with what is cached about their contents.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::types::Extent;
use crate::{Fields, Marks, Str, Type, Value};

/// Facts about everything inside a collection, gathered when it is built.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub weight: u64,
    pub count: u32,
    pub depth: u16,
    pub marks: Marks,
    pub has_unknown: bool,
}

impl Summary {
    pub const LEAF: Summary =
        Summary { weight: 1, count: 1, depth: 0, marks: Marks::NONE, has_unknown: false };

    fn of(ty: Option<&Type>, values: &[Value]) -> Summary {
        match ty {
            Some(ty) if values.is_empty() => Summary::of_type(ty),
            _ => Summary::around(
                values.iter().map(|value| Summary { marks: value.deep_marks(), ..value.measure() }),
            ),
        }
    }

    /// A null, unknown or empty value is as deep and as heavy as its type.
    pub fn of_type(ty: &Type) -> Summary {
        let Extent { count, depth, .. } = ty.extent();
        Summary { weight: count.into(), count, depth, ..Summary::LEAF }
    }

    fn around(children: impl Iterator<Item = Summary>) -> Summary {
        children.fold(Summary { depth: 1, ..Summary::LEAF }, |all, one| Summary {
            weight: all.weight.saturating_add(one.weight),
            count: all.count.saturating_add(one.count),
            depth: all.depth.max(one.depth.saturating_add(1)),
            marks: all.marks | one.marks,
            has_unknown: all.has_unknown || one.has_unknown,
        })
    }
}

struct Body<T> {
    contents: T,
    summary: Summary,
    /// Given for lists, sets and maps; worked out on first use for tuples and objects.
    ty: OnceLock<Type>,
}

impl<T> Body<T> {
    fn shared(summary: Summary, contents: T, ty: Option<Type>) -> Arc<Self> {
        Arc::new(Body { contents, summary, ty: ty.map_or_else(OnceLock::new, OnceLock::from) })
    }
}

/// The elements of a list, set or tuple.
#[derive(Clone)]
pub struct Seq(Arc<Body<Box<[Value]>>>);

impl Seq {
    pub(crate) fn new(ty: Option<Type>, elements: Vec<Value>) -> Seq {
        Seq(Body::shared(Summary::of(ty.as_ref(), &elements), elements.into(), ty))
    }

    /// The type of the whole list, set or tuple.
    pub fn ty(&self) -> &Type {
        self.0.ty.get_or_init(|| Type::tuple(self.iter().map(Value::ty)))
    }

    pub fn ptr_eq(&self, other: &Seq) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn summary(&self) -> Summary {
        self.0.summary
    }
}

impl Deref for Seq {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.contents
    }
}

/// The entries of a map or object.
#[derive(Clone)]
pub struct Table(Arc<Body<Fields<Value>>>);

impl Table {
    pub(crate) fn new(ty: Option<Type>, fields: Fields<Value>) -> Table {
        let mut summary = Summary::of(ty.as_ref(), fields.values());
        let keys: usize = fields.keys().iter().map(Str::len).sum();
        summary.weight = summary.weight.saturating_add(keys as u64);
        Table(Body::shared(summary, fields, ty))
    }

    /// The type of the whole map or object.
    pub fn ty(&self) -> &Type {
        self.0.ty.get_or_init(|| self.map(|_, value| value.ty()).into())
    }

    pub fn ptr_eq(&self, other: &Table) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn summary(&self) -> Summary {
        self.0.summary
    }
}

impl Deref for Table {
    type Target = Fields<Value>;

    fn deref(&self) -> &Fields<Value> {
        &self.0.contents
    }
}
