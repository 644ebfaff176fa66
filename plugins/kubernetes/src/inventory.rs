//! The objects that a resource has applied, kept in its private state.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};
use wardian_sdk::{Problem, Result};

use crate::api::{Cluster, Object};
use crate::display::{differences, mask, render};
use crate::drift::Part;
use crate::manifest::{Manifest, items, text, without_server_fields};

const FORMAT: u64 = 1;

#[derive(Clone)]
pub struct Record {
    pub object: Object,
    pub uid: String,
    /// Empty from an import until the first apply.
    pub manager: String,
    /// As last seen. It is not stored.
    pub status: Json,
    /// What the server returned from the apply.
    applied: Json,
    fields: Json,
    /// The manifest as the cluster has it now, or null if that is as declared.
    drifted: Json,
    /// How often each hidden value has been set, by its pointer, if more than once. Plans show
    /// this count, because a digest would let a reader test guesses.
    versions: Map<String, Json>,
}

impl Record {
    pub fn new(object: Object, live: Json, manager: &str, versions: Map<String, Json>) -> Self {
        Self {
            object,
            uid: text(&live, "/metadata/uid").into(),
            manager: manager.into(),
            status: live["status"].clone(),
            fields: owned_fields(&live, manager).cloned().unwrap_or_default(),
            applied: without_server_fields(live),
            drifted: Json::Null,
            versions,
        }
    }

    /// Whether applying this object would change nothing.
    pub fn satisfies(&self, object: &Object, manager: &str) -> bool {
        self.object.manifest == object.manifest && self.drifted.is_null() && self.manager == manager
    }

    /// The live object, unless it is gone or someone else's has taken its name.
    pub fn find(&self, cluster: &Cluster) -> Result<Option<Json>> {
        // A restored backup has new UIDs, but the same managers.
        Ok(cluster.get(&self.object)?.filter(|live| {
            live["metadata"]["uid"] == *self.uid || owned_fields(live, &self.manager).is_some()
        }))
    }

    fn observe(&mut self, live: Json) {
        self.uid = text(&live, "/metadata/uid").into();
        self.status = live["status"].clone();
        let (declared, live) = (self.object.manifest.json(), &without_server_fields(live));
        let observed =
            Part { declared, applied: &self.applied, live, fields: &self.fields }.observed();
        self.drifted = if observed == *declared { Json::Null } else { observed };
    }

    /// The declared fields as the cluster has them.
    pub fn text(&self, hidden: &[String]) -> String {
        render(&self.masked(self.observed(), hidden))
    }

    /// The values that have changed in the cluster, by their pointers.
    pub fn drift(&self, hidden: &[String]) -> BTreeMap<String, String> {
        let declared = self.masked(self.object.manifest.json(), hidden);
        let mut found = BTreeMap::new();
        differences(&declared, &self.masked(self.observed(), hidden), "", &mut found);
        found
    }

    fn observed(&self) -> &Json {
        if self.drifted.is_null() { self.object.manifest.json() } else { &self.drifted }
    }

    fn masked(&self, json: &Json, hidden: &[String]) -> Json {
        let manifest = &self.object.manifest;
        mask(manifest, json, hidden, &mut |pointer, value| match manifest.json().pointer(pointer)
            == Some(value)
        {
            true => label(self.version(pointer)),
            false => "(hidden, changed in the cluster)".into(),
        })
    }

    fn version(&self, pointer: &str) -> u64 {
        self.versions.get(pointer).and_then(Json::as_u64).unwrap_or(1)
    }

    fn to_json(&self) -> Json {
        json!({
            "manifest": self.object.manifest.json(),
            "plural": self.object.plural,
            "uid": self.uid,
            "manager": self.manager,
            "applied": self.applied,
            "fields": self.fields,
            "drifted": self.drifted,
            "versions": self.versions,
        })
    }

    fn from_json(json: &Json) -> Option<Self> {
        let manifest = Manifest::new(json["manifest"].clone()).ok()?;
        Some(Self {
            object: Object { manifest, plural: json["plural"].as_str()?.into() },
            uid: json["uid"].as_str()?.into(),
            manager: json["manager"].as_str()?.into(),
            status: Json::Null,
            applied: json["applied"].clone(),
            fields: json["fields"].clone(),
            drifted: json["drifted"].clone(),
            versions: json["versions"].as_object()?.clone(),
        })
    }
}

fn label(version: u64) -> String {
    format!("(hidden, version {version})")
}

pub fn owned_fields<'a>(live: &'a Json, manager: &str) -> Option<&'a Json> {
    let entry = items(live, "/metadata/managedFields").iter().find(|entry| {
        entry["manager"] == manager
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    })?;
    entry.get("fieldsV1")
}

/// The records by their objects' keys.
#[derive(Default)]
pub struct Inventory(pub BTreeMap<String, Record>);

impl Inventory {
    pub fn load(private: &[u8]) -> Result<Self> {
        let stored: Json = serde_json::from_slice(private).unwrap_or_default();
        let records = items(&stored, "/objects").iter().map(Record::from_json);
        let records = records.map(|record| record.map(|it| (it.object.key(), it)));
        records.collect::<Option<_>>().filter(|_| stored["format"] == FORMAT).map(Self).ok_or_else(|| {
            let detail = "The list of applied objects in the state is damaged, or another provider \
                          wrote it. Remove the resource with `wardian state rm`, and import it.";
            Problem::error("Unreadable state", detail)
        })
    }

    pub fn store(&self) -> Vec<u8> {
        let objects: Vec<_> = self.0.values().map(Record::to_json).collect();
        json!({ "format": FORMAT, "objects": objects }).to_string().into_bytes()
    }

    /// Takes IDs such as `apps/v1/Deployment/shop/web` and `v1/Namespace/shop`.
    pub fn import<'a>(cluster: &mut Cluster, ids: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut inventory = Self::default();
        for id in ids.map(str::trim) {
            let fail =
                |reason: &str| Problem::error("Cannot import", format!("\"{id}\" {reason}."));
            let form = "is not APIVERSION/KIND/NAMESPACE/NAME, or APIVERSION/KIND/NAME for a kind \
                        without namespaces";
            let parts: Vec<_> = id.split('/').collect();
            let kind_at = parts.iter().position(|part| part.starts_with(char::is_uppercase));
            let (version, rest) = parts.split_at(kind_at.unwrap_or_default());
            let (kind, namespace, name) = match (version.len(), rest) {
                (1 | 2, &[kind, name]) => (kind, "", name),
                (1 | 2, &[kind, namespace, name]) => (kind, namespace, name),
                _ => return Err(fail(form)),
            };
            let manifest = Manifest::bare(&version.join("/"), kind, namespace, name)?;
            let kind = cluster
                .discover(&manifest)?
                .ok_or_else(|| fail("has a kind that the cluster lacks"))?;
            if kind.namespaced == namespace.is_empty() {
                return Err(fail(form));
            }
            let mut object = Object::new(manifest, kind, namespace);
            let live = cluster.get(&object)?.ok_or_else(|| fail("does not exist"))?;
            object.manifest = Manifest::new(live.clone()).map_err(|rule| fail(&rule))?;
            inventory.0.insert(object.key(), Record::new(object, live, "", Map::new()));
        }
        Ok(inventory)
    }

    /// Notes drift, and forgets what is gone.
    pub fn refresh(&mut self, cluster: &Cluster) -> Result {
        for (key, mut record) in std::mem::take(&mut self.0) {
            if let Some(live) = record.find(cluster)? {
                record.observe(live);
                self.0.insert(key, record);
            }
        }
        Ok(())
    }

    /// The text that an object will have once it is applied, and its hidden values' versions.
    pub fn foresee(&self, object: &Object, hidden: &[String]) -> (String, Map<String, Json>) {
        let (manifest, record) = (&object.manifest, self.0.get(&object.key()));
        let mut versions = Map::new();
        let masked = mask(manifest, manifest.json(), hidden, &mut |pointer, value| {
            let version = record.and_then(|record| {
                let before = record.object.manifest.json().pointer(pointer)?;
                Some(record.version(pointer) + u64::from(before != value))
            });
            versions.extend(version.filter(|it| *it > 1).map(|it| (pointer.into(), it.into())));
            label(version.unwrap_or(1))
        });
        (render(&masked), versions)
    }
}
