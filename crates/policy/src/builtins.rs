//! Functions of OPA that policies for Terraform use, and that regorus lacks or reads differently.

mod formats;
mod globs;
mod networks;
mod operators;
mod patterns;
mod ranges;
mod sprintf;

use anyhow::Result;
use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Engine, Source, Value};
use sha2::Digest;

pub(crate) use self::formats::yaml;

/// `None` is Rego's undefined, which is also what OPA gives for an argument of the wrong type.
type Function = fn(&[Value]) -> Option<Value>;

const FUNCTIONS: [(&str, u8, Function); 9] = [
    ("all", 1, |args| Some(elements(&args[0])?.iter().all(is_true).into())),
    ("any", 1, |args| Some(elements(&args[0])?.iter().any(is_true).into())),
    ("array.flatten", 1, flatten),
    ("crypto.md5", 1, hash::<md5::Md5>),
    ("crypto.sha1", 1, hash::<sha1::Sha1>),
    ("crypto.sha256", 1, hash::<sha2::Sha256>),
    ("sprintf", 2, sprintf::sprintf),
    ("walk_pairs", 1, walk),
    ("wardian_members", 1, |args| match args[0] {
        Value::Array(_) | Value::Set(_) | Value::Object(_) => Some(args[0].clone()),
        _ => None,
    }),
];

pub(crate) fn add_to(engine: &mut Engine) -> Result<()> {
    let tables: [&[_]; 5] = [
        &FUNCTIONS,
        &formats::FUNCTIONS,
        &globs::FUNCTIONS,
        &networks::FUNCTIONS,
        &operators::FUNCTIONS,
    ];
    for (name, arity, function) in tables.concat() {
        add(engine, name.into(), arity, move |args| Ok(function(args)))?;
    }
    for (name, function) in operators::OPERATORS {
        for name in [name.into(), format!("wardian_{name}")] {
            add(engine, name, 2, move |args| Ok(function(args)))?;
        }
    }
    for (name, arity, search) in patterns::SEARCHES {
        add(engine, name.into(), arity, move |args| patterns::search(name, search, args))?;
    }
    add(engine, "numbers.range".into(), 2, ranges::range)?;
    add(engine, "numbers.range_step".into(), 3, ranges::range)
}

fn add(
    engine: &mut Engine,
    name: String,
    arity: u8,
    function: impl Fn(&[Value]) -> Result<Option<Value>> + Clone + Send + Sync + 'static,
) -> Result<()> {
    let key = name.clone();
    let call = move |args: Vec<Value>| {
        anyhow::ensure!(args.len() == usize::from(arity), "{name} takes {arity} arguments");
        let result = if args.contains(&Value::Undefined) { None } else { function(&args)? };
        Ok(result.unwrap_or(Value::Undefined))
    };
    engine.add_extension(key, arity, Box::new(call))
}

/// Calls the function that one of ours stands in for.
fn regorus_own(name: &str, args: &[Value]) -> Option<Value> {
    // Only its errors use these, and an error is undefined.
    let source = Source::from_contents(String::new(), "_".into()).ok()?;
    let span = Span { source, line: 1, col: 1, start: 0, end: 1 };
    let written = Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
    let result = BUILTINS.get(name)?.0(&span, &vec![written; args.len()], args, false);
    result.ok().filter(|value| *value != Value::Undefined)
}

pub(crate) fn text(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

pub(crate) fn elements(value: &Value) -> Option<Vec<&Value>> {
    match value {
        Value::Array(array) => Some(array.iter().collect()),
        Value::Set(set) => Some(set.iter().collect()),
        _ => None,
    }
}

fn is_true(value: &&Value) -> bool {
    matches!(value, Value::Bool(true))
}

fn flatten(args: &[Value]) -> Option<Value> {
    let spread = |item: &Value| match item {
        Value::Array(inner) => inner.iter().cloned().collect(),
        other => vec![other.clone()],
    };
    Some(args[0].as_array().ok()?.iter().flat_map(spread).collect::<Vec<_>>().into())
}

/// Every part of a value, with the path to it.
fn walk(args: &[Value]) -> Option<Value> {
    let (mut pairs, mut pending) = (Vec::new(), vec![(Vec::new(), &args[0])]);
    while let Some((path, value)) = pending.pop() {
        let below = |key: Value| [&path[..], &[key]].concat();
        match value {
            Value::Array(it) => {
                pending.extend(it.iter().enumerate().map(|(at, part)| (below(at.into()), part)))
            }
            Value::Set(it) => pending.extend(it.iter().map(|part| (below(part.clone()), part))),
            Value::Object(it) => {
                pending.extend(it.iter().map(|(key, part)| (below(key.clone()), part)))
            }
            _ => {}
        }
        pairs.push((path, value));
    }
    pairs.sort();
    Some(
        Vec::from_iter(
            pairs.into_iter().map(|(path, value)| vec![path.into(), value.clone()].into()),
        )
        .into(),
    )
}

fn hash<D: Digest>(args: &[Value]) -> Option<Value> {
    Some(hex::encode(D::digest(text(&args[0])?)).into())
}
