//! Turning a catalog into the description that the host asks for.

use crate::bindings::wardian::provider::schema::{self as wire, FieldTraits, Mode, Nesting, Shape};
use crate::catalog::{Callable, Entry};
use crate::schema::{Block, Field};
use crate::{Catalog, Provider};

pub fn describe<P: Provider>(catalog: &Catalog<P>) -> wire::Description {
    let managed = catalog.resources.iter().map(|entry| wire::ResourceSchema {
        version: entry.calls.version,
        identity: identity(entry.block),
        traits: entry.calls.traits,
        ..resource(Mode::Managed, entry.name, entry.block)
    });
    let data = catalog.data_sources.iter().map(|e| resource(Mode::Data, e.name, e.block));
    let ephemeral = catalog.ephemerals.iter().map(|e| resource(Mode::Ephemeral, e.name, e.block));
    wire::Description {
        provider: block(P::BLOCK),
        resources: managed.chain(data).chain(ephemeral).collect(),
        functions: catalog.functions.iter().map(function).collect(),
        requests: catalog.requests.clone(),
    }
}

fn resource(mode: Mode, name: &str, schema: &Block) -> wire::ResourceSchema {
    let (name, block, traits) = (name.into(), block(schema), wire::ResourceTraits::empty());
    wire::ResourceSchema { mode, name, version: 0, block, identity: None, traits }
}

fn identity(block: &Block) -> Option<wire::Identity> {
    let attribute = |(_, field): (_, &Field)| wire::IdentityAttribute {
        name: field.name.into(),
        type_: (field.ty)(),
        required_for_import: !field.nullable,
        description: field.description.into(),
    };
    let attributes: Vec<_> = block.identity_fields().map(attribute).collect();
    (!attributes.is_empty()).then_some(wire::Identity { version: 0, attributes })
}

fn block(block: &Block) -> wire::Block {
    let mut fields = Vec::with_capacity(block.fields.len());
    flatten(block, &mut fields);
    wire::Block { fields, description: block.description.into(), deprecated: block.deprecated }
}

fn flatten(block: &Block, fields: &mut Vec<wire::Field>) {
    for field in block.fields {
        let (name, description) = (field.name.into(), field.description.into());
        fields.push(wire::Field { name, shape: shape(field), traits: traits(field), description });
        if let Some(nested) = field.nested {
            flatten(nested.block, fields);
        }
    }
}

fn shape(field: &Field) -> Shape {
    let Some(inner) = field.nested else { return Shape::Attribute((field.ty)()) };
    let Field { min_items, max_items, .. } = *field;
    let fields = inner.block.fields.len() as u32;
    let nested = wire::Nested { nesting: inner.nesting, fields, min_items, max_items };
    match (field.block, inner.nesting) {
        (true, _) => Shape::NestedBlock(nested),
        (_, Nesting::Group) => {
            Shape::NestedAttribute(wire::Nested { nesting: Nesting::Single, ..nested })
        }
        _ => Shape::NestedAttribute(nested),
    }
}

fn traits(field: &Field) -> FieldTraits {
    let mut traits = FieldTraits::empty();
    traits.set(FieldTraits::REQUIRED, field.is_required());
    traits.set(FieldTraits::OPTIONAL, field.is_optional());
    traits.set(FieldTraits::COMPUTED, field.computed || field.default.is_some());
    traits.set(FieldTraits::SENSITIVE, field.sensitive);
    traits.set(FieldTraits::ECHOES, field.echoes);
    traits.set(FieldTraits::WRITE_ONLY, field.write_only);
    traits.set(FieldTraits::DEPRECATED, field.deprecated);
    traits.set(FieldTraits::FORCES_REPLACEMENT, field.replace || field.replace_if.is_some());
    traits
}

fn function(entry: &Entry<Callable>) -> wire::Function {
    let parameter = |field: &Field| {
        let ty = (field.ty)();
        let element = ty.strip_prefix("[\"list\",").and_then(|ty| ty.strip_suffix(']'));
        wire::Parameter {
            name: field.name.into(),
            type_: element.filter(|_| field.variadic).unwrap_or(&ty).into(),
            nullable: field.nullable,
            description: field.description.into(),
        }
    };
    let Block { fields, description, .. } = *entry.block;
    let fixed = |position| fields.iter().find(|f| f.position == position && !f.variadic);
    wire::Function {
        name: entry.name.into(),
        parameters: (0..fields.len()).filter_map(fixed).map(parameter).collect(),
        variadic: fields.iter().find(|field| field.variadic).map(parameter),
        returns: (entry.calls.returns)(),
        summary: description.lines().next().unwrap_or_default().into(),
        description: description.into(),
    }
}
