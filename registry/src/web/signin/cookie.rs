//! The two cookies. Script cannot read them, and another site's forms do not carry them.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};

use crate::db::SESSION_LIFETIME;
use crate::http::Registry;

pub const SESSION: Cookie = Cookie { name: "wardian_session", seconds: SESSION_LIFETIME };
/// While the browser is away at the identity provider.
pub const ATTEMPT: Cookie = Cookie { name: "wardian_attempt", seconds: 15 * 60 };

pub struct Cookie {
    name: &'static str,
    seconds: i64,
}

impl Cookie {
    pub fn read<'h>(&self, registry: &Registry, request: &'h HeaderMap) -> Option<&'h str> {
        // Another program's cookie in the same header may hold any bytes.
        let lines = request.get_all(COOKIE).iter();
        let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        let (prefix, _) = protection(registry, request);
        pairs.find(|(name, _)| name.strip_prefix(prefix) == Some(self.name)).map(|pair| pair.1)
    }

    pub fn set(
        &self,
        registry: &Registry,
        request: &HeaderMap,
        value: &str,
    ) -> (HeaderName, String) {
        let (Self { name, seconds }, (prefix, secure)) = (self, protection(registry, request));
        let attributes = format!("Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        (SET_COOKIE, format!("{prefix}{name}={value}; {attributes}"))
    }

    pub fn clear(&self, registry: &Registry, request: &HeaderMap) -> (HeaderName, String) {
        Self { seconds: 0, ..*self }.set(registry, request, "")
    }
}

/// The prefix keeps a neighbouring subdomain from planting a cookie of the same name.
fn protection(registry: &Registry, request: &HeaderMap) -> (&'static str, &'static str) {
    let is_plain = registry.links.origin(request).is_ok_and(|origin| origin.starts_with("http:"));
    if is_plain { ("", "") } else { ("__Host-", "; Secure") }
}
