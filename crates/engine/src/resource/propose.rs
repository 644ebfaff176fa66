//! Asks a provider what a configuration would do to an object.

use wardian_lang::IgnoreChanges;
use wardian_provider::{PlanRequest, RemoteObject, check_plan, proposed};
use wardian_value::{Path, PathError, Value};

use super::ignore::{ignoring, reverting};
use super::{Known, Site};
use crate::walk::Attempt;

pub struct Proposal {
    pub planned: Known,
    /// What the provider was given: no marks, and ignored changes undone.
    pub config: Value,
    /// The attributes that change and cannot do so in place.
    pub replace_paths: Vec<Path>,
    /// The result need not be as planned.
    pub is_inexact: bool,
}

impl Site<'_> {
    /// Plans an update of `prior`, or a create if there is none.
    pub fn propose(&self, prior: Option<&Known>, config: &Value) -> Attempt<Proposal> {
        let schema = self.schema();
        let nothing = Known::bare(self.null());
        let prior = prior.unwrap_or(&nothing);
        let ignored =
            self.block().map_or(&IgnoreChanges::None, |block| &block.lifecycle.ignore_changes);
        let marked = ignoring(ignored, schema, &prior.value, config);
        let (given, config) = (config, marked.plain());
        let before = &prior.remote.value;

        let proposed = proposed(schema, before, &schema.without_write_only(&config));
        let request = PlanRequest { prior: &prior.remote, config: &config, proposed: &proposed };
        let mut answer =
            self.accept(self.provider()?.plan(self.subject(), request), &[&marked, &prior.value])?;
        let after = &answer.object.value;
        self.check_type(after, "a plan")?;
        if after.is_null() || !after.is_known() {
            return Err(self.blame("a plan", &PathError::new("is null or unknown as a whole")));
        }
        if answer.is_inexact {
            answer.object.value = schema.without_write_only(&reverting(ignored, before, after));
        } else {
            check_plan(schema, before, &config, after).map_err(|it| self.blame("a plan", &it))?;
        }
        let after = &answer.object.value;

        let is_write_only = |path: &Path| {
            let field = path.0.first().and_then(|step| schema.fields().get(step.name()?));
            field.and_then(|it| it.as_attribute()).is_some_and(|it| it.write_only)
        };
        let present = |value: Option<&Value>| value.filter(|it| !it.is_null()).cloned();
        answer.requires_replace.retain(|path| {
            let changes = present(before.at(&path.0)) != present(after.at(&path.0));
            !before.is_null() && (changes || is_write_only(path))
        });
        // An unchanged object is shared, not held twice.
        let remote = match after == before {
            true => RemoteObject { value: before.clone(), ..answer.object },
            false => answer.object,
        };
        let value = self.conceal_echoes(self.marked_like(remote.value.clone(), &marked), given);
        let planned = Known { value, remote };
        Ok(Proposal {
            planned,
            config,
            replace_paths: answer.requires_replace,
            is_inexact: answer.is_inexact,
        })
    }
}
