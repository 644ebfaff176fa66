//! A bound on the values that are written out: to a provider, the plan's text and the state.

use wardian_syntax::{Diagnostic, Span};
use wardian_value::Value;

/// Lower than what an expression may produce, since parts are shared there and cost nothing.
const MAX_WRITTEN_COUNT: usize = 4_000_000;

pub fn check_written(value: &Value, span: Span) -> Result<(), Diagnostic> {
    if value.count() <= MAX_WRITTEN_COUNT {
        return Ok(());
    }
    let detail = format!(
        "An argument or a root module's output can have {MAX_WRITTEN_COUNT} elements, at all \
         depths together. Pass only the parts that are needed."
    );
    Err(Diagnostic::error("Value too large", detail).at(span))
}
