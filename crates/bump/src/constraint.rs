//! Rewrites a version constraint so that it allows one more version, in the style it has.

use wardian_addr::version::{Constraint, Version};
use wardian_package::Kind;

/// One comparison, in pieces that join to give its text again.
struct Term<'a> {
    text: &'a str,
    before: &'a str,
    operator: &'a str,
    /// Spaces, and any `v`.
    gap: &'a str,
    numbers: Vec<u64>,
    after: &'a str,
}

pub(crate) fn parse(text: &str, kind: Kind) -> Option<Constraint> {
    match kind {
        Kind::Module => Constraint::module(text).ok(),
        Kind::Provider => Constraint::provider(text).ok(),
    }
}

pub(crate) fn allows(text: &str, kind: Kind, version: &Version) -> bool {
    parse(text, kind).is_some_and(|constraint| constraint.allows(version))
}

/// The `!=` or `<=` comparison that rules a version out. Someone chose those against particular
/// releases, whereas `~>`, `<` and `=` only say how far to go without a review.
pub(crate) fn veto<'a>(text: &'a str, kind: Kind, version: &Version) -> Option<&'a str> {
    let deliberate = |term: &&str| term.starts_with("!=") || term.starts_with("<=");
    text.split(',').map(str::trim).filter(deliberate).find(|term| !allows(term, kind, version))
}

/// Changes only the comparisons that `to` fails. `None` if `!=` names it.
pub(crate) fn admit(text: &str, kind: Kind, to: &Version) -> Option<String> {
    if allows(text, kind, to) {
        return Some(text.to_owned());
    }
    if !to.pre.is_empty() || !to.build.is_empty() {
        // Only its exact name selects such a version.
        let exact = to.to_string();
        let is_it = |term: &str| term.trim().strip_prefix("!=").map(str::trim) == Some(&exact);
        return (!text.split(',').any(is_it)).then_some(exact);
    }
    let terms = text.split(',').map(Term::split).map(|term| match allows(term.text, kind, to) {
        true => Some(term.text.to_owned()),
        false => term.moved(to),
    });
    Some(terms.collect::<Option<Vec<_>>>()?.join(","))
}

impl<'a> Term<'a> {
    fn split(text: &'a str) -> Self {
        let take = |text: &'a str, belongs: fn(char) -> bool| {
            text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
        };
        let (before, rest) = take(text, char::is_whitespace);
        let (operator, rest) = take(rest, |c| "~<>=!".contains(c));
        let (gap, rest) = take(rest, |c| !c.is_ascii_digit());
        let (version, after) = take(rest, |c| !c.is_whitespace());
        let (numbers, _) = take(version, |c| c.is_ascii_digit() || c == '.');
        let numbers = numbers.split('.').map(|number| number.parse().unwrap_or(0)).collect();
        Self { text, before, operator, gap, numbers, after }
    }

    fn moved(&self, to: &Version) -> Option<String> {
        let Self { before, mut operator, gap, after, .. } = *self;
        let significant = |numbers: &[u64]| numbers.iter().rposition(|n| *n > 0).unwrap_or(0) + 1;
        let mut numbers = vec![to.major, to.minor, to.patch];
        let mut length = self.numbers.len();
        match operator {
            "!=" => return None,
            "~>" | ">=" => {}
            ">" => operator = ">=",
            // The ceiling stays as round as it was: `< 2.0` becomes `< 3.0`, and `< 1.5` `< 1.8`.
            "<" => {
                numbers.truncate(significant(&self.numbers));
                let last = numbers.last_mut()?;
                *last = last.checked_add(1)?;
            }
            _ => length = length.max(significant(&numbers)),
        }
        numbers.resize(length, 0);
        let version = numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
        Some([before, operator, gap, &version, after].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_keeps_its_style() {
        for (text, to, expected) in [
            ("1.2.0", "1.3.1", "1.3.1"),
            ("= v1.2", "1.3.0", "= v1.3"),
            ("1.2", "1.3.1", "1.3.1"),
            ("~> 1.2", "1.9.0", "~> 1.2"),
            ("~>1.2", "2.3.4", "~>2.3"),
            ("~> 1.2.0", "1.3.4", "~> 1.3.4"),
            (">= 1.0,  < 2.0.0 ", "2.4.0", ">= 1.0,  < 3.0.0 "),
            ("< 1.5", "1.7.2", "< 1.8"),
            ("~> 1.2.0, != 1.2.3, <= 1.9", "1.4.0", "~> 1.4.0, != 1.2.3, <= 1.9"),
            (">= 1.0, <= 1.2", "1.2.1", ">= 1.0, <= 1.2.1"),
            ("> 1.4, < 2", "1.3.2", ">= 1.3, < 2"),
            ("1.4.0-rc.1", "1.4.0", "1.4.0"),
            ("~> 1.2", "2.0.0-rc.1", "2.0.0-rc.1"),
            ("~> 1.2, != 1.4", "1.4.0", "refused"),
        ] {
            let new = admit(text, Kind::Module, &to.parse().unwrap());
            assert_eq!(new.as_deref().unwrap_or("refused"), expected, "{text} to {to}");
        }
    }
}
