//! Changing the cluster. The inventory is true after every step, so a failure loses nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value as Json;
use wardian_sdk::{Problem, Result};

use crate::api::{Cluster, Object, Patch};
use crate::inventory::{Inventory, Record};
use crate::manifest::{DEFINITION, Manifest, Stage, items, text};
use crate::preview::{Options, already_exists, check_pruning, locate, unknown_kind};
use crate::readiness::{self, Deadline, Progress};

/// How long discovery may lag behind a definition that is established.
const DISCOVERY_SECONDS: u32 = 10;

pub struct Rollout<'a> {
    cluster: Cluster,
    inventory: &'a mut Inventory,
    options: &'a Options,
    deadline: Deadline,
}

impl<'a> Rollout<'a> {
    pub fn new(cluster: Cluster, inventory: &'a mut Inventory, options: &'a Options) -> Self {
        Self { cluster, inventory, options, deadline: Deadline::after(options.timeout_seconds) }
    }

    /// Makes the cluster match the manifests. Those with a key in `recreated` are deleted first.
    pub fn converge(&mut self, manifests: &[Manifest], recreated: &[String]) -> Result {
        let objects = self.locate(manifests)?;
        check_pruning(self.inventory, &objects)?;
        self.check_vacant(&objects)?;
        let defines = |it: &&Object| it.manifest.group_kind() == DEFINITION;
        let definitions: Vec<_> = objects.iter().filter(defines).collect();
        for stage in objects.chunk_by(|a, b| a.manifest.stage() == b.manifest.stage()) {
            for object in stage {
                if definitions.iter().any(|it| it.manifest.defines(&object.manifest)) {
                    self.await_kind(&object.manifest)?;
                }
                self.put(object, recreated.contains(&object.key()))?;
            }
            for object in stage.iter().filter(|it| it.manifest.stage() <= Stage::Definitions) {
                self.await_ready(object, |live| readiness::lacks(&object.manifest, live))?;
            }
        }
        // Old pods may still need what is pruned, so the rollout comes first.
        objects.iter().try_for_each(|object| self.await_declared(object))?;
        self.prune(&objects.iter().map(Object::key).collect())
    }

    fn locate(&mut self, manifests: &[Manifest]) -> Result<Vec<Object>> {
        loop {
            match locate(&mut self.cluster, manifests, self.options)? {
                Ok(objects) => return Ok(objects),
                Err(manifest) => self.await_kind(manifest)?,
            }
        }
    }

    fn await_kind(&mut self, manifest: &Manifest) -> Result {
        Deadline::after(DISCOVERY_SECONDS.min(self.options.timeout_seconds)).poll_or(
            || {
                let kind = self.cluster.discover(manifest)?;
                Ok(kind.map_or_else(
                    || Progress::Waiting(unknown_kind(manifest)),
                    |_| Progress::Done(()),
                ))
            },
            "Check the spelling, and that whatever defines it is in depends_on.",
        )
    }

    /// Refuses before anything is changed.
    fn check_vacant(&self, objects: &[Object]) -> Result {
        for object in objects.iter().filter(|it| self.must_create(it)) {
            if self.cluster.get(object)?.is_some() {
                return Err(taken(object));
            }
        }
        Ok(())
    }

    fn must_create(&self, object: &Object) -> bool {
        !self.options.adopt_existing && !self.inventory.0.contains_key(&object.key())
    }

    fn put(&mut self, object: &Object, recreate: bool) -> Result {
        let (key, options) = (object.key(), self.options);
        let prior = self.inventory.0.get(&key);
        if prior.is_some_and(|record| record.satisfies(object, &options.field_manager)) {
            return Ok(());
        }
        let old_manager = prior.map(|record| record.manager.clone()).unwrap_or_default();
        let (_, versions) = self.inventory.foresee(object, &options.hidden_fields);
        if recreate {
            self.delete(std::slice::from_ref(&key))?;
        }
        let patch = Patch { create_only: self.must_create(object), ..options.patch() };
        let live = match self.cluster.apply(object, patch)? {
            Ok(live) => live,
            Err(refusal) if patch.create_only && refusal.code == 409 => return Err(taken(object)),
            Err(refusal) => return Err(refusal.problem(&object.manifest, &options.hidden_fields)),
        };
        self.inventory.0.insert(key, Record::new(object.clone(), live, patch.manager, versions));
        if old_manager.is_empty() || old_manager == patch.manager {
            return Ok(());
        }
        self.release(object, &old_manager)
    }

    /// Gives up the fields held under an earlier name, with which every change would conflict.
    fn release(&self, object: &Object, manager: &str) -> Result {
        let it = &object.manifest;
        let manifest = Manifest::bare(it.api_version(), it.kind(), it.namespace(), it.name())?;
        let bare = Object { manifest, plural: object.plural.clone() };
        let answer = self.cluster.apply(&bare, Patch { manager, ..self.options.patch() })?;
        answer.map(drop).map_err(|refusal| refusal.problem(it, &self.options.hidden_fields))
    }

    fn await_declared(&mut self, object: &Object) -> Result {
        let (key, options) = (object.key(), self.options);
        self.await_ready(object, |live| {
            let usual = if options.wait { readiness::lacks(&object.manifest, live)? } else { None };
            let wanted = options.wait_for.iter();
            let mut wanted = wanted.filter(|it| it.object.as_ref().is_none_or(|it| *it == key));
            Ok(usual.or_else(|| wanted.find_map(|it| it.lacks(live))))
        })
    }

    fn await_ready(
        &mut self,
        object: &Object,
        lacks: impl Fn(&Json) -> Result<Option<String>>,
    ) -> Result {
        let key = object.key();
        let mut live = self.deadline.poll(|| {
            let live = self.cluster.get(object)?.ok_or_else(|| {
                let detail =
                    format!("{key} was deleted before it was seen to be ready. Apply again.");
                Problem::error("The object is gone", detail)
            })?;
            Ok(match lacks(&live)? {
                Some(reason) => Progress::Waiting(format!("{key} is not ready: {reason}")),
                None => Progress::Done(live),
            })
        })?;
        if let Some(record) = self.inventory.0.get_mut(&key) {
            record.status = live["status"].take();
        }
        Ok(())
    }

    /// Deletes everything else, a stage at a time, so that controllers outlive their objects.
    pub fn prune(&mut self, declared: &BTreeSet<String>) -> Result {
        self.let_go_of_kept(declared);
        let records = self.inventory.0.iter().filter(|(key, _)| !declared.contains(*key));
        let mut gone: Vec<_> =
            records.map(|(key, it)| (Reverse(it.object.manifest.stage()), key.clone())).collect();
        gone.sort();
        gone.chunk_by(|a, b| a.0 == b.0).try_for_each(|stage| {
            self.delete(&stage.iter().map(|(_, key)| key.clone()).collect::<Vec<_>>())
        })
    }

    /// Forgets the undeclared objects that are to be kept, and any whose deletion would take one.
    fn let_go_of_kept(&mut self, declared: &BTreeSet<String>) {
        let records = &mut self.inventory.0;
        let kept = records
            .extract_if(.., |key, it| !declared.contains(key) && it.object.manifest.is_kept());
        let kept: Vec<_> = kept.map(|(_, record)| record.object.manifest).collect();
        records.retain(|key, record| {
            let outer = &record.object.manifest;
            if outer.holds_data()
                && !declared.contains(key)
                && let Some(inner) = kept.iter().find(|inner| outer.contains(inner))
            {
                let detail = format!(
                    "Deleting {key} would delete {inner}, which is annotated to be kept. Neither \
                     is managed any more."
                );
                Problem::warning("An object is left in the cluster", detail).report();
                return false;
            }
            true
        });
    }

    fn delete(&mut self, keys: &[String]) -> Result {
        for record in keys.iter().filter_map(|key| self.inventory.0.get(key)) {
            if let Some(live) = record.find(&self.cluster)? {
                self.cluster.delete(&record.object, &live)?;
            }
        }
        for key in keys {
            let Some(record) = self.inventory.0.get(key) else { continue };
            self.deadline.poll(|| {
                let live = record.find(&self.cluster)?;
                Ok(live.map_or(Progress::Done(()), |live| Progress::Waiting(lingers(key, &live))))
            })?;
            self.inventory.0.remove(key);
        }
        Ok(())
    }
}

fn taken(object: &Object) -> Problem {
    Problem::error("The object already exists", already_exists(object))
}

fn lingers(key: &str, live: &Json) -> String {
    let finalizers =
        items(live, "/metadata/finalizers").iter().chain(items(live, "/spec/finalizers"));
    match finalizers.map(|it| text(it, "")).collect::<Vec<_>>().join(", ").as_str() {
        "" => format!("{key} is still being deleted"),
        names => format!("{key} is still held by its finalizers: {names}"),
    }
}
