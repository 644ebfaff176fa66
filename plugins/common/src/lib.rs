//! What several built-in providers share.

use std::collections::BTreeMap;

use wardian_sdk::Value;

/// A map whose only purpose is to replace a resource when it changes.
pub type Triggers = Option<BTreeMap<String, Option<String>>>;

/// Any change counts but adding a null, which old releases of the stock providers did not store.
pub fn triggered(prior: &Value, planned: &Value) -> bool {
    match (prior, planned) {
        (Value::Entries(prior), Value::Entries(planned)) => {
            prior.iter().any(|(key, value)| planned.get(key) != Some(value))
                || planned.iter().any(|(key, value)| !value.is_null() && !prior.contains_key(key))
        }
        (Value::Entries(prior), _) => !prior.is_empty(),
        (_, Value::Entries(planned)) => !planned.values().all(Value::is_null),
        _ => false,
    }
}

/// Each byte that is not UTF-8 becomes one U+FFFD, as in the stock providers' state.
pub fn lossy(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    text
}
