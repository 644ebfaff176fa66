//! What recorded results cannot show: wording, secrecy, limits, reuse and static analysis.

use wardian_addr::{InstanceKey, Mode, Resource};
use wardian_syntax::{Expr, MAX_NESTING, Sources, parse_expression, parse_file};
use wardian_value::{Type, Value};

use super::TestScope;
use crate::{
    Memo, Reference, eval, eval_constant, eval_with, provider_calls, traversals, type_constraint,
};

fn parse(text: &str) -> Expr {
    parse_expression(&Sources::default(), "test", text).unwrap()
}

fn value(text: &str) -> Value {
    TestScope::default().run(text).unwrap()
}

/// Each error of an expression, followed by the source that it points at.
fn errors(text: &str) -> Vec<String> {
    let scope = TestScope::default();
    let errors = scope.run(text).unwrap_err();
    let excerpt =
        |span: wardian_syntax::Span| scope.sources.text(span.file)[span.range()].to_owned();
    errors.iter().map(|error| format!("{error} @{}", excerpt(error.span.unwrap()))).collect()
}

fn assert_fails(text: &str, wanted: &str) {
    let errors = errors(text);
    assert!(matches!(&errors[..], [only] if only.contains(wanted)), "{text}: {errors:?}");
}

/// Runs a test with the stack that evaluation is promised.
fn with_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn errors_name_the_place_and_the_likely_intent() {
    assert_fails("{ name = 1 }.nmae", r#"Did you mean "name"? @.nmae"#);
    assert_fails(r#"{ east = 1 }["eats"]"#, r#"Did you mean "east"? @["eats"]"#);
    assert_fails("templatefil()", r#"Did you mean "templatefile"? @templatefil"#);
    assert_fails("[1, 2][2]", "the last one is at 1. @[2]");
    assert_fails("[{ a = 1 }].a", "write [*].a. @.a");
    assert_fails("true ? { a = [1] } : { a = 1 }", r#"differ in the attribute "a""#);
    assert_fails(
        r#"templatefile("files/greet.tftpl", { nane = 1 })"#,
        r#"Did you mean "nane"? @name"#,
    );
    assert_fails("try({}.a, [][0])", "no attribute named \"a\".\n- Invalid index");
    assert_fails("[for v in [1, 2, 3] : v.a]", "@.a");
    assert_eq!(errors("[{}.a, 1 + true, null[0]]").len(), 3);
}

#[test]
fn nothing_catches_a_bad_reference() {
    for text in [
        "try(var.a, 1)",
        "can(var.a)",
        "true ? 1 : var.a",
        "true || var.a",
        "[for v in [1, 2] : var.a]",
    ] {
        assert_fails(text, "Undeclared: var.a");
    }
}

#[test]
fn errors_never_quote_a_hidden_value() {
    let secret = r#""${"hun"}ter2""#;
    for text in [
        "{ a = 1 }[sensitive(S)]",
        "sensitive({ (S) = 1 }).hunter3",
        "sensitive([{ (S) = 1 }])[*].hunter3",
        "{ for v in sensitive([S, S]) : v => 1 }",
        "{ for v in [sensitive(S), S] : v => 1 }",
        "[for v in sensitive([S]) : { a = 1 }[v]]",
        "[for v in sensitive([S]) : provider::test::fail(v)]",
        "[for v in sensitive([S]) : tonumber(v)]",
        "[for v in sensitive([S]) : templatefile(v, {})]",
        "true ? sensitive({ (S) = [] }) : { a = 1 }",
        "true ? tomap({}) : sensitive({ (S) = 1, a = [] })",
        r#"lookup(tomap({ a = sensitive({ (S) = 1 }) }), "b", {})"#,
        r#"[for v in sensitive([{ (S) = 1 }]) : lookup(tomap({ a = v }), "b", {})]"#,
        "convert(sensitive({ (S) = [] }), map(string))",
        "templatefile(sensitive(S), {})",
        r#"templatestring(sensitive("$${${S}}"), {})"#,
        r#"templatestring(sensitive("${S} $${"), {})"#,
        r#"templatestring("$${{}[a]}", sensitive({ a = S }))"#,
        r#"templatestring("", sensitive({ "${S}!" = 1 }))"#,
        r#"provider::terraform::encode_tfvars(sensitive({ "${S}!" = 1 }))"#,
        "try({}[sensitive(S)])",
    ] {
        let errors = errors(&text.replace('S', secret)).concat();
        assert!(!errors.contains("hunter2"), "{text}: {errors}");
    }
}

#[test]
fn long_chains_need_no_stack() {
    assert_eq!(value(&format!("0{}", " + 1".repeat(20_000))), Value::number(20_000));
    assert_eq!(value(&format!("{}7", "false ? 1 : ".repeat(20_000))), Value::number(7));
    assert_fails(&format!("{{}}{}", ".a[0]".repeat(20_000)), "no attribute");
}

#[test]
fn the_deepest_expressions_that_parse_evaluate() {
    with_large_stack(|| {
        let nest = |open: &str, close: &str| {
            format!("{}1{}", open.repeat(MAX_NESTING - 6), close.repeat(MAX_NESTING - 6))
        };
        assert_eq!(value(&nest("[for v in [1] : ", "].*[0] + 0 > 0 ? 1 : 2")), Value::number(1));
        assert_eq!(value(&nest("try(", ")")), Value::number(1));
        let deepest = nest("try(", ")").replace('1', "templatestring(t, { t = t })");
        assert_fails(
            &format!(r#"[for t in ["$${{{deepest}}}"] : templatestring(t, {{ t = t }})]"#),
            "call each other",
        );
    });
}

#[test]
fn runaway_expansion_is_refused() {
    with_large_stack(|| {
        let grown = |levels, step: &str| {
            format!(
                "{}\"x\"{}",
                "[for v in [".repeat(levels),
                format!("] : {step}][0]").repeat(levels)
            )
        };
        assert_fails(&grown(40, "[v, v]"), "Written out");
        assert_fails(
            &grown(4, &format!("\"{}\"", "${v}".repeat(1000))),
            "This string would be over",
        );
        assert_fails(&grown(100, "[[[v]]]"), "levels deep");
        assert_fails(&format!("try({}, 1)", grown(40, "[v, v]")), "Written out");
    });
}

#[test]
fn a_template_may_call_itself_until_a_condition_stops_it() {
    let countdown =
        r#""$${n}%%{ if n > 0 }$${templatestring(t, { t = t, n = n - 1 })}%%{ endif }""#;
    let text = format!("[for t in [{countdown}] : templatestring(t, {{ t = t, n = 3 }})][0]");
    assert_eq!(value(&text), Value::string("3210"));

    let branching =
        r#""%%{ for i in range(n) }$${n + 0}$${templatestring(t, { t = t, n = i })}%%{ endfor }""#;
    assert_eq!(value(&text.replace(countdown, branching)), Value::string("3313221"));
}

#[test]
fn a_template_is_found_as_any_other_file_is() {
    let greeting = |path| value(&format!(r#"templatefile("{path}", {{ name = "a" }})"#));
    assert_eq!(greeting("absent/../files/greet.tftpl"), greeting("files/greet.tftpl"));
    assert_fails(r#"templatefile("~other/a", {})"#, "another user's home directory");
}

#[test]
fn instances_share_only_what_does_not_vary() {
    let scope = TestScope { memo: Some(Memo::default()), ..TestScope::default() };
    let expr = parse(
        "[provider::test::echo([10, 20, 30])[count.index], [for v in [1] : v + count.index], { a = it.value }, \
          count.index == 1 ? [1] : [\"a\", \"b\"], count.index == 0 ? 0 : count.index == 1 ? 1 : 2]",
    );
    for (index, wanted) in [
        r#"[10, [1], { a = 0 }, true ? ["a", "b"] : [], 0]"#,
        r#"[20, [2], { a = 1 }, true ? ["1"] : [], 1]"#,
        r#"[30, [3], { a = 2 }, true ? ["a", "b"] : [], 2]"#,
    ]
    .into_iter()
    .enumerate()
    {
        scope.index.set(index);
        let iterator = ("it".into(), value(&format!("{{ value = {index} }}")));
        assert_eq!(eval_with(&expr, &scope, &[iterator]).unwrap(), value(wanted));
    }
    assert_eq!(scope.provider_calls.get(), 1);

    let impure = parse(r#""id-${uuid()}""#);
    assert_ne!(eval(&impure, &scope).unwrap(), eval(&impure, &scope).unwrap());
}

#[test]
fn loops_work_out_what_does_not_vary_once() {
    let scope = TestScope::default();
    let result = scope
        .run("[for a in [0, 1] : [for b in [0, 1] : provider::test::echo([5, 6])[a] + [a, b][b]]]");
    assert_eq!(result.unwrap(), value("[[5, 6], [7, 7]]"));
    assert_eq!(scope.provider_calls.take(), 1);

    let result =
        scope.run("[for a in [10, 20] : [for b in [1, 2] : [provider::test::echo(a)][0] + b]]");
    assert_eq!(result.unwrap(), value("[[11, 12], [21, 22]]"));
    assert_eq!(scope.provider_calls.take(), 2);

    assert_eq!(value("length(toset([for a in [1, 2] : upper(uuid())]))"), Value::number(2));
}

#[test]
fn json_strings_are_templates_except_in_constants() {
    let scope = TestScope::default();
    let text = r#"{"a": {"${1 + 1}": ["${[1]}"]}, "repeated": {"k": 1, "k": 2}, "broken": "${"}"#;
    let (body, mut errors) = parse_file(&scope.sources, "a.tf.json", text.as_bytes());
    let attributes = body.attributes(&mut errors);
    assert_eq!(eval(&attributes[0].expr, &scope).unwrap(), value("{ 2 = [[1]] }"));
    assert_eq!(
        eval_constant(&attributes[0].expr).unwrap(),
        value(r#"{ "$${1 + 1}" = ["$${[1]}"] }"#)
    );
    assert!(
        eval(&attributes[1].expr, &scope).is_err() && eval(&attributes[2].expr, &scope).is_err()
    );
    assert!(eval_constant(&parse("var.a")).is_err() && eval_constant(&parse("try(1)")).is_err());
}

#[test]
fn the_terraform_provider_encodes_and_decodes() {
    let encoded = r#"provider::terraform::encode_tfvars({ a = "$${x}", long = 1, o = { "b c" = [1, null] } })"#;
    assert_eq!(
        value(encoded),
        Value::string("a    = \"$${x}\"\nlong = 1\no = {\n  \"b c\" = [1, null]\n}\n")
    );
    assert_eq!(
        value(&format!("provider::terraform::decode_tfvars({encoded}).a")),
        Value::string("${x}")
    );
    assert_eq!(value("provider::terraform::encode_expr([-1, {}])"), Value::string("[-1, {}]"));
    assert_fails(r#"provider::terraform::decode_tfvars("a = b")"#, "Variables not allowed");
}

#[test]
fn only_free_traversals_are_visited() {
    let expr = parse(
        r#"[[for k, v in v.a : k.b[var.i].c if v], { key = x[*].y[local.j] }, "%{ for t in t.a }${t}%{ endfor }",
           convert(provider::time::parse(k.z), list(string))]"#,
    );
    let mut found = Vec::new();
    traversals(&expr, &mut |traversal| found.push(traversal.to_string()));
    provider_calls(&expr, &mut |provider, function, _| {
        found.push(format!("{provider} {function}"))
    });
    assert_eq!(found, ["v.a", "var.i", "x", "local.j", "t.a", "k.z", "time parse"]);
}

#[test]
fn references_take_their_key_and_output() {
    let reference = |text| Reference::parse(&parse(text).as_traversal().unwrap());
    let resource = Resource::new(Mode::Data, "a", "b");
    assert_eq!(
        reference("data.a.b[1].c"),
        Ok((Reference::Resource { resource, key: Some(InstanceKey::Index(1)) }, 3))
    );
    let (call, key, output) = ("m".into(), Some(InstanceKey::Key("k".into())), Some("o".into()));
    assert_eq!(reference(r#"module.m["k"].o.p"#), Ok((Reference::Module { call, key, output }, 3)));
    assert_eq!(reference("self.id"), Ok((Reference::SelfObject, 0)));
    assert!(reference("each.valeu").unwrap_err().detail.contains(r#"Did you mean "value"?"#));
    for text in ["var", r#"var["a"]"#, "data.a", "bare", "a.b[0.5]", "a.b[true]", "lazy.a"] {
        assert!(reference(text).is_err(), "{text}");
    }
}

#[test]
fn type_constraints_fill_in_optional_attributes() {
    let constraint =
        type_constraint(&parse(r#"object({ a = optional(number, "1"), b = tuple([any]) })"#))
            .unwrap();
    assert_eq!(constraint.apply(&value("{ b = [true] }")).unwrap(), value("{ a = 1, b = [true] }"));
    assert_eq!(
        type_constraint(&parse("map(set(bool))")).unwrap().ty(),
        Type::map(Type::set(Type::Bool))
    );
    for text in [
        "list",
        r#""string""#,
        "strng",
        "string()",
        "list(string, bool)",
        "list(optional(string))",
        r#"object({ "a" = string })"#,
        "object({ a = string, a = bool })",
        "object({ a = optional(number, []) })",
        "tuple(string)",
    ] {
        assert!(type_constraint(&parse(text)).is_err(), "{text}");
    }
}
