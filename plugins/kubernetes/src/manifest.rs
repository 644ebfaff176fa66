//! Objects as the configuration declares them.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value as Json, json};
use wardian_sdk::{Problem, Result, Value};

use crate::yaml;

pub const NAMESPACE: (&str, &str) = ("", "Namespace");
pub const SECRET: (&str, &str) = ("", "Secret");
pub const DEFINITION: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

const SERVER_METADATA: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(json: &'a Json, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn items<'a>(json: &'a Json, pointer: &str) -> &'a [Json] {
    json.pointer(pointer).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// An object with a version, a kind and a name, and with nothing that is the server's to set.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest(Json);

impl Manifest {
    /// The error continues "The object".
    pub fn new(mut json: Json) -> Result<Self, String> {
        for field in ["/apiVersion", "/kind", "/metadata/name"] {
            if matches!(text(&json, field), "" | "." | "..") {
                return Err(format!("needs a string for {}", field[1..].replace('/', ".")));
            }
        }
        drop_nulls(&mut json);
        if json["metadata"].get("namespace").is_some_and(|it| !it.is_string()) {
            return Err("needs a string for metadata.namespace".into());
        }
        let mut manifest = Self(without_server_fields(json));
        if manifest.group_kind() == SECRET {
            manifest.encode_string_data()?;
        }
        // A controller fills in these rules, and claiming the empty list would fight it.
        if manifest.0["aggregationRule"].is_object() && items(&manifest.0, "/rules").is_empty() {
            remove(&mut manifest.0, "rules");
        }
        Ok(manifest)
    }

    /// An object with an identity and nothing else.
    pub fn bare(api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Self> {
        let metadata = json!({ "name": name, "namespace": namespace });
        Self::new(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }))
            .map_err(|rule| invalid(format!("The object {rule}.")))
    }

    /// The server never returns `stringData`, so it could neither be compared nor removed.
    fn encode_string_data(&mut self) -> Result<(), String> {
        let rule = "needs maps of strings for data and stringData";
        let holds_strings =
            |it: &Json| it.as_object().is_some_and(|it| it.values().all(Json::is_string));
        if !["data", "stringData"].iter().all(|key| self.0.get(key).is_none_or(holds_strings)) {
            return Err(rule.into());
        }
        if let Some(Json::Object(entries)) = remove(&mut self.0, "stringData") {
            for (key, value) in entries {
                self.0["data"][key] = BASE64_STANDARD.encode(text(&value, "")).into();
            }
        }
        Ok(())
    }

    pub fn json(&self) -> &Json {
        &self.0
    }

    pub fn api_version(&self) -> &str {
        text(&self.0, "/apiVersion")
    }

    pub fn kind(&self) -> &str {
        text(&self.0, "/kind")
    }

    pub fn group_kind(&self) -> (&str, &str) {
        (self.api_version().split_once('/').map_or("", |(group, _)| group), self.kind())
    }

    pub fn name(&self) -> &str {
        text(&self.0, "/metadata/name")
    }

    /// Empty if there is none.
    pub fn namespace(&self) -> &str {
        text(&self.0, "/metadata/namespace")
    }

    /// Gives the object a namespace if its kind has them, and none if not.
    pub fn place(&mut self, namespaced: bool, default: &str) {
        if !namespaced {
            remove(&mut self.0["metadata"], "namespace");
        } else if self.namespace().is_empty() {
            self.0["metadata"]["namespace"] = default.into();
        }
    }

    /// Whether this is the definition of the other's kind.
    pub fn defines(&self, other: &Self) -> bool {
        self.group_kind() == DEFINITION
            && (text(&self.0, "/spec/group"), text(&self.0, "/spec/names/kind"))
                == other.group_kind()
    }

    /// Whether deleting this would delete the other.
    pub fn contains(&self, other: &Self) -> bool {
        self.defines(other) || self.group_kind() == NAMESPACE && self.name() == other.namespace()
    }

    /// Whether deleting it loses data that no manifest can bring back.
    pub fn holds_data(&self) -> bool {
        matches!(
            self.group_kind(),
            NAMESPACE | DEFINITION | ("", "PersistentVolume" | "PersistentVolumeClaim")
        )
    }

    /// Whether a chart asks for it to outlive its release.
    pub fn is_kept(&self) -> bool {
        text(&self.0, "/metadata/annotations/helm.sh~1resource-policy") == "keep"
    }

    /// Whether Helm would make it only for a test, a rollback or an uninstall.
    pub fn is_dormant_hook(&self) -> bool {
        let events = text(&self.0, "/metadata/annotations/helm.sh~1hook");
        !events.is_empty() && !events.contains("install") && !events.contains("upgrade")
    }

    pub fn stage(&self) -> Stage {
        match self.group_kind() {
            NAMESPACE => Stage::Namespaces,
            DEFINITION => Stage::Definitions,
            ("", "Pod" | "ReplicationController") | ("apps" | "batch", _) => Stage::Workloads,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Stage::Bindings,
            ("" | "rbac.authorization.k8s.io" | "scheduling.k8s.io" | "storage.k8s.io", _) => {
                Stage::Settings
            }
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Stage::Webhooks,
            _ => Stage::Others,
        }
    }
}

/// The object's identity, as in `Deployment.apps/shop/web`. Its API version is no part of it.
impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, kind) = self.group_kind();
        let parts = [("", kind), (".", group), ("/", self.namespace()), ("/", self.name())];
        let mut parts = parts.iter().filter(|(_, part)| !part.is_empty());
        parts.try_for_each(|(separator, part)| write!(f, "{separator}{part}"))
    }
}

/// Objects are applied in this order, and deleted in reverse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Namespaces,
    Definitions,
    Settings,
    Bindings,
    Workloads,
    Others,
    /// Last, because one whose server is not up yet refuses whatever follows.
    Webhooks,
}

pub fn invalid(detail: impl Into<String>) -> Problem {
    Problem::error("Invalid manifest", detail)
}

/// The objects in a stream of YAML or JSON documents, with lists unpacked.
pub fn parse(source: &str) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for (line, document) in yaml::documents(source).map_err(invalid)? {
        let is_list = text(&document, "/kind").ends_with("List") && document["items"].is_array();
        let objects = if is_list { items(&document, "/items").to_vec() } else { vec![document] };
        for object in objects {
            let explain = |rule| invalid(format!("The object at line {line} {rule}."));
            manifests.push(Manifest::new(object).map_err(explain)?);
        }
    }
    Ok(manifests)
}

/// One object, given as a value or as YAML. What is not known yet is left out.
pub fn from_value(value: &Value) -> Result<Manifest> {
    match to_json(value, 0).map_err(|rule| invalid(format!("The object is refused: {rule}.")))? {
        Json::String(source) => match <[_; 1]>::try_from(parse(&source)?) {
            Ok([manifest]) => Ok(manifest),
            Err(all) => Err(invalid(format!(
                "The text holds {} objects, not one. kubernetes_manifests takes any number.",
                all.len()
            ))),
        },
        json => Manifest::new(json).map_err(|rule| invalid(format!("The object {rule}."))),
    }
}

fn to_json(value: &Value, depth: usize) -> Result<Json, String> {
    yaml::check_depth(depth)?;
    Ok(match value {
        Value::Null | Value::Unknown(_) => Json::Null,
        Value::Bool(value) => (*value).into(),
        Value::Integer(value) => (*value).into(),
        Value::Decimal(digits) => {
            Json::Number(digits.parse().map_err(|_| "a number is too large")?)
        }
        Value::String(text) => text.as_str().into(),
        Value::Items(items) | Value::Attributes(items) => {
            items.iter().map(|item| to_json(item, depth + 1)).collect::<Result<_, _>>()?
        }
        Value::Entries(entries) => {
            let entries =
                entries.iter().map(|(key, it)| Ok((key.clone(), to_json(it, depth + 1)?)));
            entries.collect::<Result<Map<_, _>, String>>()?.into()
        }
        Value::Typed(_, value) => to_json(value, depth)?,
    })
}

pub fn without_server_fields(mut object: Json) -> Json {
    remove(&mut object, "status");
    if let Some(Json::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
        if let Some(annotations) = metadata.get_mut("annotations") {
            // It repeats the whole object, secrets included.
            remove(annotations, "kubectl.kubernetes.io/last-applied-configuration");
        }
    }
    object
}

fn remove(object: &mut Json, key: &str) -> Option<Json> {
    object.as_object_mut()?.remove(key)
}

/// In templates and in the language alike, a null field is one that is not set.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        Json::Object(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
