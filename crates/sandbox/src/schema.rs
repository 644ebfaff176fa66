//! A guest's description of itself, checked as it is converted.

use std::sync::Arc;
use std::vec::IntoIter;

use wardian_grants::Capabilities;
use wardian_provider::{
    Attribute, Block, Field, FunctionSchema, IdentityAttribute, IdentitySchema, NestedBlock,
    NestedType, Nesting, Parameter, ProviderSchema, ResourceSchema,
};
use wardian_value::{Str, Type};

use crate::wit::schema::{self as wire, FieldTraits, Mode, ResourceTraits, Shape};
use crate::{Description, decode};
use wardian_provider::text::clean;

/// An error says what is wrong with the description.
type Result<T> = std::result::Result<T, String>;

const MAX_NESTING: usize = 32;
const MAX_NAME_BYTES: usize = 256;
const MAX_REQUESTS: usize = 256;

pub fn description(described: wire::Description) -> Result<Description> {
    let mut schema = ProviderSchema { provider: block(described.provider)?, ..Default::default() };
    for described in described.resources {
        let types = match described.mode {
            Mode::Managed => &mut schema.resources,
            Mode::Data => &mut schema.data_sources,
            Mode::Ephemeral => &mut schema.ephemeral_resources,
        };
        let name = name(&described.name)?;
        let resource = resource(described).map_err(|reason| format!("in {name}, {reason}"))?;
        if !types.insert(name.clone(), Arc::new(resource)) {
            return Err(format!("there are two types named {name}"));
        }
    }
    for described in described.functions {
        let name = name(&described.name)?;
        if schema.functions.insert(name.clone(), function(described)?).is_some() {
            return Err(format!("there are two functions named {name}"));
        }
    }
    Ok(Description { schema: Arc::new(schema), capabilities: capabilities(described.requests)? })
}

fn capabilities(requests: wire::Capabilities) -> Result<Capabilities> {
    let wire::Capabilities { hosts, read, write, env, exec } = requests;
    let items = || hosts.iter().chain(&read).chain(&write).chain(&env);
    // A user decides what to grant by reading these, so they must print as what they are.
    let is_plain =
        |item: &String| !item.is_empty() && clean(item) == *item && !item.contains(['\n', '\t']);
    if items().count() > MAX_REQUESTS {
        return Err(format!("it requests more than {MAX_REQUESTS} capabilities"));
    } else if !items().all(is_plain) {
        return Err("a requested capability is empty or has control characters".into());
    }
    let requests = Capabilities { hosts, read, write, env, exec, ..Default::default() };
    requests.fault().map_or(Ok(requests), |fault| Err(format!("in what it requests, {fault}")))
}

fn resource(described: wire::ResourceSchema) -> Result<ResourceSchema> {
    Ok(ResourceSchema {
        version: described.version,
        block: block(described.block)?,
        identity: described.identity.map(identity).transpose()?,
        repeatable_create: described.traits.contains(ResourceTraits::REPEATABLE_CREATE),
        state_only: described.traits.contains(ResourceTraits::STATE_ONLY),
        plans_deletion: described.traits.contains(ResourceTraits::PLANS_DELETION),
        always_upgrades: false,
    })
}

fn identity(described: wire::Identity) -> Result<IdentitySchema> {
    let attributes = described.attributes.into_iter().map(|it| {
        let (ty, description) = (ty(&it.type_)?, clean(&it.description));
        let required_for_import = it.required_for_import;
        Ok((name(&it.name)?, IdentityAttribute { ty, required_for_import, description }))
    });
    Ok(IdentitySchema {
        version: described.version,
        attributes: attributes.collect::<Result<_>>()?,
    })
}

fn block(described: wire::Block) -> Result<Block> {
    let mut block = fields(&mut described.fields.into_iter(), None, 0)?;
    block.description = clean(&described.description);
    block.deprecated = described.deprecated;
    Ok(block)
}

/// Takes `count` fields and those inside them, or all that are left.
fn fields(rest: &mut IntoIter<wire::Field>, count: Option<u32>, depth: usize) -> Result<Block> {
    if depth > MAX_NESTING {
        return Err(format!("blocks are nested past the limit of {MAX_NESTING} levels"));
    }
    let mut taken = Vec::new();
    while count.map_or(rest.len() > 0, |count| taken.len() < count as usize) {
        let described = rest.next().ok_or("a nested field lacks some of its fields")?;
        taken.push((name(&described.name)?, field(&described, rest, depth)?));
    }
    let count = taken.len();
    let block = Block::new(taken);
    if block.fields().len() == count { Ok(block) } else { Err("two fields share a name".into()) }
}

fn field(described: &wire::Field, rest: &mut IntoIter<wire::Field>, depth: usize) -> Result<Field> {
    let has = |traits| described.traits.contains(traits);
    let (name, description) = (&described.name, clean(&described.description));
    let plain = match &described.shape {
        Shape::Attribute(notation) => Attribute::new(ty(notation)?),
        Shape::NestedAttribute(nested) => {
            let block = fields(rest, Some(nested.fields), depth + 1)?;
            if block.fields().values().iter().any(|field| field.as_attribute().is_none()) {
                return Err(format!("the attribute {name} has a block inside it"));
            }
            Attribute::nested(NestedType { nesting: nesting(nested.nesting), block })
        }
        Shape::NestedBlock(nested) => {
            let mut block = fields(rest, Some(nested.fields), depth + 1)?;
            (block.description, block.deprecated) = (description, has(FieldTraits::DEPRECATED));
            let wire::Nested { min_items, max_items, .. } = *nested;
            let nesting = nesting(nested.nesting);
            return Ok(Field::Block(NestedBlock { nesting, block, min_items, max_items }));
        }
    };
    let attribute = Attribute {
        required: has(FieldTraits::REQUIRED),
        optional: has(FieldTraits::OPTIONAL),
        computed: has(FieldTraits::COMPUTED),
        sensitive: has(FieldTraits::SENSITIVE),
        echoes: has(FieldTraits::ECHOES),
        write_only: has(FieldTraits::WRITE_ONLY),
        deprecated: has(FieldTraits::DEPRECATED),
        forces_replacement: has(FieldTraits::FORCES_REPLACEMENT),
        description,
        ..plain
    };
    if attribute.required == (attribute.optional || attribute.computed) {
        return Err(format!("{name} must be either required, or optional or computed"));
    } else if attribute.write_only && attribute.computed {
        return Err(format!("{name} cannot be both write-only and computed"));
    }
    Ok(Field::Attribute(attribute))
}

fn nesting(described: wire::Nesting) -> Nesting {
    match described {
        wire::Nesting::Single => Nesting::Single,
        wire::Nesting::Group => Nesting::Group,
        wire::Nesting::List => Nesting::List,
        wire::Nesting::Set => Nesting::Set,
        wire::Nesting::Map => Nesting::Map,
    }
}

fn function(described: wire::Function) -> Result<FunctionSchema> {
    let parameter = |it: wire::Parameter| {
        let (name, ty, description) = (name(&it.name)?, ty(&it.type_)?, clean(&it.description));
        Ok(Parameter { name, ty, nullable: it.nullable, description })
    };
    Ok(FunctionSchema {
        parameters: described.parameters.into_iter().map(parameter).collect::<Result<_>>()?,
        variadic: described.variadic.map(parameter).transpose()?,
        returns: ty(&described.returns)?,
        summary: clean(&described.summary),
        description: clean(&described.description),
    })
}

fn ty(notation: &str) -> Result<Type> {
    fn has_plain_names(ty: &Type) -> bool {
        let mut names = ty.attributes().into_iter().flat_map(|fields| fields.keys().iter());
        names.all(|name| clean(name) == *name) && ty.children().iter().all(has_plain_names)
    }
    let ty = decode::ty(notation).map_err(|error| error.message)?;
    has_plain_names(&ty).then_some(ty).ok_or_else(|| "a type has control characters".into())
}

fn name(name: &str) -> Result<Str> {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(in_name) {
        return Ok(name.into());
    }
    Err(format!("the name {:?} is not letters, digits, dashes and underscores", clean(name)))
}
