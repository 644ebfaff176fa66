//! `assert` blocks.

use std::collections::BTreeSet;

use wardian_engine::{error_message, holds};
use wardian_lang::{Condition, Scope, path_step, traversals};
use wardian_report::text;
use wardian_syntax::{Diagnostic, Diagnostics, Traversal, suggest};
use wardian_value::{Str, Value};

use super::names::{Names, first_name};
use super::overlay::{Resolved, overlay};
use crate::Status;

/// A value that takes more is left out of a failure's message.
const MAX_SHOWN_BYTES: usize = 2000;

/// The module's own names, with those of the test file and `output`.
pub struct Asserter<'a> {
    pub module: &'a dyn Scope,
    pub names: &'a Names<'a>,
    /// An object.
    pub outputs: &'a Value,
}

impl Asserter<'_> {
    pub fn check_all(&self, found: &mut Diagnostics) -> Status {
        let status = |condition| match self.check(condition) {
            Ok(None) => Status::Pass,
            Ok(Some(failure)) => {
                found.push(failure);
                Status::Fail
            }
            Err(errors) => {
                found.extend(errors);
                Status::Error
            }
        };
        self.names.run.asserts.iter().map(status).max().unwrap_or_default()
    }

    fn check(&self, assertion: &Condition) -> Result<Option<Diagnostic>, Diagnostics> {
        let at = |summary, detail: &str| {
            Diagnostic::error(summary, [detail, &self.values(assertion)].concat())
                .at(assertion.condition.span())
        };
        let scope = overlay(self.module, |traversal| self.resolve(traversal));
        match holds(assertion, &scope)? {
            Some(true) => Ok(None),
            Some(false) => {
                Ok(Some(at("Test assertion failed", &error_message(assertion, &scope)?)))
            }
            None => {
                let detail = "The condition uses a value that this run leaves unknown. Use \
                              `command = apply`, or override the resource that gives it.";
                Err(at("Unknown condition value", detail).into())
            }
        }
    }

    /// A paragraph with what the condition's references came to.
    fn values(&self, assertion: &Condition) -> String {
        let mut lines = BTreeSet::new();
        traversals(&assertion.condition, &mut |traversal| lines.extend(self.describe(traversal)));
        let lines: String = lines.into_iter().collect();
        if lines.is_empty() { lines } else { format!("\n{lines}") }
    }

    fn describe(&self, traversal: &Traversal) -> Option<String> {
        let (mut value, used) = self.resolve(traversal).ok()?;
        for step in traversal.steps.get(used..)? {
            let inner = value.at(&[path_step(&step.access)?]);
            value = inner
                .map(|it| it.clone().marked(value.marks()))
                .or_else(|| (!value.is_known()).then(|| value.clone()))?;
        }
        let mut shown = Vec::new();
        text::value(&mut shown, &value).ok().filter(|()| shown.len() <= MAX_SHOWN_BYTES)?;
        let source = self.module.sources().text(traversal.span.file);
        let shown = String::from_utf8_lossy(&shown).trim_end().replace('\n', "\n  ");
        Some(format!("\n  {} is {shown}", source.get(traversal.span.range())?))
    }

    fn resolve(&self, traversal: &Traversal) -> Resolved {
        let declared = self.names.module;
        match (traversal.root.as_str(), first_name(traversal)) {
            ("output", Some(name)) => {
                self.outputs.get(name).map(|it| (it.clone(), 1)).ok_or_else(|| {
                    let hint = suggest(name, declared.outputs.keys().map(Str::as_str));
                    let detail = format!("The module has no output {name:?}.{hint}");
                    Diagnostic::error("Reference to undeclared output", detail).at(traversal.span)
                })
            }
            ("var", Some(name)) if declared.variables.contains_key(name) => {
                self.module.resolve(traversal)
            }
            _ => match self.names.own(traversal) {
                Some(value) => Ok((value?, 1)),
                None => self.module.resolve(traversal),
            },
        }
    }
}
