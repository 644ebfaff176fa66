//! Text for people, and the small notations that they write, alike in the client and the registry.

use std::borrow::Borrow;
use std::fmt::Display;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Whether a character can steer a terminal, or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Someone else's text, with a space for each line break and each other unprintable character.
pub fn one_line(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// Like [`one_line`], but only the first `chars` characters.
pub fn excerpt(text: &str, chars: usize) -> String {
    one_line(text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end]))
}

/// `text` as one word of a command that a user will paste.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// Such as `1 rule` or `3 rules`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `a, b and 3 more`.
pub fn first_few(items: &[impl Borrow<str>], shown: usize) -> String {
    match items.split_at_checked(shown) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// One indented line for each item.
pub fn indented(items: impl IntoIterator<Item: Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| format!("  {item}"))).join("\n")
}

/// The number of the line that a byte is on, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The known name that `given` may be a slip for.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing is quadratic in the length, and nobody types a longer name.
    const LONGEST: usize = 128;
    if given.len() > LONGEST {
        return None;
    }
    let tolerance = if given.len() <= 3 { 1 } else { 2 };
    let lowercase = given.to_lowercase();
    known
        .into_iter()
        .filter(|name| *name != given && name.len().abs_diff(given.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&lowercase, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, name)| name)
}

/// Whether a pattern covers the whole text. `*` stands for any characters, slashes included.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let find_all =
        |inner| middle.split('*').try_fold(inner, |it: &str, part| Some(it.split_once(part)?.1));
    inner.and_then(find_all).is_some()
}

/// A length of time in an option or a setting. Months and years have no one length.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse() };
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let positive = signed.ok().and_then(|signed| signed.try_into().ok());
    positive.ok_or("write a number and a unit (s, m, h, d or w), such as 30s, 1h30m or 3d")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_one_plain_line_of_whole_characters() {
        assert_eq!(excerpt("é\n\x1b[2J\u{202e}xyz", 8), "é  [2J x");
        assert_eq!(excerpt("é", 8), "é");
    }

    #[test]
    fn a_list_names_only_what_it_leaves_out() {
        assert_eq!(first_few(&["a", "b"], 2), "a, b");
        assert_eq!(first_few(&["a", "b", "c"], 2), "a, b and 1 more");
    }

    #[test]
    fn a_pattern_covers_the_whole_text() {
        for (pattern, text) in [("a", "a"), ("a*", "a"), ("t/*/v*", "t/x/y/v1"), ("*a*b*", "ab")] {
            assert!(fits(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a*a", "a"), ("t/*/v*", "t/v1"), ("*a*b*", "ba")] {
            assert!(!fits(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn a_duration_needs_a_unit_of_fixed_length() {
        for (text, seconds) in [("0", 0), ("1.5h", 5400), ("1h30m", 5400), ("2w", 1_209_600)] {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "5", "-1s", "1mo", "1y", "soon", "99999999999999999999d"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
