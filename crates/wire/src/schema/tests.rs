use std::sync::Arc;

use prost::Message;
use wardian_provider::*;
use wardian_value::Type;

use super::read::MAX_NESTING;
use super::{check, decode, encode};
use crate::{Protocol, proto};

fn example() -> ProviderSchema {
    let secret = Attribute { optional: true, write_only: true, ..Attribute::new(Type::String) };
    let inner = Block::new([("secret".into(), Field::Attribute(secret))]);
    let nested = Attribute::nested(NestedType { nesting: Nesting::Map, block: inner.clone() });
    let rule = NestedBlock { nesting: Nesting::List, block: inner, min_items: 1, max_items: 2 };
    let block = Block::new([
        ("users".into(), Field::Attribute(nested)),
        ("rule".into(), Field::Block(rule)),
    ]);
    let id =
        IdentityAttribute { ty: Type::Number, required_for_import: true, description: "Id".into() };
    let identity =
        IdentitySchema { version: 2, attributes: [("id".into(), id)].into_iter().collect() };
    let resource = ResourceSchema {
        version: 3,
        block: block.clone(),
        identity: Some(identity),
        always_upgrades: true,
        ..ResourceSchema::default()
    };
    let text =
        Parameter { name: "text".into(), ty: Type::String, nullable: true, description: "".into() };
    let function = FunctionSchema {
        parameters: vec![text.clone()],
        variadic: Some(text),
        returns: Type::Dynamic,
        summary: "Joins".into(),
        description: String::new(),
    };
    ProviderSchema {
        provider: block,
        resources: [("a_b".into(), Arc::new(resource))].into(),
        functions: [("join".into(), function)].into(),
        ..ProviderSchema::default()
    }
}

#[test]
fn a_schema_is_read_as_it_was_written() {
    let (described, identities) = encode(&example());
    let described = proto::SchemaResponse::decode(&*described.encode_to_vec()).unwrap();
    assert_eq!(check(Protocol::V6, &described, &identities), Ok(()));
    assert_eq!(decode(Protocol::V6, &described, &identities).unwrap(), example());
}

#[test]
fn protocol_5_numbers_the_write_only_flag_differently() {
    let attributes = vec![b"\x0a\x01a\x12\x06\"bool\"\x50\x01\x5a\x03old"[..].into()];
    let block = Some(proto::Block { attributes, ..Default::default() });
    let provider = Some(proto::Schema { version: 0, block });
    let described = proto::SchemaResponse { provider, ..Default::default() };
    let schema = decode(Protocol::V5, &described, &Default::default()).unwrap();
    assert!(schema.provider.fields().get("a").unwrap().as_attribute().unwrap().write_only);
}

#[test]
fn a_type_is_decoded_only_when_it_is_checked_or_used() {
    let (mut described, identities) = encode(&example());
    described.resources.push(proto::Named { name: "a_bad".into(), message: vec![0xff].into() });
    let schema = decode(Protocol::V6, &described, &identities).unwrap();
    assert!(schema.resources.get("a_b").is_some() && schema.resources.get("a_bad").is_none());
    assert!(check(Protocol::V6, &described, &identities).unwrap_err().starts_with("in \"a_bad\""));
}

#[test]
fn nesting_is_refused_just_past_its_limit() {
    let wrappers: [fn(Block) -> Field; 2] = [
        |block| {
            Field::Block(NestedBlock { nesting: Nesting::List, block, min_items: 0, max_items: 0 })
        },
        |block| Field::Attribute(Attribute::nested(NestedType { nesting: Nesting::List, block })),
    ];
    for wrap in wrappers {
        let read = |levels| {
            let block =
                (0..levels).fold(Block::default(), |it, _| Block::new([("a".into(), wrap(it))]));
            let resource = Arc::new(ResourceSchema { block: block.clone(), ..Default::default() });
            let resources = [("a_b".into(), resource)].into();
            let (sent, identities) =
                encode(&ProviderSchema { provider: block, resources, ..Default::default() });
            // The provider's own block is decoded with the response, and so is one level deeper.
            assert!(
                levels > MAX_NESTING
                    || proto::SchemaResponse::decode(&*sent.encode_to_vec()).is_ok()
            );
            let own = decode(Protocol::V6, &sent, &identities).map(drop);
            [own, check(Protocol::V6, &sent, &identities)]
        };
        assert_eq!(read(MAX_NESTING), [Ok(()), Ok(())]);
        // Further on, prost's own limit comes first.
        for error in [MAX_NESTING + 1, 2 * MAX_NESTING].map(read).concat() {
            assert!(error.unwrap_err().ends_with("nested past the limit of 48 levels"));
        }
    }
}
