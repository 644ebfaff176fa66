//! The `configuration` of a plan.

use std::collections::BTreeMap;

use wardian_addr::{Mode, ModulePath};
use wardian_lang::{Config, ModuleCall, ProviderBlock, ProviderRef, Repetition, ResourceBlock};
use wardian_syntax::{Diagnostics, Traversal};
use wardian_value::{Constraint, Str, Type};

use super::expression::{self, Expression};
use super::writer::Json;
use crate::{Schemas, credentials, objects};

pub(super) fn write(json: &mut Json, root: &Config, schemas: &Schemas) {
    let mut providers = Providers::default();
    providers.collect(root, None);
    let writer = Writer { providers, schemas };
    json.object(|json| {
        json.some_map("provider_config", &writer.providers.listed, |json, provider| {
            json.object(|json| writer.provider(json, provider));
        });
        json.key("root_module").object(|json| writer.module(json, root));
    });
}

/// A provider configuration's local name and alias.
type Local<'a> = (&'a Str, Option<&'a Str>);

fn local(provider: &ProviderRef) -> Local<'_> {
    (&provider.name, provider.alias.as_ref())
}

struct Provider<'a> {
    config: &'a Config,
    local: Local<'a>,
    block: Option<&'a ProviderBlock>,
}

#[derive(Default)]
struct Providers<'a> {
    /// By key, such as `module.m:aws.east`.
    listed: BTreeMap<String, Provider<'a>>,
    /// The key that each name in each module leads to.
    keys: BTreeMap<(&'a ModulePath, Local<'a>), String>,
}

impl<'a> Providers<'a> {
    fn collect(&mut self, config: &'a Config, caller: Option<(&'a Config, &'a ModuleCall)>) {
        let module = &*config.module;
        let required = module.required_providers.values().flat_map(|required| {
            let aliases = required.configuration_aliases.iter().map(Some);
            aliases.chain([None]).map(|alias| (&required.name, alias))
        });
        let used = module.resources.values().map(|resource| local(&resource.provider));
        let mut own: BTreeMap<Local, _> = required.chain(used).map(|name| (name, None)).collect();
        own.extend(module.providers.iter().map(|p| ((&p.name, p.alias.as_ref()), Some(p))));

        // As in the stock clients, a name leads outwards only through modules that mention it.
        if let Some((parent, call)) = caller {
            let defaults = own.keys().filter(|name| name.1.is_none()).map(|&name| (name, name));
            let passed =
                call.providers.iter().flatten().map(|(ours, theirs)| (local(ours), local(theirs)));
            for (ours, theirs) in defaults.chain(passed) {
                let key = self.keys.get(&(&parent.path, theirs)).cloned();
                self.keys.extend(key.map(|key| ((&config.path, ours), key)));
            }
        }
        for (local @ (name, alias), block) in own {
            if block.is_none() && self.keys.contains_key(&(&config.path, local)) {
                continue;
            }
            let prefix = if config.path.is_root() { "" } else { ":" };
            let suffix = alias.map(|alias| format!(".{alias}")).unwrap_or_default();
            let key = format!("{}{prefix}{name}{suffix}", config.path);
            self.keys.insert((&config.path, local), key.clone());
            self.listed.insert(key, Provider { config, local, block });
        }
        for (name, child) in &config.children {
            self.collect(child, module.calls.get(name).map(|call| (config, call)));
        }
    }
}

struct Writer<'a> {
    providers: Providers<'a>,
    schemas: &'a Schemas,
}

impl Writer<'_> {
    fn provider(&self, json: &mut Json, provider: &Provider<'_>) {
        let Provider { config, local: (name, alias), block } = *provider;
        let addr = config.module.provider_for(name);
        let required = config.module.required_providers.get(name);
        json.key("name").string(name);
        json.key("full_name").display(&addr);
        json.some_string("alias", alias.map_or("", |alias| alias));
        let version = required.and_then(|required| required.version.as_deref());
        json.some_string("version_constraint", version.unwrap_or_default());
        json.some_string("module_address", &config.path.to_string());
        if let Some((block, schema)) = block.zip(self.schemas.get(&addr)) {
            expression::block(json, &block.body, &schema.provider);
        }
    }

    fn module(&self, json: &mut Json, config: &Config) {
        let module = &*config.module;
        json.some_map("outputs", &module.outputs, |json, output| {
            json.object(|json| {
                json.flag("sensitive", output.sensitive);
                json.flag("ephemeral", output.ephemeral);
                Expression::of(&output.value).write(json.key("expression"));
                depends_on(json, &output.depends_on);
                json.some_string("description", output.description.as_deref().unwrap_or_default());
            });
        });
        let resources = [Mode::Managed, Mode::Data, Mode::Ephemeral]
            .into_iter()
            .flat_map(|mode| module.resources.values().filter(move |r| r.resource.mode() == mode));
        json.some_list("resources", resources, |json, resource| {
            json.object(|json| self.resource(json, config, resource));
        });
        json.some_map("module_calls", &module.calls, |json, call| {
            json.object(|json| self.call(json, config, call));
        });
        json.some_map("variables", &module.variables, |json, variable| {
            json.object(|json| {
                if variable.typed && variable.constraint.ty() != Type::Dynamic {
                    declared_type(json.key("type"), &variable.constraint);
                }
                match &variable.default {
                    Some(default) => json.key("default").value(default),
                    None => json.key("required").bool(true),
                }
                json.some_string(
                    "description",
                    variable.description.as_deref().unwrap_or_default(),
                );
                json.flag("sensitive", variable.sensitive);
                json.flag("ephemeral", variable.ephemeral);
            });
        });
    }

    fn resource(&self, json: &mut Json, config: &Config, block: &ResourceBlock) {
        let resource = &block.resource;
        json.key("address").display(resource);
        json.key("mode").string(resource.mode().as_str());
        json.key("type").string(resource.type_name());
        json.key("name").string(resource.name());
        if let Some(key) = self.providers.keys.get(&(&config.path, local(&block.provider))) {
            json.key("provider_config_key").string(key);
        }
        json.some_list("provisioners", &block.provisioners, |json, provisioner| {
            json.object(|json| {
                json.key("type").string(&provisioner.kind);
                expression::arguments(
                    json,
                    &provisioner.body.attributes(&mut Diagnostics::default()),
                );
            });
        });
        let provider = config.module.provider_for(&block.provider.name);
        if let Some(schema) = objects::find_schema(self.schemas, &provider, resource) {
            expression::block(json, &block.body, &schema.block);
            json.key("schema_version").number(schema.version);
        }
        repetition(json, &block.repetition);
        depends_on(json, &block.depends_on);
    }

    fn call(&self, json: &mut Json, config: &Config, call: &ModuleCall) {
        json.key("source").string(&credentials::hidden(&call.source));
        expression::arguments(json, &call.arguments);
        repetition(json, &call.repetition);
        if let Some(child) = config.children.get(&call.name) {
            json.key("module").object(|json| self.module(json, child));
        }
        json.some_string("version_constraint", call.version.as_deref().unwrap_or_default());
        depends_on(json, &call.depends_on);
    }
}

/// A type in which each object also lists its optional attributes.
fn declared_type(json: &mut Json, constraint: &Constraint) {
    let ty = constraint.ty();
    let kind = match ty {
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        Type::Tuple(_) => "tuple",
        Type::Object(_) => "object",
        _ => return json.ty(&ty),
    };
    json.array(|json| {
        json.string(kind);
        if let Some(element) = constraint.element() {
            declared_type(json, &element);
        } else if let Some(attributes) = constraint.attributes() {
            json.map(attributes.iter(), |json, it| declared_type(json, &it.constraint));
            let mut optional = attributes.iter().filter(|(_, it)| it.optional).peekable();
            if optional.peek().is_some() {
                json.list(optional, |json, (name, _)| json.string(name));
            }
        } else {
            json.list(&constraint.tuple_elements(), declared_type);
        }
    });
}

fn repetition(json: &mut Json, repetition: &Repetition) {
    let (key, expression) = match repetition {
        Repetition::Single | Repetition::Enabled(_) => return,
        Repetition::Count(expr) => ("count_expression", Expression::of(expr)),
        Repetition::ForEach(expr) => ("for_each_expression", Expression::of(expr)),
    };
    if !expression.is_empty() {
        expression.write(json.key(key));
    }
}

fn depends_on(json: &mut Json, traversals: &[Traversal]) {
    json.some_list("depends_on", traversals, |json, traversal| {
        json.string(&expression::spell(traversal).0);
    });
}
