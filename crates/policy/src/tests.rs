use std::path::Path;

use jiff::civil::date;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use wardian_grants::Settings;

use super::*;
use crate::subject::Addresses;

const EACH: &str = r#"package main
deny contains sprintf("%s has %v.", [it.address, it.change.after]) if some it in input.resource_changes"#;

fn set(files: &[(&str, &str)]) -> PolicySet {
    let files = Files::of(
        Path::new("p"),
        files.iter().map(|(name, text)| (name.to_string(), Vec::from(*text))),
    );
    PolicySet { name: "p".into(), files: files.unwrap(), terms: Terms::default() }
}

fn judge(set: PolicySet, exceptions: &[Exception]) -> Result<Verdict, Error> {
    let change = |address, after, marks| json!({ "address": address, "change": { "after": after, "after_sensitive": marks } });
    let changes = [
        change("a.b[0]", json!({ "key": "hunter\"2", "size": 3 }), json!({ "key": true })),
        change("module.m[\"x y\"].a.b", json!({ "note": "like a.b[0]" }), json!({})),
    ];
    let plan =
        json!({ "format_version": "1.2", "planned_values": {}, "resource_changes": changes });
    let subject =
        Subject::new(plan.to_string().as_bytes(), &json!({ "workspace": "prod" })).unwrap();
    check(&[set], exceptions, &subject, date(2027, 1, 31))
}

fn messages(files: &[(&str, &str)]) -> Vec<String> {
    let findings = judge(set(files), &[]).unwrap().findings;
    findings.iter().map(|it| format!("{} {} {}", it.level, it.rule, it.message)).collect()
}

fn exceptions(entries: &[(&str, &str)]) -> Vec<Exception> {
    let table = |(address, expires): &(_, _)| {
        format!(
            "[[exceptions]]\nrule = 'main'\naddress = '{address}'\nowner = 'o'\nticket = 't'\nexpires = {expires}\n"
        )
    };
    let settings = Settings::parse("wardian.toml", entries.iter().map(table).collect::<String>());
    Declared::read(&settings.unwrap()).unwrap().exceptions
}

#[test]
fn every_convention_counts_in_every_package_and_both_syntaxes() {
    let old = "\u{feff}package old\r\ndeny[msg] { all([re_match(`^p`, data.wardian.workspace)]); msg := \"old\" }\r\n";
    let new = r#"package a["b-c"]
violation_x contains {"msg": "object"} if true
warn contains data.limits.text if true
deny_keyed["keyed"] if true
deny_skipped contains "waived" if true
exception contains ["skipped"] if true
deny_null contains "undefined" if count(null) > 0
deny_function(_) := true
default deny_plain := false
denylist := ["not a gate"]"#;
    assert_eq!(
        messages(&[
            ("old.rego", old),
            ("x/new.rego", new),
            ("limits/data.yaml", "text: data"),
            ("a.json", "{\"sample\": 1}"),
            ("b.json", "{\"sample\": 2}")
        ]),
        [
            "mandatory a[\"b-c\"].deny_keyed keyed",
            "mandatory a[\"b-c\"].violation_x object",
            "mandatory old.deny old",
            "advisory a[\"b-c\"].warn data",
        ]
    );
}

/// The expected messages are OPA's.
#[test]
fn what_regorus_would_leave_undefined_denies_as_in_opa() {
    let text = r#"package main
is_big(3)
deny contains sprintf("%-4s|%03d|%5.2f|%v|%s|%[1]q", ["a", 7, 1.5, {"k": [{1}]}, 2]) if true
deny contains "walk" if { [_, value] := walk(input.resource_changes); is_big(value.size) }
deny contains "pattern" if regex.match(`^${\Q+\E`, "") == false"#;
    assert_eq!(
        messages(&[("a.rego", text)]),
        [
            r#"mandatory main.deny a   |007| 1.50|{"k": [{1}]}|%!s(int=2)|"a""#,
            "mandatory main.deny pattern",
            "mandatory main.deny walk",
        ]
    );
}

/// Only the first change has a `size`, and only the last a `note`.
#[test]
fn a_head_that_is_undefined_for_one_solution_keeps_the_others() {
    let new = r#"package main
changes := input.resource_changes
sizes contains changes[_].change.after.size
notes[it.change.after.note] := "" == "" if some it in changes
size := (it.change.after.size + 1) * 2 if {
    some it in changes # each
    it.address != "" }
deny contains sprintf("%v", [
    it.change.after.size, # first
]) if some it in changes
deny contains {"msg": it.change.after.note} if { it := changes[_]; `` != "é" }
deny contains sprintf("%v %v %v", [sizes, notes, size]) if "a" != """#;
    let old = r#"package old
deny[sprintf("old %v", [it.change.after.size])] { it := input.resource_changes[_] }"#;
    assert_eq!(
        messages(&[("a.rego", new), ("b.rego", old)]),
        [
            "mandatory main.deny 3",
            r#"mandatory main.deny {3} {"like a.b[0]": true} 8"#,
            "mandatory main.deny like a.b[0]",
            "mandatory old.deny old 3",
        ]
    );
}

#[test]
fn a_policy_that_cannot_answer_is_an_error() {
    for (text, reason) in [
        ("package main\ndeny contains", "p/a.rego:2"),
        ("package main\ndeny[x] if { x := 1 }\nwarn[x] { x := 1 }", "p/a.rego:3"),
        ("package main\ndeny contains 1 if regex.match(`(`, ``)", "not a regular expression"),
        ("package main\nallow := true", "would pass every plan"),
        ("package main\ndeny contains http.send({}) if true", "http.send"),
        ("package main\nx := 1 if true\nx := 2 if true\ndeny contains \"\" if x", "p/a.rego:"),
        ("package main\ndeny contains msg if msg != 1", "p/a.rego:2"),
        ("package main\nx if y\ny if x\ndeny contains \"\" if x", "recursion"),
        ("package wardian.lock\ndeny contains \"\" if false", "reserved"),
    ] {
        let error = judge(set(&[("a.rego", text)]), &[]).unwrap_err().to_string();
        assert!(error.contains(reason), "{text}: {error}");
    }
}

#[test]
fn a_policy_that_runs_too_long_is_stopped() {
    let text = "package main\nn := numbers.range(1, 9999)\ndeny contains 1 if { some a in n; some b in n; some c in n; a + b + c < 0 }";
    let mut slow = set(&[("a.rego", text)]);
    slow.terms.seconds = Some(1.try_into().unwrap());
    assert!(matches!(judge(slow, &[]), Err(Error::TooSlow { seconds: 1, .. })));
}

#[test]
fn a_message_does_not_show_a_sensitive_value() {
    let found = messages(&[("a.rego", EACH)]);
    assert!(found[0].contains("(sensitive)") && !found[0].contains("hunter"), "{found:?}");
}

#[test]
fn an_exception_must_be_current_and_cover_every_address_that_is_named() {
    let standings = |entries: &[(&str, &str)]| {
        let mut findings = judge(set(&[("a.rego", EACH)]), &exceptions(entries)).unwrap().findings;
        findings.sort_by_key(|finding| finding.addresses.len());
        findings.iter().map(|finding| finding.standing == Standing::Excused).collect::<Vec<_>>()
    };
    assert_eq!(standings(&[("a.b", "2027-01-31")]), [true, false]);
    assert_eq!(standings(&[("a.b", "2027-01-31"), ("module.m", "'2028-01-01'")]), [true, true]);
    assert_eq!(standings(&[("a.b", "2027-01-30"), ("module.m", "2028-01-01")]), [false, false]);
    assert_eq!(standings(&[("a.b[1]", "2028-01-01"), ("a.bc", "2028-01-01")]), [false, false]);
}

#[test]
fn a_project_cannot_excuse_what_the_operator_made_mandatory() {
    let blocks = |level| {
        let terms = Terms {
            author: Author::Operator,
            levels: [("main".into(), level)].into(),
            ..Terms::default()
        };
        judge(PolicySet { terms, ..set(&[("a.rego", EACH)]) }, &exceptions(&[("*", "2028-01-01")]))
            .unwrap()
            .blocks()
    };
    assert_eq!(
        [blocks(Level::Mandatory), blocks(Level::Overridable)],
        [Some(Level::Mandatory), None]
    );
}

#[test]
fn a_malformed_declaration_is_refused_with_its_line() {
    let whole = "[[exceptions]]\nrule = 'a'\naddress = 'a.b'\nowner = 'o'\nticket = 't'\nexpires = 2027-01-01\n";
    for text in [
        whole.replace("ticket = 't'\n", ""),
        whole.replace("'o'", "' '"),
        whole.replace("2027-01-01", "'never'"),
        whole.replace("a.b", "module"),
        "[[policies]]\nsource = 'policy'".into(),
        "[[policies]]\nsource = 'starter'\nlevel = 'soft'".into(),
    ] {
        let error = Declared::read(&Settings::parse("wardian.toml", &*text).unwrap()).unwrap_err();
        assert!(
            matches!(error, wardian_grants::SettingsError::Invalid { line: 1.., .. }),
            "{text}"
        );
    }
}

#[test]
fn the_starter_set_is_whole_and_passes_its_own_tests() {
    let mut files =
        Files::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../policies/starter")).unwrap();
    let results = test(&PolicySet { files: files.clone(), ..set(&[]) }).unwrap();
    assert!(results.iter().all(|result| result.outcome == TestOutcome::Passed), "{results:#?}");
    files.0.retain(|name, _| !name.ends_with("_test.rego"));
    assert_eq!(files, Files::starter());
}

#[test]
fn a_test_passes_only_when_it_alone_holds() {
    let text = "package t\ntest_a if true\ntest_b if false\ntest_c if true\ntest_c if false\ntodo_test_d if false";
    let results = test(&set(&[("a.rego", text)])).unwrap();
    let outcomes: Vec<_> = results.iter().map(|result| &result.outcome).collect();
    use TestOutcome::{Failed, Passed, Skipped};
    assert!(matches!(outcomes[..], [Passed, Failed(_), Failed(_), Skipped]), "{results:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_address_is_found_in_any_sentence(key in ".{0,8}", before in "(.{0,8} )?", after in r"(\.id|[.:, ].{0,8})?") {
        let address = format!("module.m[{key:?}].a.b[12]");
        let addresses = Addresses([&*address, "a.b[12]", "a.b[1]"].into());
        prop_assume!(!before.contains('"'));
        prop_assert_eq!(addresses.named_in(&format!("{before}{address}{after}")), [address.clone()]);
    }
}
