//! Creates and updates, and reads that waited for apply.

use std::sync::Arc;

use wardian_plan::{Action, Activity};
use wardian_provider::{Applied, ApplyRequest, check_kept_promise};
use wardian_state::{Entry, Object, ObjectAddr, Operation as Intent};
use wardian_syntax::Diagnostic;
use wardian_value::{PathError, Str, Value};

use super::{Applier, Operation};
use crate::resource::{Known, Proposal, Site};
use crate::walk::{Attempt, Failed};

impl Applier<'_> {
    pub(super) fn read(&self, site: &Site<'_>) -> Attempt<Value> {
        let value = match site.read_data(&known_config(site)?) {
            Ok(value) => value,
            Err(Failed) if site.block().is_some_and(|block| block.check.is_some()) => {
                site.place(None).fail_enclosing_check();
                return Ok(site.unknown());
            }
            Err(Failed) => return Err(Failed),
        };
        let object = site.to_object(&Known::bare(value.clone()), Arc::default(), false);
        self.record(vec![Entry::Put(site.addr.clone(), Arc::new(object))]).map(|()| value)
    }

    /// Creates or updates an instance, after planning it again with what is known now.
    pub(super) fn write(&self, site: &Site<'_>, operation: &Operation<'_>) -> Attempt<Value> {
        let change = operation.change;
        let is_update = change.action == Action::Update;
        if change.action == Action::DeleteThenCreate && operation.halfway.get().is_none() {
            return Err(Failed);
        }
        let prior = if is_update { Some(operation.prior(site)?) } else { None };
        let config = known_config(site)?;
        site.validate(&config)?;
        let proposal = site.propose(prior.as_ref(), &config)?;
        let comparable = |value: &Value| match proposal.is_inexact {
            true => site.schema().with_empty_blocks(value),
            false => value.clone(),
        };
        let mut kept =
            check_kept_promise(&comparable(&change.after), &comparable(&proposal.planned.value));
        if let Some(path) = proposal.replace_paths.first() {
            kept = Err(PathError { path: path.clone(), message: "now needs a replacement".into() });
        }
        if let Err(PathError { path, message }) = kept {
            let detail = format!(
                "{path} {message}, so nothing was done. Either something that the configuration reads has changed since \
                 the plan, or {} is at fault. Plan again.",
                site.provider_addr().provider
            );
            return Err(
                site.report(Diagnostic::error("The final plan differs from the saved one", detail))
            );
        }

        let prior = prior.unwrap_or_else(|| Known::bare(site.null()));
        let activity = if is_update { Activity::Update } else { Activity::Create };
        let deposed = (change.action == Action::CreateThenDelete)
            .then(|| uuid::Uuid::new_v4().simple().to_string()[..8].into());
        site.provider()?;
        let value = site.during(activity, &prior.value, || {
            if is_update && proposal.planned.value == prior.value {
                // Only marks or dependencies differ, which is nothing to a provider.
                let known =
                    Known { remote: prior.remote.clone(), value: proposal.planned.value.clone() };
                return self.record(vec![self.put(site, &known, false)]).map(|()| known.value);
            }
            self.call(site, deposed.as_ref().zip(operation.object), &prior, &proposal, &config)
        })?;
        // An old object stays unless the new one meets its conditions.
        site.check_postconditions(&value)?;
        operation.halfway.get_or_init(|| deposed);
        Ok(value)
    }

    /// `deposed` is the object that makes room for a new one, with the key that it gets.
    fn call(
        &self,
        site: &Site<'_>,
        deposed: Option<(&Str, &Arc<Object>)>,
        prior: &Known,
        proposal: &Proposal,
        config: &Value,
    ) -> Attempt<Value> {
        let is_create = prior.value.is_null();
        let request = ApplyRequest {
            prior: &prior.remote,
            config: &proposal.config,
            planned: &proposal.planned.remote,
        };
        let intent = if is_create { Intent::Create } else { Intent::Update };
        let (Applied { object, problems, .. }, mut entries) =
            self.call_recorded(site, intent, request)?;
        let mut result = site.accept_problems(problems, &[config, &prior.value]);
        let Some(mut remote) = object
            .filter(|it| !it.value.is_null() && site.check_type(&it.value, "a result").is_ok())
        else {
            self.record(entries)?;
            return Err(result
                .err()
                .unwrap_or_else(|| site.blame("a result", &PathError::new("is missing"))));
        };
        // Whatever else is wrong with the answer, the object exists and must be kept.
        result = result.and_then(|()| site.check_complete(&remote.value));
        if result.is_ok() && !proposal.is_inexact {
            result = check_kept_promise(&proposal.planned.value, &remote.value)
                .map_err(|error| site.blame("a result", &error));
        }
        remote.value = site.schema().without_write_only(&remote.value.unknown_as_null());
        let known = Known { value: site.marked_like(remote.value.clone(), config), remote };
        let known =
            Known { value: site.marked_like(known.value, &proposal.planned.value), ..known };

        if let Some((key, old)) = deposed {
            let addr = ObjectAddr { deposed: Some(key.clone()), ..site.addr.clone() };
            entries.push(Entry::Put(addr, old.clone()));
        }
        // Until its provisioners have run, a new object is not fit for use.
        let provisions =
            is_create && site.resource.provisioners.iter().any(|(it, _)| !it.on_destroy);
        entries.push(self.put(site, &known, is_create && result.is_err() || provisions));
        self.record(entries).and(result)?;
        if provisions {
            site.provision(&known.value, false)?;
            self.record(vec![self.put(site, &known, false)])?;
        }
        Ok(known.value)
    }

    /// Records the intent and calls the provider. The entries that come back settle the intent,
    /// unless nobody knows what became of it.
    pub(super) fn call_recorded(
        &self,
        site: &Site<'_>,
        operation: Intent,
        request: ApplyRequest<'_>,
    ) -> Attempt<(Applied, Vec<Entry>)> {
        let provider = site.provider()?;
        let repeatable = site.resource.schema.repeatable_create;
        self.record(vec![Entry::Intent { addr: site.addr.clone(), operation, repeatable }])?;
        let applied = provider.apply(site.subject(), request);
        let mut entries = Vec::with_capacity(2);
        entries.extend((!applied.unresolved).then(|| Entry::Settled(site.addr.clone())));
        Ok((applied, entries))
    }

    fn put(&self, site: &Site<'_>, known: &Known, tainted: bool) -> Entry {
        let dependencies = self.inherited.dependencies[site.node].clone();
        let object =
            site.to_object(known, dependencies, self.inherited.create_before_destroy[site.node]);
        Entry::Put(site.addr.clone(), Arc::new(Object { tainted, ..object }))
    }
}

impl Operation<'_> {
    /// The object as the plan saw it.
    pub(super) fn prior(&self, site: &Site<'_>) -> Attempt<Known> {
        let Some(object) = self.object else {
            return Err(site.report(Diagnostic::error(
                "Cannot apply this plan",
                "It changes an object that its state does not have.",
            )));
        };
        let mut known = Known::bare(self.change.before.clone());
        known.remote.private.clone_from(&object.private);
        known.remote.identity = site.identity(object);
        Ok(known)
    }
}

fn known_config(site: &Site<'_>) -> Attempt<Value> {
    let config = site.config()?;
    if config.is_wholly_known() {
        return Ok(config);
    }
    let detail = "It refers to an instance that does not exist, and that -target or -exclude left out of the plan.";
    Err(site.report(Diagnostic::error("The configuration is still not known", detail)))
}
