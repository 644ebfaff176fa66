//! Bounds on what one expression may cost, so that a mistake is an error and not an exhausted machine.

use std::cell::Cell;

use wardian_functions::MAX_STRING_BYTES;
use wardian_syntax::{Diagnostic, Span};
use wardian_value::{Constraint, MAX_COUNT, MAX_DEPTH, MAX_WEIGHT, PathError, Value};

use super::Evaluator;

/// Turns of `for` and splat loops, however they nest, and elements that functions make from nothing.
const MAX_STEPS: usize = 10_000_000;
/// What rendering a template file costs, in steps.
pub(super) const TEMPLATE_STEPS: usize = 20;
/// No further template starts inside this many unfinished subexpressions.
const MAX_TEMPLATE_DEPTH: usize = 1024;

/// What one turn of a loop takes from an allowance, which counts about one for each byte built.
const STEP_COST: u64 = 64;

thread_local! {
    static ALLOWANCE: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// Runs `work`, in which all constant expressions together may build about `bytes`.
///
/// The other limits hold for each expression, which does not bound the cost of a stranger's files.
pub fn with_constant_allowance<T>(bytes: u64, work: impl FnOnce() -> T) -> T {
    let outer = ALLOWANCE.replace(bytes);
    let result = work();
    ALLOWANCE.set(outer);
    result
}

/// Makes a default fit its type. What that adds to it is taken from the allowance.
pub(crate) fn fit_default(constraint: &Constraint, default: &Value) -> Result<Value, PathError> {
    let left = ALLOWANCE.get();
    let granted = left.min(MAX_WEIGHT);
    let mut room = granted;
    let fitted = constraint.apply_within(default, &mut room);
    ALLOWANCE.set(left - (granted - room));
    fitted
}

#[derive(Default)]
pub(super) struct Budget {
    /// Subexpressions begun and not finished.
    pub depth: usize,
    steps: usize,
    spent: bool,
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.spent
    }
}

impl Evaluator<'_> {
    /// Ends the evaluation if `exceeded`. Returns whether it may go on.
    fn limit(&mut self, exceeded: bool, span: Span, detail: impl FnOnce() -> String) -> bool {
        if exceeded && !self.budget.spent {
            self.budget.spent = true;
            self.abort(Diagnostic::error("Expression exceeds a limit", detail()).at(span));
        }
        !self.budget.spent
    }

    /// Whether a constant's allowance has `needed` left. Takes `spent` from it.
    fn may_afford(&mut self, needed: u64, spent: u64, span: Span) -> bool {
        if self.scope.is_some() {
            return true;
        }
        let left = ALLOWANCE.get();
        ALLOWANCE.set(left.saturating_sub(spent));
        self.limit(needed > left, span, || {
            "The constant values up to here are too large to work out. Use a local value.".into()
        })
    }

    pub(super) fn may_step(&mut self, steps: usize, span: Span) -> bool {
        let cost = steps as u64 * STEP_COST;
        if !self.may_afford(cost, cost, span) {
            return false;
        }
        self.budget.steps += steps;
        self.limit(self.budget.steps > MAX_STEPS, span, || {
            format!("The loops of this expression take over {MAX_STEPS} steps. Replace a nested search with a map.")
        })
    }

    /// A function such as `setproduct` is a loop too, by as much as it outgrows its arguments.
    pub(super) fn count_growth(&mut self, arguments: &[Value], result: &Value, span: Span) {
        let given: u64 = arguments.iter().map(Value::weight).sum();
        if let growth @ 1.. = (result.children().len() as u64).saturating_sub(given) {
            self.may_step(growth as usize, span);
        }
    }

    pub(super) fn may_start_template(&mut self, span: Span) -> bool {
        self.limit(self.budget.depth > MAX_TEMPLATE_DEPTH, span, || {
            format!("Templates here call each other over {MAX_TEMPLATE_DEPTH} expressions deep. End the recursion sooner.")
        })
    }

    pub(super) fn may_hold_text(&mut self, bytes: usize, span: Span) -> bool {
        if !self.may_afford(bytes as u64, 0, span) {
            return false;
        }
        self.limit(bytes > MAX_STRING_BYTES, span, || {
            format!("This string would be over {} MiB long.", MAX_STRING_BYTES >> 20)
        })
    }

    pub(super) fn may_weigh(&mut self, weight: u64, span: Span) -> bool {
        self.limit(weight > MAX_WEIGHT, span, || {
            format!("Written out, this value would be over {} MiB.", MAX_WEIGHT >> 20)
        })
    }

    pub(super) fn within_limits(&mut self, value: Value, span: Span) -> Value {
        let too_deep = || format!("This value is nested more than {MAX_DEPTH} levels deep.");
        let too_many = || format!("Written out, this value would have over {MAX_COUNT} elements.");
        let fits = self.limit(value.depth() > MAX_DEPTH, span, too_deep)
            && self.limit(value.count() > MAX_COUNT, span, too_many)
            && self.may_weigh(value.weight(), span)
            && self.may_afford(value.weight(), value.weight(), span);
        if fits { value } else { Value::dynamic() }
    }
}
