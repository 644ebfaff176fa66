use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use wardian_addr::Origin;
use wardian_lang::{EarlyScope, Module, ModuleFiles, RootValues, Variable};
use wardian_state::Content;
use wardian_syntax::{Diagnostic, Sources};
use wardian_value::Value;

use crate::envelope::{Base64, Metadata};
use crate::{Declared, Encryption, gcm};

const PASSPHRASE: &str = "correct horse battery staple";
const METHOD: &str = "method \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.k }\n";
const STATE: &str = "state { method = method.aes_gcm.m }\n";

struct Values;

impl RootValues for Values {
    fn purpose(&self) -> &str {
        "The test"
    }

    fn given(&self, _: &Module, _: &Variable) -> Result<Option<Value>, Diagnostic> {
        Ok(Some(Value::string(PASSPHRASE)))
    }
}

/// `;` stands for a line feed. An error gives the first diagnostic's text.
fn evaluate(block: &str, environment: &str) -> Result<Encryption, String> {
    let text = format!("variable \"p\" {{}}\nterraform {{\nencryption {{\n{block}\n}}\n}}");
    let files = vec![("main.tf".to_owned(), text.replace(';', "\n").into_bytes())];
    let files = ModuleFiles { dir: ".".into(), origin: Origin::Project, version: None, files };
    let sources = Sources::default();
    let (root, diagnostics) = Module::parse(&sources, &files);
    assert!(diagnostics.is_empty(), "{diagnostics:?}");
    Declared::of(&root, &environment.replace(';', "\n"), &sources)
        .and_then(|declared| declared.evaluate(&EarlyScope::root(&sources, &root, &files, &Values)))
        .map_err(|errors| {
            errors.iter().map(|it| format!("{}: {}", it.summary, it.detail)).collect()
        })
}

fn with_key(settings: &str) -> String {
    format!("key_provider \"pbkdf2\" \"k\" {{;{settings};}};{METHOD}{STATE}")
}

/// A method with a key that costs nothing to derive.
fn quick(name: &str, byte: u8) -> String {
    let key = format!("{:?}", [byte; 32]);
    format!("method \"aes_gcm\" \"{name}\" {{ keys = {{ encryption_key = {key} }} }};")
}

#[test]
fn mistakes_are_named() {
    let plain = "method \"unencrypted\" \"u\" {};";
    for (block, expected) in [
        (with_key("passphrase = \"short\""), "at least 16"),
        (with_key("passphrase = null"), "at least 16"),
        (with_key(""), "either passphrase or chain"),
        (with_key("passphrase = var.p; iterations = 1000"), "at least 200000"),
        (with_key("passphrase = var.p; key_length = 20"), "16, 24 or 32"),
        (with_key("passphrase = var.p; salt_length = 0"), "from 1 to"),
        (with_key("passphrase = var.p; hash_function = \"md5\""), "sha512"),
        (with_key("passphrase = var.p; pasphrase = 1"), "Unsupported argument"),
        (with_key("passphrase = uuid()"), "cannot change by run"),
        (with_key("passphrase = a_b.c.id"), "only to variables"),
        (with_key("chain = key_provider.pbkdf2.k"), "in a cycle"),
        (with_key("passphrase = var.p") + STATE, "Duplicate state"),
        (with_key("passphrase = var.p") + METHOD, "Duplicate method"),
        (format!("{METHOD}{STATE}"), "undeclared key_provider"),
        (STATE.to_owned(), "undeclared method"),
        ("state { enforced = true }".to_owned(), "needs a method"),
        ("key_provider \"gcp_kms\" \"k\" {}".to_owned(), "Unsupported key provider"),
        ("method \"external\" \"k\" {}".to_owned(), "Unsupported encryption method"),
        (format!("{plain}plan {{;enforced = true;method = method.unencrypted.u;}}"), "forbidden"),
    ] {
        let error = evaluate(&block, "").err().unwrap_or_default();
        assert!(error.contains(expected), "{block}\n{error}");
        assert!(!error.contains(PASSPHRASE));
    }
}

#[test]
fn the_environment_adds_to_the_block_and_cannot_lift_enforcement() {
    let enforced = "state { enforced = true }";
    let hcl = quick("m", 1) + STATE;
    let json = json!({
        "key_provider": { "pbkdf2": { "k": { "passphrase": PASSPHRASE } } },
        "method": { "aes_gcm": { "m": { "keys": "key_provider.pbkdf2.k" } } },
        "state": { "method": "method.aes_gcm.m" },
    });
    for environment in [hcl, json.to_string()] {
        assert!(evaluate(enforced, &environment).unwrap().encrypts_state());
    }
    let lifting =
        "method \"unencrypted\" \"u\" {};state {;enforced = false;method = method.unencrypted.u;}";
    assert!(evaluate(enforced, lifting).err().unwrap().contains("forbidden"));
    let completing = "key_provider \"pbkdf2\" \"k\" { passphrase = var.p }";
    evaluate(&with_key("passphrase = \"short\""), completing).unwrap();
}

#[test]
fn fallbacks_read_and_only_the_first_method_writes() {
    let methods = quick("m", 1) + &quick("old", 2) + "method \"unencrypted\" \"u\" {};";
    let cipher = |state: &str| evaluate(&(methods.clone() + state), "").unwrap().state().unwrap();
    let (new, old) = (cipher(STATE), cipher("state { method = method.aes_gcm.old }"));
    let rotating = cipher(
        "state {;method = method.aes_gcm.m;fallback {;method = method.aes_gcm.old;\
         fallback { method = method.unencrypted.u };};}",
    );
    let plain = b"{}".to_vec();
    for stored in [old.seal(plain.clone(), Content::Record).unwrap(), plain.clone()] {
        assert!(new.open(stored.clone()).is_err());
        let opened = rotating.open(stored).unwrap();
        assert!(opened.outdated && opened.plain == plain);
    }
    let stored = rotating.seal(plain, Content::Record).unwrap();
    assert!(!new.open(stored.clone()).unwrap().outdated && old.open(stored).is_err());
}

#[test]
fn a_label_that_differs_from_the_state_inside_is_refused() {
    let cipher = evaluate(&(quick("m", 1) + STATE), "").unwrap().state().unwrap();
    for (lineage, serial, agrees) in [("a", 1, true), ("a", 2, false), ("b", 1, false)] {
        let state = br#"{"serial":1,"lineage":"a"}"#.to_vec();
        let stored = cipher.seal(state, Content::State { lineage, serial }).unwrap();
        assert_eq!(cipher.open(stored).is_ok(), agrees);
    }
}

#[test]
fn a_key_is_derived_once_and_a_file_cannot_ask_for_endless_work() {
    let encryption = evaluate(&with_key("passphrase = var.p; iterations = 200000"), "").unwrap();
    let keys = &encryption.state.as_ref().unwrap().methods[0].as_ref().unwrap().keys;
    let (key, meta) = keys.fresh().unwrap();
    assert!(Arc::ptr_eq(&key, &keys.fresh().unwrap().0));
    assert!(Arc::ptr_eq(&key, &keys.recover(&meta).unwrap()));
    for (iterations, key_length, expected) in [
        (4_000_000_000_i64, 32_i64, "over the limit"),
        (9_000_000, 1024, "over the limit"),
        (1, 1 << 40, "damaged"),
        (-1, 32, "damaged"),
    ] {
        let entry = json!({
            "salt": "AAAA", "hash_function": "sha512", "iterations": iterations, "key_length": key_length,
        });
        let meta = Metadata::from([(keys.alias.clone(), Base64(entry.to_string().into()))]);
        assert!(keys.recover(&meta).err().unwrap().contains(expected));
    }
}

#[test]
fn a_plan_is_plain_only_where_that_was_asked_for_and_gives_no_passphrase_away() {
    let encrypts = |block: &str, environment: &str| {
        evaluate(block, environment).unwrap().plan.is_some_and(|plan| plan.encrypts())
    };
    let plain = "method \"unencrypted\" \"u\" {};plan { method = method.unencrypted.u };";
    let literal = with_key(&format!("passphrase = {PASSPHRASE:?}"));
    assert!(encrypts("", &literal));
    assert!(encrypts(&(literal.clone() + plain), ""));
    assert!(encrypts(plain, &with_key("passphrase = var.p")));
    assert!(!encrypts(plain, &literal));
    assert!(!encrypts("", ""));
}

#[test]
fn another_state_is_known_by_the_name_that_opentofu_gives_it() {
    let block = quick("m", 1)
        + "remote_state_data_sources {;remote_state_data_source \"a.b[0]\" { method = method.aes_gcm.m };}";
    let encryption = evaluate(&block, "").unwrap();
    let has_method = |address: &str| encryption.remote(&address.parse().unwrap()).is_some();
    assert!(has_method("module.a.data.terraform_remote_state.b[0]"));
    assert!(!has_method("data.terraform_remote_state.b[0]"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_message_opens_only_as_it_was_sealed(
        length in prop::sample::select(gcm::KEY_LENGTHS.to_vec()),
        plain: Vec<u8>,
        aad: Vec<u8>,
        place: prop::sample::Index,
    ) {
        let key = vec![7; length];
        let mut message = gcm::seal(&key, &aad, &plain).unwrap();
        prop_assert_ne!(&message[..12], &gcm::seal(&key, &aad, &plain).unwrap()[..12]);
        prop_assert_eq!(gcm::open(&key, &aad, &message), Some(plain));
        prop_assert_eq!(gcm::open(&key, &[&aad[..], &[0]].concat(), &message), None);
        let place = place.index(message.len());
        prop_assert_eq!(gcm::open(&key, &aad, &message[..place]), None);
        message[place] ^= 1;
        prop_assert_eq!(gcm::open(&key, &aad, &message), None);
    }
}
