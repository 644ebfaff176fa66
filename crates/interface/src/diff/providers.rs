//! A provider's schema, forced replacements and capabilities.

use std::collections::BTreeMap;

use wardian_value::Type;

use super::{About, Pair, Report, joined, pairs};
use crate::Subject;
use crate::provider::{Attribute, Block, Function, NestedBlock, Parameter, Provider, Versioned};

pub(super) fn compare(old: &Provider, new: &Provider, report: &mut Report) {
    let (before, after) = (&old.schema, &new.schema);
    block(
        "",
        &before.provider.block,
        &after.provider.block,
        &mut report.about(Subject::Provider, ""),
    );
    for (subject, old, new) in [
        (Subject::Resource, &before.resource_schemas, &after.resource_schemas),
        (Subject::DataSource, &before.data_source_schemas, &after.data_source_schemas),
        (
            Subject::EphemeralResource,
            &before.ephemeral_resource_schemas,
            &after.ephemeral_resource_schemas,
        ),
    ] {
        for (name, pair) in pairs(old, new) {
            resource(pair, &mut report.about(subject, name));
        }
    }
    for (name, pair) in pairs(&before.functions, &after.functions) {
        function(pair, &mut report.about(Subject::Function, name));
    }
    replacements(old, new, report);

    let it = &mut report.about(Subject::Capabilities, "");
    let gained = new.capabilities.missing_from(&old.capabilities);
    if !gained.is_empty() {
        it.breaks(format_args!("now include {gained}"));
    }
    let lost = old.capabilities.missing_from(&new.capabilities);
    if !lost.is_empty() {
        it.changes(format_args!("no longer include {lost}"));
    }
}

fn resource(pair: Pair<&Versioned>, it: &mut About<'_>) {
    match pair {
        Pair::Removed(_) => it.breaks("was removed"),
        Pair::Added(_) => it.adds("is new"),
        Pair::Both(old, new) => {
            if new.version < old.version {
                it.breaks("has a lower schema version, and so cannot read existing state");
            }
            if new.block.deprecated && !old.block.deprecated {
                it.changes("is now deprecated");
            }
            block("", &old.block, &new.block, it);
        }
    }
}

fn block(parent: &str, old: &Block, new: &Block, it: &mut About<'_>) {
    attributes(parent, &old.attributes, &new.attributes, it);
    for (name, pair) in pairs(&old.block_types, &new.block_types) {
        let path = joined(parent, name);
        match pair {
            Pair::Removed(_) => it.breaks(format_args!("lost the block {path}")),
            Pair::Added(new) if fewest(new) > 0 => {
                it.breaks(format_args!("requires the new block {path}"))
            }
            Pair::Added(_) => it.adds(format_args!("has the new block {path}")),
            Pair::Both(old, new) => {
                let (before, after) = (&old.nesting_mode, &new.nesting_mode);
                if before != after {
                    it.breaks(format_args!("changed the block {path} from {before} to {after}"));
                }
                if new.min_items > old.min_items {
                    it.breaks(format_args!("now requires {} of the block {path}", new.min_items));
                }
                if new.max_items != 0 && (old.max_items == 0 || new.max_items < old.max_items) {
                    it.breaks(format_args!(
                        "now allows only {} of the block {path}",
                        new.max_items
                    ));
                }
                block(&path, &old.block, &new.block, it);
            }
        }
    }
}

/// A group is always there, so what it requires, its parent requires.
fn fewest(nested: &NestedBlock) -> u64 {
    let is_group = nested.nesting_mode == "group";
    nested
        .min_items
        .max(u64::from(is_group && nested.block.attributes.values().any(|it| it.required)))
}

fn attributes(
    parent: &str,
    old: &BTreeMap<String, Attribute>,
    new: &BTreeMap<String, Attribute>,
    it: &mut About<'_>,
) {
    for (name, pair) in pairs(old, new) {
        let path = joined(parent, name);
        match pair {
            Pair::Removed(_) => it.breaks(format_args!("lost the attribute {path}")),
            Pair::Added(new) if new.required => {
                it.breaks(format_args!("requires the new attribute {path}"))
            }
            Pair::Added(_) => it.adds(format_args!("has the new attribute {path}")),
            Pair::Both(old, new) => attribute(&path, old, new, it),
        }
    }
}

fn attribute(path: &str, old: &Attribute, new: &Attribute, it: &mut About<'_>) {
    let is_input = |attribute: &Attribute| attribute.required || attribute.optional;
    match ((&old.ty, &old.nested_type), (&new.ty, &new.nested_type)) {
        ((_, Some(old)), (_, Some(new))) if old.nesting_mode == new.nesting_mode => {
            attributes(path, &old.attributes, &new.attributes, it);
        }
        ((old, None), (new, None)) if old == new => {}
        ((Some(before), _), (Some(after), _)) if !is_input(old) && extends(before, after) => {
            it.adds(format_args!("has more attributes in {path}"));
        }
        _ => match (type_name(old), type_name(new)) {
            (old, new) if old == new => it.breaks(format_args!("changed the type of {path}")),
            (old, new) => it.breaks(format_args!("changed the type of {path} from {old} to {new}")),
        },
    }
    if new.required && !old.required {
        it.breaks(format_args!("now requires the attribute {path}"));
    } else if is_input(old) && !is_input(new) {
        it.breaks(format_args!("no longer lets {path} be set"));
    } else if is_input(new) && (!is_input(old) || (old.required && !new.required)) {
        it.adds(format_args!("now has {path} as an optional attribute"));
    }
    if new.write_only && !old.write_only {
        it.breaks(format_args!("no longer lets {path} be read"));
    }
    for (is_news, state) in [
        (new.sensitive && !old.sensitive, "sensitive"),
        (new.deprecated && !old.deprecated, "deprecated"),
        (old.computed && !new.computed, "not computed"),
    ] {
        if is_news {
            it.changes(format_args!("now has {path} {state}"));
        }
    }
}

/// Whether whatever could be read from a value of `old` can be read from one of `new`.
fn extends(old: &Type, new: &Type) -> bool {
    match (old, new) {
        (Type::Object(old), Type::Object(new)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| extends(old, new)))
        }
        (Type::List(old), Type::List(new))
        | (Type::Set(old), Type::Set(new))
        | (Type::Map(old), Type::Map(new)) => extends(old, new),
        _ => old == new,
    }
}

fn type_name(attribute: &Attribute) -> String {
    let nested = attribute.nested_type.as_ref().map(|it| format!("nested {}", it.nesting_mode));
    nested.or_else(|| attribute.ty.as_ref().map(Type::to_string)).unwrap_or_default()
}

fn function(pair: Pair<&Function>, it: &mut About<'_>) {
    let takes = |old: &Parameter, new: &Parameter| {
        old.ty.conforms_to(&new.ty) && (new.is_nullable || !old.is_nullable)
    };
    match pair {
        Pair::Removed(_) => it.breaks("was removed"),
        Pair::Added(_) => it.adds("is new"),
        Pair::Both(old, new) if old == new => {}
        Pair::Both(old, new) => {
            let keeps_calls = old.parameters.len() == new.parameters.len()
                && old.parameters.iter().zip(&new.parameters).all(|(old, new)| takes(old, new))
                && (old.variadic_parameter.iter())
                    .all(|old| new.variadic_parameter.as_ref().is_some_and(|new| takes(old, new)));
            if !keeps_calls {
                it.breaks("takes other arguments");
            } else if !extends(&old.return_type, &new.return_type) {
                it.breaks("returns another type");
            } else {
                it.adds("takes or returns more");
            }
        }
    }
}

/// An attribute that is itself new is set by no caller, so it may force what it likes.
fn replacements(old: &Provider, new: &Provider, report: &mut Report) {
    let forces = |provider: &Provider, path: &str| {
        let mut ends = path.match_indices('.').map(|(end, _)| end).chain([path.len()]);
        ends.any(|end| provider.forces_replacement.contains(&path[..end]))
    };
    for full in old.forces_replacement.symmetric_difference(&new.forces_replacement) {
        let Some((name, path)) = full.split_once('.') else { continue };
        let has = |provider: &Provider| {
            provider.schema.resource_schemas.get(name).is_some_and(|it| has_path(&it.block, path))
        };
        let it = &mut report.about(Subject::Resource, name);
        match (has(old) && has(new)).then(|| (forces(old, full), forces(new, full))) {
            Some((false, true)) => it.breaks(format_args!("is now replaced when {path} changes")),
            Some((true, false)) => {
                it.changes(format_args!("is no longer replaced when {path} changes"))
            }
            _ => {}
        }
    }
}

fn has_path(block: &Block, path: &str) -> bool {
    let (mut attributes, mut blocks) = (Some(&block.attributes), Some(&block.block_types));
    for name in path.split('.') {
        if let Some(attribute) = attributes.and_then(|all| all.get(name)) {
            (attributes, blocks) = (attribute.nested_type.as_ref().map(|it| &it.attributes), None);
        } else if let Some(NestedBlock { block, .. }) = blocks.and_then(|all| all.get(name)) {
            (attributes, blocks) = (Some(&block.attributes), Some(&block.block_types));
        } else {
            return false;
        }
    }
    true
}
