//! What the start of a traversal names.

use wardian_addr::{InstanceKey, Mode, Resource};
use wardian_syntax::{Access, Diagnostic, Traversal, TraversalStep, suggest};
use wardian_value::{Step, Str, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Variable(Str),
    Local(Str),
    Resource { resource: Resource, key: Option<InstanceKey> },
    Module { call: Str, key: Option<InstanceKey>, output: Option<Str> },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    Applying,
}

impl Reference {
    /// The reference, and how many steps after the root it takes, its key and output included.
    pub fn parse(traversal: &Traversal) -> Result<(Reference, usize), Diagnostic> {
        let named = |what| name(traversal, 0).ok_or_else(|| incomplete(traversal, what));
        match traversal.root.as_str() {
            "var" => Ok((Self::Variable(named("the name of a variable, as in var.region")?), 1)),
            "local" => Ok((Self::Local(named("the name of a local value, as in local.tags")?), 1)),
            "self" => Ok((Self::SelfObject, 0)),
            "count" => one_of(traversal, [("index", Self::CountIndex)]),
            "each" => one_of(traversal, [("key", Self::EachKey), ("value", Self::EachValue)]),
            "path" => one_of(
                traversal,
                [("module", Self::PathModule), ("root", Self::PathRoot), ("cwd", Self::PathCwd)],
            ),
            "terraform" | "tofu" => {
                one_of(traversal, [("workspace", Self::Workspace), ("applying", Self::Applying)])
            }
            "module" => {
                let call = named("the name of a module call, as in module.network")?;
                let key = key(traversal.steps.get(1))?;
                let used = 1 + usize::from(key.is_some());
                let output = name(traversal, used);
                let used = used + usize::from(output.is_some());
                Ok((Self::Module { call, key, output }, used))
            }
            "data" => prefixed_resource(traversal, Mode::Data),
            "ephemeral" => prefixed_resource(traversal, Mode::Ephemeral),
            "resource" => prefixed_resource(traversal, Mode::Managed),
            root @ ("template" | "lazy" | "arg") => {
                let detail = format!(
                    "The name {root:?} is reserved. For a resource of this type, write resource.{root}."
                );
                Err(Diagnostic::error("Reserved symbol name", detail).at(traversal.span))
            }
            root => match name(traversal, 0) {
                Some(name) => instance(traversal, Resource::new(Mode::Managed, root, name), 1),
                None => {
                    let detail = format!(
                        "Nothing here is named {root:?}. Refer to a variable as var.{root}, to a local value as \
                         local.{root}, and to a resource by its type and name. If this is text, put it in quotes."
                    );
                    Err(Diagnostic::error("Invalid reference", detail).at(traversal.span))
                }
            },
        }
    }
}

fn name(traversal: &Traversal, position: usize) -> Option<Str> {
    match &traversal.steps.get(position)?.access {
        Access::Attr(name) => Some(name.clone()),
        Access::Index(_) => None,
    }
}

fn incomplete(traversal: &Traversal, what: &str) -> Diagnostic {
    let detail =
        format!("{:?} cannot be used as a whole. Follow it with a dot and {what}.", traversal.root);
    Diagnostic::error("Invalid reference", detail).at(traversal.span)
}

fn one_of<const N: usize>(
    traversal: &Traversal,
    choices: [(&str, Reference); N],
) -> Result<(Reference, usize), Diagnostic> {
    let names = choices.each_ref().map(|(name, _)| *name);
    let given = name(traversal, 0).ok_or_else(|| incomplete(traversal, &names.join(" or ")))?;
    choices
        .into_iter()
        .find(|(name, _)| given == *name)
        .map(|(_, reference)| (reference, 1))
        .ok_or_else(|| {
            let root = &traversal.root;
            let detail = format!(
                "{root:?} has no attribute {given:?}, only {}.{}",
                names.join(" and "),
                suggest(&given, names)
            );
            Diagnostic::error(format!("Invalid {root:?} attribute"), detail).at(traversal.span)
        })
}

fn prefixed_resource(traversal: &Traversal, mode: Mode) -> Result<(Reference, usize), Diagnostic> {
    let (type_name, name) = name(traversal, 0).zip(name(traversal, 1)).ok_or_else(|| {
        incomplete(traversal, "the type of a resource, then another dot and its name")
    })?;
    instance(traversal, Resource::new(mode, type_name, name), 2)
}

fn instance(
    traversal: &Traversal,
    resource: Resource,
    used: usize,
) -> Result<(Reference, usize), Diagnostic> {
    let key = key(traversal.steps.get(used))?;
    let used = used + usize::from(key.is_some());
    Ok((Reference::Resource { resource, key }, used))
}

fn key(step: Option<&TraversalStep>) -> Result<Option<InstanceKey>, Diagnostic> {
    let Some(TraversalStep { access: Access::Index(key), span }) = step else { return Ok(None) };
    let detail = "The key of an instance is a string or a whole number.";
    let invalid = || Diagnostic::error("Invalid index key", detail).at(*span);
    instance_key(key).map(Some).ok_or_else(invalid)
}

/// The part of a value that an access names, if its key is a string or a whole number.
pub fn path_step(access: &Access) -> Option<Step> {
    match access {
        Access::Attr(name) => Some(Step::Attr(name.clone())),
        Access::Index(key) => match instance_key(key)? {
            InstanceKey::Key(key) => Some(Step::Key(key)),
            InstanceKey::Index(index) => Some(Step::Index(index)),
            InstanceKey::None => None,
        },
    }
}

pub fn instance_key(key: &Value) -> Option<InstanceKey> {
    match key.as_str() {
        Some(key) => Some(InstanceKey::Key(key.into())),
        None => Some(InstanceKey::Index(key.as_number()?.to_i64()?.try_into().ok()?)),
    }
}
