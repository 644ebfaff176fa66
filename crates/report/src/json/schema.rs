//! `providers schema -json`.

use std::io::{self, Write};

use wardian_provider::{
    Attribute, Block, Field, FunctionSchema, IdentitySchema, NestedBlock, Nesting, Parameter,
    ProviderSchema,
};
use wardian_value::Str;

use super::writer::{Json, document};
use crate::Schemas;

pub fn provider_schemas(out: &mut dyn Write, schemas: &Schemas) -> io::Result<()> {
    document(out, |json, _| {
        json.key("format_version").string("1.0");
        let named = schemas.iter().map(|(addr, schema)| (addr.to_string(), schema));
        json.some_map("provider_schemas", named, |json, schema| {
            json.object(|json| provider(json, schema));
        });
        Ok(())
    })
}

fn provider(json: &mut Json, schema: &ProviderSchema) {
    versioned(json.key("provider"), 0, &schema.provider);
    for (key, types) in [
        ("resource_schemas", &schema.resources),
        ("data_source_schemas", &schema.data_sources),
        ("ephemeral_resource_schemas", &schema.ephemeral_resources),
    ] {
        json.some_map(key, types.iter(), |json, schema| {
            versioned(json, schema.version, &schema.block)
        });
    }
    json.some_map("functions", &schema.functions, function);
    let identities = schema
        .resources
        .iter()
        .filter_map(|(name, schema)| Some((name, schema.identity.as_ref()?)));
    json.some_map("resource_identity_schemas", identities, identity);
}

fn versioned(json: &mut Json, version: u64, schema: &Block) {
    json.object(|json| {
        json.key("version").number(version);
        block(json.key("block"), schema);
    });
}

fn description(json: &mut Json, text: &str, deprecated: bool) {
    json.some_string("description", text);
    json.key("description_kind").string("plain");
    json.flag("deprecated", deprecated);
}

fn nesting_mode(json: &mut Json, nesting: Nesting) {
    json.key("nesting_mode").string(match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    });
}

fn attributes(json: &mut Json, schema: &Block) {
    let attributes =
        schema.fields().iter().filter_map(|(name, field)| Some((name, field.as_attribute()?)));
    json.some_map("attributes", attributes, attribute);
}

fn block(json: &mut Json, schema: &Block) {
    let blocks = schema.fields().iter().filter_map(|(name, field): (&Str, _)| match field {
        Field::Block(nested) => Some((name, nested)),
        Field::Attribute(_) => None,
    });
    json.object(|json| {
        attributes(json, schema);
        json.some_map("block_types", blocks, nested_block);
        description(json, &schema.description, schema.deprecated);
    });
}

fn nested_block(json: &mut Json, nested: &NestedBlock) {
    json.object(|json| {
        nesting_mode(json, nested.nesting);
        block(json.key("block"), &nested.block);
        for (key, limit) in [("min_items", nested.min_items), ("max_items", nested.max_items)] {
            if limit > 0 {
                json.key(key).number(limit);
            }
        }
    });
}

fn attribute(json: &mut Json, attribute: &Attribute) {
    json.object(|json| {
        match &attribute.nested {
            None => json.key("type").ty(&attribute.ty),
            Some(nested) => json.key("nested_type").object(|json| {
                attributes(json, &nested.block);
                nesting_mode(json, nested.nesting);
            }),
        }
        description(json, &attribute.description, attribute.deprecated);
        json.flag("required", attribute.required);
        json.flag("optional", attribute.optional);
        json.flag("computed", attribute.computed);
        json.flag("sensitive", attribute.sensitive);
        json.flag("write_only", attribute.write_only);
    });
}

fn function(json: &mut Json, function: &FunctionSchema) {
    json.object(|json| {
        json.some_string("description", &function.description);
        json.some_string("summary", &function.summary);
        json.key("return_type").ty(&function.returns);
        json.some_list("parameters", &function.parameters, parameter);
        if let Some(variadic) = &function.variadic {
            parameter(json.key("variadic_parameter"), variadic);
        }
    });
}

fn parameter(json: &mut Json, parameter: &Parameter) {
    json.object(|json| {
        json.key("name").string(&parameter.name);
        json.some_string("description", &parameter.description);
        json.flag("is_nullable", parameter.nullable);
        json.key("type").ty(&parameter.ty);
    });
}

fn identity(json: &mut Json, identity: &IdentitySchema) {
    json.object(|json| {
        json.key("version").number(identity.version);
        json.key("attributes").map(identity.attributes.iter(), |json, attribute| {
            json.object(|json| {
                json.key("type").ty(&attribute.ty);
                json.some_string("description", &attribute.description);
                json.flag("required_for_import", attribute.required_for_import);
                json.flag("optional_for_import", !attribute.required_for_import);
            });
        });
    });
}
