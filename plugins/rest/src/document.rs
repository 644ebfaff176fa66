//! Finding, comparing and patching the fields of JSON documents.

use std::collections::BTreeMap;

use wardian_sdk::Value;

/// The steps of a field such as `data.items.0.id`. A dot in a name is written `\.`.
fn steps(field: &str) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for part in field.split('.') {
        match steps.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!(".{part}")),
            None => steps.push(part.into()),
        }
    }
    steps
}

/// The value at a field. Whatever is inside an unknown value is unknown too.
pub fn get<'a>(document: &'a Value, field: &str) -> Option<&'a Value> {
    steps(field).iter().try_fold(document, |value, step| match value {
        Value::Entries(fields) => fields.get(step),
        Value::Items(items) => items.get(step.parse::<usize>().ok()?),
        Value::Unknown(_) => Some(value),
        _ => None,
    })
}

/// A string, number or boolean at a field, as text. An empty string counts as nothing.
pub fn text_at(document: &Value, field: &str) -> Option<String> {
    match get(document, field)? {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar @ (Value::Bool(_) | Value::Integer(_) | Value::Decimal(_)) => {
            Some(plugin_json::text(scalar))
        }
        _ => None,
    }
}

pub fn remove(document: &mut Value, field: &str) {
    let mut steps = steps(field);
    let Some(last) = steps.pop() else { return };
    let parent = steps.iter().try_fold(document, |value, step| match value {
        Value::Entries(fields) => fields.get_mut(step),
        Value::Items(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => None,
    });
    if let Some(Value::Entries(fields)) = parent {
        fields.remove(&last);
    }
}

/// Puts a document at a field of a new one.
pub fn wrap(document: Value, field: &str) -> Value {
    let outwards = steps(field).into_iter().rev();
    outwards.fold(document, |inner, name| Value::Entries(BTreeMap::from([(name, inner)])))
}

/// The fields of `wanted`, with the values that the server `now` has. One that the server leaves
/// out stands as wanted, unless the server had shown it `before`: then somebody has removed it.
pub fn observe(wanted: &Value, now: &Value, before: Option<&Value>) -> Value {
    match (wanted, now) {
        (Value::Entries(wanted), Value::Entries(now)) => {
            let fields = wanted.iter().filter_map(|(name, wanted)| {
                let before = match before {
                    Some(Value::Entries(before)) => before.get(name),
                    _ => None,
                };
                let observed = match now.get(name) {
                    Some(now) => observe(wanted, now, before),
                    None if before.is_some() && !wanted.is_null() => return None,
                    None => wanted.clone(),
                };
                Some((name.clone(), observed))
            });
            Value::Entries(fields.collect())
        }
        (Value::Items(wanted), Value::Items(now)) => {
            let before = match before {
                Some(Value::Items(before)) => before.as_slice(),
                _ => &[],
            };
            let items = now.iter().enumerate().map(|(index, now)| match wanted.get(index) {
                Some(wanted) => observe(wanted, now, before.get(index)),
                None => now.clone(),
            });
            Value::Items(items.collect())
        }
        _ => now.clone(),
    }
}

/// The merge patch (RFC 7396) that turns one document into another.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Entries(from), Value::Entries(to)) = (from, to) else { return to.clone() };
    let removed = from.keys().filter(|name| !to.contains_key(*name));
    let changed = to.iter().filter_map(|(name, to)| match from.get(name) {
        Some(from) if from == to => None,
        from => Some((name.clone(), merge_patch(from.unwrap_or(&Value::Null), to))),
    });
    Value::Entries(removed.map(|name| (name.clone(), Value::Null)).chain(changed).collect())
}
