//! Strings with interpolations and directives.

use wardian_functions::stable_prefix;
use wardian_syntax::{Expr, Loop, Part, Span};
use wardian_value::{Refinements, Str, Type, Value, normalize};

use super::Evaluator;
use super::collection::Progress;
use super::conditional::Decision;

/// The longest start of an unknown string that is remembered.
const MAX_PREFIX_BYTES: usize = 128;

struct Output {
    /// Stops growing at the first unknown part.
    text: String,
    progress: Progress,
    span: Span,
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[Part], span: Span) -> Value {
        let mut output =
            Output { text: String::with_capacity(64), progress: Progress::START, span };
        let succeeded = self.checked(|evaluator| evaluator.parts(parts, &mut output)).is_some();
        let result = if output.progress.known && !self.budget.is_spent() {
            Value::string(output.text)
        } else {
            let prefix = if succeeded { known_prefix(&output.text) } else { Str::default() };
            Value::refined(Type::String, Refinements { prefix, ..Refinements::not_null() })
        };
        result.marked(output.progress.marks)
    }

    fn parts(&mut self, parts: &[Part], output: &mut Output) {
        self.budget.depth += 1;
        for part in parts {
            let start = output.text.len();
            match part {
                Part::Text(text) => self.append(text, output),
                Part::Interpolation(expr) => self.interpolate(expr, output),
                Part::If { condition, then, otherwise } => {
                    self.either(condition, then, otherwise, output)
                }
                Part::For(head, body) => self.each(head, body, output),
            }
            // A directive with anything unknown in it is unknown as a whole.
            if !output.progress.known {
                output.text.truncate(start);
            }
        }
        self.budget.depth -= 1;
    }

    fn append(&mut self, text: &str, output: &mut Output) {
        if output.progress.known && self.may_hold_text(output.text.len() + text.len(), output.span)
        {
            output.text.push_str(text);
        }
    }

    fn interpolate(&mut self, expr: &Expr, output: &mut Output) {
        let value = self.value(expr);
        if !value.is_null() {
            output.progress.marks |= value.marks();
        }
        output.progress.known &= value.is_known();
        if value.is_known() {
            let summary = "Invalid template interpolation value";
            let text = self.require(
                &value,
                &Type::String,
                summary,
                "This part of the string",
                expr.span(),
            );
            self.append(text.as_ref().and_then(Value::as_str).unwrap_or_default(), output);
        }
    }

    fn either(&mut self, condition: &Expr, then: &[Part], otherwise: &[Part], output: &mut Output) {
        let (decision, marks) = self.decide(condition);
        output.progress.marks |= marks;
        output.progress.known &= matches!(decision, Decision::Known(_));
        for (side, parts) in [(true, then), (false, otherwise)] {
            if decision == Decision::Known(side) {
                self.parts(parts, output);
                continue;
            }
            let progress = Progress { known: false, ..Progress::START };
            let mut unused = Output { text: String::new(), progress, span: output.span };
            self.branch(false, |evaluator| evaluator.parts(parts, &mut unused));
            output.progress.marks |= unused.progress.marks;
        }
    }

    fn each(&mut self, head: &Loop, body: &[Part], output: &mut Output) {
        if let Some(collection) = self.iterable(head, &mut output.progress) {
            self.repeat(head, &collection, &mut |evaluator| evaluator.parts(body, output));
        }
    }
}

/// What the string that begins with `text` is certain to begin with once it is normalized.
fn known_prefix(text: &str) -> Str {
    stable_prefix(&normalize(text[..text.floor_char_boundary(MAX_PREFIX_BYTES)].into())).into()
}
