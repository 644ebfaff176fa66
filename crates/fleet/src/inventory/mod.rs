//! An Ansible inventory, made from a state.

mod machines;

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json, json};
use wardian_addr::Mode;
use wardian_state::{Object, State};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::{Marks, Path, Step, Value};

use self::machines::Machine;
use crate::Result;

const OUTPUT: &str = "ansible_inventory";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inventory {
    #[serde(deserialize_with = "or_empty")]
    hosts: BTreeMap<String, Host>,
    #[serde(deserialize_with = "or_empty")]
    groups: BTreeMap<String, Group>,
    #[serde(skip)]
    pub warnings: Diagnostics,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Host {
    #[serde(deserialize_with = "names")]
    groups: BTreeSet<String>,
    #[serde(deserialize_with = "or_empty")]
    variables: Map<String, Json>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Group {
    #[serde(deserialize_with = "names")]
    children: BTreeSet<String>,
    #[serde(deserialize_with = "or_empty")]
    variables: Map<String, Json>,
}

fn or_empty<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// A sensitive one has become null.
fn names<'a, D: Deserializer<'a>>(from: D) -> Result<BTreeSet<String>, D::Error> {
    or_empty(from).map(|names: Vec<Option<String>>| names.into_iter().flatten().collect())
}

impl Inventory {
    pub fn of(state: &State, prefer_private: bool) -> Result<Self> {
        let (mut inventory, kinds, mut machines) = (Self::default(), machines::kinds(), Vec::new());
        for (addr, object) in &state.objects {
            let resource = &addr.instance.resource;
            match resource.type_name().as_str() {
                _ if addr.deposed.is_some() || resource.mode() != Mode::Managed => {}
                kind @ ("ansible_host" | "ansible_group") => {
                    inventory.declare(
                        &addr.to_string(),
                        kind == "ansible_host",
                        &public(object),
                    )?;
                }
                kind => machines.extend(
                    kinds
                        .get(kind)
                        .map(|kind| kind.machine(&addr.instance, &public(object), prefer_private)),
                ),
            }
        }
        if let Some(output) = state.outputs.get(OUTPUT) {
            inventory.add_output(output)?;
        }
        inventory.add_machines(machines);
        inventory.check_names().map(|()| inventory)
    }

    fn declare(&mut self, address: &str, is_host: bool, attributes: &Json) -> Result<()> {
        let Some(name) = attributes["name"].as_str() else {
            self.leave_out(&format!("The name of {address}"));
            return Ok(());
        };
        let (table, list) = if is_host { ("hosts", "groups") } else { ("groups", "children") };
        let entry = json!({ list: attributes[list], "variables": attributes["variables"] });
        parse(address, json!({ table: { name: entry } })).map(|more| self.merge(more))
    }

    fn add_output(&mut self, output: &Value) -> Result<()> {
        let what = format!("The output {OUTPUT}");
        if output.marks().is_hidden() {
            self.leave_out(&what);
            return Ok(());
        }
        let mut text = Vec::new();
        wardian_value::json::write_plain(&output.plain(), &mut text);
        let hidden = [Marks::SENSITIVE, Marks::CONCEALED].map(|marks| output.marked_paths(marks));
        parse(&what, without(&text, hidden.iter().flatten())).map(|more| self.merge(more))
    }

    fn leave_out(&mut self, what: &str) {
        let detail = format!("{what} is sensitive. Keep secrets out of it, or use nonsensitive().");
        self.warnings.push(Diagnostic::warning("Left out of the inventory", detail));
    }

    fn merge(&mut self, more: Self) {
        for (name, Host { groups, variables }) in more.hosts {
            let host = self.hosts.entry(name).or_default();
            host.groups.extend(groups);
            host.variables.extend(variables);
        }
        for (name, Group { children, variables }) in more.groups {
            let group = self.groups.entry(name).or_default();
            group.children.extend(children);
            group.variables.extend(variables);
        }
    }

    /// A machine that a declared host already reaches adds to that host, so no play runs twice.
    fn add_machines(&mut self, machines: Vec<Machine>) {
        let mut declared = BTreeMap::new();
        for (name, host) in &self.hosts {
            let address = host.variables.get("ansible_host").and_then(Json::as_str);
            declared.insert(address.unwrap_or(name).to_owned(), name.clone());
        }
        let mut uses = BTreeMap::<_, usize>::new();
        for name in machines.iter().filter_map(|machine| machine.name.clone()) {
            *uses.entry(name).or_default() += 1;
        }
        let mut taken = BTreeSet::new();
        for Machine { name, unique_name, mut host } in machines {
            let addresses =
                ["public_ip", "private_ip"].map(|key| host.variables.get(key)?.as_str());
            let known = addresses.into_iter().find_map(|address| declared.remove(address?));
            if known.is_some() {
                host.variables.remove("ansible_host");
            }
            let mut name = known.or(name.filter(|name| uses[name] == 1)).unwrap_or(unique_name);
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            let entry = self.hosts.entry(name).or_default();
            entry.groups.extend(host.groups);
            for (name, value) in host.variables {
                entry.variables.entry(name).or_insert(value);
            }
        }
    }

    /// A name cannot be marked as plain text, and Ansible reads `_meta` and its own tags as syntax.
    fn check_names(&self) -> Result<()> {
        let groups = self.hosts.values().flat_map(|host| &host.groups);
        let children = self.groups.values().flat_map(|group| &group.children);
        let mut names = self.hosts.keys().chain(self.groups.keys()).chain(groups).chain(children);
        let is_bad = |name: &&String| {
            matches!(name.as_str(), "" | "_meta") || name.contains('{') || is_tag(name)
        };
        names.find(is_bad).map_or(Ok(()), |name| {
            let detail = format!("Ansible cannot have a host or group named {name:?}. Rename it.");
            Err(Diagnostic::error("Invalid inventory", detail))
        })
    }

    /// The answer to `--list`.
    pub fn list(&self) -> Json {
        let mut members = BTreeMap::<&str, Vec<&str>>::new();
        for (name, Host { groups, .. }) in &self.hosts {
            let otherwise = groups.is_empty().then_some("ungrouped");
            for group in groups.iter().map(String::as_str).chain(otherwise) {
                members.entry(group).or_default().push(name);
            }
        }
        for (name, group) in &self.groups {
            group.children.iter().chain([name]).for_each(|it| _ = members.entry(it).or_default());
        }
        let variables = Map::from_iter(self.hosts.keys().map(|it| (it.clone(), self.host(it))));
        let mut list = json!({ "_meta": { "hostvars": variables } });
        for (name, hosts) in members {
            list[name] = json!({ "hosts": hosts });
            if let Some(Group { children, variables }) = self.groups.get(name) {
                list[name]["children"] = json!(children);
                list[name]["vars"] = inert_map(variables);
            }
        }
        list
    }

    /// The answer to `--host`, which is empty for an unknown one.
    pub fn host(&self, name: &str) -> Json {
        self.hosts.get(name).map_or(json!({}), |host| inert_map(&host.variables))
    }
}

fn parse<T: DeserializeOwned>(what: &str, value: Json) -> Result<T> {
    T::deserialize(value).map_err(|error| {
        let detail = format!(
            "{what} does not fit: {error}. Write {{ hosts = {{ NAME = {{ groups, variables }} }}, \
             groups = {{ NAME = {{ children, variables }} }} }}."
        );
        Diagnostic::error("Invalid inventory", detail)
    })
}

fn public(object: &Object) -> Json {
    without(object.attributes.json().as_bytes(), object.sensitive.iter().chain(&object.concealed))
}

fn without<'a>(text: &[u8], hidden: impl Iterator<Item = &'a Path>) -> Json {
    let mut value = serde_json::from_slice(text).unwrap_or_default();
    hidden.for_each(|path| remove(&mut value, path));
    value
}

/// Where a path does not fit the value, all that it might mean goes.
fn remove(value: &mut Json, path: &[Step]) {
    match (&mut *value, path) {
        (Json::Object(fields), [Step::Attr(name) | Step::Key(name)]) => _ = fields.remove(&**name),
        (Json::Object(fields), [Step::Attr(name) | Step::Key(name), rest @ ..]) => {
            fields.get_mut(&**name).into_iter().for_each(|field| remove(field, rest));
        }
        (Json::Array(items), [Step::Index(index), rest @ ..]) => {
            let item = usize::try_from(*index).ok().and_then(|index| items.get_mut(index));
            item.into_iter().for_each(|item| remove(item, rest));
        }
        _ => *value = Json::Null,
    }
}

/// Ansible would run the Jinja in a string on the controller, unless it is marked unsafe.
fn inert(value: &Json) -> Json {
    match value {
        Json::String(text) if text.contains('{') || text.starts_with("#jinja2") => {
            json!({ "__ansible_unsafe": text })
        }
        Json::Array(items) => items.iter().map(inert).collect(),
        Json::Object(fields) => inert_map(fields),
        other => other.clone(),
    }
}

/// A key cannot be marked, so one that Ansible might act on is left out.
fn inert_map(fields: &Map<String, Json>) -> Json {
    let plain = fields.iter().filter(|(key, _)| !is_tag(key) && !key.contains('{'));
    Json::Object(plain.map(|(key, value)| (key.clone(), inert(value))).collect())
}

fn is_tag(key: &str) -> bool {
    key.starts_with("__ansible_")
}
