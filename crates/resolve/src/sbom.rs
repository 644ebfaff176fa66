//! A bill of materials in CycloneDX 1.6. It has no time or serial number, so the same lock gives
//! the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Dependency, Lock};

const ROOT: &str = "root";
const IN_PURL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b':');

/// By `bom-ref`: each component, and those that it needs.
#[derive(Default)]
struct Graph {
    components: BTreeMap<String, Value>,
    edges: BTreeMap<String, BTreeSet<String>>,
}

/// `name` is the root module's. What only the tests or the state need is listed too.
pub fn sbom(name: &str, dependencies: &[Dependency], lock: &Lock) -> Value {
    let mut graph = Graph::default();
    graph.add(ROOT, dependencies);
    let modules = lock.modules.values();
    let modules =
        modules.map(|it| Dependency { call: Some(String::new()), ..Dependency::pinned(it) });
    let mut rest: Vec<_> = modules.collect();
    rest.extend(lock.providers.keys().map(|provider| Dependency::provider(provider, lock)));
    rest.retain(|dependency| !graph.components.contains_key(&reference(dependency)));
    graph.add(ROOT, &rest);
    let edges = graph.edges.iter().map(|(from, to)| json!({ "ref": from, "dependsOn": to }));
    let tool =
        json!({ "type": "application", "name": "wardian", "version": env!("CARGO_PKG_VERSION") });
    json!({
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": { "components": [tool] },
            "component": { "type": "application", "bom-ref": ROOT, "name": name },
        },
        "components": Vec::from_iter(graph.components.values()),
        "dependencies": Vec::from_iter(edges),
    })
}

impl Graph {
    fn add(&mut self, user: &str, dependencies: &[Dependency]) {
        self.edges.entry(user.to_owned()).or_default();
        for dependency in dependencies {
            if dependency.is_local {
                self.add(user, &dependency.children);
                continue;
            }
            let own = reference(dependency);
            self.edges.entry(user.to_owned()).or_default().insert(own.clone());
            self.add(&own, &dependency.children);
            self.components.insert(own, component(dependency));
        }
    }
}

fn reference(Dependency { address, release, digest, .. }: &Dependency) -> String {
    let release = release.as_ref().map(|release| format!("@{release}")).unwrap_or_default();
    let digest = digest.map(|digest| format!("#{:.12}", digest.hex())).unwrap_or_default();
    format!("{address}{release}{digest}")
}

fn component(dependency: &Dependency) -> Value {
    let Dependency { address, release, commit, digest, signer, standing, .. } = dependency;
    let kind = if dependency.call.is_some() { "module" } else { "provider" };
    let properties = [
        ("kind", Some(kind.to_owned())),
        ("standing", Some((*standing).to_owned())),
        ("signer", signer.clone()),
        ("commit", commit.clone()),
    ];
    let hashes = dependency.hashes.iter().map(|hash| ("hash", Some(hash.clone())));
    let properties = properties.into_iter().chain(hashes).filter_map(|(name, value)| {
        Some(json!({ "name": format!("wardian:{name}"), "value": value? }))
    });
    let encoded = |text: &str| utf8_percent_encode(text, IN_PURL).to_string();
    let version = release.as_ref().map(|it| format!("@{}", encoded(it))).unwrap_or_default();
    let url = address.split_once("::").map_or(&**address, |(_, url)| url);
    let path = url.split_once("://").map_or(url, |(_, path)| path);
    let path: Vec<_> = path.split('/').filter(|part| !part.is_empty()).map(encoded).collect();
    let mut component = json!({
        "type": if kind == "module" { "library" } else { "application" },
        "bom-ref": reference(dependency),
        "name": address,
        "purl": format!("pkg:generic/{}{version}", path.join("/")),
        "properties": Vec::from_iter(properties),
    });
    if let Some(release) = release {
        component["version"] = json!(release);
    }
    if let Some(digest) = digest {
        component["hashes"] = json!([{ "alg": "SHA-256", "content": digest.hex() }]);
    }
    if url.contains("://") {
        let kind = if address.starts_with("git::") { "vcs" } else { "distribution" };
        component["externalReferences"] = json!([{ "type": kind, "url": url }]);
    }
    component
}
