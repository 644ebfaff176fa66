//! Stored and planned objects, read through their providers' schemas.

use std::io;

use wardian_addr::{ProviderAddr, Resource, ResourceInstance};
use wardian_provider::ResourceSchema;
use wardian_state::Object;
use wardian_value::{Marks, Step, Value};

use crate::Schemas;

pub(crate) fn find_schema<'a>(
    schemas: &'a Schemas,
    provider: &ProviderAddr,
    resource: &Resource,
) -> Option<&'a ResourceSchema> {
    Some(schemas.get(provider)?.types(resource.mode()).get(resource.type_name())?)
}

pub(crate) fn schema<'a>(
    schemas: &'a Schemas,
    provider: &ProviderAddr,
    addr: &ResourceInstance,
) -> io::Result<&'a ResourceSchema> {
    find_schema(schemas, provider, &addr.resource).ok_or_else(|| {
        let type_name = addr.resource.type_name();
        io::Error::other(format!(
            "cannot show {addr}: the installed provider {provider} has no type {type_name}. \
             Run \"wardian init\" with the version that created it."
        ))
    })
}

/// An object's attributes, with the marks that were stored and those that the schema asks for.
pub(crate) fn decode(
    addr: &ResourceInstance,
    object: &Object,
    schema: &ResourceSchema,
) -> io::Result<Value> {
    let value = object.decode(schema.block.ty()).map_err(|error| {
        io::Error::other(format!(
            "cannot show {addr}: its stored attributes do not fit the provider's schema ({error}). \
             Run \"wardian apply -refresh-only\" to upgrade them."
        ))
    })?;
    Ok(schema.block.mark_sensitive(&value))
}

/// `terraform_data` copies `input` to `output`, and stock clients store the copy unmarked. Hides
/// the places in `object`'s output that are secret in the input of `source`.
pub(crate) fn conceal_copy(addr: &ResourceInstance, object: Value, source: &Value) -> Value {
    if source.deep_marks().is_empty() || addr.resource.type_name() != "terraform_data" {
        return object;
    }
    let Some(input) = source.get("input") else { return object };
    if object.get("output").is_none_or(|output| !output.is_known()) {
        return object;
    }
    let mut paths = input.marked_paths(Marks::SENSITIVE | Marks::CONCEALED);
    for path in &mut paths {
        path.0.insert(0, Step::Attr("output".into()));
    }
    object.mark_paths(&paths, Marks::CONCEALED)
}
