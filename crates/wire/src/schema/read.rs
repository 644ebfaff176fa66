use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use wardian_provider::{
    Attribute, Block, Field, FunctionSchema, IdentityAttribute, IdentitySchema, NestedBlock,
    NestedType, Nesting, Parameter, ProviderSchema, ResourceSchema, Types,
};
use wardian_value::{Str, Type, json};

use super::NESTINGS;
use crate::Protocol;
use crate::proto::{self, IdentitySchemasResponse, Named, SchemaResponse};

/// An error says what is wrong with the description.
type Result<T> = std::result::Result<T, String>;

/// Of blocks and nested attributes together. Prost decodes 100 levels, and a block takes two.
pub(super) const MAX_NESTING: usize = 48;

/// Reads a provider's description, leaving each type's schema encoded until it is asked for.
///
/// A type that [`check`] would refuse turns out to be absent.
pub fn decode(
    protocol: Protocol,
    described: &SchemaResponse,
    identities: &IdentitySchemasResponse,
) -> Result<ProviderSchema> {
    let plans_deletion = described.server_capabilities.as_ref().is_some_and(|it| it.plan_destroy);
    let types = |described: &[Named], identities: &[Named]| {
        let identities: HashMap<_, _> = identities.iter().map(|it| (&it.name, it)).collect();
        let mut types = Types::default();
        for Named { name, message } in described {
            let (message, identity) =
                (message.clone(), identities.get(name).map(|it| it.message.clone()));
            types.insert_lazily(name.into(), move || {
                let schema = resource(protocol, message).ok()?;
                let identity = identity.map(self::identity).transpose().ok()?;
                Some(Arc::new(ResourceSchema { identity, plans_deletion, ..schema }))
            });
        }
        types
    };
    let own = |schema: &Option<proto::Schema>| {
        let described = schema.as_ref().and_then(|schema| schema.block.clone());
        described.map(|described| block(protocol, described, 0)).transpose()
    };
    let functions =
        described.functions.iter().map(|it| Ok((Str::from(&it.name), named(it, function)?)));
    Ok(ProviderSchema {
        provider: own(&described.provider)?.unwrap_or_default(),
        meta: own(&described.provider_meta)?,
        resources: types(&described.resources, &identities.identities),
        data_sources: types(&described.data_sources, &[]),
        ephemeral_resources: types(&described.ephemeral_resources, &[]),
        functions: functions.collect::<Result<_>>()?,
    })
}

/// Finds any fault in the parts that [`decode`] leaves for later.
pub fn check(
    protocol: Protocol,
    described: &SchemaResponse,
    identities: &IdentitySchemasResponse,
) -> Result<()> {
    let types = [&described.resources, &described.data_sources, &described.ephemeral_resources];
    for entry in types.into_iter().flatten() {
        named(entry, |message| resource(protocol, message))?;
    }
    identities.identities.iter().try_for_each(|entry| named(entry, identity).map(drop))
}

fn named<T>(entry: &Named, read: impl FnOnce(Bytes) -> Result<T>) -> Result<T> {
    printable(&entry.name)?;
    read(entry.message.clone()).map_err(|reason| format!("in {:?}, {reason}", entry.name))
}

/// Names are shown in plans as they are.
fn printable(name: &str) -> Result<()> {
    match name.contains(char::is_control) {
        true => Err(format!("the name {name:?} has a control character")),
        false => Ok(()),
    }
}

fn message<T: Message + Default>(encoded: Bytes) -> Result<T> {
    T::decode(encoded).map_err(|error| match error.to_string() {
        // Prost has no public kind for this error.
        text if text.ends_with("recursion limit reached") => too_deep(),
        text => text,
    })
}

fn too_deep() -> String {
    format!("blocks are nested past the limit of {MAX_NESTING} levels")
}

fn resource(protocol: Protocol, encoded: Bytes) -> Result<ResourceSchema> {
    let described: proto::Schema = message(encoded)?;
    Ok(ResourceSchema {
        version: count(described.version)?,
        block: block(protocol, described.block.unwrap_or_default(), 0)?,
        always_upgrades: true,
        ..ResourceSchema::default()
    })
}

fn block(protocol: Protocol, described: proto::Block, depth: usize) -> Result<Block> {
    if depth > MAX_NESTING {
        return Err(too_deep());
    }
    let attributes = described.attributes.into_iter().map(|it| attribute(protocol, it, depth));
    let blocks = described.block_types.into_iter().map(|nested| {
        let field = NestedBlock {
            nesting: nesting(nested.nesting())?,
            block: block(protocol, nested.block.unwrap_or_default(), depth + 1)?,
            min_items: count(nested.min_items)?,
            max_items: count(nested.max_items)?,
        };
        Ok((nested.type_name.into(), Field::Block(field)))
    });
    let fields = attributes.chain(blocks).collect::<Result<Vec<_>>>()?;
    fields.iter().try_for_each(|(name, _)| printable(name))?;
    let (count, mut block) = (fields.len(), Block::new(fields));
    (block.description, block.deprecated) = (described.description, described.deprecated);
    if block.fields().len() == count { Ok(block) } else { Err("two fields share a name".into()) }
}

fn attribute(protocol: Protocol, encoded: Bytes, depth: usize) -> Result<(Str, Field)> {
    let common: proto::Attribute = message(encoded.clone())?;
    let proto::Attribute6 { nested_type, write_only } = match protocol {
        Protocol::V5 => {
            let proto::Attribute5 { write_only } = message(encoded)?;
            proto::Attribute6 { nested_type: None, write_only }
        }
        Protocol::V6 => message(encoded)?,
    };
    let plain = match nested_type {
        None => Attribute::new(ty(&common.ty)?),
        Some(nested) => {
            let nesting = nesting(nested.nesting())?;
            let inner = proto::Block { attributes: nested.attributes, ..Default::default() };
            Attribute::nested(NestedType { nesting, block: block(protocol, inner, depth + 1)? })
        }
    };
    let attribute = Attribute {
        required: common.required,
        optional: common.optional,
        computed: common.computed,
        sensitive: common.sensitive,
        deprecated: common.deprecated,
        description: common.description,
        write_only,
        ..plain
    };
    Ok((common.name.into(), Field::Attribute(attribute)))
}

fn identity(encoded: Bytes) -> Result<IdentitySchema> {
    let described: proto::IdentitySchema = message(encoded)?;
    let attributes = described.attributes.into_iter().map(|it| {
        let proto::IdentityAttribute { required_for_import, description, .. } = it;
        Ok((
            it.name.into(),
            IdentityAttribute { ty: ty(&it.ty)?, required_for_import, description },
        ))
    });
    Ok(IdentitySchema {
        version: count(described.version)?,
        attributes: attributes.collect::<Result<_>>()?,
    })
}

fn function(encoded: Bytes) -> Result<FunctionSchema> {
    let described: proto::Function = message(encoded)?;
    let parameter = |it: proto::Parameter| {
        let (name, nullable) = (it.name.into(), it.allow_null_value);
        Ok(Parameter { name, ty: ty(&it.ty)?, nullable, description: it.description })
    };
    Ok(FunctionSchema {
        parameters: described.parameters.into_iter().map(parameter).collect::<Result<_>>()?,
        variadic: described.variadic_parameter.map(parameter).transpose()?,
        returns: ty(&described.returns.unwrap_or_default().ty)?,
        summary: described.summary,
        description: described.description,
    })
}

fn ty(notation: &[u8]) -> Result<Type> {
    json::read_type(&String::from_utf8_lossy(notation))
        .map_err(|error| format!("a type cannot be read: {error}"))
}

fn nesting(described: proto::Nesting) -> Result<Nesting> {
    let found = NESTINGS.into_iter().find(|(_, theirs)| *theirs == described);
    found.map(|(own, _)| own).ok_or_else(|| "a block has an unknown kind of nesting".into())
}

fn count(number: i64) -> Result<u64> {
    number.try_into().map_err(|_| "a version or a limit is negative".into())
}
