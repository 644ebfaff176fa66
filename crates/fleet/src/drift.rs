//! Tells what changed outside from what is not yet applied. A report holds no values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use wardian_plan::{Action, Change, Plan};
use wardian_value::{Path, Step, Value};

/// Of each object in a line of text.
const ATTRIBUTES_SHOWN: usize = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Objects that are no longer as the state has them.
    pub changed_outside: Vec<Finding>,
    /// What an apply would do only because of those.
    pub repairs: Vec<Finding>,
    /// What an apply would do even if nothing had changed outside.
    pub not_applied: Vec<Finding>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub address: String,
    pub action: String,
    pub attributes: Vec<String>,
}

impl Report {
    /// `unrefreshed` plans again from the stored state alone, and is called only if that matters.
    pub fn of<E>(plan: &Plan, unrefreshed: impl FnOnce() -> Result<Plan, E>) -> Result<Self, E> {
        let changed_outside = Vec::from_iter(plan.drift.iter().filter_map(|change| {
            let found = Finding::of(change)?;
            let action = match change.action {
                Action::Delete => "deleted",
                _ if found.attributes.is_empty() => return None,
                _ => "changed",
            };
            Some(Finding { action: action.into(), ..found })
        }));
        let planned = Vec::from_iter(findings(plan));
        if changed_outside.is_empty() || planned.is_empty() {
            return Ok(Self { changed_outside, repairs: Vec::new(), not_applied: planned });
        }
        let intended = unrefreshed()?;
        let mut intended =
            BTreeMap::from_iter(findings(&intended).map(|it| (it.address.clone(), it)));
        let mut report = Self { changed_outside, ..Self::default() };
        for finding in planned {
            match intended.remove(&finding.address) {
                Some(intended) => report.not_applied.push(intended),
                None => report.repairs.push(finding),
            }
        }
        Ok(report)
    }

    pub fn is_clean(&self) -> bool {
        self.changed_outside.is_empty() && self.not_applied.is_empty()
    }

    /// Those that are not empty, with their titles.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[Finding])> {
        let sections = [
            ("Changed outside", &*self.changed_outside),
            ("To undo that, an apply would", &self.repairs),
            ("Not yet applied", &self.not_applied),
        ];
        sections.into_iter().filter(|(_, findings)| !findings.is_empty())
    }
}

fn findings(plan: &Plan) -> impl Iterator<Item = Finding> {
    let outputs = plan.outputs.iter().filter_map(|(name, output)| {
        let action = verb(output.action)?.into();
        Some(Finding { address: format!("output.{name}"), action, attributes: Vec::new() })
    });
    plan.changes.iter().filter_map(Finding::of).chain(outputs)
}

fn verb(action: Action) -> Option<&'static str> {
    Some(match action {
        Action::NoOp | Action::Read => return None,
        Action::Create => "create",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        Action::Delete => "delete",
        Action::Forget => "forget",
    })
}

impl Finding {
    fn of(change: &Change) -> Option<Self> {
        let otherwise = change.import.as_ref().map(|_| "import");
        let otherwise = otherwise.or(change.previous.as_ref().map(|_| "move"));
        let action = verb(change.action).or(otherwise)?.into();
        let mut attributes = Vec::new();
        if !change.before.is_null() && !change.after.is_null() {
            differences((&change.before, &change.after), &Path::default(), &mut attributes);
        }
        Some(Self { address: change.addr.to_string(), action, attributes })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.address)?;
        match self.attributes.is_empty() {
            true => Ok(()),
            false => {
                write!(f, " ({})", wardian_text::first_few(&self.attributes, ATTRIBUTES_SHOWN))
            }
        }
    }
}

/// Stops at a sensitive value, whose keys may be secret too.
fn differences((old, new): (&Value, &Value), path: &Path, found: &mut Vec<String>) {
    // Providers often read back an empty collection where they were given none.
    let is_empty = |value: &Value| {
        value.is_null()
            || (value.children().is_empty()
                && (value.fields().is_some() || value.elements().is_some()))
    };
    if (is_empty(old) && is_empty(new)) || old.plain() == new.plain() {
        return;
    }
    let is_open = path.is_empty() || !(old.marks() | new.marks()).is_hidden();
    match (old.fields().zip(new.fields()), old.elements().zip(new.elements())) {
        (Some((before, after)), _) if is_open => {
            let names = before.iter().chain(after.iter()).map(|(name, _)| name);
            for name in BTreeSet::from_iter(names) {
                let path = path.join(Step::Attr(name.clone()));
                match old.get(name).zip(new.get(name)) {
                    Some(pair) => differences(pair, &path, found),
                    None => found.push(shown(&path)),
                }
            }
        }
        (_, Some((before, after))) if is_open && before.len() == after.len() => {
            for (pair, index) in before.iter().zip(after).zip(0..) {
                differences(pair, &path.join(Step::Index(index)), found);
            }
        }
        _ => found.push(shown(path)),
    }
}

fn shown(path: &Path) -> String {
    path.to_string().trim_start_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use wardian_value::{Marks, json};

    use super::*;

    #[test]
    fn paths_skip_empty_collections_and_stop_at_secrets() {
        let value = |text| {
            let secret = [Path(vec![Step::Attr("keys".into())])];
            json::read_plain(text).unwrap().mark_paths(&secret, Marks::SENSITIVE)
        };
        let old =
            value(r#"{"keys": {"a": 1}, "rules": [{"port": 1}], "tags": {"a": 1}, "x": null}"#);
        let new = value(r#"{"keys": {"b": 1}, "rules": [{"port": 2}], "tags": {"b": 1}, "x": []}"#);
        let mut found = Vec::new();
        differences((&old, &new), &Path::default(), &mut found);
        assert_eq!(found, ["keys", "rules[0].port", "tags.a", "tags.b"]);
    }
}
