use std::borrow::Cow;
use std::{fs, thread};

use tempfile::TempDir;
use wasmtime::Engine;

use super::UNRULY;
use crate::cache::{self, Code};
use crate::describe;
use crate::wit::schema as wire;

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

#[test]
fn what_is_not_a_provider_is_named() {
    // An import section with one function type and an import of it named "other".
    let importing =
        [EMPTY_COMPONENT, b"\x07\x05\x01\x40\0\x01\0\x0a\x0a\x01\0\x05other\x01\0"].concat();
    for (bytes, reason) in [
        (&b""[..], "it is not WebAssembly"),
        (b"#!/bin/sh", "it is not WebAssembly"),
        (b"\0asm\x01\0\0\0", "it is a core WebAssembly module"),
        (&UNRULY[..UNRULY.len() - 1], "it is not a valid component"),
        (&importing, "it imports something that Wardian does not offer"),
        (EMPTY_COMPONENT, "it does not export wardian:provider"),
    ] {
        let message = describe(bytes, None).unwrap_err().to_string();
        assert!(message.starts_with("The file is not a provider component: "), "{message}");
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn the_cache_survives_races_and_damage() {
    let (directory, engine) = (TempDir::new().unwrap(), Engine::default());
    let code =
        Code { digest: "digest".into(), bytes: Cow::Borrowed(EMPTY_COMPONENT), compiled: None };
    let load = |code| cache::load(&engine, Some(&directory.path().join("new")), code).map(drop);
    thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| load(&code).unwrap())).len());

    let mut entries =
        fs::read_dir(directory.path().join("new")).unwrap().map(|e| e.unwrap().path());
    let entry = entries.find(|path| path.extension().is_some_and(|it| it == "cwasm")).unwrap();
    let intact = fs::read(&entry).unwrap();
    let only_cached = Code { digest: "digest".into(), bytes: Cow::Borrowed(b""), compiled: None };
    load(&only_cached).unwrap();

    let mut flipped = intact.clone();
    flipped[intact.len() / 2] ^= 1;
    for damaged in [&flipped[..], &intact[..intact.len() / 2], b""] {
        fs::write(&entry, damaged).unwrap();
        assert!(load(&only_cached).is_err());
        load(&code).unwrap();
        assert_eq!(fs::read(&entry).unwrap(), intact);
    }
    cache::load(&engine, Some(&entry.join("not a directory")), &code).unwrap();
}

#[test]
fn an_unsound_description_is_refused() {
    let field = |name: &str, shape, traits| wire::Field {
        name: name.into(),
        shape,
        traits,
        description: String::new(),
    };
    let text = |name, traits| field(name, wire::Shape::Attribute("\"string\"".into()), traits);
    let optional = wire::FieldTraits::OPTIONAL;
    let nested =
        wire::Nested { nesting: wire::Nesting::List, fields: 1, min_items: 0, max_items: 0 };
    let block = field("a", wire::Shape::NestedBlock(nested), optional);
    let nest = |depth| [vec![block.clone(); depth], vec![text("a", optional)]].concat();
    for (fields, read, reason) in [
        (vec![text("a\x1b[2J", optional)], "x", "is not letters"),
        (vec![text("a", optional), text("a", optional)], "x", "share a name"),
        (vec![text("a", wire::FieldTraits::empty())], "x", "either required"),
        (vec![field("a", wire::Shape::Attribute("[".into()), optional)], "x", "JSON notation"),
        (vec![block.clone()], "x", "lacks some of its fields"),
        // The requests are checked last, so this schema has passed.
        (nest(32), "", "a requested capability is empty"),
        (nest(33), "x", "nested past the limit of 32 levels"),
        (nest(100_000), "x", "nested past the limit"),
        (vec![], "/\rnotes", "control characters"),
    ] {
        let (hosts, write, env, resources, functions) = Default::default();
        let description = wire::Description {
            provider: wire::Block { fields, description: String::new(), deprecated: false },
            requests: wire::Capabilities {
                hosts,
                read: vec![read.into()],
                write,
                env,
                exec: false,
            },
            resources,
            functions,
        };
        let message = crate::schema::description(description).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}
