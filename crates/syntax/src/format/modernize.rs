//! Rewrites the spellings of Terraform 0.11: `"${a}"`, quoted and bare types, and unquoted labels.

use super::Word;
use crate::body::Entry;
use crate::lexer::Kind;
use crate::{Body, Span};

#[derive(Clone, Copy)]
enum Place {
    Header,
    Value,
    VariableType,
}

/// `unwraps` is whether a string that is one interpolation loses its quotes.
pub(super) fn modernize<'a>(words: &[Word<'a>], body: &Body, unwraps: bool) -> Vec<Word<'a>> {
    let mut places = Vec::new();
    find_places(body, true, false, &mut places);
    let mut result = Vec::with_capacity(words.len());
    let mut rest = words;
    for (place, span) in places {
        let mut take_until = |offset: u32| {
            let taken;
            (taken, rest) =
                rest.split_at(rest.iter().take_while(|word| word.start < offset as usize).count());
            taken
        };
        result.extend(take_until(span.start));
        let words = take_until(span.end);
        match place {
            Place::Header => header(words, &mut result),
            Place::VariableType => variable_type(words, &mut result),
            Place::Value => match lone_interpolation(words).filter(|_| unwraps) {
                Some(inner) => unwrapped(inner, &mut result),
                None => result.extend(words),
            },
        }
    }
    result.extend(rest);
    result
}

fn find_places(body: &Body, is_file: bool, is_variable: bool, places: &mut Vec<(Place, Span)>) {
    for entry in body.all_entries() {
        match entry {
            Entry::Attribute(attribute) | Entry::Property(attribute) => {
                let place = if is_variable && attribute.name == "type" {
                    Place::VariableType
                } else {
                    Place::Value
                };
                places.push((place, attribute.expr.span()));
            }
            Entry::Block(block) => {
                places.push((Place::Header, block.span));
                find_places(&block.body, false, is_file && block.kind == "variable", places);
            }
        }
    }
}

fn enclose<'a>(
    open: (Kind, &'a str),
    inner: &[Word<'a>],
    close: (Kind, &'a str),
    result: &mut Vec<Word<'a>>,
) {
    let start = inner.first().map_or(0, |word| word.start);
    let word = |(kind, text)| Word { kind, text, start };
    result.push(word(open));
    result.extend(inner);
    result.push(word(close));
}

fn parenthesize<'a>(inner: &[Word<'a>], result: &mut Vec<Word<'a>>) {
    enclose((Kind::OpenParen, "("), inner, (Kind::CloseParen, ")"), result);
}

fn header<'a>(words: &[Word<'a>], result: &mut Vec<Word<'a>>) {
    for (position, word) in words.iter().enumerate() {
        if position > 0 && word.kind == Kind::Ident {
            enclose(
                (Kind::OpenQuote, "\""),
                &[Word { kind: Kind::Text, ..*word }],
                (Kind::CloseQuote, "\""),
                result,
            );
        } else {
            result.push(*word);
        }
    }
}

fn variable_type<'a>(words: &[Word<'a>], result: &mut Vec<Word<'a>>) {
    let (name, element) = match *words {
        [name @ Word { text: "list" | "map" | "set", .. }] => (name, Some("any")),
        [Word { kind: Kind::OpenQuote, .. }, name @ Word { text: "list" | "map", .. }, _] => {
            (name, Some("string"))
        }
        [Word { kind: Kind::OpenQuote, .. }, name @ Word { text: "string", .. }, _] => (name, None),
        _ => return result.extend(words),
    };
    let name = Word { kind: Kind::Ident, ..name };
    result.push(name);
    if let Some(text) = element {
        parenthesize(&[Word { text, ..name }], result);
    }
}

/// What is between `"${` and `}"`, if those belong together.
fn lone_interpolation<'w, 'a>(words: &'w [Word<'a>]) -> Option<&'w [Word<'a>]> {
    let [quote, open, inner @ .., close, unquote] = words else { return None };
    let frame = [Kind::OpenQuote, Kind::OpenInterpolation, Kind::CloseSequence, Kind::CloseQuote];
    if [quote, open, close, unquote].map(|word| word.kind) != frame {
        return None;
    }
    let mut quotes = 0;
    for word in inner {
        match word.kind {
            Kind::OpenQuote => quotes += 1,
            Kind::CloseQuote => quotes -= 1,
            Kind::OpenInterpolation | Kind::CloseSequence if quotes <= 0 => return None,
            _ => {}
        }
    }
    Some(inner)
}

fn unwrapped<'a>(mut inner: &[Word<'a>], result: &mut Vec<Word<'a>>) {
    while let [Word { kind: Kind::Newline, .. }, rest @ ..]
    | [rest @ .., Word { kind: Kind::Newline, .. }] = inner
    {
        inner = rest;
    }
    let has_parentheses = matches!(
        inner,
        [Word { kind: Kind::OpenParen, .. }, .., Word { kind: Kind::CloseParen, .. }]
    );
    if inner.iter().any(|word| word.kind == Kind::Newline) && !has_parentheses {
        parenthesize(inner, result);
    } else {
        result.extend(inner);
    }
}
