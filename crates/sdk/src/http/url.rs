//! The little of URLs that a client needs. The host does the real parsing.

use std::fmt::Write;

/// Percent-encodes a path segment or a query value.
pub fn encode(text: &str) -> String {
    escape(text, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
}

/// Undoes percent-encoding. A `%` that begins no escape stays as it is.
pub fn decode(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn escape(text: &str, is_plain: fn(u8) -> bool) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        match is_plain(byte) {
            true => escaped.push(byte.into()),
            false => drop(write!(escaped, "%{byte:02X}")),
        }
        escaped
    })
}

/// Resolves a reference, such as a `Location` header, against the URL that it came from.
pub fn join(base: &str, reference: &str) -> String {
    let Some((scheme, authority, target)) = split(base).filter(|_| split(reference).is_none())
    else {
        return reference.into();
    };
    let path = target.split('?').next().unwrap_or_default();
    let kept = match reference.as_bytes() {
        [b'/', b'/', ..] => return format!("{scheme}:{reference}"),
        [b'/', ..] => "",
        [b'?', ..] => path,
        [b'#', ..] | [] => target,
        _ => path.rfind('/').map_or("/", |last| &path[..=last]),
    };
    format!("{scheme}://{authority}{kept}{reference}")
}

/// The scheme, the authority, and the path with its query.
pub(super) fn split(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split('#').next()?.split_once("://")?;
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let is_scheme = !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_scheme.then_some((scheme, authority, target))
}

pub(super) fn origin(url: &str) -> Option<(&str, &str)> {
    split(url).map(|(scheme, authority, _)| (scheme, authority))
}

/// A path and query as a request line can carry them.
pub(super) fn request_target(target: &str) -> String {
    let escaped = escape(target, |byte| byte.is_ascii_graphic() && !b"\"<>\\^`{|}".contains(&byte));
    if escaped.starts_with('/') { escaped } else { format!("/{escaped}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_against_their_base() {
        for (reference, expected) in [
            ("http://other/x", "http://other/x"),
            ("//other/x", "https://other/x"),
            ("/x?to=http://y", "https://api/x?to=http://y"),
            ("c", "https://api/a/c"),
            ("?page=2", "https://api/a/b?page=2"),
            ("", "https://api/a/b?page=1/2"),
        ] {
            assert_eq!(join("https://api/a/b?page=1/2", reference), expected);
        }
        assert_eq!(join("https://api", "c"), "https://api/c");
    }

    #[test]
    fn escapes_only_what_has_to_be() {
        assert_eq!(encode("a/b c~é"), "a%2Fb%20c~%C3%A9");
        assert_eq!(decode("a%2Fb%20c~%C3%A9%+1%"), "a/b c~é%+1%");
        assert_eq!(request_target("?q=a b&r=%2F"), "/?q=a%20b&r=%2F");
    }
}
