//! `condition ? a : b`. Both results are evaluated, since the type and marks come from both.

use std::cmp::{max_by_key, min_by_key};

use wardian_syntax::{Branch, Expr, Span};
use wardian_value::{Fields, Marks, Refinements, Type, Value, convert, unify};

use super::access::Shape;
use super::operator::range;
use super::{Evaluator, Key, Reads};

/// The outcome of a condition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    Known(bool),
    Unknown,
    Failed,
}

/// One branch of a chain, evaluated.
struct Arm {
    /// Whether all conditions before it are false.
    reached: bool,
    decision: Decision,
    marks: Marks,
    result: Value,
    condition_reads: Reads,
    result_reads: Reads,
}

impl Evaluator<'_> {
    pub(super) fn decide(&mut self, condition: &Expr) -> (Decision, Marks) {
        let value = self.value(condition);
        if !value.is_known() {
            return (Decision::Unknown, value.marks());
        }
        let truth = self.require(
            &value,
            &Type::Bool,
            "Invalid condition",
            "The condition",
            condition.span(),
        );
        let decision =
            truth.and_then(|truth| truth.as_bool()).map_or(Decision::Failed, Decision::Known);
        (decision, value.marks())
    }

    pub(super) fn conditional(&mut self, branches: &[Branch], otherwise: &Expr) -> Value {
        let mut reached = true;
        let mut arms = Vec::with_capacity(branches.len());
        for Branch { condition, result } in branches {
            let ((decision, marks), condition_reads) =
                self.tracked(|it| it.branch(reached, |it| it.decide(condition)));
            let taken = reached && decision == Decision::Known(true);
            let (result, result_reads) = self.tracked(|it| it.branch(taken, |it| it.value(result)));
            arms.push(Arm { reached, decision, marks, result, condition_reads, result_reads });
            reached &= decision == Decision::Known(false);
        }

        let (mut rest, mut reads) = self.tracked(|it| it.branch(reached, |it| it.value(otherwise)));
        for (arm, branch) in arms.iter().zip(branches).rev() {
            reads.add(arm.result_reads);
            let span = branch.result.span().to(otherwise.span());
            let choose = |evaluator: &mut Self| {
                evaluator.reads.add(reads);
                evaluator.choose(arm.decision, &arm.result, &rest, span)
            };
            rest = self.branch(arm.reached, |evaluator| {
                let errors_before = evaluator.errors.len();
                let chosen = match arm.decision {
                    // Unifying large results is costly, and comes out the same even if the condition varies.
                    Decision::Known(side) => {
                        evaluator.remembered(Key::Choice(&branch.condition, side), choose)
                    }
                    _ => choose(evaluator),
                };
                let failed =
                    arm.decision == Decision::Failed || evaluator.errors.len() > errors_before;
                if failed {
                    chosen
                } else {
                    chosen.marked(arm.marks | arm.result.marks() | rest.marks())
                }
            });
            reads.add(arm.condition_reads);
        }
        rest
    }

    fn choose(&mut self, decision: Decision, then: &Value, otherwise: &Value, span: Span) -> Value {
        const SUMMARY: &str = "Inconsistent conditional result types";
        let in_secret = self.context.secret;
        let secret = || in_secret || (then.deep_marks() | otherwise.deep_marks()).is_hidden();
        let Some(ty) = result_type(then, otherwise) else {
            return self.fail(SUMMARY, span, || {
                let difference = difference(then.type_ref(), otherwise.type_ref(), secret());
                format!("The two results must have one type, or convert to one. {difference}")
            });
        };
        let chosen = match decision {
            Decision::Failed => return Value::unknown(ty),
            Decision::Unknown => return one_of(ty, then, otherwise),
            Decision::Known(true) => then,
            Decision::Known(false) => otherwise,
        };
        if *chosen.type_ref() == ty {
            return chosen.clone();
        }
        convert(chosen, &ty).unwrap_or_else(|error| {
            self.fail(SUMMARY, span, || {
                // It may name the attributes of either result.
                let reason = if secret() { String::new() } else { format!(": {error}") };
                format!("The chosen result does not convert to the type of both{reason}.")
            });
            Value::unknown(ty)
        })
    }
}

fn result_type(then: &Value, otherwise: &Value) -> Option<Type> {
    let untyped = |value| Shape::of(value) == Shape::Dynamic;
    let bare_null = |value: &Value| value.is_null() && value.marks().is_empty();
    match (untyped(then), untyped(otherwise)) {
        (true, _) if bare_null(then) => Some(otherwise.ty()),
        (_, true) if bare_null(otherwise) => Some(then.ty()),
        (true, _) | (_, true) => Some(Type::Dynamic),
        _ if then.type_ref() == otherwise.type_ref() => Some(then.ty()),
        _ => unify(&[then.ty(), otherwise.ty()]),
    }
}

/// What can be promised of a value that will be either `a` or `b`.
fn one_of(ty: Type, a: &Value, b: &Value) -> Value {
    if a.is_null() && b.is_null() {
        return Value::null(ty);
    }
    let mut refinements =
        Refinements { not_null: a.is_never_null() && b.is_never_null(), ..Refinements::default() };
    if a.type_ref() == b.type_ref() {
        let lengths = |value: &Value| {
            value.length_bounds().filter(|_| !value.is_known() || value.known_length().is_some())
        };
        let ((a_min, a_max), (b_min, b_max)) = (range(a), range(b));
        refinements.min = a_min
            .zip(b_min)
            .map(|(a, b)| min_by_key(a, b, |min| (min.value.clone(), !min.inclusive)));
        refinements.max = a_max
            .zip(b_max)
            .map(|(a, b)| max_by_key(a, b, |max| (max.value.clone(), max.inclusive)));
        if let Some(((a_min, a_max), (b_min, b_max))) = lengths(a).zip(lengths(b)) {
            refinements.min_length = a_min.min(b_min);
            refinements.max_length = a_max.zip(b_max).map(|(a, b)| a.max(b));
        }
    }
    Value::refined(ty, refinements)
}

/// Says where two types that do not unify first part ways. The names of attributes may be `secret`.
fn difference(then: &Type, otherwise: &Type, secret: bool) -> String {
    let clash = |a: &Type, b: &Type| unify(&[a.clone(), b.clone()]).is_none();
    match (then, otherwise) {
        (Type::Object(_), Type::Object(_)) if secret => {
            "They are objects with different attributes.".into()
        }
        (Type::Object(a), Type::Object(b)) => {
            let only = |one: &Fields<Type>, other: &Fields<Type>, side| {
                let name = one.keys().iter().find(|name| other.get(name).is_none())?;
                Some(format!("Only the {side} result has the attribute {name:?}."))
            };
            let inner = || {
                let ((name, a), b) = a.iter().zip(b.values()).find(|((_, a), b)| clash(a, b))?;
                Some(format!("They differ in the attribute {name:?}. {}", difference(a, b, secret)))
            };
            only(a, b, "true").or_else(|| only(b, a, "false")).or_else(inner).unwrap_or_default()
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() != b.len() => {
            format!(
                "They have {} and {} elements, which are not all of one type.",
                a.len(),
                b.len()
            )
        }
        _ => match then.children().iter().zip(otherwise.children()).find(|(a, b)| clash(a, b)) {
            Some((a, b)) if then.keyword() == otherwise.keyword() => {
                format!("Their elements differ. {}", difference(a, b, secret))
            }
            _ => format!("The true result has the type {then}, and the false one {otherwise}."),
        },
    }
}
