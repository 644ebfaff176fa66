//! Functions of OPA that regorus lacks, and that policies for Terraform use.

use anyhow::Result;
use ipnet::IpNet;
use regex::Regex;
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
    ("re_match", 2, |args| Some(pattern(&args[0])?.is_match(text(&args[1])?).into())),
    ("regex.find_all_string_submatch_n", 3, submatches),
];

pub(crate) fn add_to(engine: &mut Engine) -> Result<()> {
    FUNCTIONS.into_iter().try_for_each(|(name, arity, function)| {
        let call = move |args: Vec<Value>| {
            anyhow::ensure!(args.len() == usize::from(arity), "{name} takes {arity} arguments");
            Ok(function(&args).unwrap_or(Value::Undefined))
        };
        engine.add_extension(name.into(), arity, Box::new(call))
    })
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

fn pattern(value: &Value) -> Option<Regex> {
    Regex::new(text(value)?).ok()
}

fn flatten(args: &[Value]) -> Option<Value> {
    let spread = |item: &Value| match item {
        Value::Array(inner) => inner.iter().cloned().collect(),
        other => vec![other.clone()],
    };
    Some(args[0].as_array().ok()?.iter().flat_map(spread).collect::<Vec<_>>().into())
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

fn submatches(args: &[Value]) -> Option<Value> {
    let most = usize::try_from(args[2].as_i64().ok()?).unwrap_or(usize::MAX);
    let groups = |found: regex::Captures<'_>| {
        let groups = found.iter().map(|group| Value::from(group.map_or("", |it| it.as_str())));
        Value::from(groups.collect::<Vec<_>>())
    };
    Some(
        pattern(&args[0])?
            .captures_iter(text(&args[1])?)
            .take(most)
            .map(groups)
            .collect::<Vec<_>>()
            .into(),
    )
}
