//! HCL, in its native and JSON syntaxes: text in, trees and diagnostics out.
//!
//! Parsing never fails outright and never panics. A file yields whatever could be understood,
//! together with every error found. Nothing here evaluates an expression or touches a file.

mod body;
mod diagnostic;
mod expr;
mod format;
mod json;
mod lexer;
mod parser;
mod source;
#[cfg(test)]
mod tests;

pub use body::{Attribute, Block, Body, Content, Item};
pub use diagnostic::{Diagnostic, Diagnostics, Severity, suggest};
pub use expr::{
    Access, BinaryOp, Branch, Call, Expr, ExprKind, For, JsonString, Loop, Part, Postfix,
    PostfixKind, Traversal, TraversalStep, UnaryOp,
};
pub use format::{format, format_file, lay_out};
pub use lexer::is_identifier;
pub use source::{FileId, MAX_FILE_BYTES, Position, Sources, Span};

use parser::{Location, Parser};

/// How deep blocks and expressions may nest. Chains of operators, of conditionals and of attribute
/// accesses are stored flat, so they can be any length.
pub const MAX_NESTING: usize = 256;

/// Parses a configuration or variables file: as JSON if `name` ends in `.json`.
pub fn parse_file(sources: &Sources, name: &str, bytes: &[u8]) -> (Body, Diagnostics) {
    let text = match source::decode(sources, name, bytes) {
        Ok(text) => text,
        Err(error) => return (Body::empty(Span::start_of(sources.add(name, ""))), error.into()),
    };
    let file = sources.add(name, text);
    if name.ends_with(".json") {
        json::parse_file(file, text)
    } else {
        Parser::code(text, Location::start_of(file)).file()
    }
}

/// Parses one expression, such as the value of a `-var` flag.
pub fn parse_expression(sources: &Sources, name: &str, text: &str) -> Result<Expr, Diagnostics> {
    let text = source::accept(name, text)?;
    Ok(Parser::code(text, Location::start_of(sources.add(name, text))).whole_expression()?)
}

/// Parses text in which only `${` and `%{` are special. A repeated call reuses the first result.
pub fn parse_template(sources: &Sources, name: &str, text: &str) -> Result<Expr, Diagnostics> {
    let text = source::accept(name, text)?;
    Ok(sources.template(name, text, |file| {
        Parser::template(text, Location::start_of(file)).whole_template()
    })?)
}
