//! Paths, and the ids in them.

use wardian_sdk::http::{decode, encode};
use wardian_sdk::validators::require;
use wardian_sdk::{Problem, Result};

pub const ID: &str = "{id}";

pub fn validate(path: &impl AsRef<str>) -> Result {
    let path = path.as_ref();
    require(path.starts_with('/'), || "must start with a slash")?;
    require(!path.contains('#'), || "must write # as %23")?;
    let has_other_placeholder = without_query(path).replace(ID, "").contains(['{', '}']);
    require(!has_other_placeholder, || "must have no placeholder but {id}")
}

/// These three would make an object's path lead to its collection, or above.
pub fn validate_id(id: &impl AsRef<str>) -> Result {
    let is_usable = !matches!(id.as_ref(), "" | "." | "..");
    require(is_usable, || "cannot be an id, because it is empty or only dots")
}

pub fn fill(template: &str, id: &str) -> Result<String> {
    if template.contains(ID) {
        validate_id(&id)?;
    }
    Ok(template.replace(ID, &encode(id)))
}

/// Where the objects of a collection usually are.
pub fn member_of(collection: &str) -> String {
    let path = without_query(collection);
    if collection.contains(ID) {
        return collection.into();
    }
    format!("{}/{ID}{}", path.trim_end_matches('/'), &collection[path.len()..])
}

pub fn last_segment(url: &str) -> Option<String> {
    let (_, segment) = without_query(url).trim_end_matches('/').rsplit_once('/')?;
    Some(decode(segment))
}

/// The template and the id in `/users/42`, or in `/users/{42}/profile`.
pub fn parse_import(text: &str) -> Result<(String, String)> {
    let marked = text.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let last = || {
        let path = without_query(text).trim_end_matches('/');
        let start = path.rfind('/')? + 1;
        Some((&text[..start], (&path[start..], &text[path.len()..])))
    };
    let parts = marked.or_else(last).filter(|_| text.starts_with('/'));
    let (head, (id, tail)) = parts.ok_or_else(|| {
        let detail = "Give the object's path, such as /users/42. If its id is not the last \
                      segment, put that in braces: /users/{42}/profile.";
        Problem::error("Invalid import id", detail)
    })?;
    Ok(([head, ID, tail].concat(), decode(id)))
}

pub fn with_parameter(url: &str, name: &str, value: &str) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}{}={}", encode(name), encode(value))
}

fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}
