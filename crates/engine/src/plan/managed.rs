//! Decides between create, update, replace and delete for one managed object.

use std::sync::Arc;

use wardian_addr::{ConfigResource, InstanceKey};
use wardian_lang::Repetition;
use wardian_plan::{Action, Change, PlanMode, Reason};
use wardian_provider::PlanRequest;
use wardian_state::Object;
use wardian_syntax::Diagnostic;
use wardian_value::{Marks, Value};

use super::{Planned, Planner};
use crate::resource::{Known, Site};
use crate::walk::Attempt;

/// An object that exists, as refreshing found it.
struct Prior<'o> {
    known: Known,
    /// What the state has, unless the object is being imported.
    stored: Option<&'o Object>,
    /// Whether `stored` still describes it.
    is_unchanged: bool,
}

impl Planner<'_> {
    pub(super) fn plan_managed(&self, site: &Site<'_>, object: Option<&Arc<Object>>) -> Planned {
        let request = self.take_import(&site.addr.instance).filter(|_| object.is_none());
        let prior = match (object, &request) {
            (Some(object), _) => self.refresh(site, object)?,
            (None, Some(request)) => {
                Some(Prior { known: site.import(&request.id)?, stored: None, is_unchanged: false })
            }
            (None, None) => None,
        };
        let config = site.config()?;
        site.validate(&config)?;
        let mut change = match &prior {
            None => {
                let after = site.propose(None, &config)?.planned.value;
                let reason = self.is_triggered(site)?.then_some(Reason::ReplaceByTriggers);
                Change { reason, ..self.change(site, Action::Create, site.null(), after) }
            }
            Some(prior) => self.change_existing(site, prior, &config)?,
        };
        change.import = request.map(|request| request.describe(None));
        if let Some(mut prior) = prior {
            if change.action == Action::NoOp
                && prior.known.value.deep_marks().contains(Marks::CONCEALED)
                    | change.after.deep_marks().contains(Marks::CONCEALED)
            {
                // What is hidden from display can change without anything to apply.
                prior.known.value = change.after.clone();
            }
            self.keep(site, &prior, Some(change.action));
        }
        check_prevent_destroy(site, &change)?;
        site.check_postconditions(&change.after)?;
        Ok((change.after.clone(), Some(change)))
    }

    fn change_existing(
        &self,
        site: &Site<'_>,
        prior: &Prior<'_>,
        config: &Value,
    ) -> Attempt<Change> {
        let before = &prior.known.value;
        let replace = match self.inherited.create_before_destroy[site.node] {
            true => Action::CreateThenDelete,
            false => Action::DeleteThenCreate,
        };
        let replacement = |reason, replace_paths| {
            let after = site.propose(None, config)?.planned.value;
            Ok(Change {
                reason: Some(reason),
                replace_paths,
                ..self.change(site, replace, before.clone(), after)
            })
        };
        let trigger = self.is_triggered(site)?.then_some(Reason::ReplaceByTriggers);
        if prior.stored.is_some_and(|object| object.tainted) {
            return replacement(trigger.unwrap_or(Reason::ReplaceBecauseTainted), Vec::new());
        }
        let update = site.propose(Some(&prior.known), config)?;
        if let Some(reason) = trigger {
            return replacement(reason, update.replace_paths);
        }
        if self.options.replace.contains(&site.addr.instance) {
            return replacement(Reason::ReplaceByRequest, update.replace_paths);
        }
        if !update.replace_paths.is_empty() {
            return replacement(Reason::ReplaceBecauseCannotUpdate, update.replace_paths);
        }
        let after = update.planned.value;
        let is_same = after == *before
            && after.marked_paths(Marks::SENSITIVE) == before.marked_paths(Marks::SENSITIVE);
        Ok(self.change(
            site,
            if is_same { Action::NoOp } else { Action::Update },
            before.clone(),
            after,
        ))
    }

    /// Plans an object by the state alone: it is only refreshed, or it is to go.
    pub(super) fn plan_stored(
        &self,
        site: &Site<'_>,
        object: &Object,
        is_declared: bool,
    ) -> Planned {
        let Some(prior) = self.refresh(site, object)? else {
            self.pending.mark(site);
            return Ok((site.unknown(), None));
        };
        self.keep(site, &prior, None);
        let before = prior.known.value.clone();
        if self.options.mode == PlanMode::RefreshOnly {
            if is_declared {
                site.check_postconditions(&before)?;
            }
            return Ok((before, None));
        }
        let forgets = site.resource.removed.is_some_and(|(_, removed)| !removed.destroy);
        let mut change = self.change(
            site,
            if forgets { Action::Forget } else { Action::Delete },
            before.clone(),
            site.null(),
        );
        if self.options.mode == PlanMode::Normal && site.addr.deposed.is_none() {
            change.reason = Some(self.deletion_reason(site, change.previous.is_some()));
        }
        change.private = prior.known.remote.private.clone();
        if site.resource.schema.plans_deletion && !forgets {
            let request = PlanRequest {
                prior: &prior.known.remote,
                config: &change.after,
                proposed: &change.after,
            };
            change.private = site
                .accept(site.provider()?.plan(site.subject(), request), &[&before])?
                .object
                .private;
        }
        check_prevent_destroy(site, &change)?;
        Ok((before, Some(change)))
    }

    fn deletion_reason(&self, site: &Site<'_>, was_moved: bool) -> Reason {
        match (site.block().map(|block| &block.repetition), &site.addr.instance.key) {
            (None, _) if was_moved => Reason::DeleteBecauseNoMoveTarget,
            (None, _) => Reason::DeleteBecauseNoResourceConfig,
            _ if self.frame_of(site).is_none() => Reason::DeleteBecauseNoModule,
            (Some(Repetition::Count(_)), InstanceKey::Index(_)) => Reason::DeleteBecauseCountIndex,
            (Some(Repetition::ForEach(_)), InstanceKey::Key(_)) => Reason::DeleteBecauseEachKey,
            (Some(Repetition::Enabled(_)), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        }
    }

    /// Upgrades and reads an object, and notes any drift. `None` if it has gone.
    fn refresh<'o>(&self, site: &Site<'_>, object: &'o Object) -> Attempt<Option<Prior<'o>>> {
        let previous = self.moves.previous(&site.addr.instance);
        let other_type = previous
            .filter(|it| it.resource.type_name() != site.addr.instance.resource.type_name());
        let decoded = if other_type.is_none() { site.decode(object) } else { None };
        let (mut known, mut is_unchanged) = match decoded {
            Some(decoded) if !site.resource.schema.always_upgrades => (decoded, true),
            _ => {
                let upgraded = site.upgrade(object, other_type)?;
                let is_same = decoded.is_some_and(|it| it.remote.value == upgraded.remote.value);
                (upgraded, is_same)
            }
        };
        if !self.options.skip_refresh {
            let fresh = site.refresh(&known)?;
            let (old, new) = (&known.remote, &fresh.remote);
            let action = match &new.value {
                value if value.is_null() => Action::Delete,
                value if *value != old.value => Action::Update,
                _ => Action::NoOp,
            };
            let is_bare_move = previous.is_some() && self.options.mode == PlanMode::RefreshOnly;
            let is_reported = match self.options.mode {
                PlanMode::Normal => site.is_declared() || action != Action::Delete,
                PlanMode::RefreshOnly => true,
                PlanMode::Destroy => false,
            } && site.addr.deposed.is_none();
            if is_reported && (action != Action::NoOp || is_bare_move) {
                self.drift.lock().push(self.change(
                    site,
                    action,
                    known.value.clone(),
                    fresh.value.clone(),
                ));
            }
            if action == Action::Delete {
                self.update(site, None);
                return Ok(None);
            }
            is_unchanged &= action == Action::NoOp
                && old.private == new.private
                && old.identity == new.identity;
            known = fresh;
        }
        Ok(Some(Prior { known, stored: Some(object), is_unchanged }))
    }

    /// Puts an object in the state that apply starts from, with what its block now says of order.
    fn keep(&self, site: &Site<'_>, prior: &Prior<'_>, action: Option<Action>) {
        let configured = &self.inherited.dependencies[site.node];
        let is_current =
            site.block().is_some() && site.addr.deposed.is_none() && self.frame_of(site).is_some();
        let (dependencies, create_before_destroy) = match prior.stored {
            Some(stored) if !is_current => {
                (stored.dependencies.clone(), stored.create_before_destroy)
            }
            // Until it is updated or deleted, the object may still use what it used to.
            Some(stored) if action != Some(Action::NoOp) => (
                union(&stored.dependencies, configured),
                self.inherited.create_before_destroy[site.node],
            ),
            _ => (configured.clone(), self.inherited.create_before_destroy[site.node]),
        };
        let is_stored = |stored: &Object| {
            stored.dependencies == dependencies
                && stored.create_before_destroy == create_before_destroy
                && stored.provider == *site.provider_addr()
                && stored.concealed == prior.known.value.marked_paths(Marks::CONCEALED)
        };
        if !(prior.is_unchanged && prior.stored.is_some_and(is_stored)) {
            let tainted = prior.stored.is_some_and(|stored| stored.tainted);
            self.update(
                site,
                Some(Object {
                    tainted,
                    ..site.to_object(&prior.known, dependencies, create_before_destroy)
                }),
            );
        }
    }
}

fn union(
    stored: &Arc<[ConfigResource]>,
    configured: &Arc<[ConfigResource]>,
) -> Arc<[ConfigResource]> {
    if stored == configured || configured.is_empty() {
        return stored.clone();
    }
    let mut all: Vec<_> = stored.iter().chain(configured.iter()).cloned().collect();
    all.sort_by_cached_key(ToString::to_string);
    all.dedup();
    all.into()
}

fn check_prevent_destroy(site: &Site<'_>, change: &Change) -> Attempt<()> {
    let is_protected = site.block().is_some_and(|block| block.lifecycle.prevent_destroy);
    if !is_protected || !change.action.deletes() || site.addr.deposed.is_some() {
        return Ok(());
    }
    let detail = format!(
        "The plan would destroy {}, which has lifecycle.prevent_destroy set. Remove that setting, \
         or leave the instance out of the plan with -target or -exclude.",
        site.addr.instance
    );
    Err(site.report(Diagnostic::error("Instance cannot be destroyed", detail)))
}
