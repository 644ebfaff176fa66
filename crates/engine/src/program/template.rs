//! A body matched against its schema once, so that each instance only evaluates expressions.

mod compile;
mod evaluate;

use wardian_provider::{NestedType, Nesting};
use wardian_syntax::{Expr, Span};
use wardian_value::{Keys, Path, Step, Str, Type, Value};

pub struct Template {
    /// `None` for a provider that has no block.
    pub span: Option<Span>,
    keys: Keys,
    /// One for each key.
    slots: Vec<Slot>,
    /// Required arguments that a provider block leaves out. Only using the provider is an error.
    pub missing: Vec<Str>,
}

enum Slot {
    Unset(Value),
    Argument(Argument),
    Blocks(Blocks),
}

struct Argument {
    expr: Expr,
    ty: Type,
    nested: Option<NestedType>,
    required: bool,
    /// It may only be set to null, which some public modules do.
    read_only: bool,
    write_only: bool,
}

struct Blocks {
    nesting: Nesting,
    /// Of the whole collection.
    ty: Type,
    element: Type,
    min_items: u64,
    max_items: u64,
    /// The value when there are no blocks.
    empty: Value,
    entries: Vec<Entry>,
}

struct Entry {
    /// The key of a block in a map.
    label: Option<Str>,
    dynamic: Option<Dynamic>,
    body: Template,
}

struct Dynamic {
    for_each: Expr,
    iterator: Str,
    label: Option<Expr>,
}

impl Template {
    /// Calls `visit` with each expression and the `dynamic` iterators that are in scope there.
    pub fn visit<'t>(
        &'t self,
        iterators: &mut Vec<&'t str>,
        visit: &mut dyn FnMut(&Expr, &[&str]),
    ) {
        for slot in &self.slots {
            match slot {
                Slot::Unset(_) => {}
                Slot::Argument(argument) => visit(&argument.expr, iterators),
                Slot::Blocks(blocks) => {
                    blocks.entries.iter().for_each(|entry| entry.visit(iterators, visit));
                }
            }
        }
    }

    /// The closest place in the source to an attribute path.
    pub fn span_of(&self, path: &Path) -> Option<Span> {
        self.span_within(&path.0)
    }

    fn span_within(&self, steps: &[Step]) -> Option<Span> {
        let [Step::Attr(name) | Step::Key(name), rest @ ..] = steps else { return self.span };
        let inner = match self.keys.binary_search(name).ok().map(|at| &self.slots[at]) {
            Some(Slot::Argument(argument)) => Some(argument.expr.span()),
            Some(Slot::Blocks(Blocks { entries, .. })) => match rest {
                [Step::Index(i), rest @ ..] => usize::try_from(*i)
                    .ok()
                    .and_then(|i| entries.get(i).or(entries.last())?.body.span_within(rest)),
                _ => entries.first().and_then(|entry| entry.body.span_within(rest)),
            },
            _ => None,
        };
        inner.or(self.span)
    }
}

impl Entry {
    fn visit<'t>(&'t self, iterators: &mut Vec<&'t str>, visit: &mut dyn FnMut(&Expr, &[&str])) {
        let outer = iterators.len();
        if let Some(dynamic) = &self.dynamic {
            visit(&dynamic.for_each, iterators);
            iterators.push(&dynamic.iterator);
            dynamic.label.iter().for_each(|label| visit(label, iterators));
        }
        self.body.visit(iterators, visit);
        iterators.truncate(outer);
    }
}
