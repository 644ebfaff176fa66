//! Arithmetic, comparison and logic.

use std::ops::Range;

use wardian_syntax::{BinaryOp, Expr, Span, UnaryOp};
use wardian_value::{Bound, Number, Type, Value, convert};

use super::Evaluator;

const BAD_OPERAND: &str = "Invalid operand";

/// An evaluated operand, and where in the evaluator's list its errors are.
struct Operand {
    value: Value,
    span: Span,
    errors: Range<usize>,
}

impl Evaluator<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &Expr) -> Value {
        let ty = if operator == UnaryOp::Not { Type::Bool } else { Type::Number };
        let value = self.checked(|evaluator| evaluator.value(operand));
        let value = value.and_then(|value| {
            self.require(&value, &ty, BAD_OPERAND, "The operand", operand.span())
        });
        let Some(value) = value else { return Value::unknown(ty) };
        let result = match (value.as_bool(), value.as_number()) {
            (Some(truth), _) => Value::bool(!truth),
            (_, Some(number)) => Value::number(number.neg()),
            _ => Value::unknown_not_null(ty),
        };
        result.marked(value.marks())
    }

    pub(super) fn binary(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> Value {
        let mut left = self.operand(first);
        for (operator, right) in rest {
            let right = self.operand(right);
            let value = self.operate(*operator, &left, &right);
            left = Operand {
                value,
                span: left.span.to(right.span),
                errors: left.errors.start..self.errors.len(),
            };
        }
        left.value
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        let before = self.errors.len();
        let value = self.value(expr);
        Operand { value, span: expr.span(), errors: before..self.errors.len() }
    }

    fn operate(&mut self, operator: BinaryOp, left: &Operand, right: &Operand) -> Value {
        use BinaryOp::*;
        let (operand_type, result_type) = match operator {
            Or | And => (Type::Bool, Type::Bool),
            Equal | NotEqual => (Type::Dynamic, Type::Bool),
            Less | LessOrEqual | Greater | GreaterOrEqual => (Type::Number, Type::Bool),
            Add | Subtract | Multiply | Divide | Remainder => (Type::Number, Type::Number),
        };
        let converted = [left, right].map(|operand| {
            convert(&operand.value, &operand_type).map_err(|error| {
                self.fail(BAD_OPERAND, operand.span, || {
                    format!("This operand is unsuitable: {error}.")
                })
            })
        });
        let [Ok(a), Ok(b)] = converted else { return Value::unknown(result_type) };
        let marks = a.deep_marks() | b.deep_marks();

        if matches!(operator, Or | And)
            && let Some((result, ignores_right)) =
                short_circuit(operator == Or, &a, &b, !left.errors.is_empty())
        {
            self.errors.drain(if ignores_right { right } else { left }.errors.clone());
            return result.marked(marks);
        }
        if !left.errors.is_empty() || !right.errors.is_empty() {
            return Value::unknown(result_type);
        }
        if let Some(null) =
            [left, right].iter().find(|it| operand_type != Type::Dynamic && it.value.is_null())
        {
            self.fail(BAD_OPERAND, null.span, || {
                format!("This operand is null, but must be a {operand_type}.")
            });
            return Value::unknown(result_type);
        }

        let mut arithmetic = |apply: fn(&Number, &Number) -> Result<Number, _>| {
            let Some((a, b)) = a.as_number().zip(b.as_number()) else {
                return Value::unknown_not_null(Type::Number);
            };
            apply(a, b).map(Value::number).unwrap_or_else(|error: wardian_value::NumberError| {
                self.fail("Operation failed", left.span.to(right.span), || {
                    format!("This has no value: {error}.")
                });
                Value::unknown(Type::Number)
            })
        };
        let result = match operator {
            Add => arithmetic(Number::checked_add),
            Subtract => arithmetic(Number::checked_sub),
            Multiply => arithmetic(Number::checked_mul),
            Divide => arithmetic(Number::checked_div),
            Remainder => arithmetic(Number::checked_rem),
            // An operand that decides the result has been dealt with, so both are the same.
            Or | And => a.clone(),
            Equal => truth(a.known_equal(&b)),
            NotEqual => truth(a.known_equal(&b).map(|equal| !equal)),
            Less => truth(less(&a, &b)),
            Greater => truth(less(&b, &a)),
            LessOrEqual => truth(either(less(&a, &b), a.known_equal(&b))),
            GreaterOrEqual => truth(either(less(&b, &a), a.known_equal(&b))),
        };
        result.marked(marks)
    }
}

/// The result of `||` or `&&` if one operand settles it, and whether that is the left one. Only the
/// errors of that operand count. Here, and only here, null is as good as false.
fn short_circuit(
    decisive: bool,
    left: &Value,
    right: &Value,
    left_failed: bool,
) -> Option<(Value, bool)> {
    let known = |value: &Value| value.is_known().then(|| value.as_bool() == Some(true));
    match (known(left), known(right)) {
        (Some(left), _) if left == decisive => Some((Value::bool(decisive), true)),
        (_, Some(right)) if right == decisive => Some((Value::bool(decisive), false)),
        (None, None) if left_failed => None,
        (None, _) => Some((truth(None), true)),
        (_, None) => Some((truth(None), false)),
        _ => None,
    }
}

fn truth(answer: Option<bool>) -> Value {
    answer.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::bool)
}

fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// `a < b`, which the ranges of unknown numbers can settle.
fn less(a: &Value, b: &Value) -> Option<bool> {
    if let Some((a, b)) = a.as_number().zip(b.as_number()) {
        return Some(a < b);
    }
    let ((a_min, a_max), (b_min, b_max)) = (range(a), range(b));
    let below = |max: Option<Bound>, min: Option<Bound>| {
        max.zip(min).is_some_and(|(max, min)| max.value < min.value)
    };
    if below(a_max, b_min) { Some(true) } else { below(b_max, a_min).then_some(false) }
}

/// The least and the greatest that a number can be.
pub(super) fn range(number: &Value) -> (Option<Bound>, Option<Bound>) {
    if let Some(refinements) = number.refinements() {
        return (refinements.min.clone(), refinements.max.clone());
    }
    let exact = number.as_number().map(|value| Bound { value: value.clone(), inclusive: true });
    (exact.clone(), exact)
}
