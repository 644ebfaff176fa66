//! Hosts from the compute resources that `machines.toml` describes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use wardian_addr::ResourceInstance;

use super::Host;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Kind {
    name: Vec<String>,
    public: Vec<String>,
    private: Vec<String>,
    user: Vec<String>,
    tags: Vec<String>,
    facts: Vec<String>,
}

pub(super) fn kinds() -> BTreeMap<String, Kind> {
    toml::from_str(include_str!("machines.toml")).expect("a test reads this file")
}

pub(super) struct Machine {
    pub name: Option<String>,
    /// Made from its address, for when it has no name of its own or shares it.
    pub unique_name: String,
    pub host: Host,
}

impl Kind {
    pub(super) fn machine(
        &self,
        instance: &ResourceInstance,
        attributes: &Json,
        prefer_private: bool,
    ) -> Machine {
        let at = |path: &String| attributes.pointer(&format!("/{}", path.replace('.', "/")));
        let first = |paths: &[String]| {
            paths.iter().filter_map(|path| at(path)?.as_str()).find(|text| !text.is_empty())
        };
        let (public, private) = (first(&self.public), first(&self.private));
        let (address, block) = (instance.to_string(), instance.config().to_string());
        let mut host = Host::default();
        let texts = [
            ("ansible_host", if prefer_private { private.or(public) } else { public.or(private) }),
            ("ansible_user", first(&self.user)),
            ("public_ip", public),
            ("private_ip", private),
            ("terraform_address", Some(&address)),
        ];
        let texts = texts.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into())));
        host.variables.extend(texts);
        let facts = self.facts.iter().filter_map(|name| Some((name, at(name)?)));
        let facts = facts.filter(|(_, value)| !value.is_null());
        host.variables
            .extend(facts.map(|(name, value)| (format!("terraform_{name}"), value.clone())));

        let mut groups = vec![instance.resource.type_name().to_string(), block];
        for tags in self.tags.iter().filter_map(at).filter(|tags| !tags.is_null()) {
            host.variables.entry("terraform_tags").or_insert_with(|| tags.clone());
            let pairs = tags.as_object().into_iter().flatten();
            groups
                .extend(pairs.filter_map(|(key, it)| Some(format!("tag_{key}_{}", it.as_str()?))));
            let words = tags.as_array().into_iter().flatten().filter_map(Json::as_str);
            groups.extend(words.map(|word| format!("tag_{word}")));
        }
        host.groups = groups.iter().map(|group| word(group, "")).collect();
        let name = first(&self.name).or_else(|| first(&["name".into()]));
        let unique_name =
            word(&address.replace("[\"", ".").replace('[', ".").replace(['"', ']'], ""), ".-");
        Machine { name: name.map(|name| word(name, ".-")), unique_name, host }
    }
}

/// Ansible gives other characters a meaning in patterns and templates.
fn word(text: &str, allowed: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !allowed.contains(c), "_")
}
