//! Characters as the language counts them: what a reader sees as one.

use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

/// Whether every byte is a character of its own.
fn is_simple(text: &str) -> bool {
    text.is_ascii() && !text.contains('\r')
}

pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut clusters = text.graphemes(true);
    let mut rest = "";
    std::iter::from_fn(move || {
        let cluster = if rest.is_empty() { clusters.next()? } else { rest };
        let end = cluster
            .char_indices()
            .skip(1)
            .find(|&(_, c)| is_joined_consonant(c))
            .map_or(cluster.len(), |(i, _)| i);
        rest = &cluster[end..];
        Some(&cluster[..end])
    })
}

/// Unicode 15.1 began to join the consonants of Brahmic scripts. Terraform counts them apart, as 15.0 did.
fn is_joined_consonant(c: char) -> bool {
    let is_brahmic =
        matches!(c, '\u{900}'..='\u{d7f}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{1bff}');
    is_brahmic && c.is_alphabetic() && !is_combining_mark(c)
}

pub fn count(text: &str) -> usize {
    if is_simple(text) { text.len() } else { split(text).count() }
}

/// Splits `text` after `count` characters, or at its end.
pub fn split_at(text: &str, count: usize) -> (&str, &str) {
    text.split_at(if is_simple(text) {
        count.min(text.len())
    } else {
        split(text).take(count).map(str::len).sum()
    })
}

/// The part of `text` that a string still starts with, whatever is appended and however the two combine.
pub fn stable_prefix(text: &str) -> &str {
    match split(text).last() {
        Some(last) if last.len() > 1 || !"-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(last) => {
            &text[..text.len() - last.len()]
        }
        _ => text,
    }
}
