//! Finds what a reference names, or says why nothing has that name.

use wardian_addr::{InstanceKey, Mode, Resource};
use wardian_lang::{Reference, Repetition};
use wardian_syntax::{Access, Diagnostic, Traversal, suggest};
use wardian_value::Str;

use super::{Declarations, ModuleId};
use crate::graph::NodeId;

pub enum Located {
    /// A variable, a local, a resource or a whole module call. It takes this many steps to name.
    Node(NodeId, usize),
    /// One output of one instance of a call, which is ready before the rest of the module.
    Output { node: NodeId, key: InstanceKey, steps: usize },
    /// Something that only the place of the reference gives a meaning, such as `count.index`.
    Contextual(Reference, usize),
}

impl Declarations<'_> {
    pub fn locate(&self, module: ModuleId, traversal: &Traversal) -> Result<Located, Diagnostic> {
        let own = &self.modules[module];
        let undeclared = |what: &str, name: &str, known: &mut dyn Iterator<Item = &str>| {
            let mut known: Vec<_> = known.collect();
            known.sort_unstable();
            let place = match &own.config.path {
                path if path.is_root() => "the root module".to_owned(),
                path => path.to_string(),
            };
            let detail = format!("There is no {what} {name:?} in {place}.{}", suggest(name, known));
            Diagnostic::error(format!("Reference to undeclared {what}"), detail).at(traversal.span)
        };
        let (reference, steps) = Reference::parse(traversal)?;
        match reference {
            Reference::Variable(name) => match own.variables.get(&*name) {
                Some(&node) => Ok(Located::Node(node, steps)),
                None => {
                    Err(undeclared("input variable", &name, &mut own.variables.keys().copied()))
                }
            },
            Reference::Local(name) => match own.locals.get(&*name) {
                Some(&node) => Ok(Located::Node(node, steps)),
                None => Err(undeclared("local value", &name, &mut own.locals.keys().copied())),
            },
            Reference::Resource { resource, key } => match own.resources.get(&resource) {
                Some(&node) => Ok(Located::Node(node, steps - usize::from(key.is_some()))),
                None => {
                    let known: Vec<_> = own.resources.keys().map(|it| it.to_string()).collect();
                    let name = resource.to_string();
                    Err(undeclared("resource", &name, &mut known.iter().map(String::as_str)))
                }
            },
            Reference::Module { call, key, output } => match own.children.get(&*call) {
                Some(&child) => Ok(self.locate_in_call(child, key, output, steps)),
                None => Err(undeclared("module", &call, &mut own.children.keys().copied())),
            },
            contextual => Ok(Located::Contextual(contextual, steps)),
        }
    }

    fn locate_in_call(
        &self,
        child: ModuleId,
        key: Option<InstanceKey>,
        output: Option<Str>,
        steps: usize,
    ) -> Located {
        let child = &self.modules[child];
        let key = match (child.repetition(), key) {
            (Repetition::Single | Repetition::Enabled(_), None) => InstanceKey::None,
            (Repetition::Count(_), Some(key @ InstanceKey::Index(_)))
            | (Repetition::ForEach(_), Some(key @ InstanceKey::Key(_))) => key,
            // Ordinary indexing gives the rest their meaning, or their error.
            _ => return Located::Node(child.close, 1),
        };
        let Some(output) = output else { return Located::Node(child.close, 1) };
        // A missing output is left to evaluation as well, since try() may be around it.
        match child.outputs.get(&output) {
            Some(&node) => Located::Output { node, key, steps },
            None => Located::Node(child.close, 1),
        }
    }

    /// Checks the steps that follow a resource's name against its schema.
    pub fn check_attribute(
        &self,
        node: NodeId,
        traversal: &Traversal,
        steps: usize,
    ) -> Option<Diagnostic> {
        let resource = self.resource(node)?;
        let name: &Resource = &resource.addr.resource;
        let rest = traversal.steps.get(steps..)?;
        let repetition = &resource.block()?.repetition;
        let error =
            |summary: &str, detail| Some(Diagnostic::error(summary, detail).at(traversal.span));
        let step = match (repetition, &rest.first()?.access) {
            (Repetition::Count(_), Access::Attr(_)) => {
                let detail = format!("{name} has count, so name one instance, as in {name}[0].");
                return error("Missing resource instance key", detail);
            }
            (Repetition::ForEach(_), Access::Attr(_)) => return None,
            (Repetition::Count(_) | Repetition::ForEach(_), Access::Index(_)) => rest.get(1)?,
            (_, Access::Index(key)) if key.as_str().is_none() => {
                let detail = format!("{name} has neither count nor for_each. Remove the index.");
                return error("Unexpected resource instance key", detail);
            }
            _ => &rest[0],
        };
        let Access::Attr(attribute) = &step.access else { return None };
        let fields = resource.schema.block.fields();
        let Some(field) = fields.get(attribute) else {
            let hint = suggest(attribute, fields.keys().iter().map(|key| key.as_str()));
            let kind = if name.mode() == Mode::Data { "data source" } else { "resource" };
            let detail =
                format!("A {} {kind} has no attribute {attribute:?}.{hint}", name.type_name());
            return Some(Diagnostic::error("Unsupported attribute", detail).at(step.span));
        };
        field.as_attribute().filter(|it| it.deprecated).map(|_| {
            let detail = format!("{attribute:?} is deprecated. See the provider's documentation.");
            Diagnostic::warning("Deprecated attribute", detail).at(step.span)
        })
    }
}
