//! States, journals, and the envelope that encrypts both.

use std::fs;
use std::sync::{Arc, LazyLock};

use wardian_encryption::Declared;
use wardian_lang::{EarlyScope, Module, RootValues, Variable};
use wardian_state::{Backup, Cipher, Content, LocalStore, Locking, Session, State, Unresolved};
use wardian_syntax::{Diagnostic, Sources};
use wardian_value::Value;

use crate::values::assert_sound;
use crate::{Seeds, samples, syntax};

pub fn state(input: &[u8]) {
    if let Ok(state) = State::parse(input) {
        state.outputs.values().for_each(assert_sound);
        assert_survives_writing(&state);
    }
}

fn assert_survives_writing(state: &State) {
    let again = State::parse(&state.seal(None).expect("memory")).expect("a written state");
    assert!(again.same_content(state), "{state:?} became {again:?}");
    let label = |it: &State| (it.lineage.clone(), it.serial, it.unfinished.clone());
    assert_eq!(label(&again), label(state));
    // A journal names each object by its address.
    for instance in state.objects.keys().map(|addr| &addr.instance) {
        assert_eq!(instance.to_string().parse().as_ref(), Ok(instance));
    }
}

pub fn states() -> Seeds {
    let with_output = |value: Value| {
        State { outputs: [("o".into(), value)].into(), ..State::default() }.seal(None).ok()
    };
    let outputs = samples::values().filter(Value::is_wholly_known).filter_map(with_output);
    let stock = samples::text("crates/state/src/format/terraform.tfstate.json");
    let unfinished = include_str!("../seeds/journal.txt").lines().take(1);
    [samples::seeds(unfinished.chain([&*stock])), outputs.collect()].concat()
}

/// The input is a state on one line, then a journal without its checksums. A line that is cut
/// short or damaged counts for nothing, and those before it still count.
pub fn journal(input: &[u8]) {
    let mut lines = input.split(|byte| *byte == b'\n');
    let state = lines.next().unwrap_or_default();
    let checked =
        |json| [format!("{:08x} ", crc32fast::hash(json)).as_bytes(), json, b"\n"].concat();
    let lines: Vec<Vec<u8>> = lines.map(checked).collect();
    let Some((whole, _)) = recover(state, &lines.concat()) else { return };
    assert_survives_writing(&whole);

    let choice = crc32fast::hash(input) as usize;
    let (before, after) = lines.split_at(choice % lines.len().max(1));
    let Some(line) = after.first() else { return };
    let (prefix, cut) = (before.concat(), (choice >> 8) % (line.len() - 1));
    let expected = recover(state, &prefix).expect("a journal's first lines");
    let torn = recover(state, &[&prefix, &line[..cut]].concat()).expect("a torn journal");
    assert!(torn.0.same_content(&expected.0) && torn.1 == expected.1, "a torn line counts");

    // A checkpoint may already cover the line, and then it is never read.
    if State::parse(state).is_ok_and(|state| state.unfinished.is_some()) {
        return;
    }
    let mut damaged = lines.concat();
    damaged[prefix.len() + cut] ^= 0x80;
    let (damaged, _) = recover(state, &damaged).expect("a damaged journal");
    assert!(damaged.same_content(&expected.0), "records count after a hole");
}

fn recover(state: &[u8], journal: &[u8]) -> Option<(State, Vec<Unresolved>)> {
    let dir = tempfile::tempdir().expect("a directory");
    let path = dir.path().join("state");
    fs::write(&path, state).expect("a file");
    fs::write(path.with_extension("journal"), journal).expect("a file");
    let store = Box::new(LocalStore::new(path, Backup::Off));
    let session = Session::open(store, Locking::Unlocked).ok()?;
    Some((session.state().clone(), session.unresolved().cloned().collect()))
}

pub fn journals() -> Seeds {
    let journal = include_str!("../seeds/journal.txt");
    let (_, steps) = journal.split_once('\n').unwrap_or_default();
    samples::seeds([
        journal.to_owned(),
        journal.replacen(r#""serial":1"#, r#""serial":2"#, 1),
        format!("{{\"version\":4,\"serial\":1,\"lineage\":\"l\"}}\n{steps}"),
        format!("\n{}", steps.replace(r#""serial":1"#, r#""serial":null"#)),
    ])
}

const SECRET: &[u8] = br#"{"serial":1,"lineage":"l"}"#;

/// With a key that costs nothing to derive.
static CIPHER: LazyLock<Arc<dyn Cipher>> = LazyLock::new(|| {
    let block = "method \"aes_gcm\" \"m\" { keys = { encryption_key = range(32) } }\n\
                 state { method = method.aes_gcm.m }";
    let (sources, files) = (Sources::default(), syntax::module("main.tf", b""));
    let (root, _) = Module::parse(&sources, &files);
    let scope = EarlyScope::root(&sources, &root, &files, &NoValues);
    let encryption = Declared::of(&root, block, &sources).and_then(|it| it.evaluate(&scope));
    encryption.expect("a valid block").state().expect("a method")
});

struct NoValues;

impl RootValues for NoValues {
    fn purpose(&self) -> &str {
        "The encryption block"
    }

    fn given(&self, _: &Module, _: &Variable) -> Result<Option<Value>, Diagnostic> {
        Ok(None)
    }
}

/// Anything can be sealed, and nothing opens as other than what was sealed.
pub fn envelope(input: &[u8]) {
    let sealed = CIPHER.seal(input.into(), Content::Record).expect("a key");
    assert_eq!(CIPHER.open(sealed).expect("what was sealed").plain, input);
    if let Ok(opened) = CIPHER.open(input.into()) {
        assert_eq!(opened.plain, SECRET);
    }
}

pub fn envelopes() -> Seeds {
    let contents = [Content::Record, Content::State { lineage: "l", serial: 1 }];
    contents.map(|content| CIPHER.seal(SECRET.into(), content).expect("a key")).into()
}
