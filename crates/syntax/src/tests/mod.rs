mod bodies;
mod errors;
mod formatting;
mod properties;

use crate::{Body, Diagnostics, Sources, parse_file};

/// A file that has no errors.
fn body(name: &str, text: &str) -> Body {
    let (body, errors) = parse_file(&Sources::default(), name, text.as_bytes());
    assert_eq!(errors, Diagnostics::default());
    body
}

/// The errors of a file, each as `line:column summary: detail`.
fn errors(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let sources = Sources::default();
    let (_, errors) = parse_file(&sources, name, bytes.as_ref());
    let describe = |error: &crate::Diagnostic| match error
        .span
        .map(|span| sources.position(span.file, span.start))
    {
        Some(at) => format!("{}:{} {error}", at.line, at.column),
        None => error.to_string(),
    };
    errors.iter().map(describe).collect()
}
