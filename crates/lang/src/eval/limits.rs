//! Bounds on what one expression may cost, so that a mistake is an error and not an exhausted machine.

use wardian_functions::MAX_STRING_BYTES;
use wardian_syntax::{Diagnostic, Span};
use wardian_value::{MAX_DEPTH, MAX_WEIGHT, Value};

use super::Evaluator;

/// Turns of `for` and splat loops, however they nest.
const MAX_STEPS: usize = 10_000_000;
/// What rendering a template file costs, in steps.
pub(super) const TEMPLATE_STEPS: usize = 20;
/// No further template starts inside this many unfinished subexpressions.
const MAX_TEMPLATE_DEPTH: usize = 1024;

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

    pub(super) fn may_step(&mut self, steps: usize, span: Span) -> bool {
        self.budget.steps += steps;
        self.limit(self.budget.steps > MAX_STEPS, span, || {
            format!("The loops of this expression take over {MAX_STEPS} steps. Replace a nested search with a map.")
        })
    }

    pub(super) fn may_start_template(&mut self, span: Span) -> bool {
        self.limit(self.budget.depth > MAX_TEMPLATE_DEPTH, span, || {
            format!("Templates here call each other over {MAX_TEMPLATE_DEPTH} expressions deep. End the recursion sooner.")
        })
    }

    pub(super) fn may_hold_text(&mut self, bytes: usize, span: Span) -> bool {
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
        let fits = self.limit(value.depth() > MAX_DEPTH, span, too_deep)
            && self.may_weigh(value.weight(), span);
        if fits { value } else { Value::dynamic() }
    }
}
