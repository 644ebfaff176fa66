//! What policies judge, and what their messages may say about it.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use regorus::Value;

use crate::Error;
use crate::builtins::{elements, text};

const MASK: &str = "(sensitive)";
/// Masking a shorter text would garble messages, and show what the text is.
const SHORTEST_SECRET: usize = 4;

pub struct Subject {
    pub(crate) plan: Value,
    pub(crate) facts: Value,
}

impl Subject {
    /// The plan is `input`, exactly as other tools see it. The facts are `data.wardian`.
    pub fn new(plan: &[u8], facts: &serde_json::Value) -> Result<Self, Error> {
        let invalid = |error: serde_json::Error| Error::NotAPlan(error.to_string());
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = plan {
            return Err(Error::NotAPlan("it is in UTF-16; save it as UTF-8".into()));
        }
        let plan = plan.strip_prefix(b"\xef\xbb\xbf").unwrap_or(plan);
        let plan: Value = serde_json::from_slice(plan).map_err(invalid)?;
        // A state has the same version and no changes, so every policy would pass it.
        if plan["format_version"] == Value::Undefined || plan["planned_values"] == Value::Undefined
        {
            return Err(Error::NotAPlan("it lacks `format_version` or `planned_values`".into()));
        }
        Ok(Self { plan, facts: serde::Deserialize::deserialize(facts).map_err(invalid)? })
    }

    fn changes(&self) -> Vec<&Value> {
        elements(&self.plan["resource_changes"]).unwrap_or_default()
    }

    pub(crate) fn addresses(&self) -> Addresses<'_> {
        Addresses(
            self.changes().into_iter().filter_map(|change| text(&change["address"])).collect(),
        )
    }

    pub(crate) fn secrets(&self) -> Result<Secrets, Error> {
        let (plan, mut found) = (&self.plan, BTreeSet::new());
        let drift = elements(&plan["resource_drift"]).unwrap_or_default();
        let resources = self.changes().into_iter().chain(drift).map(|it| &it["change"]);
        for change in resources.chain(members(&plan["output_changes"]).map(|(_, change)| change)) {
            collect(&change["before"], &change["before_sensitive"], &mut found);
            collect(&change["after"], &change["after_sensitive"], &mut found);
        }
        for (name, variable) in members(&plan["configuration"]["root_module"]["variables"]) {
            collect(&plan["variables"][name]["value"], &variable["sensitive"], &mut found);
        }
        // Data sources are found only here.
        let mut modules = vec![&plan["prior_state"]["values"]["root_module"]];
        while let Some(module) = modules.pop() {
            modules.extend(elements(&module["child_modules"]).unwrap_or_default());
            for resource in elements(&module["resources"]).unwrap_or_default() {
                collect(&resource["values"], &resource["sensitive_values"], &mut found);
            }
        }
        AhoCorasick::new(found).map(Secrets).map_err(|error| Error::NotAPlan(error.to_string()))
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    value.as_object().into_iter().flat_map(|object| object.iter())
}

/// `marks` has the shape of `value`, with `true` for each sensitive part.
fn collect(value: &Value, marks: &Value, found: &mut BTreeSet<String>) {
    let is_all = matches!(marks, Value::Bool(true));
    match value {
        _ if matches!(marks, Value::Undefined | Value::Bool(false)) => {}
        Value::Object(object) => {
            object.iter().for_each(|(key, inner)| {
                collect(inner, if is_all { marks } else { &marks[key] }, found)
            });
        }
        Value::Array(array) => {
            let each = |(at, inner)| collect(inner, if is_all { marks } else { &marks[at] }, found);
            array.iter().enumerate().for_each(each);
        }
        Value::String(_) | Value::Number(_) if is_all => {
            // A message that prints a whole object has the text as JSON writes it.
            let json = serde_json::to_string(value).unwrap_or_default();
            let forms = [json.trim_matches('"'), text(value).unwrap_or_default()];
            found.extend(
                forms.into_iter().filter(|form| form.len() >= SHORTEST_SECRET).map(String::from),
            );
        }
        _ => {}
    }
}

/// A policy sees sensitive values, and may quote one in a message.
pub(crate) struct Secrets(AhoCorasick);

impl Secrets {
    pub fn mask(&self, message: &str) -> String {
        let mut spans: Vec<_> =
            self.0.find_overlapping_iter(message).map(|it| (it.start(), it.end())).collect();
        spans.sort_unstable();
        let (mut masked, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                masked += &message[done..start];
                masked += MASK;
            }
            done = done.max(end);
        }
        masked + &message[done..]
    }
}

/// The plan's instances.
pub(crate) struct Addresses<'a>(pub(crate) HashSet<&'a str>);

impl Addresses<'_> {
    /// Those that a message names, since conftest's convention gives a finding no other address.
    pub fn named_in(&self, message: &str) -> Vec<String> {
        let (mut named, mut rest) = (BTreeSet::<&&str>::new(), message);
        while let Some(start) = rest.find(is_word) {
            let (word, after) = rest[start..].split_at(address_length(&rest[start..]));
            // What follows an address may be an attribute, or the end of a sentence.
            let ends = word.rmatch_indices('.').map(|(at, _)| at);
            named.extend(
                [word.len()].into_iter().chain(ends).find_map(|end| self.0.get(&word[..end])),
            );
            rest = after;
        }
        named.into_iter().map(|address| (*address).to_owned()).collect()
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// How much of the text is names, dots and keys in brackets.
fn address_length(text: &str) -> usize {
    enum Within {
        Name,
        Brackets,
        Quotes,
        Escape,
    }
    let (mut within, mut length) = (Within::Name, 0);
    for (at, c) in text.char_indices() {
        within = match (within, c) {
            (Within::Name, '[') | (Within::Quotes, '"') | (Within::Brackets, '0'..='9') => {
                Within::Brackets
            }
            (Within::Name, _) if is_word(c) || c == '.' => Within::Name,
            (Within::Brackets, ']') => Within::Name,
            (Within::Quotes, '\\') => Within::Escape,
            (Within::Brackets, '"') | (Within::Quotes | Within::Escape, _) => Within::Quotes,
            (Within::Name | Within::Brackets, _) => break,
        };
        if let Within::Name = within {
            length = at + c.len_utf8();
        }
    }
    length
}
