//! Where a file spells out a passphrase. This goes by the text, since a stray quote in one is a
//! likely reason for the diagnostic.

use std::collections::HashSet;
use std::ops::Range;

const WORD: &str = "passphrase";

pub(crate) struct Passphrases<'a> {
    text: &'a str,
    /// The variables and locals that a passphrase in this file is made from.
    ingredients: HashSet<&'a str>,
}

impl<'a> Passphrases<'a> {
    pub fn in_file(text: &'a str) -> Self {
        let direct = assignments(text).filter(|(name, _)| name.contains(WORD));
        let words = direct.flat_map(|(_, value)| text[value].split(|c| !is_name(c) && c != '.'));
        Self { text, ingredients: words.filter_map(referent).collect() }
    }

    pub fn is_held_by(&self, name: &str) -> bool {
        name.contains(WORD) || self.ingredients.contains(name)
    }

    /// Every value of such a name that is more than a reference.
    pub fn literals(&self) -> impl Iterator<Item = Range<usize>> {
        let is_reference =
            |text: &str| referent(text).is_some() && text.chars().all(|c| is_name(c) || c == '.');
        let values = assignments(self.text).filter(|(name, _)| self.is_held_by(name));
        let values =
            values.map(|(_, line)| line).filter(move |it| !is_reference(&self.text[it.clone()]));
        values.map(|line| with_heredoc(self.text, line))
    }
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// The name in `var.NAME` or `local.NAME`.
fn referent(word: &str) -> Option<&str> {
    word.strip_prefix("var.").or(word.strip_prefix("local."))?.split('.').next()
}

/// Each name that is followed by `=` or `:`, with the rest of its line. After one that has
/// "passphrase" in it, the rest of the line is not searched.
fn assignments(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut next = 0;
    text.split_inclusive('\n').flat_map(move |whole| {
        let (start, line) = (next, whole.trim_end());
        next += whole.len();
        let mut is_covered = false;
        line.match_indices(['=', ':']).map_while(move |(at, _)| {
            let before = line[..at].trim_end_matches(['"', ' ', '\t']);
            let name = &before[before.trim_end_matches(is_name).len()..];
            let value = line[at + 1..].trim_start();
            let end = start + line.len();
            (!std::mem::replace(&mut is_covered, name.contains(WORD)))
                .then_some((name, end - value.len()..end))
        })
    })
}

fn with_heredoc(text: &str, line: Range<usize>) -> Range<usize> {
    let Some((_, marker)) = text[line.clone()].split_once("<<") else { return line };
    let (marker, rest) = (marker.trim_start_matches('-'), &text[line.end..]);
    let body = rest.split_inclusive('\n').take_while(|line| line.trim() != marker);
    line.start..line.end + body.map(str::len).sum::<usize>()
}
