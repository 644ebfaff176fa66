//! What the recorded expressions, which the `lang` crate runs, cannot show.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wardian_value::{Marks, Type, Value, json};

use crate::{CallError, Clock, FileKind, Host, lookup, names};

/// Has no files, and names the path in every refusal.
struct EmptyHost(Clock);

impl Host for EmptyHost {
    fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        Err(format!("{path} is not granted"))
    }

    fn file_kind(&self, path: &str) -> Result<Option<FileKind>, String> {
        Err(format!("{path} is not granted"))
    }

    fn list_files(&self, dir: &str) -> Result<Vec<String>, String> {
        Err(format!("{dir} is not granted"))
    }

    fn clock(&self) -> Clock {
        self.0.clone()
    }
}

pub fn call(name: &str, args: &[Value]) -> Result<Value, CallError> {
    lookup(name).unwrap().call(args, &EmptyHost(Clock::Planning("2030-01-01T00:00:00Z".into())))
}

fn text(text: &str) -> Value {
    Value::string(text)
}

fn parsed(text: &str) -> Value {
    json::read_plain(text).unwrap()
}

/// Every list of up to three of `pool`.
fn argument_lists(pool: &[Value]) -> Vec<Vec<Value>> {
    let mut lists = vec![Vec::new()];
    for length in 0..3 {
        let shorter: Vec<Vec<Value>> =
            lists.iter().filter(|list| list.len() == length).cloned().collect();
        lists.extend(shorter.iter().flat_map(|list| {
            pool.iter().map(|next| [&list[..], std::slice::from_ref(next)].concat())
        }));
    }
    lists
}

#[test]
fn the_table_is_sorted_so_that_every_name_is_found() {
    assert!(names().is_sorted_by(|a, b| a < b));
    assert!(names().all(|name| lookup(name).is_some_and(|found| found.name() == name)));
}

#[test]
fn no_function_lets_a_secret_out_in_an_error_or_an_unmarked_result() {
    let secrets = [
        r#""hunter2""#,
        r#""~hunter2(%""#,
        r#"["hunter2"]"#,
        r#"{"hunter2": "hunter2"}"#,
        "86753.5",
    ];
    let mut pool: Vec<_> =
        secrets.iter().map(|secret| parsed(secret).marked(Marks::CONCEALED)).collect();
    pool.extend([r#""%s""#, r#""10.0.0.0/8""#, "1", r#"["a"]"#, "{}"].map(parsed));
    pool.push(Value::tuple(vec![pool[0].clone()]));
    for args in argument_lists(&pool) {
        for name in names().filter(|name| *name != "nonsensitive") {
            let shown = format!("{:?}", call(name, &args));
            assert!(!shown.contains("hunter2") && !shown.contains("86753"), "{name}: {shown}");
        }
    }
}

#[test]
fn an_unknown_result_has_the_type_that_the_known_one_will() {
    let mut pool = [r#""a""#, "0", "1", "true", r#"["a"]"#, r#"{"a": 1}"#, "null", "1e30"]
        .map(parsed)
        .to_vec();
    pool.extend(["tolist", "toset"].map(|name| call(name, &[parsed(r#"["a"]"#)]).unwrap()));
    pool.push(call("tomap", &[parsed(r#"{"a": 1}"#)]).unwrap());
    for args in argument_lists(&pool) {
        for (name, known) in names().filter_map(|name| Some((name, call(name, &args).ok()?))) {
            for position in 0..args.len() {
                let mut vague = args.clone();
                vague[position] = Value::unknown(args[position].ty());
                let early = call(name, &vague).unwrap();
                assert!(
                    known.ty().conforms_to(&early.ty()),
                    "{name}({vague:?}) is {early:?}, and later {known:?}"
                );
                assert!(
                    early.refinements().is_none_or(|promises| promises.admit(&known)),
                    "{name}({vague:?})"
                );
            }
        }
    }
}

#[test]
fn impure_functions_are_unknown_until_apply() {
    let known = |name: &str, clock: &Clock| {
        lookup(name).unwrap().call(&[], &EmptyHost(clock.clone())).unwrap().is_known()
    };
    let clocks = [Clock::Validating, Clock::Planning("t".into()), Clock::Applying("t".into())];
    assert_eq!(clocks.each_ref().map(|clock| known("uuid", clock)), [false, false, true]);
    assert_eq!(clocks.each_ref().map(|clock| known("plantimestamp", clock)), [false, true, true]);
}

#[test]
fn concealment_has_no_meaning_in_the_language() {
    let concealed = [text("a").marked(Marks::CONCEALED | Marks::EPHEMERAL)];
    assert_eq!(call("issensitive", &concealed), Ok(Value::bool(false)));
    assert_eq!(call("nonsensitive", &concealed).unwrap().marks(), Marks::EPHEMERAL);
    let nulled = call("ephemeralasnull", &[Value::tuple(concealed.to_vec())]).unwrap();
    assert_eq!(
        (nulled.deep_marks(), &nulled.children()[0]),
        (Marks::CONCEALED, &Value::null(Type::String))
    );
}

#[test]
fn runaway_results_are_refused() {
    let thousand = call("range", &[Value::number(1000)]).unwrap();
    let long = text(&"a".repeat(100_000));
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let calls = [
        ("setproduct", vec![thousand; 3], "limit"),
        ("format", vec![text("%99999999999s"), text("")], "at most"),
        ("indent", vec![Value::number(1i64 << 40), text("\n")], "limit"),
        ("replace", vec![long.clone(), text("a"), long], "limit"),
        ("yamldecode", vec![text(&format!("a0: &a0 x\n{aliases}"))], "limit"),
        ("yamldecode", vec![text(&"[".repeat(100_000))], "nested"),
        ("yamldecode", vec![text(&"- ".repeat(100_000))], "nested"),
        ("regex", vec![text(&"(".repeat(100_000)), text("")], "invalid"),
        ("parseint", vec![text(&"1".repeat(100_000)), Value::number(2)], "range"),
    ];
    for (name, args, reason) in calls {
        let message = call(name, &args).unwrap_err().message;
        assert!(message.contains(reason) && message.len() < 400, "{name}: {message}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn gzip_round_trips(parts in prop::collection::vec(("[a-dé]{1,9}", 1..60usize), 0..30)) {
        let original = text(&parts.iter().map(|(part, count)| part.repeat(*count)).collect::<String>());
        let compressed = call("base64gzip", std::slice::from_ref(&original)).unwrap();
        prop_assert_eq!(call("base64gunzip", &[compressed]), Ok(original));
    }

    #[test]
    fn yaml_round_trips(key in "[a \n:#-]{0,5}", line in "(some words |[ \n\t\"\\\\#é😀\u{85}]){0,40}") {
        let original = Value::object([(key.into(), Value::tuple(vec![text(&line), parsed("[{}, 1]")]))].into_iter().collect());
        let yaml = call("yamlencode", std::slice::from_ref(&original)).unwrap();
        prop_assert_eq!(call("yamldecode", &[yaml]), Ok(original));
    }

    #[test]
    fn malformed_text_gives_an_answer_or_a_reason(
        a in r#"(2031-01-01T|00:00:00|!!str|[\[\]{}()\\%$*&!?:,.'"/<^+ \n0-2adpxQZé-]){0,12}"#,
        b in "[1.:$ah{é-]{0,5}",
    ) {
        let (a, b) = (text(&a), text(&b));
        for args in [vec![a.clone()], vec![a.clone(), b.clone()], vec![b.clone(), a.clone()], vec![b.clone(), a, b]] {
            for name in names() {
                prop_assert!(call(name, &args).err().is_none_or(|error| !error.message.is_empty()));
            }
        }
    }
}
