//! Functions of OPA that policies for Terraform use, and that regorus lacks or reads differently.

mod patterns;
mod sprintf;

use anyhow::Result;
use ipnet::IpNet;
use regorus::{Engine, Value};
use sha2::Digest;

/// `None` is Rego's undefined, which is also what OPA gives for an argument of the wrong type.
type Function = fn(&[Value]) -> Option<Value>;

const FUNCTIONS: [(&str, u8, Function); 10] = [
    ("all", 1, |args| Some(elements(&args[0])?.iter().all(is_true).into())),
    ("any", 1, |args| Some(elements(&args[0])?.iter().any(is_true).into())),
    ("array.flatten", 1, flatten),
    ("crypto.md5", 1, hash::<md5::Md5>),
    ("crypto.sha1", 1, hash::<sha1::Sha1>),
    ("crypto.sha256", 1, hash::<sha2::Sha256>),
    ("net.cidr_intersects", 2, intersects),
    ("net.cidr_overlap", 2, overlaps),
    ("sprintf", 2, sprintf::sprintf),
    ("walk_pairs", 1, walk),
];

pub(crate) fn add_to(engine: &mut Engine) -> Result<()> {
    for (name, arity, function) in FUNCTIONS {
        add(engine, name, arity, move |args| Ok(function(args)))?;
    }
    for (name, arity, search) in patterns::SEARCHES {
        add(engine, name, arity, move |args| patterns::search(search, args))?;
    }
    Ok(())
}

fn add(
    engine: &mut Engine,
    name: &'static str,
    arity: u8,
    function: impl Fn(&[Value]) -> Result<Option<Value>> + Clone + Send + Sync + 'static,
) -> Result<()> {
    let call = move |args: Vec<Value>| {
        anyhow::ensure!(args.len() == usize::from(arity), "{name} takes {arity} arguments");
        let result = if args.contains(&Value::Undefined) { None } else { function(&args)? };
        Ok(result.unwrap_or(Value::Undefined))
    };
    engine.add_extension(name.into(), arity, Box::new(call))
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

fn network(value: &Value) -> Option<IpNet> {
    text(value)?.parse().ok()
}

fn intersects(args: &[Value]) -> Option<Value> {
    let (a, b) = (network(&args[0])?, network(&args[1])?);
    Some((a.contains(&b) || b.contains(&a)).into())
}

fn overlaps(args: &[Value]) -> Option<Value> {
    Some(network(&args[0])?.contains(&text(&args[1])?.parse::<std::net::IpAddr>().ok()?).into())
}
