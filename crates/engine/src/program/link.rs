//! Turns references into edges.

use wardian_lang::{Condition, Import, Repetition, provider_calls, traversals};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, Traversal, suggest};

use super::declare::import_target;
use super::{Declarations, Kind, Located, ModuleId, Node, ResourceNode, Template};
use crate::graph::{GraphBuilder, NodeId};

struct Linker<'d, 'a> {
    all: &'d Declarations<'a>,
    graph: GraphBuilder,
    explicit: Vec<Vec<NodeId>>,
    found: &'d mut Diagnostics,
    node: NodeId,
    /// The module whose names the node's expressions use. For an argument, that is the caller.
    scope: ModuleId,
    may_name_itself: bool,
}

/// The edges, and for each node the targets of its `depends_on`.
pub(super) fn link(
    all: &Declarations<'_>,
    found: &mut Diagnostics,
) -> (GraphBuilder, Vec<Vec<NodeId>>) {
    let mut graph = GraphBuilder::default();
    let explicit = all.nodes.iter().map(|_| (graph.add_node(), Vec::new()).1).collect();
    let mut linker =
        Linker { all, graph, explicit, found, node: 0, scope: 0, may_name_itself: false };
    for (id, node) in all.nodes.iter().enumerate() {
        (linker.node, linker.scope, linker.may_name_itself) = (id, node.module, false);
        linker.link(node);
    }
    (linker.graph, linker.explicit)
}

impl Linker<'_, '_> {
    fn link(&mut self, node: &Node<'_>) {
        let module = &self.all.modules[node.module];
        if self.node != module.expand {
            self.graph.require(self.node, module.expand);
        }
        if self.node != module.close && !matches!(node.kind, Kind::Check(_)) {
            self.graph.require(module.close, self.node);
        }
        match (&node.kind, module.caller) {
            (Kind::Expand, Some((parent, call))) => {
                self.scope = parent;
                self.graph.require(self.node, self.all.modules[parent].expand);
                call.repetition.expr().into_iter().for_each(|expr| self.expr(expr));
                self.depends_on(&call.depends_on);
            }
            (Kind::Close, Some((parent, _))) => {
                self.graph.require(self.all.modules[parent].close, self.node);
            }
            (Kind::Variable(_, Some(argument)), Some((parent, _))) => {
                self.scope = parent;
                self.expr(argument);
            }
            (Kind::Expand | Kind::Close | Kind::Variable(..), _) => {}
            (Kind::Validation(variable), _) => {
                self.graph.require(self.node, self.node - 1);
                self.conditions(&variable.validations);
            }
            (Kind::Local(local), _) => self.expr(&local.expr),
            (Kind::Output(output), _) => {
                self.expr(&output.value);
                self.conditions(&output.preconditions);
                self.depends_on(&output.depends_on);
            }
            (Kind::Provider(provider), _) => self.template(&provider.template),
            (Kind::Resource(resource), _) => self.resource(resource),
            (Kind::Check(check), _) => {
                self.conditions(&check.asserts);
                let blocks = module.config.module.resources.values();
                for block in blocks.filter(|block| block.check.as_ref() == Some(&check.name)) {
                    let data = self.all.declaring_in(node.module, &block.resource);
                    data.into_iter().for_each(|data| self.graph.require(self.node, data));
                }
            }
            (Kind::Import(import), _) => self.import(import),
        }
    }

    fn resource(&mut self, resource: &ResourceNode<'_>) {
        self.graph.require(self.node, resource.provider);
        let Some((block, template)) = &resource.declared else { return };
        block.repetition.expr().into_iter().for_each(|expr| self.expr(expr));
        self.depends_on(&block.depends_on);
        self.template(template);
        self.conditions(&block.lifecycle.preconditions);
        block.lifecycle.replace_triggered_by.iter().for_each(|trigger| self.expr(trigger));
        self.may_name_itself = matches!(block.repetition, Repetition::Single);
        self.conditions(&block.lifecycle.postconditions);
        resource.provisioners.iter().for_each(|(_, template)| self.template(template));
    }

    fn import(&mut self, import: &Import) {
        let keys = import.to.module.iter().map(|(_, key)| key).chain([&import.to.key]);
        let arguments = [&import.id, &import.identity, &import.for_each];
        keys.chain(arguments).flatten().for_each(|expr| self.expr(expr));
        for target in self.all.nodes_of(&import_target(import)) {
            self.graph.require(target, self.node);
        }
    }

    fn conditions(&mut self, conditions: &[Condition]) {
        for rule in conditions {
            self.expr(&rule.condition);
            self.expr(&rule.message);
        }
    }

    fn depends_on(&mut self, entries: &[Traversal]) {
        for entry in entries {
            let target = self.reference(entry);
            self.explicit[self.node].extend(target);
        }
    }

    fn template(&mut self, template: &Template) {
        template.visit(&mut Vec::new(), &mut |expr, iterators| self.expr_within(expr, iterators));
    }

    fn expr(&mut self, expr: &Expr) {
        self.expr_within(expr, &[]);
    }

    fn expr_within(&mut self, expr: &Expr, iterators: &[&str]) {
        traversals(expr, &mut |traversal| {
            if !iterators.contains(&traversal.root.as_str()) {
                self.reference(traversal);
            }
        });
        provider_calls(expr, &mut |provider, function, span| {
            if let Err(detail) = self.all.function(self.scope, provider, function)
                && provider != "terraform"
            {
                self.found.push(Diagnostic::error("Call to unknown function", detail).at(span));
            }
        });
    }

    fn reference(&mut self, traversal: &Traversal) -> Option<NodeId> {
        let target = match self.all.locate(self.scope, traversal) {
            Ok(Located::Contextual(..)) => return None,
            Ok(Located::Output { node, .. }) => node,
            Ok(Located::Node(node, steps)) => {
                self.found.extend(self.all.check_attribute(node, traversal, steps));
                node
            }
            Err(error) => {
                self.found.push(error);
                return None;
            }
        };
        self.found.extend(self.misuse(target).map(|found| found.at(traversal.span)));
        if !(self.may_name_itself && target == self.node) {
            self.graph.require(self.node, target);
        }
        // Nothing should act on a value that its rules reject.
        if let Kind::Variable(variable, _) = self.all.nodes[target].kind
            && !variable.validations.is_empty()
            && !matches!(self.all.nodes[self.node].kind, Kind::Validation(_))
        {
            self.graph.prefer(self.node, target + 1);
        }
        Some(target)
    }

    fn misuse(&self, target: NodeId) -> Option<Diagnostic> {
        if let Kind::Output(output) = self.all.nodes[target].kind {
            return Some(Diagnostic::warning("Deprecated output", output.deprecated.clone()?));
        }
        let check = self.all.resource(target)?.block()?.check.as_ref()?;
        let is_inside =
            matches!(self.all.nodes[self.node].kind, Kind::Check(own) if own.name == *check);
        (!is_inside && target != self.node).then(|| {
            let detail = format!("Only the assertions of check {check:?} can refer to it.");
            Diagnostic::error("Reference to scoped resource", detail)
        })
    }
}

impl Declarations<'_> {
    /// The provider function that `provider::PROVIDER::FUNCTION` means in a module.
    pub fn function(
        &self,
        module: ModuleId,
        provider: &str,
        function: &str,
    ) -> Result<(&dyn wardian_provider::Plugin, &wardian_provider::FunctionSchema), String> {
        let required = self.modules[module].config.module.required_providers.get(provider);
        let Some(Some(loaded)) = required.and_then(|it| self.plugins.get(&it.source)) else {
            return Err(format!(
                "Add {provider:?} to this module's required_providers to call its functions."
            ));
        };
        let functions = &loaded.schema.functions;
        functions.get(function).map(|schema| (&*loaded.plugin, schema)).ok_or_else(|| {
            let hint = suggest(function, functions.keys().map(|name| name.as_str()));
            format!("Provider {provider:?} has no function {function:?}.{hint}")
        })
    }
}
