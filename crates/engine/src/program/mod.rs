//! A configuration compiled against its providers' schemas: one graph node for each declaration.

mod declare;
mod inherited;
mod link;
mod locate;
mod providers;
mod template;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use wardian_addr::{
    ConfigResource, Mode, ModulePath, Origin, ProviderAddr, ProviderConfigAddr, Resource,
    ResourceInstance,
};
use wardian_lang::{
    CheckBlock, Config, Import, ModuleCall, Output, Provisioner, Removed, Repetition,
    ResourceBlock, Variable,
};
use wardian_provider::{Plugin, ProviderSchema, ResourceSchema};
use wardian_state::State;
use wardian_syntax::{Attribute, Diagnostic, Diagnostics, Expr, Span};
use wardian_value::Str;

pub use self::declare::import_target;
pub use self::inherited::Inherited;
pub use self::locate::Located;
pub use self::template::Template;
use crate::Context;
use crate::graph::{Graph, NodeId};

pub type ModuleId = usize;
pub const ROOT: ModuleId = 0;

pub struct Program<'a> {
    pub declarations: Declarations<'a>,
    pub graph: Graph,
    /// For each node, what its `depends_on` names.
    explicit_dependencies: Vec<Vec<NodeId>>,
}

#[derive(Default)]
pub struct Declarations<'a> {
    pub modules: Vec<Module<'a>>,
    pub nodes: Vec<Node<'a>>,
    /// `None` for a provider that could not be loaded.
    pub plugins: BTreeMap<ProviderAddr, Option<LoadedPlugin>>,
    provider_nodes: HashMap<ProviderConfigAddr, NodeId>,
    /// Blocks that only the state or an `import` mentions. Each provider of one has its own node.
    undeclared: HashMap<ConfigResource, Vec<NodeId>>,
}

#[derive(Clone)]
pub struct LoadedPlugin {
    pub plugin: Arc<dyn Plugin>,
    pub schema: Arc<ProviderSchema>,
}

pub struct Module<'a> {
    pub config: &'a Config,
    pub caller: Option<(ModuleId, &'a ModuleCall)>,
    pub expand: NodeId,
    pub close: NodeId,
    variables: HashMap<&'a str, NodeId>,
    locals: HashMap<&'a str, NodeId>,
    pub outputs: BTreeMap<&'a Str, NodeId>,
    resources: HashMap<&'a Resource, NodeId>,
    children: HashMap<&'a str, ModuleId>,
}

impl Module<'_> {
    pub fn origin(&self) -> &Origin {
        &self.config.files.origin
    }

    pub fn has_data_sources(&self) -> bool {
        // They sort first.
        self.config.module.resources.keys().next().is_some_and(|it| it.mode() == Mode::Data)
    }

    pub fn repetition(&self) -> &Repetition {
        self.caller.map_or(&Repetition::Single, |(_, call)| &call.repetition)
    }
}

pub struct Node<'a> {
    pub module: ModuleId,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    /// Works out the module's instances. Everything in the module waits for it.
    Expand,
    /// Waits for everything in the module, and builds the value of the whole call.
    Close,
    /// With the caller's argument.
    Variable(&'a Variable, Option<&'a Expr>),
    /// A node of its own, since a rule may refer to things that refer to the variable.
    Validation(&'a Variable),
    Local(&'a Attribute),
    Output(&'a Output),
    Provider(Box<ProviderNode>),
    Resource(Box<ResourceNode<'a>>),
    Check(&'a CheckBlock),
    Import(&'a Import),
}

pub struct ProviderNode {
    pub addr: Arc<ProviderConfigAddr>,
    pub loaded: LoadedPlugin,
    pub template: Template,
}

pub struct ResourceNode<'a> {
    pub addr: ConfigResource,
    pub origin: &'a Origin,
    pub provider: NodeId,
    pub schema: Arc<ResourceSchema>,
    /// The module's `provider_meta` block for the provider.
    pub meta: Option<wardian_value::Value>,
    pub declared: Option<(&'a ResourceBlock, Template)>,
    /// With the module that declares it, whose rights its provisioners have.
    pub removed: Option<(ModuleId, &'a Removed)>,
    pub provisioners: Vec<(&'a Provisioner, Template)>,
}

impl<'a> ResourceNode<'a> {
    pub fn mode(&self) -> Mode {
        self.addr.resource.mode()
    }

    pub fn block(&self) -> Option<&'a ResourceBlock> {
        self.declared.as_ref().map(|(block, _)| *block)
    }
}

impl<'a> Program<'a> {
    /// Objects in `state` that have no block get a node too, so that they can be deleted.
    pub fn compile(context: &Context<'a>, state: &State, found: &mut Diagnostics) -> Option<Self> {
        let declarations = declare::declare(context, state, found)?;
        let (builder, explicit_dependencies) = link::link(&declarations, found);
        match builder.build() {
            Ok(graph) => Some(Self { declarations, graph, explicit_dependencies }),
            Err(cycle) => {
                found.push(declarations.cycle_error(&cycle));
                None
            }
        }
    }

    /// What the `depends_on` of a node names, and that of each call around it.
    pub fn explicit_dependencies(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let outer = |&module: &ModuleId| Some(self.modules[module].caller?.0);
        let modules = std::iter::successors(Some(self.nodes[node].module), outer);
        let declaring = modules.map(|module| self.modules[module].expand).chain([node]);
        declaring.flat_map(|node| &self.explicit_dependencies[node]).copied()
    }

    /// The blocks that have gone from the modules among those. They have no edges of their own.
    pub fn orphans_before(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let targets = self.explicit_dependencies(node).map(|other| &self.nodes[other]);
        targets.filter(|it| matches!(it.kind, Kind::Close)).flat_map(|call| {
            let path = self.modules[call.module].config.path.calls();
            let inside = self.undeclared.iter();
            let inside = inside.filter(|(block, _)| block.module.calls().starts_with(path));
            inside.flat_map(|(_, nodes)| nodes).copied()
        })
    }
}

impl<'a> std::ops::Deref for Program<'a> {
    type Target = Declarations<'a>;

    fn deref(&self) -> &Self::Target {
        &self.declarations
    }
}

impl<'a> Declarations<'a> {
    pub fn resource(&self, node: NodeId) -> Option<&ResourceNode<'a>> {
        match &self.nodes.get(node)?.kind {
            Kind::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    pub fn resources(&self) -> impl Iterator<Item = (NodeId, &ResourceNode<'a>)> {
        (0..self.nodes.len()).filter_map(|node| Some((node, self.resource(node)?)))
    }

    pub fn provider_of(&self, resource: &ResourceNode<'_>) -> &ProviderNode {
        match &self.nodes[resource.provider].kind {
            Kind::Provider(provider) => provider,
            _ => unreachable!("a resource is only declared with a provider node"),
        }
    }

    fn module_at<'c>(&self, mut calls: impl Iterator<Item = &'c Str>) -> Option<ModuleId> {
        calls.try_fold(ROOT, |module, call| self.modules[module].children.get(&**call).copied())
    }

    fn declared_at<'c>(
        &self,
        calls: impl Iterator<Item = &'c Str>,
        resource: &Resource,
    ) -> Option<NodeId> {
        self.declaring_in(self.module_at(calls)?, resource)
    }

    pub fn declaring_in(&self, module: ModuleId, resource: &Resource) -> Option<NodeId> {
        self.modules[module].resources.get(resource).copied()
    }

    pub fn module(&self, path: &ModulePath) -> Option<ModuleId> {
        self.module_at(path.calls().iter())
    }

    /// The node of the block that declares this instance.
    pub fn declaring(&self, instance: &ResourceInstance) -> Option<NodeId> {
        self.declared_at(instance.module.steps().iter().map(|step| &step.call), &instance.resource)
    }

    /// The node that looks after an object with this address and provider.
    pub fn owner(&self, addr: &ResourceInstance, provider: &ProviderConfigAddr) -> Option<NodeId> {
        self.declaring(addr).or_else(|| {
            let provider = self.provider_nodes.get(provider)?;
            let mut nodes = self.undeclared.get(&addr.config())?.iter().copied();
            nodes.find(|&node| self.resource(node).is_some_and(|own| own.provider == *provider))
        })
    }

    pub fn nodes_of(&self, block: &ConfigResource) -> impl Iterator<Item = NodeId> {
        let declared = self.declared_at(block.module.calls().iter(), &block.resource);
        declared.into_iter().chain(self.undeclared.get(block).into_iter().flatten().copied())
    }

    /// A node's address within its module, and where it is declared.
    pub fn local_name(&self, node: NodeId) -> (String, Option<Span>) {
        let Node { module, kind } = &self.nodes[node];
        let call = self.modules[*module].caller.map(|(_, call)| call.span);
        match kind {
            Kind::Expand | Kind::Close => (String::new(), call),
            Kind::Variable(own, _) | Kind::Validation(own) => {
                (format!("var.{}", own.name), Some(own.span))
            }
            Kind::Local(own) => (format!("local.{}", own.name), Some(own.name_span)),
            Kind::Output(own) => (format!("output.{}", own.name), Some(own.span)),
            Kind::Check(own) => (format!("check.{}", own.name), Some(own.span)),
            Kind::Import(own) => (format!("the import of {}", own.to.resource), Some(own.span)),
            Kind::Resource(own) => (own.addr.resource.to_string(), own.block().map(|b| b.span)),
            Kind::Provider(own) => {
                let local =
                    ProviderConfigAddr { module: ModulePath::root(), ..(*own.addr).clone() };
                (local.to_string(), own.template.span)
            }
        }
    }

    pub fn name(&self, node: NodeId) -> String {
        qualified(&self.modules[self.nodes[node].module].config.path, &self.local_name(node).0)
    }

    fn cycle_error(&self, cycle: &[NodeId]) -> Diagnostic {
        let names: Vec<_> = cycle.iter().chain(cycle.first()).map(|&n| self.name(n)).collect();
        let detail = format!(
            "Each of these needs the next, so none can come first: {}. Remove one of the \
             references or depends_on entries.",
            names.join(" -> ")
        );
        Diagnostic::error("Cycle", detail).at_opt(cycle.iter().find_map(|&n| self.local_name(n).1))
    }
}

/// Joins a module's address, which is empty for the root, and a name in it.
pub fn qualified(module: &impl std::fmt::Display, name: &str) -> String {
    let mut text = module.to_string();
    if !text.is_empty() && !name.is_empty() {
        text.push('.');
    }
    text + name
}
