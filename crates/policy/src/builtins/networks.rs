//! Functions of address ranges.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use regorus::Value;

use super::{Function, elements, regorus_own, text};

pub(super) const FUNCTIONS: [(&str, u8, Function); 5] = [
    ("net.cidr_contains_matches", 2, matches),
    ("net.cidr_expand", 1, |args| {
        let addresses = regorus_own("net.cidr_expand", args)?;
        Some(BTreeSet::from_iter(elements(&addresses)?.into_iter().cloned()).into())
    }),
    ("net.cidr_intersects", 2, |args| {
        let (a, b) = (network(&args[0])?, network(&args[1])?);
        Some((a.contains(&b) || b.contains(&a)).into())
    }),
    ("net.cidr_merge", 1, |args| {
        let all = elements(&args[0])?.into_iter().map(network).collect::<Option<Vec<_>>>()?;
        let merged = IpNet::aggregate(&all).into_iter().map(|it| Value::from(it.to_string()));
        Some(BTreeSet::from_iter(merged).into())
    }),
    ("net.cidr_overlap", 2, |args| Some(network(&args[0])?.contains(&address(&args[1])?).into())),
];

fn network(value: &Value) -> Option<IpNet> {
    text(value)?.parse().ok()
}

fn address(value: &Value) -> Option<IpAddr> {
    text(value)?.parse().ok()
}

/// The keys of each range in the first argument and each that it contains in the second.
fn matches(args: &[Value]) -> Option<Value> {
    let (mut found, inner) = (BTreeSet::new(), keyed(&args[1])?);
    for (outer_key, outer) in keyed(&args[0])? {
        for (inner_key, inner) in &inner {
            let inner = network(inner).or_else(|| address(inner).map(IpNet::from))?;
            if network(outer)?.contains(&inner) {
                found.insert(Value::from(vec![outer_key.clone(), inner_key.clone()]));
            }
        }
    }
    Some(found.into())
}

/// A range may be the first element of an array, with anything after it.
fn keyed(value: &Value) -> Option<Vec<(Value, &Value)>> {
    let members: Vec<(Value, &Value)> = match value {
        Value::Array(it) => it.iter().enumerate().map(|(at, item)| (at.into(), item)).collect(),
        Value::Set(it) => it.iter().map(|member| (member.clone(), member)).collect(),
        Value::Object(it) => it.iter().map(|(key, member)| (key.clone(), member)).collect(),
        _ => vec![(value.clone(), value)],
    };
    let ranges = members.into_iter().map(|(key, member)| match member {
        Value::Array(it) => Some((key, it.iter().next()?)),
        _ => Some((key, member)),
    });
    ranges.collect()
}
