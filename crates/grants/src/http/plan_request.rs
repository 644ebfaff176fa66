//! Requests other than GET and HEAD that a plan may send.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::WebOrigin;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    pub method: String,
    /// The default is any granted host.
    pub host: Option<WebOrigin>,
    /// `*` is one segment, and a last `**` is any number.
    pub path: String,
    /// Parameters that must be there, with these values and no others.
    #[serde(default)]
    pub query: BTreeMap<String, String>,
}

impl PlanRequest {
    pub(super) fn fault(&self) -> Option<String> {
        let Self { method, path, .. } = self;
        let mut segments = path.strip_suffix("/**").unwrap_or(path).split('/');
        if method.is_empty() || !method.bytes().all(|byte| byte.is_ascii_uppercase()) {
            Some(format!("the method {method:?} in `plan_requests` must be in capitals"))
        } else if !path.starts_with('/')
            || path.contains('?')
            || segments.any(|segment| segment != "*" && segment.contains('*'))
        {
            Some(format!(
                "the path {path:?} in `plan_requests` must start with \"/\" and have no query, \
                 with `*` only as a whole segment and `**` only as the last"
            ))
        } else {
            None
        }
    }

    /// `path` is as it will be sent, and `query` is decoded.
    pub fn covers(
        &self,
        method: &str,
        origin: &str,
        path: &str,
        query: &[(String, String)],
    ) -> bool {
        self.method == method
            && self.host.as_ref().is_none_or(|host| host.as_str() == origin)
            && self.covers_path(path)
            && self.query.iter().all(|(name, value)| has_only(query, name, value))
    }

    fn covers_path(&self, path: &str) -> bool {
        let mut segments = path.split('/');
        for pattern in self.path.split('/') {
            let fits = match pattern {
                "**" => return segments.all(is_plain),
                "*" => segments.next().is_some_and(|it| !it.is_empty() && is_plain(it)),
                _ => segments.next() == Some(pattern),
            };
            if !fits {
                return false;
            }
        }
        segments.next().is_none()
    }
}

/// Whether every server reads this as one segment, even one that decodes before it routes.
fn is_plain(segment: &str) -> bool {
    let segment = segment.to_ascii_lowercase().replace("%2e", ".");
    let escapes = [";", "\\", "%00", "%23", "%25", "%2f", "%3b", "%3f", "%5c"];
    !matches!(&*segment, "." | "..") && !escapes.iter().any(|escape| segment.contains(escape))
}

/// Servers differ on which of two values wins, on case, on `name[]`, and on `;` as a separator.
fn has_only(query: &[(String, String)], name: &str, value: &str) -> bool {
    let stem = |key: &str| key.split('[').next().unwrap_or(key).trim().to_ascii_lowercase();
    let mut rivals = query.iter().filter(|(key, _)| stem(key) == stem(name)).peekable();
    rivals.peek().is_some()
        && rivals.all(|(key, given)| key == name && given == value)
        && !query.iter().any(|(key, given)| key.contains(';') || given.contains(';'))
}
