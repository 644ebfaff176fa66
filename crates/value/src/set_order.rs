//! The order of a set's members, which `for` expressions and `tolist` make visible.
//!
//! Strings, numbers and bools are in their natural order. Terraform orders anything else by a
//! text rendering of it, which [`render`] reproduces. Unknown members come next, and null last.

use std::cmp::Ordering;
use std::fmt::Write;

use crate::{Kind, Value};

/// Sorts `members` and drops duplicates. Those with anything unknown might differ, so they all stay.
pub(crate) fn arrange(mut members: Vec<Value>) -> Vec<Value> {
    if members.len() < 2 {
        return members;
    }
    if members.iter().all(|member| member.summary().depth == 0) {
        members.sort_by(compare_leaves);
    } else {
        members.sort_by_cached_key(sort_key);
    }
    members.dedup_by(|a, b| a.is_wholly_known() && (a == b || (a.is_null() && b.is_null())));
    members
}

impl Value {
    /// Whether this is a set with a member equal to `wanted`, found by bisection.
    pub fn has_member(&self, wanted: &Value) -> bool {
        let Kind::Set(members) = self.kind() else { return false };
        let found = if members.ty().element().is_some_and(crate::Type::is_primitive) {
            members.binary_search_by(|member| compare_leaves(member, wanted))
        } else {
            members.binary_search_by_key(&sort_key(wanted), sort_key)
        };
        found.is_ok_and(|position| members[position].known_equal(wanted) == Some(true))
    }
}

fn rank(value: &Value) -> u8 {
    match value.kind() {
        Kind::Bool(_) => 0,
        Kind::Number(_) => 1,
        Kind::String(_) => 2,
        Kind::Unknown(_) => 4,
        Kind::Null(_) => 5,
        _ => 3,
    }
}

fn compare_leaves(a: &Value, b: &Value) -> Ordering {
    match (a.kind(), b.kind()) {
        (Kind::String(a), Kind::String(b)) => a.cmp(b),
        (Kind::Number(a), Kind::Number(b)) => a.cmp(b),
        (Kind::Bool(a), Kind::Bool(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)),
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    rank: u8,
    text: String,
    /// The text rounds numbers, so these break its ties.
    numbers: Vec<crate::Number>,
}

fn sort_key(value: &Value) -> SortKey {
    let mut key = SortKey { rank: rank(value), text: String::new(), numbers: Vec::new() };
    render(value, &mut key);
    key
}

fn render(value: &Value, key: &mut SortKey) {
    let (open, close) = match value.kind() {
        Kind::Unknown(_) => return key.text.push('?'),
        Kind::Null(_) => return key.text.push('~'),
        Kind::Bool(value) => return key.text.push(if *value { 'T' } else { 'F' }),
        Kind::String(text) => return quote(text, &mut key.text),
        Kind::Number(number) => {
            key.numbers.push(number.clone());
            return key.text.push_str(&number.to_general(Some(10)));
        }
        Kind::List(_) | Kind::Set(_) => ('[', ']'),
        Kind::Map(_) => ('{', '}'),
        Kind::Tuple(_) | Kind::Object(_) => ('<', '>'),
    };
    key.text.push(open);
    for (position, child) in value.children().iter().enumerate() {
        if let Kind::Map(table) = value.kind() {
            quote(&table.keys()[position], &mut key.text);
            key.text.push(':');
        }
        render(child, key);
        key.text.push(';');
    }
    key.text.push(close);
}

/// Quotes `text` as Go does.
fn quote(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\x07'..='\r' => write!(out, "\\{}", b"abtnvfr"[c as usize - 7] as char),
            ' '..='~' => out.write_char(c),
            '\0'..='\x7f' => write!(out, "\\x{:02x}", c as u32),
            _ if c.is_control() || c.is_whitespace() => write!(out, "\\u{:04x}", c as u32),
            _ => out.write_char(c),
        };
    }
    out.push('"');
}
