//! Reuse of the subexpressions that come out the same for every instance and every turn of a loop.
//!
//! Evaluation is deterministic. So a subexpression that finished without reading anything that
//! varies would take the same path and give the same value the next time.

use foldhash::HashMap;
use parking_lot::RwLock;
use wardian_syntax::{Expr, ExprKind, PostfixKind};
use wardian_value::Value;

use super::Evaluator;

/// Results shared by the instances of one block in one module instance, so that
/// `element(a.b[*].id, count.index)` builds its list once.
///
/// Everything but `count`, `each`, `self` and iterators must resolve the same for as long as it is used.
#[derive(Default)]
pub struct Memo {
    /// Holding the expression keeps its identity from being given to another.
    values: RwLock<Option<HashMap<Slot, (Expr, Value)>>>,
}

type Slot = (usize, Option<bool>);

#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Value(&'a Expr),
    /// One result of the conditional with this condition, converted to suit the other.
    Choice(&'a Expr, bool),
}

impl<'a> Key<'a> {
    fn expr(self) -> &'a Expr {
        let (Key::Value(expr) | Key::Choice(expr, _)) = self;
        expr
    }

    fn slot(self) -> Slot {
        (self.expr().identity(), if let Key::Choice(_, side) = self { Some(side) } else { None })
    }

    /// Whether working it out again can cost more than looking it up.
    fn is_costly(self) -> bool {
        let Key::Value(expr) = self else { return true };
        match expr.kind() {
            ExprKind::Postfix(_, steps) => {
                steps.iter().any(|step| matches!(step.kind, PostfixKind::Splat(_)))
            }
            ExprKind::Group(_) | ExprKind::Unary(..) | ExprKind::JsonString(_) => false,
            _ => true,
        }
    }
}

/// The outermost thing that varies and that has been read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reach(usize);

impl Reach {
    /// Something that differs between instances or between calls.
    pub const INSTANCE: Reach = Reach(0);

    pub fn binding(position: usize) -> Reach {
        Reach(position + 1)
    }

    pub fn extend(&mut self, other: Reach) {
        *self = other.min(*self);
    }
}

impl Default for Reach {
    fn default() -> Self {
        Reach(usize::MAX)
    }
}

impl Evaluator<'_> {
    fn memo(&self) -> Option<&Memo> {
        self.scope
            .and_then(|scope| scope.memo())
            .or((!self.bindings.is_empty()).then_some(&self.own_memo))
    }

    /// The result of `evaluate`, and whether it read only what stays the same from here.
    pub(super) fn tracked<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let outer = std::mem::take(&mut self.reach);
        let result = evaluate(self);
        let steady = self.reach >= Reach::binding(self.bindings.len());
        self.reach.extend(outer);
        (result, steady)
    }

    pub(super) fn remembered(
        &mut self,
        key: Key<'_>,
        evaluate: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let Some(memo) = self.memo().filter(|_| key.is_costly()) else { return evaluate(self) };
        if let Some((_, value)) =
            memo.values.read().as_ref().and_then(|values| values.get(&key.slot()))
        {
            return value.clone();
        }
        let errors_before = self.errors.len();
        let (value, steady) = self.tracked(evaluate);
        let succeeded = self.errors.len() == errors_before && self.fatal.is_empty();
        if let Some(memo) = self.memo().filter(|_| steady && succeeded) {
            memo.values
                .write()
                .get_or_insert_default()
                .insert(key.slot(), (key.expr().clone(), value.clone()));
        }
        value
    }
}
