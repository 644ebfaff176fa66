//! The two expressions of a validation, a precondition, a postcondition or an assertion.

use wardian_lang::{Condition, Scope, eval};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::{Marks, Type, convert};

/// `None` while the answer is unknown.
pub fn holds(rule: &Condition, scope: &dyn Scope) -> Result<Option<bool>, Diagnostics> {
    match convert(&eval(&rule.condition, scope)?, &Type::Bool) {
        Ok(value) if !value.is_null() => Ok(value.as_bool()),
        _ => {
            let detail = "A condition must be true or false.";
            let error = Diagnostic::error("Invalid condition result", detail);
            Err(error.at(rule.condition.span()).into())
        }
    }
}

/// What to say when it does not hold. The text has no secret in it.
pub fn error_message(rule: &Condition, scope: &dyn Scope) -> Result<String, Diagnostics> {
    match convert(&eval(&rule.message, scope)?, &Type::String) {
        Ok(text) if text.marks().intersects(Marks::ALL) => {
            Ok("The error message includes a sensitive value, so it is not shown.".into())
        }
        Ok(text) if !text.is_null() => {
            Ok(text.as_str().unwrap_or("The error message is not known until apply.").trim().into())
        }
        _ => {
            let detail = "An error message must be a string.";
            Err(Diagnostic::error("Invalid error message", detail).at(rule.message.span()).into())
        }
    }
}
