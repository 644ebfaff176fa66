//! A state, and the tree of modules that it shares with a plan's values.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wardian_addr::{ModuleInstance, ProviderAddr, ResourceInstance};
use wardian_state::{Object, ObjectAddr, State};
use wardian_value::{Marks, Str, Value};

use super::writer::{Json, document, indented};
use super::{checks, masks};
use crate::{Schemas, TERRAFORM_VERSION, objects};

/// `show -json` of a state.
pub fn state(out: &mut dyn Write, state: &State, schemas: &Schemas) -> io::Result<()> {
    document(out, |json, out| {
        members(json, out, state, &state.outputs, schemas)?;
        checks::write(json, &state.checks);
        Ok(())
    })
}

/// `output -json`.
pub fn outputs(out: &mut dyn Write, outputs: &BTreeMap<Str, Value>) -> io::Result<()> {
    indented(out, |json| json.map(outputs, output))
}

/// `output -json NAME`.
pub fn value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    let mut json = Json::default();
    json.value(value);
    json.end_line();
    json.finish(out)
}

pub(super) fn members(
    json: &mut Json,
    out: &mut dyn Write,
    state: &State,
    outputs: &BTreeMap<Str, Value>,
    schemas: &Schemas,
) -> io::Result<()> {
    json.key("format_version").string("1.0");
    if state.objects.is_empty() && outputs.is_empty() {
        return Ok(());
    }
    json.key("terraform_version").string(TERRAFORM_VERSION);
    json.key("values").object(|json| {
        json.some_map("outputs", outputs, output);
        let tree = Modules::of(state.objects.iter().map(|entry| (&entry.0.instance, entry)));
        tree.write(json, out, &|json, (addr, stored)| object(json, addr, stored, schemas))
    })
}

pub(super) fn output(json: &mut Json, value: &Value) {
    json.object(|json| {
        json.key("sensitive").bool(value.deep_marks().contains(Marks::SENSITIVE));
        if value.is_wholly_known() {
            json.key("type").ty(&value.ty());
            json.key("value").value(value);
        }
    });
}

/// The members that follow an instance's `address`.
pub(super) fn names(json: &mut Json, addr: &ResourceInstance, provider: &ProviderAddr) {
    json.key("mode").string(addr.resource.mode().as_str());
    json.key("type").string(addr.resource.type_name());
    json.key("name").string(addr.resource.name());
    json.instance_key("index", &addr.key);
    json.key("provider_name").display(provider);
}

fn object(
    json: &mut Json,
    addr: &ObjectAddr,
    object: &Object,
    schemas: &Schemas,
) -> io::Result<()> {
    let (instance, provider) = (&addr.instance, &object.provider.provider);
    let value = objects::decode(instance, object, objects::schema(schemas, provider, instance)?)?;
    json.key("address").display(instance);
    names(json, instance, provider);
    json.key("schema_version").number(object.schema_version);
    json.key("values").value(&value);
    masks::sensitive(json.key("sensitive_values"), &value);
    json.some_list("depends_on", object.dependencies.iter(), Json::display);
    json.flag("tainted", object.tainted);
    json.some_string("deposed_key", addr.deposed.as_deref().unwrap_or_default());
    if let Some((version, identity)) = &object.identity
        && let Ok(identity) = wardian_value::json::read_plain(&identity.json())
    {
        json.key("identity_schema_version").number(*version);
        json.key("identity").value(&identity);
    }
    Ok(())
}

/// Items sorted into their module instances, with the modules between those and the root.
pub(super) struct Modules<T>(BTreeMap<ModuleInstance, Module<T>>);

struct Module<T> {
    items: Vec<T>,
    /// By address, since the format sorts them as text.
    children: BTreeMap<String, ModuleInstance>,
}

type Members<'a, T> = &'a dyn Fn(&mut Json, T) -> io::Result<()>;

impl<T: Copy> Modules<T> {
    pub fn of<'a>(items: impl Iterator<Item = (&'a ResourceInstance, T)>) -> Self {
        let mut modules = Self(BTreeMap::new());
        for (addr, item) in items {
            modules.entry(&addr.module).items.push(item);
        }
        modules
    }

    fn entry(&mut self, addr: &ModuleInstance) -> &mut Module<T> {
        if !self.0.contains_key(addr)
            && let Some((_, outer)) = addr.steps().split_last()
        {
            self.entry(&outer.iter().cloned().collect())
                .children
                .insert(addr.to_string(), addr.clone());
        }
        let empty = || Module { items: Vec::new(), children: BTreeMap::new() };
        self.0.entry(addr.clone()).or_insert_with(empty)
    }

    pub fn write(&self, json: &mut Json, out: &mut dyn Write, item: Members<T>) -> io::Result<()> {
        self.module(json.key("root_module"), out, &ModuleInstance::root(), item)
    }

    fn module(
        &self,
        json: &mut Json,
        out: &mut dyn Write,
        addr: &ModuleInstance,
        item: Members<T>,
    ) -> io::Result<()> {
        json.object(|json| {
            let Some(module) = self.0.get(addr) else { return Ok(()) };
            json.some_objects(out, "resources", module.items.iter().copied(), item)?;
            if !addr.is_root() {
                json.key("address").display(addr);
            }
            if module.children.is_empty() {
                return Ok(());
            }
            json.key("child_modules").array(|json| {
                module.children.values().try_for_each(|child| self.module(json, out, child, item))
            })
        })
    }
}
