//! Makes a node for each declaration.

use foldhash::{HashMap, HashMapExt};
use wardian_addr::{ConfigResource, Mode, ModulePath, Origin, ProviderConfigAddr};
use wardian_lang::{Config, Import, ModuleCall, Provisioner, Removed, ResourceBlock};
use wardian_state::State;
use wardian_syntax::{Diagnostic, Diagnostics, Span, suggest};
use wardian_value::Value;

use super::{Declarations, Kind, Module, ModuleId, Node, ROOT, ResourceNode, Template};
use crate::Context;
use crate::apply::local_exec_schema;
use crate::graph::NodeId;

pub(super) struct Declarer<'a, 'd> {
    pub context: &'d Context<'a>,
    pub all: Declarations<'a>,
    pub found: &'d mut Diagnostics,
    /// `removed` blocks by the module path that they name.
    removals: HashMap<ModulePath, Vec<(ModuleId, &'a Removed)>>,
    /// `provider_meta` blocks, evaluated once for each module and provider configuration.
    pub metas: HashMap<(ModuleId, NodeId), Option<Value>>,
    /// Something could not be given a node, so references to it cannot be followed.
    pub is_incomplete: bool,
}

pub(super) fn declare<'a>(
    context: &Context<'a>,
    state: &State,
    found: &mut Diagnostics,
) -> Option<Declarations<'a>> {
    let (all, removals, metas) = (Declarations::default(), HashMap::new(), HashMap::new());
    let mut declarer = Declarer { context, all, found, removals, metas, is_incomplete: false };
    declarer.module(context.config, None);
    if declarer.is_incomplete {
        return None;
    }
    let mut last = None;
    for (addr, object) in &state.objects {
        let block = (&addr.instance.module, &addr.instance.resource, &object.provider);
        if last.replace(block) != Some(block)
            && addr.instance.resource.mode() == Mode::Managed
            && declarer.all.owner(&addr.instance, &object.provider).is_none()
        {
            declarer.orphan(addr.instance.config(), &object.provider)?;
        }
    }
    context.config.module.imports.iter().for_each(|import| declarer.import(import));
    (!declarer.is_incomplete).then_some(declarer.all)
}

pub fn import_target(import: &Import) -> ConfigResource {
    let module = import.to.module.iter().map(|(call, _)| call.clone()).collect();
    ConfigResource { module, resource: import.to.resource.clone() }
}

impl<'a> Declarer<'a, '_> {
    pub fn add(&mut self, module: ModuleId, kind: Kind<'a>) -> NodeId {
        self.all.nodes.push(Node { module, kind });
        self.all.nodes.len() - 1
    }

    pub fn refuse<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.found.push(error);
        self.is_incomplete = true;
        None
    }

    fn module(&mut self, config: &'a Config, caller: Option<(ModuleId, &'a ModuleCall)>) {
        let (id, source) = (self.all.modules.len(), &*config.module);
        let (expand, close) = (self.add(id, Kind::Expand), self.add(id, Kind::Close));
        let arguments: HashMap<_, _> = caller
            .iter()
            .flat_map(|(_, call)| &call.arguments)
            .map(|argument| (&argument.name, &argument.expr))
            .collect();
        let variables = source.variables.iter().map(|(name, variable)| {
            let node = self.add(id, Kind::Variable(variable, arguments.get(name).copied()));
            if !variable.validations.is_empty() {
                self.add(id, Kind::Validation(variable));
            }
            (name.as_str(), node)
        });
        let variables = variables.collect();
        let locals =
            source.locals.iter().map(|(name, it)| (&**name, self.add(id, Kind::Local(it))));
        let locals = locals.collect();
        let outputs =
            source.outputs.iter().map(|(name, it)| (name, self.add(id, Kind::Output(it))));
        let outputs = outputs.collect();
        let (resources, children) = (HashMap::new(), HashMap::new());
        let module = Module {
            config,
            caller,
            expand,
            close,
            variables,
            locals,
            outputs,
            resources,
            children,
        };
        self.all.modules.push(module);

        for check in source.checks.values() {
            self.add(id, Kind::Check(check));
        }
        self.provider_blocks(id);
        for (resource, block) in &source.resources {
            if let Some(node) = self.resource(id, block) {
                self.all.modules[id].resources.insert(resource, node);
            }
        }
        for removed in &source.removed {
            let inner = removed.from.module().path();
            let path = config.path.calls().iter().chain(inner.calls()).cloned().collect();
            self.removals.entry(path).or_default().push((id, removed));
        }
        for (name, child) in &config.children {
            let child_id = self.all.modules.len();
            self.all.modules[id].children.insert(name, child_id);
            self.module(child, source.calls.get(name).map(|call| (id, call)));
        }
    }

    fn resource(&mut self, module: ModuleId, block: &'a ResourceBlock) -> Option<NodeId> {
        let config = self.all.modules[module].config;
        let provider = self.provider_for(module, &block.provider)?;
        let addr = ConfigResource { module: config.path.clone(), resource: block.resource.clone() };
        let mut node = self.undeclared(addr, provider, Some(block.span))?;
        let template = Template::compile(&block.body, block.span, &node.schema.block, self.found);
        node.declared = Some((block, template));
        node.meta = self.provider_meta(module, provider);
        node.provisioners = self.provisioners(&block.provisioners);
        Some(self.add(module, Kind::Resource(Box::new(node))))
    }

    fn orphan(&mut self, addr: ConfigResource, provider: &ProviderConfigAddr) -> Option<NodeId> {
        let provider = self.stored_provider(&addr, provider)?;
        let mut node = self.undeclared(addr, provider, None)?;
        node.removed = self.removal(&node.addr);
        node.provisioners = self.provisioners(node.removed.map_or(&[], |(_, it)| &it.provisioners));
        Some(self.add_undeclared(node))
    }

    /// An import with no block still needs a node, for `-generate-config-out`.
    fn import(&mut self, import: &'a Import) {
        self.add(ROOT, Kind::Import(import));
        let target = import_target(import);
        if self.all.nodes_of(&target).next().is_some() {
            return;
        }
        let implied = wardian_lang::ProviderRef {
            name: target.resource.implied_provider().into(),
            alias: None,
            span: import.span,
        };
        if let Some(provider) =
            self.provider_for(ROOT, import.provider.as_ref().unwrap_or(&implied))
            && let Some(node) = self.undeclared(target, provider, Some(import.span))
        {
            self.add_undeclared(node);
        }
    }

    fn add_undeclared(&mut self, resource: ResourceNode<'a>) -> NodeId {
        let addr = resource.addr.clone();
        let node = self.add(ROOT, Kind::Resource(Box::new(resource)));
        self.all.undeclared.entry(addr).or_default().push(node);
        node
    }

    fn undeclared(
        &mut self,
        addr: ConfigResource,
        provider: NodeId,
        span: Option<Span>,
    ) -> Option<ResourceNode<'a>> {
        let Kind::Provider(owner) = &self.all.nodes[provider].kind else { return None };
        let (mode, type_name) = (addr.resource.mode(), addr.resource.type_name());
        let types = owner.loaded.schema.types(mode);
        let Some(schema) = types.get(type_name).cloned() else {
            let what = match mode {
                Mode::Managed => "resource type",
                Mode::Data => "data source",
                Mode::Ephemeral => "ephemeral resource",
            };
            let hint = suggest(type_name, types.keys().map(|name| name.as_str()));
            let detail = format!("{} has no {what} {type_name:?}.{hint}", owner.addr.provider);
            let error = Diagnostic::error(format!("Invalid {what}"), detail);
            return self.refuse(error.at_opt(span).about(addr.to_string()));
        };
        // An object whose module has gone is the project's to delete.
        let module = self.all.module(&addr.module).map(|id| self.all.modules[id].config);
        let origin = module.map_or(&Origin::Project, |config| &config.files.origin);
        let (declared, removed, provisioners) = (None, None, Vec::new());
        Some(ResourceNode {
            addr,
            origin,
            provider,
            schema,
            meta: None,
            declared,
            removed,
            provisioners,
        })
    }

    /// The `removed` block that names this block or, failing that, the nearest module around it.
    fn removal(&self, addr: &ConfigResource) -> Option<(ModuleId, &'a Removed)> {
        let calls = addr.module.calls();
        let at = |depth: usize, resource| {
            let blocks =
                self.removals.get(&calls[..depth].iter().cloned().collect::<ModulePath>())?;
            blocks.iter().copied().find(|(_, removed)| removed.from.resource() == resource)
        };
        at(calls.len(), Some(&addr.resource))
            .or_else(|| (1..=calls.len()).rev().find_map(|depth| at(depth, None)))
    }

    fn provisioners(&mut self, blocks: &'a [Provisioner]) -> Vec<(&'a Provisioner, Template)> {
        let compile = |block: &'a Provisioner| {
            if block.kind != "local-exec" {
                let detail = format!(
                    "Wardian runs local-exec provisioners, but not {:?}. Run ssh or scp from \
                     local-exec, or use the machine's start-up script.",
                    block.kind
                );
                self.found
                    .push(Diagnostic::error("Unsupported provisioner", detail).at(block.span));
                return None;
            }
            Some((
                block,
                Template::compile(&block.body, block.span, local_exec_schema(), self.found),
            ))
        };
        blocks.iter().filter_map(compile).collect()
    }
}
