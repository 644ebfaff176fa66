//! What the tests of this crate share.

use std::io;
use std::sync::Arc;

use proptest::test_runner::{Config as ProptestConfig, RngSeed};
use wardian_addr::{Origin, ProviderAddr, ResourceInstance};
use wardian_lang::{Config, LocalModules, ModuleFiles};
use wardian_plan::{Action, Change};
use wardian_provider::{
    Attribute, Block, Field, NestedBlock, NestedType, Nesting, ProviderSchema, ResourceSchema,
};
use wardian_syntax::Sources;
use wardian_value::{Str, Type, Value, json};

use crate::Schemas;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A schema with every kind of nesting, for the type `a_b`.
pub fn schemas() -> Schemas {
    let attribute = Attribute::optional;
    let field = |name: &str, attribute| (Str::from(name), Field::Attribute(attribute));
    let inner = || Block::new(["host", "port"].map(|name| field(name, attribute(Type::String))));
    let nested = |nesting| Attribute::nested(NestedType { nesting, block: inner() });
    let block = |name: &str, nesting| {
        let nested = NestedBlock { nesting, block: inner(), min_items: 0, max_items: 0 };
        (Str::from(name), Field::Block(nested))
    };
    let block = Block::new([
        field("id", attribute(Type::String)),
        field("any", attribute(Type::Dynamic)),
        field("text", attribute(Type::String)),
        field("list", attribute(Type::list(Type::String))),
        field("set", attribute(Type::set(Type::String))),
        field("map", attribute(Type::map(Type::String))),
        field("one", nested(Nesting::Single)),
        field("many", nested(Nesting::List)),
        field("named", nested(Nesting::Map)),
        block("single", Nesting::Single),
        block("listed", Nesting::List),
        block("member", Nesting::Set),
        block("labelled", Nesting::Map),
    ]);
    let secretive = Block::new([
        field("id", attribute(Type::String)),
        field("token", Attribute { write_only: true, ..attribute(Type::String) }),
    ]);
    let resources = [("a_b", block), ("a_secret", secretive)].map(|(name, block)| {
        (name.into(), Arc::new(ResourceSchema { block, ..ResourceSchema::default() }))
    });
    let schema = ProviderSchema { resources: resources.into(), ..ProviderSchema::default() };
    [(ProviderAddr::stock("a"), Arc::new(schema))].into()
}

/// An `a_b` object, or null, from its JSON.
pub fn object(text: &str) -> Value {
    json::read(text, schemas()[&ProviderAddr::stock("a")].resources.get("a_b").unwrap().block.ty())
        .unwrap()
}

pub fn change(action: Action, before: Value, after: Value) -> Change {
    Change {
        addr: "a_b.c".parse::<ResourceInstance>().unwrap().into(),
        previous: None,
        provider: Arc::new(r#"provider["a"]"#.parse().unwrap()),
        action,
        reason: None,
        before,
        after,
        replace_paths: Vec::new(),
        private: Vec::new(),
        import: None,
    }
}

pub fn config(text: &str) -> Config {
    let files = vec![("main.tf".to_owned(), text.into())];
    let root = ModuleFiles { dir: ".".into(), origin: Origin::Project, version: None, files };
    Config::load(&Sources::default(), Arc::new(root), &mut LocalModules).0
}

pub fn captured(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}
