//! Runs the expressions whose results were recorded from OpenTofu and Terraform.
//!
//! Each line of a `*expressions.jsonl` file has an `id`, an `expr` and a `want`: `{"error": true}`,
//! the `type` and `value` of an output, or, where `plan` is set, its `after` and `after_unknown`.
//! Set `CASES_DIR` to run the files of another directory, and `CASES_ONLY` to part of an id or expression.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use wardian_value::{Fields, Marks, Str, Value, json};

use super::{TestScope, conformance_dir};

#[derive(Deserialize)]
struct Case {
    id: String,
    expr: String,
    #[serde(default)]
    plan: bool,
    want: Box<RawValue>,
}

#[test]
fn recorded_expressions_give_the_recorded_results() {
    let dir = std::env::var_os("CASES_DIR").map_or_else(conformance_dir, PathBuf::from);
    let only = std::env::var("CASES_ONLY").unwrap_or_default();
    let mut cases = Vec::<Case>::new();
    for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.to_str().unwrap().ends_with("expressions.jsonl") {
            let text = std::fs::read_to_string(path).unwrap();
            cases.extend(serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap));
        }
    }
    cases.retain(|case| case.id.contains(&only) || case.expr.contains(&only));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(!cases.is_empty());
    assert!(
        failures.is_empty(),
        "\n{}\n{} of {} cases failed",
        failures.join("\n"),
        failures.len(),
        cases.len()
    );
}

fn failure(case: &Case) -> Option<String> {
    let result = TestScope { planning: case.plan, ..TestScope::default() }.run(&case.expr);
    let (got, shown) = match result {
        Err(errors) => (None, errors.iter().map(ToString::to_string).collect()),
        Ok(value) if value.deep_marks().contains(Marks::SENSITIVE) => {
            (None, "a sensitive output".into())
        }
        Ok(value) => {
            let got = if case.plan { Some(planned(&value)) } else { applied(&value) };
            (got.clone(), got.unwrap_or_else(|| format!("{value:?}, which cannot be stored")))
        }
    };
    let got = json::read_plain(got.as_deref().unwrap_or(r#"{"error": true}"#)).ok();
    let Case { id, expr, want, .. } = case;
    (got != Some(json::read_plain(want.get()).unwrap()))
        .then(|| format!("FAIL {id}\n  expr:   {expr}\n  wanted: {want}\n  got:    {shown}"))
}

fn applied(value: &Value) -> Option<String> {
    let mut text = Vec::new();
    json::write(&value.plain(), value.type_ref(), &mut text).ok()?;
    let ty = serde_json::to_string(value.type_ref()).unwrap();
    Some(format!(r#"{{"type": {ty}, "value": {}}}"#, plain(value)))
}

fn planned(value: &Value) -> String {
    let unknown = if value.is_wholly_known() { Value::bool(false) } else { unknown_parts(value) };
    format!(r#"{{"after": {}, "after_unknown": {}}}"#, plain(&known_parts(value)), plain(&unknown))
}

fn plain(value: &Value) -> String {
    let mut text = Vec::new();
    json::write_plain(&value.plain(), &mut text);
    String::from_utf8(text).unwrap()
}

fn known_parts(value: &Value) -> Value {
    rebuilt(value, known_parts, Value::is_known).unwrap_or_else(|| value.clone())
}

fn unknown_parts(value: &Value) -> Value {
    rebuilt(value, unknown_parts, |part| part.as_bool() != Some(false))
        .unwrap_or(Value::bool(!value.is_known()))
}

/// A collection with `change` applied to each part, and without the attributes that `keep` then refuses.
fn rebuilt(value: &Value, change: fn(&Value) -> Value, keep: fn(&Value) -> bool) -> Option<Value> {
    if let Some(elements) = value.elements() {
        return Some(Value::tuple(elements.iter().map(change).collect()));
    }
    let changed = value.fields()?.iter().map(|(name, part)| (Str::clone(name), change(part)));
    Some(Value::object(changed.filter(|(_, part)| keep(part)).collect::<Fields<_>>()))
}
