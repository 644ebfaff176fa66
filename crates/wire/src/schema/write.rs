use bytes::Bytes;
use prost::Message;
use wardian_provider::{
    Attribute, Block, Field, FunctionSchema, IdentitySchema, Nesting, Parameter, ProviderSchema,
    Types,
};
use wardian_value::{Type, json};

use super::NESTINGS;
use crate::proto::{self, IdentitySchemasResponse, Named, SchemaResponse, ServerCapabilities};

/// Describes a provider in protocol 6.
pub fn encode(schema: &ProviderSchema) -> (SchemaResponse, IdentitySchemasResponse) {
    let types = |types: &Types| {
        types.iter().map(|(name, it)| named(name, &versioned(it.version, &it.block))).collect()
    };
    let described = SchemaResponse {
        provider: Some(versioned(0, &schema.provider)),
        provider_meta: schema.meta.as_ref().map(|meta| versioned(0, meta)),
        resources: types(&schema.resources),
        data_sources: types(&schema.data_sources),
        ephemeral_resources: types(&schema.ephemeral_resources),
        functions: schema.functions.iter().map(|(name, it)| named(name, &function(it))).collect(),
        server_capabilities: Some(ServerCapabilities {
            plan_destroy: schema.resources.iter().any(|(_, it)| it.plans_deletion),
            get_provider_schema_optional: true,
            move_resource_state: true,
        }),
        diagnostics: Vec::new(),
    };
    let identities = (schema.resources.iter())
        .filter_map(|(name, it)| Some(named(name, &identity(it.identity.as_ref()?))))
        .collect();
    (described, IdentitySchemasResponse { identities, diagnostics: Vec::new() })
}

fn named(name: &str, message: &impl Message) -> Named {
    Named { name: name.to_owned(), message: message.encode_to_vec().into() }
}

fn versioned(version: u64, schema: &Block) -> proto::Schema {
    proto::Schema { version: count(version), block: Some(block(schema)) }
}

fn block(schema: &Block) -> proto::Block {
    let (description, deprecated) = (schema.description.clone(), schema.deprecated);
    let mut described = proto::Block { description, deprecated, ..Default::default() };
    for (name, field) in schema.fields() {
        match field {
            Field::Attribute(own) => described.attributes.push(attribute(name, own)),
            Field::Block(nested) => described.block_types.push(proto::NestedBlock {
                type_name: name.to_string(),
                block: Some(block(&nested.block)),
                nesting: nesting(nested.nesting),
                min_items: count(nested.min_items),
                max_items: count(nested.max_items),
            }),
        }
    }
    described
}

fn attribute(name: &str, own: &Attribute) -> Bytes {
    let common = proto::Attribute {
        name: name.to_owned(),
        ty: if own.nested.is_some() { Bytes::new() } else { ty(&own.ty) },
        description: own.description.clone(),
        required: own.required,
        optional: own.optional,
        computed: own.computed,
        sensitive: own.sensitive,
        deprecated: own.deprecated,
    };
    let nested_type = own.nested.as_ref().map(|nested| proto::NestedType {
        attributes: block(&nested.block).attributes,
        // Only blocks can be groups.
        nesting: nesting(match nested.nesting {
            Nesting::Group => Nesting::Single,
            other => other,
        }),
    });
    let rest = proto::Attribute6 { nested_type, write_only: own.write_only };
    // Messages that follow each other are read as one.
    [common.encode_to_vec(), rest.encode_to_vec()].concat().into()
}

fn identity(schema: &IdentitySchema) -> proto::IdentitySchema {
    let attributes = schema.attributes.iter().map(|(name, it)| proto::IdentityAttribute {
        name: name.to_string(),
        ty: ty(&it.ty),
        required_for_import: it.required_for_import,
        optional_for_import: !it.required_for_import,
        description: it.description.clone(),
    });
    proto::IdentitySchema { version: count(schema.version), attributes: attributes.collect() }
}

fn function(schema: &FunctionSchema) -> proto::Function {
    let parameter = |it: &Parameter| proto::Parameter {
        name: it.name.to_string(),
        ty: ty(&it.ty),
        allow_null_value: it.nullable,
        description: it.description.clone(),
    };
    proto::Function {
        parameters: schema.parameters.iter().map(parameter).collect(),
        variadic_parameter: schema.variadic.as_ref().map(parameter),
        returns: Some(proto::Return { ty: ty(&schema.returns) }),
        summary: schema.summary.clone(),
        description: schema.description.clone(),
    }
}

fn ty(ty: &Type) -> Bytes {
    let mut notation = Vec::new();
    json::write_type(ty, &mut notation);
    notation.into()
}

fn nesting(nesting: Nesting) -> i32 {
    let found = NESTINGS.into_iter().find(|(own, _)| *own == nesting);
    found.map_or(proto::Nesting::Invalid, |(_, theirs)| theirs).into()
}

fn count(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
