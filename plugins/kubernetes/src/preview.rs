//! Planning: finding each object's place, and trying each change as a dry run.

use std::collections::{BTreeMap, BTreeSet};

use wardian_sdk::{Problem, Result};

use crate::api::{Cluster, Kind, Object, Patch};
use crate::inventory::{Inventory, owned_fields};
use crate::manifest::{DEFINITION, Manifest, invalid, items, text};
use crate::readiness::WaitFor;

/// The arguments that both resources have.
pub struct Options {
    pub default_namespace: String,
    pub field_manager: String,
    pub force_conflicts: bool,
    pub adopt_existing: bool,
    pub dry_run: bool,
    pub hidden_fields: Vec<String>,
    pub wait: bool,
    pub wait_for: Vec<WaitFor>,
    pub timeout_seconds: u32,
}

impl Options {
    pub fn patch(&self) -> Patch<'_> {
        let (manager, force) = (&self.field_manager, self.force_conflicts);
        Patch { manager, force, dry_run: false, create_only: false }
    }
}

/// The objects in the order in which they are applied, or the first whose kind is unknown.
pub fn locate<'a>(
    cluster: &mut Cluster,
    manifests: &'a [Manifest],
    options: &Options,
) -> Result<Result<Vec<Object>, &'a Manifest>> {
    let definitions: Vec<_> = manifests.iter().filter(|it| it.group_kind() == DEFINITION).collect();
    let (mut objects, mut keys) = (Vec::new(), BTreeSet::new());
    for manifest in manifests {
        let kind = match definitions.iter().find(|it| it.defines(manifest)) {
            Some(definition) => Some(defined_kind(definition, manifest)?),
            None => cluster.discover(manifest)?,
        };
        let Some(kind) = kind else { return Ok(Err(manifest)) };
        let object = Object::new(manifest.clone(), kind, &options.default_namespace);
        if !keys.insert(object.key()) {
            return Err(invalid(format!("{} is declared twice. Remove one.", object.manifest)));
        }
        objects.push(object);
    }
    let mut awaited = options.wait_for.iter().filter_map(|it| it.object.as_ref());
    if let Some(key) = awaited.find(|key| !keys.contains(*key)) {
        let keys = Vec::from_iter(keys).join(", ");
        let detail = format!("A wait_for block names {key}, but the objects are {keys}.");
        return Err(Problem::error("No such object", detail));
    }
    objects.sort_by_key(|object| object.manifest.stage());
    Ok(Ok(objects))
}

fn defined_kind(definition: &Manifest, manifest: &Manifest) -> Result<Kind> {
    let (spec, version) = (&definition.json()["spec"], manifest.api_version().rsplit('/').next());
    if !items(spec, "/versions")
        .iter()
        .any(|it| it["name"].as_str() == version && it["served"] == true)
    {
        let version = manifest.api_version();
        return Err(invalid(format!(
            "{manifest} is a {version}, which {definition} does not serve."
        )));
    }
    Ok(Kind { plural: text(spec, "/names/plural").into(), namespaced: spec["scope"] != "Cluster" })
}

pub fn unknown_kind(manifest: &Manifest) -> String {
    format!("the cluster has no kind {} in {}", manifest.kind(), manifest.api_version())
}

pub fn already_exists(object: &Object) -> String {
    format!(
        "{} is already in the cluster, and this resource did not make it. Import it, or set \
         adopt_existing = true.",
        object.manifest
    )
}

/// Refuses to prune a namespace or a definition that would take a declared object with it.
pub fn check_pruning(inventory: &Inventory, objects: &[Object]) -> Result {
    let keys: BTreeSet<_> = objects.iter().map(Object::key).collect();
    for (key, record) in inventory.0.iter().filter(|(key, _)| !keys.contains(*key)) {
        let pruned = &record.object.manifest;
        if pruned.holds_data()
            && !pruned.is_kept()
            && let Some(inner) = objects.iter().find(|it| pruned.contains(&it.manifest))
        {
            let detail = format!(
                "{key} is no longer declared, and deleting it would delete {}, which is. Put it \
                 back. To let go of it, first apply it with the annotation \
                 helm.sh/resource-policy: keep.",
                inner.manifest
            );
            return Err(Problem::error("Pruning would delete a declared object", detail));
        }
    }
    Ok(())
}

/// Tries each change. Gives the objects that cannot change in place, with the fields at fault.
pub fn rehearse(
    cluster: &Cluster,
    inventory: &Inventory,
    objects: &[Object],
    options: &Options,
) -> Result<BTreeMap<String, String>> {
    let mut immutable = BTreeMap::new();
    let mut changing_definitions: Vec<&Manifest> = Vec::new();
    for object in objects.iter().filter(|_| options.dry_run) {
        let (manifest, record) = (&object.manifest, inventory.0.get(&object.key()));
        if record.is_some_and(|record| record.satisfies(object, &options.field_manager))
            || changing_definitions.iter().any(|it| it.defines(manifest))
        {
            continue;
        }
        if manifest.group_kind() == DEFINITION {
            changing_definitions.push(manifest);
        }
        if record.is_none()
            && let Some(live) = cluster.get(object)?
        {
            // This may be the second half of a replacement, so only the apply can refuse.
            if owned_fields(&live, &options.field_manager).is_none() && !options.adopt_existing {
                Problem::warning("The object already exists", already_exists(object)).report();
            }
            continue;
        }
        match cluster.apply(object, Patch { dry_run: true, ..options.patch() })? {
            Ok(_) => {}
            // Its namespace, or something else that it needs, may be made in this apply.
            Err(refusal) if refusal.code == 404 => {}
            Err(refusal) if refusal.code == 403 => {
                let detail = refusal.detail(manifest, &options.hidden_fields);
                Problem::warning("The dry run was refused, and the apply may be too", detail)
                    .report();
            }
            Err(refusal) if record.is_some() && refusal.needs_replacement() => {
                immutable.insert(object.key(), refusal.fields());
            }
            Err(refusal) => return Err(refusal.problem(manifest, &options.hidden_fields)),
        }
    }
    Ok(immutable)
}
