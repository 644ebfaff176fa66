//! Requests to the API server.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use wardian_sdk::http::{self, Request, encode};
use wardian_sdk::{Problem, Result};

use crate::Kubernetes;
use crate::display::scrub;
use crate::manifest::{Manifest, items, text};

/// How servers word the refusal to change a field. They have no code for it.
const IMMUTABLE: [&str; 5] =
    ["immutable", "may not change", "cannot change", "may not be changed", "updates to "];

pub struct Cluster {
    url: String,
    /// The resources of each API version that was asked for.
    discovered: BTreeMap<String, Json>,
}

/// How the server files a kind.
pub struct Kind {
    pub plural: String,
    pub namespaced: bool,
}

/// A manifest with its namespace settled, and its place in the API.
#[derive(Clone)]
pub struct Object {
    pub manifest: Manifest,
    pub plural: String,
}

impl Object {
    pub fn new(mut manifest: Manifest, kind: Kind, default_namespace: &str) -> Self {
        manifest.place(kind.namespaced, default_namespace);
        Self { manifest, plural: kind.plural }
    }

    pub fn key(&self) -> String {
        self.manifest.to_string()
    }

    fn path(&self, api_version: &str) -> String {
        let scope = match self.manifest.namespace() {
            "" => String::new(),
            namespace => format!("/namespaces/{}", encode(namespace)),
        };
        let (plural, name) = (encode(&self.plural), encode(self.manifest.name()));
        format!("{}{scope}/{plural}/{name}", version_path(api_version))
    }
}

fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encode(group), encode(version)),
        None => format!("/api/{}", encode(api_version)),
    }
}

#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub manager: &'a str,
    pub force: bool,
    pub dry_run: bool,
    /// Fails if the object exists.
    pub create_only: bool,
}

/// An answer that is not a success.
pub struct Refusal {
    pub code: u16,
    status: Json,
}

impl Refusal {
    fn causes(&self) -> &[Json] {
        items(&self.status, "/details/causes")
    }

    fn is_field_conflict(&self) -> bool {
        self.causes().iter().any(|cause| cause["reason"] == "FieldManagerConflict")
    }

    /// Whether the only thing wrong is a change to fields that cannot change.
    pub fn needs_replacement(&self) -> bool {
        let is_immutable = |cause| {
            // A refusal may end in a diff. Any other message quotes the value before the rule.
            let message = text(cause, "/message");
            let rule = match message.strip_prefix("Forbidden: ") {
                Some(refusal) => refusal.lines().next(),
                None => message.rsplit(": ").next(),
            };
            rule.is_some_and(|rule| IMMUTABLE.iter().any(|words| rule.contains(words)))
        };
        self.code == 422 && !self.causes().is_empty() && self.causes().iter().all(is_immutable)
    }

    /// The fields at fault.
    pub fn fields(&self) -> String {
        self.causes().iter().map(|cause| text(cause, "/field")).collect::<Vec<_>>().join(", ")
    }

    pub fn detail(&self, manifest: &Manifest, hidden: &[String]) -> String {
        let message = scrub(text(&self.status, "/message"), manifest, hidden);
        format!("The server answered {} for {manifest}: {message}", self.code)
    }

    pub fn problem(&self, manifest: &Manifest, hidden: &[String]) -> Problem {
        let detail = self.detail(manifest, hidden);
        if self.is_field_conflict() {
            let advice = "Remove those fields from the manifest to leave them to that manager, or \
                          set force_conflicts = true to take them.";
            return Problem::error("Another manager owns a field", format!("{detail}\n\n{advice}"));
        }
        let advice = match self.code {
            401 => "\n\nCheck the user in the kubeconfig, whose credentials may have expired.",
            _ => "",
        };
        Problem::error("Kubernetes refused the request", detail + advice)
    }
}

pub type Answer = Result<Json, Refusal>;

impl Cluster {
    pub fn of(provider: &Kubernetes) -> Result<Self> {
        Ok(Self { url: http::endpoint(&provider.cluster)?, discovered: BTreeMap::new() })
    }

    fn send(&self, method: &str, path: &str, body: Option<(&str, &Json)>) -> Result<Answer> {
        let mut request =
            Request::new(method, [&self.url, path].concat()).header("accept", "application/json");
        if let Some((content_type, body)) = body {
            request = request.header("content-type", content_type).body(body.to_string());
        }
        let response = request.send()?;
        let parsed = serde_json::from_slice::<Json>(&response.body).ok().filter(Json::is_object);
        if !response.is_success() {
            let start = || response.text().chars().take(200).collect::<String>();
            let status = parsed.unwrap_or_else(|| json!({ "message": start() }));
            return Ok(Err(Refusal { code: response.status, status }));
        }
        parsed.map(Ok).ok_or_else(|| self.stranger(path, "did not answer with a JSON object"))
    }

    fn stranger(&self, path: &str, sign: &str) -> Problem {
        let detail = format!("{}{path} {sign}. Check the kubeconfig's server.", self.url);
        Problem::error("Not a Kubernetes API server", detail)
    }

    /// Absent on a 404.
    fn fetch(&self, path: &str, about: &Manifest) -> Result<Option<Json>> {
        match self.send("GET", path, None)? {
            Err(refusal) if refusal.code == 404 => Ok(None),
            answer => answer.map(Some).map_err(|refusal| refusal.problem(about, &[])),
        }
    }

    /// Absent if the server has no such kind, as yet.
    pub fn discover(&mut self, manifest: &Manifest) -> Result<Option<Kind>> {
        let version = manifest.api_version();
        let find = |list: &Json| {
            let resource = items(list, "/resources").iter().find(|resource| {
                resource["kind"] == manifest.kind() && !text(resource, "/name").contains('/')
            })?;
            let plural = text(resource, "/name").into();
            Some(Kind { plural, namespaced: resource["namespaced"] == true })
        };
        if let Some(kind) = self.discovered.get(version).and_then(find) {
            return Ok(Some(kind));
        }
        let list = self.fetch(&version_path(version), manifest)?.unwrap_or_default();
        let kind = find(&list);
        self.discovered.insert(version.into(), list);
        Ok(kind)
    }

    pub fn get(&self, object: &Object) -> Result<Option<Json>> {
        let manifest = &object.manifest;
        match self.send("GET", &object.path(manifest.api_version()), None)? {
            Ok(live) => return Ok(Some(live)),
            Err(refusal) if refusal.code != 404 => return Err(refusal.problem(manifest, &[])),
            Err(refusal) if refusal.status["details"]["name"].is_string() => return Ok(None),
            Err(_) => {}
        }
        // A proxy that has lost its cluster answers 404 to everything, which proves no deletion.
        self.fetch("/apis", manifest)?.ok_or_else(|| self.stranger("/apis", "answered 404"))?;
        // It is the API version that has gone. The object may live on under another.
        let group = format!("/apis/{}", encode(manifest.group_kind().0));
        for version in items(&self.fetch(&group, manifest)?.unwrap_or_default(), "/versions") {
            if let Some(live) =
                self.fetch(&object.path(text(version, "/groupVersion")), manifest)?
            {
                return Ok(Some(live));
            }
        }
        Ok(None)
    }

    pub fn apply(&self, object: &Object, patch: Patch<'_>) -> Result<Answer> {
        let path = format!(
            "{}?fieldManager={}&fieldValidation=Strict&force={}{}",
            object.path(object.manifest.api_version()),
            encode(patch.manager),
            patch.force,
            if patch.dry_run { "&dryRun=All" } else { "" },
        );
        let mut body = object.manifest.json().clone();
        if patch.create_only {
            // No stored object has this version, and a create ignores it. So the server itself
            // refuses an object that appeared after we looked.
            body["metadata"]["resourceVersion"] = "1".into();
        }
        self.send("PATCH", &path, Some(("application/apply-patch+yaml", &body)))
    }

    /// Starts to delete the object that `live` is, and no successor of the same name.
    pub fn delete(&self, object: &Object, live: &Json) -> Result {
        let preconditions = json!({ "uid": live["metadata"]["uid"] });
        let options = json!({ "propagationPolicy": "Background", "preconditions": preconditions });
        let path = object.path(text(live, "/apiVersion"));
        match self.send("DELETE", &path, Some(("application/json", &options)))? {
            Err(refusal) if refusal.code != 404 => Err(refusal.problem(&object.manifest, &[])),
            _ => Ok(()),
        }
    }
}
