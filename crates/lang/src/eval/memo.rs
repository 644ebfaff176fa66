//! Reuse of the subexpressions that come out the same for many instances, or many turns of a loop.
//!
//! Evaluation is deterministic. So a subexpression gives the same value again for as long as
//! everything that it read stays as it was, and the evaluator keeps track of what that is.

use foldhash::HashMap;
use parking_lot::RwLock;
use wardian_syntax::{Expr, ExprKind, PostfixKind};
use wardian_value::Value;

use super::{Binding, Evaluator};

/// Results shared by the instances of one block in one module instance, so that
/// `element(a.b[*].id, count.index)` builds its list once.
///
/// Everything but `count`, `each`, `self` and iterators must resolve the same for as long as it is used.
#[derive(Default)]
pub struct Memo(RwLock<Option<HashMap<Slot, Kept>>>);

/// Results for the loops of one evaluation. The number of bindings tells apart the levels of a
/// template that calls itself.
#[derive(Default)]
pub(super) struct LoopMemo {
    results: Option<HashMap<(Slot, usize), Kept>>,
    /// For each binding, a number that no other binding of this evaluation has had.
    stamps: Vec<u64>,
    bindings_made: u64,
}

type Slot = (usize, Option<bool>);

struct Kept {
    /// Keeps the identity in the slot from being given to another expression.
    _expr: Expr,
    value: Value,
    reads: Reads,
    /// That of the innermost binding read. While it lasts, so do all outside it.
    stamp: Option<u64>,
}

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

/// The things that can vary and that have been read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Reads {
    /// One bit for each position in the stack of bindings.
    bindings: u32,
    instance: bool,
    unrepeatable: bool,
}

impl Reads {
    const NOTHING: Reads = Reads { bindings: 0, instance: false, unrepeatable: false };
    /// Something that differs between instances.
    pub const INSTANCE: Reads = Reads { instance: true, ..Reads::NOTHING };
    /// Something that may differ each time.
    pub const UNREPEATABLE: Reads = Reads { unrepeatable: true, ..Reads::NOTHING };

    pub fn binding(position: usize) -> Reads {
        bit(position).map_or(Reads::UNREPEATABLE, |bindings| Reads { bindings, ..Reads::NOTHING })
    }

    pub fn add(&mut self, other: Reads) {
        self.bindings |= other.bindings;
        self.instance |= other.instance;
        self.unrepeatable |= other.unrepeatable;
    }

    fn innermost(self) -> Option<usize> {
        self.bindings.checked_ilog2().map(|position| position as usize)
    }
}

fn bit(position: usize) -> Option<u32> {
    1_u32.checked_shl(position.try_into().ok()?)
}

impl LoopMemo {
    fn stamp(&self, reads: Reads) -> Option<u64> {
        self.stamps.get(reads.innermost()?).copied()
    }
}

impl Evaluator<'_> {
    /// Evaluates `body` with one more binding.
    pub(super) fn binding<T>(&mut self, binding: Binding, body: impl FnOnce(&mut Self) -> T) -> T {
        self.loops.bindings_made += 1;
        self.loops.stamps.push(self.loops.bindings_made);
        self.bindings.push(binding);
        let result = body(self);
        self.bindings.pop();
        self.loops.stamps.pop();
        self.reads.bindings &= !bit(self.bindings.len()).unwrap_or(0);
        result
    }

    /// The result of `evaluate`, and what it read.
    pub(super) fn tracked<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Reads) {
        let outer = std::mem::take(&mut self.reads);
        let result = evaluate(self);
        let reads = self.reads;
        self.reads.add(outer);
        (result, reads)
    }

    pub(super) fn remembered(
        &mut self,
        key: Key<'_>,
        evaluate: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let shared = self.scope.and_then(|scope| scope.memo());
        if !key.is_costly() || (shared.is_none() && self.bindings.is_empty()) {
            return evaluate(self);
        }
        if let Some(value) = self.recall(key, shared) {
            return value;
        }
        let errors_before = self.errors.len();
        let (value, reads) = self.tracked(evaluate);
        if self.errors.len() == errors_before && self.fatal.is_empty() && !reads.unrepeatable {
            self.keep(key, shared, &value, reads);
        }
        value
    }

    fn recall(&mut self, key: Key<'_>, shared: Option<&Memo>) -> Option<Value> {
        let own = self
            .loops
            .results
            .as_ref()
            .and_then(|results| results.get(&(key.slot(), self.bindings.len())));
        if let Some(kept) = own.filter(|kept| kept.stamp == self.loops.stamp(kept.reads)) {
            self.reads.add(kept.reads);
            return Some(kept.value.clone());
        }
        Some(shared?.0.read().as_ref()?.get(&key.slot())?.value.clone())
    }

    fn keep(&mut self, key: Key<'_>, shared: Option<&Memo>, value: &Value, reads: Reads) {
        let stamp = self.loops.stamp(reads);
        let kept = || Kept { _expr: key.expr().clone(), value: value.clone(), reads, stamp };
        if let Some(shared) = shared.filter(|_| reads == Reads::NOTHING) {
            shared.0.write().get_or_insert_default().insert(key.slot(), kept());
        } else if stamp != self.loops.stamps.last().copied() {
            self.loops
                .results
                .get_or_insert_default()
                .insert((key.slot(), self.bindings.len()), kept());
        }
    }
}
