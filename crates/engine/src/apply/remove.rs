//! Deletes objects, or forgets them.

use std::sync::Arc;

use wardian_plan::{Action, Activity};
use wardian_provider::{Applied, ApplyRequest, RemoteObject};
use wardian_state::{Entry, Object, Operation as Intent};
use wardian_value::PathError;

use super::{Applier, Operation};
use crate::resource::{Known, Site};
use crate::walk::Attempt;

impl Applier<'_> {
    pub(super) fn remove(&self, site: &Site<'_>, operation: &Operation<'_>) -> Attempt<()> {
        let prior = operation.prior(site)?;
        let forgets = operation.change.action == Action::Forget;
        site.provider()?;
        let removed = site.during(
            if forgets { Activity::Forget } else { Activity::Delete },
            &prior.value,
            || {
                match forgets {
                    true => self.record(vec![Entry::Remove(site.addr.clone())])?,
                    false => self.delete(site, operation, &prior)?,
                }
                Ok(site.null())
            },
        );
        removed.map(drop)
    }

    fn delete(&self, site: &Site<'_>, operation: &Operation<'_>, prior: &Known) -> Attempt<()> {
        let stored = operation.object.map(|object| &**object);
        if site.addr.deposed.is_none() && stored.is_some_and(|object| !object.tainted) {
            site.provision(&prior.value, true)?;
        }
        let is_planned_alone = operation.change.action == Action::Delete;
        let private =
            if is_planned_alone { &operation.change.private } else { &prior.remote.private };
        let planned = RemoteObject { private: private.clone(), ..site.null().into() };
        let request =
            ApplyRequest { prior: &prior.remote, config: &planned.value, planned: &planned };
        let (Applied { object, problems, .. }, mut entries) =
            self.call_recorded(site, Intent::Delete, request)?;
        let mut result = site.accept_problems(problems, &[&prior.value]);

        match (object.filter(|it| !it.value.is_null()), stored) {
            (None, _) if result.is_ok() => entries.push(Entry::Remove(site.addr.clone())),
            (Some(_), _) if result.is_ok() => {
                result =
                    Err(site.blame("a result", &PathError::new("still exists after its deletion")))
            }
            // A deletion that failed halfway may have changed the object.
            (Some(remote), Some(stored)) if site.check_complete(&remote.value).is_ok() => {
                let known =
                    Known { value: site.marked_like(remote.value.clone(), &prior.value), remote };
                let object = site.to_object(
                    &known,
                    stored.dependencies.clone(),
                    stored.create_before_destroy,
                );
                entries.push(Entry::Put(
                    site.addr.clone(),
                    Arc::new(Object { tainted: stored.tainted, ..object }),
                ));
            }
            _ => {}
        }
        self.record(entries).and(result)
    }
}
