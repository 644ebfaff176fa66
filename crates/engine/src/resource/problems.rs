//! A provider's messages, made safe to show.

use wardian_provider::{Problem, Severity};
use wardian_syntax::Diagnostic;
use wardian_value::{Kind, Marks, Value};

use crate::program::Template;

/// Shorter secrets match ordinary words, so they are only replaced where they stand alone.
const SHORTEST_SUBSTRING: usize = 4;

/// Points at the argument that the problem names. Providers do not see marks, so they may quote
/// the marked parts of `given`.
pub fn diagnose(problem: Problem, template: Option<&Template>, given: &[Value]) -> Diagnostic {
    let (summary, detail) = (redact(&problem.summary, given), redact(&problem.detail, given));
    let diagnostic = match problem.severity {
        Severity::Error => Diagnostic::error(summary, detail),
        Severity::Warning => Diagnostic::warning(summary, detail),
    };
    diagnostic.at_opt(template.and_then(|template| template.span_of(&problem.path)))
}

/// Replaces each marked string or number of `given` that occurs in `text`.
pub fn redact(text: &str, given: &[Value]) -> String {
    let mut secrets = Vec::new();
    given.iter().for_each(|value| collect_secrets(value, false, &mut secrets));
    let mut hidden = vec![false; text.len()];
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        for (start, _) in text.match_indices(secret.as_str()) {
            let end = start + secret.len();
            let in_word = text[..start].ends_with(char::is_alphanumeric)
                || text[end..].starts_with(char::is_alphanumeric);
            if secret.len() >= SHORTEST_SUBSTRING || !in_word {
                hidden[start..end].fill(true);
            }
        }
    }
    let mut shown = String::new();
    for (at, character) in text.char_indices() {
        match (hidden[at], at > 0 && hidden[at - 1]) {
            (false, _) => shown.push(character),
            (true, false) => shown.push_str("(sensitive value)"),
            (true, true) => {}
        }
    }
    shown
}

fn collect_secrets(value: &Value, is_inside_secret: bool, secrets: &mut Vec<String>) {
    let is_secret = is_inside_secret || value.marks().intersects(Marks::ALL);
    match value.kind() {
        _ if !is_secret && value.deep_marks().is_empty() => {}
        Kind::Number(number) => secrets.push(number.to_string()),
        // Messages often quote with escapes.
        Kind::String(text) => secrets.extend([text.to_string(), text.escape_debug().to_string()]),
        _ => value.children().iter().for_each(|child| collect_secrets(child, is_secret, secrets)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marked_parts_are_redacted() {
        let secret = |text| Value::string(text).marked(Marks::SENSITIVE);
        let given = Value::tuple(vec![Value::string("plain"), secret("hun\"ter2"), secret("a")]);
        assert_eq!(
            redact(r#"plain "hun\"ter2" and a"#, &[given]),
            r#"plain "(sensitive value)" and (sensitive value)"#
        );
    }
}
