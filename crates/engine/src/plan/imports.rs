//! `import` blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_addr::{InstanceKey, ModuleStep, ResourceInstance};
use wardian_lang::{Import, Repetition, instance_key};
use wardian_plan::{Action, Change, PlanMode, generate_block};
use wardian_provider::ImportId;
use wardian_syntax::{Diagnostic, Expr, Span};
use wardian_value::{Marks, Type, Value, convert};

use super::Planner;
use crate::graph::NodeId;
use crate::program::{Kind, Program, ResourceNode, import_target};
use crate::resource::Site;
use crate::walk::{Attempt, Failed, Member, Phase, Place, Repeat};

pub type Requests = BTreeMap<ResourceInstance, Request>;

pub struct Request {
    pub id: ImportId,
    /// The id with its marks.
    shown: Value,
    span: Span,
}

impl Request {
    pub fn describe(self, generated_config: Option<String>) -> Box<wardian_plan::Import> {
        Box::new(wardian_plan::Import { id: self.shown, generated_config })
    }
}

fn missing_target(target: impl std::fmt::Display, span: Span) -> Diagnostic {
    let detail = format!(
        "The configuration does not declare {target}. Declare it, or have its block written with \
         `wardian plan -generate-config-out=generated.tf`."
    );
    Diagnostic::error("Configuration for import target does not exist", detail).at(span)
}

pub fn undeclared_import_targets(program: &Program<'_>) -> Vec<Diagnostic> {
    let undeclared = |import: &Import| {
        let target = import_target(import);
        let is_declared = program
            .nodes_of(&target)
            .any(|it| program.resource(it).and_then(ResourceNode::block).is_some());
        (!is_declared).then(|| missing_target(target, import.to.span))
    };
    program
        .modules
        .iter()
        .flat_map(|module| &module.config.module.imports)
        .filter_map(undeclared)
        .collect()
}

/// What an `import` block asks for. While validating, the parts that are unknown give nothing.
pub fn import_requests(
    place: Place<'_>,
    import: &Import,
) -> Attempt<Vec<(ResourceInstance, Request)>> {
    let members = match &import.for_each {
        None => vec![Member::default()],
        Some(expr) => match place.eval(expr)? {
            // Unlike a resource, an import can repeat over a list.
            list if matches!(list.type_ref(), Type::List(_) | Type::Tuple(_))
                && (list.elements().is_some() || place.walk.phase == Phase::Validate) =>
            {
                let member = |(i, item): (u64, &Value)| Member {
                    key: InstanceKey::Index(i),
                    repeat: Repeat::Each(item.clone().marked(list.marks())),
                };
                (0..).zip(list.children()).map(member).collect()
            }
            _ => place.members(&Repetition::ForEach(expr.clone()))?.unwrap_or_default(),
        },
    };
    members.iter().map(|member| request(Place { member: Some(member), ..place }, import)).collect()
}

fn request(place: Place<'_>, import: &Import) -> Attempt<(ResourceInstance, Request)> {
    let invalid = |expr: &Expr, detail: &str| {
        place.report(Diagnostic::error("Invalid import block", detail).at(expr.span()))
    };
    let known = |expr: &Expr| match place.eval(expr)? {
        value if value.deep_marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL) => {
            Err(invalid(expr, "This is shown in the plan, so it cannot be sensitive or ephemeral."))
        }
        value if value.is_wholly_known() => Ok(value),
        _ if place.walk.phase == Phase::Validate => Err(Failed),
        _ => Err(invalid(
            expr,
            "This must be known while planning, but it depends on a change that has not been applied.",
        )),
    };
    let key = |key: &Option<Expr>| match key {
        None => Ok(InstanceKey::None),
        Some(expr) => instance_key(&known(expr)?)
            .ok_or_else(|| invalid(expr, "A key must be a string or a whole number.")),
    };
    let step = |(call, expr): &(wardian_value::Str, _)| {
        Ok(ModuleStep { call: call.clone(), key: key(expr)? })
    };
    let module = import.to.module.iter().map(step).collect::<Attempt<_>>()?;
    let addr = ResourceInstance {
        module,
        resource: import.to.resource.clone(),
        key: key(&import.to.key)?,
    };

    let (id, shown) = match (&import.id, &import.identity) {
        (Some(expr), _) => {
            let id = convert(&known(expr)?, &Type::String)
                .ok()
                .filter(|id| id.as_str().is_some_and(|it| !it.is_empty()));
            let id =
                id.ok_or_else(|| invalid(expr, "The id must be a string that is not empty."))?;
            (ImportId::Id(id.as_str().unwrap_or_default().to_owned()), id)
        }
        (None, Some(expr)) => {
            let program = place.walk.program;
            let target = program.nodes_of(&addr.config()).find_map(|node| program.resource(node));
            let schema = target.and_then(|it| it.schema.identity.as_ref());
            let schema = schema.ok_or_else(|| {
                invalid(expr, "This resource type has no identity. Import it by id.")
            })?;
            let given = known(expr)?;
            let attributes = schema.attributes.try_map(|name, attribute| {
                match given.get(name).filter(|it| !it.is_null()) {
                    None if attribute.required_for_import => {
                        Err(format!("The identity needs {name:?}."))
                    }
                    None => Ok(Value::null(attribute.ty.clone())),
                    Some(value) => convert(value, &attribute.ty)
                        .map_err(|error| format!("{name:?} is not suitable: {error}.")),
                }
            });
            let identity = Value::object(attributes.map_err(|detail| invalid(expr, &detail))?)
                .marked(given.marks());
            (ImportId::Identity(identity.plain()), identity)
        }
        (None, None) => return Err(Failed),
    };
    Ok((addr, Request { id, shown, span: import.to.span }))
}

impl Planner<'_> {
    pub(super) fn request_imports(&self, node: NodeId, import: &Import) {
        let walk = self.walk;
        if self.options.mode != PlanMode::Normal {
            return;
        }
        let requests = if walk.is_blocked(node, |_| false) {
            Err(Failed)
        } else {
            import_requests(walk.place(node, 0), import)
        };
        let Ok(requests) = requests else { return walk.fail(node) };
        for (addr, request) in requests {
            let span = request.span;
            if self.imports.lock().insert(addr.clone(), request).is_some() {
                let detail = format!("Another import block already has {addr} as its target.");
                walk.report(Diagnostic::error("Duplicate import configuration", detail).at(span));
                walk.fail(node);
            }
        }
    }

    pub(super) fn take_import(&self, addr: &ResourceInstance) -> Option<Request> {
        let has_imports = !self.walk.context.config.module.imports.is_empty();
        has_imports.then(|| self.imports.lock().remove(addr))?
    }

    /// Imports into a block that is not declared, and writes that block.
    pub(super) fn generate(&self, node: NodeId, resource: &ResourceNode<'_>) -> Option<Change> {
        if !resource.addr.module.is_root()
            || !self.objects[node].is_empty()
            || !self.selection.reaches(node)
        {
            return None;
        }
        let addr = ResourceInstance {
            module: Default::default(),
            resource: resource.addr.resource.clone(),
            key: InstanceKey::None,
        };
        let request = self.take_import(&addr)?;
        let site = Site::stored(self.walk, node, resource, addr.into());
        let known = site.import(&request.id).ok()?;
        self.update(&site, Some(site.to_object(&known, Arc::default(), false)));
        let provider = self.walk.graph.dependencies(node).iter().find_map(|&other| {
            match self.walk.program.nodes[other].kind {
                Kind::Import(import) => import.provider.as_ref().map(ToString::to_string),
                _ => None,
            }
        });
        let block =
            generate_block(&site.addr.instance, provider.as_deref(), site.schema(), &known.value);
        let change = self.change(&site, Action::NoOp, known.value.clone(), known.value);
        Some(Change { import: Some(request.describe(Some(block))), ..change })
    }

    /// Every request must have found its instance.
    pub(super) fn check_imports(&self) {
        for (addr, request) in std::mem::take(&mut *self.imports.lock()) {
            let was_planned =
                |node| self.selection.admits(node, &addr) && !self.walk.has_failed(node);
            if self.walk.program.nodes_of(&addr.config()).any(was_planned) {
                self.walk.report(missing_target(&addr, request.span));
            }
        }
    }
}
