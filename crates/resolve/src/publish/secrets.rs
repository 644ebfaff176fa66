//! Recognises private keys. A header alone is not one: documentation often shows that much.

use memchr::memmem;
use wardian_package::SigningKey;

/// How far past a header the key's body is looked for. Encrypted keys have other lines first.
const LOOK_AHEAD: usize = 400;
/// PEM wraps at 64 characters, and the shortest keys have about that many.
const BODY_CHARS: usize = 60;

pub(super) fn holds_private_key(name: &str, bytes: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let has_body = |rest: &[u8]| {
        let ahead = &rest[..rest.len().min(LOOK_AHEAD)];
        let inside = &ahead[..memmem::find(ahead, b"-----").unwrap_or(ahead.len())];
        inside.split(|byte| !is_base64(byte)).any(|run| run.len() >= BODY_CHARS)
    };
    let has_word =
        |rest: &[u8]| rest.get(..50).is_some_and(|word| word.iter().all(u8::is_ascii_alphanumeric));
    let after = |marker: &str, test: &dyn Fn(&[u8]) -> bool| {
        memmem::find_iter(bytes, marker).any(|start| test(&bytes[start + marker.len()..]))
    };
    let name = name.to_lowercase();
    [".p12", ".pfx"].iter().any(|extension| name.ends_with(extension))
        || ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: "]
            .iter()
            .any(|marker| after(marker, &has_body))
        || [SigningKey::PREFIX, "AGE-SECRET-KEY-1"].iter().any(|marker| after(marker, &has_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_from_talk_about_keys() {
        let body = "A1b+".repeat(16);
        let pem = |kind: &str, gap: &str, body: &str| {
            format!("-----BEGIN {kind}-----{gap}{body}{gap}-----END {kind}-----\n")
        };
        for (text, expected) in [
            (pem("PRIVATE KEY", "\n", &body), true),
            (pem("OPENSSH PRIVATE KEY", "\r\n", &body), true),
            (pem("RSA PRIVATE KEY", "\nProc-Type: 4,ENCRYPTED\n\n", &body), true),
            (pem("PGP PRIVATE KEY BLOCK", "\n\n", &body), true),
            (format!(r#"{{"private_key": "{}"}}"#, pem("PRIVATE KEY", "\\n", &body)), true),
            (format!("key = {}", SigningKey::generate().unwrap().to_secret_text()), true),
            (pem("PRIVATE KEY", "\n", "...") + &pem("CERTIFICATE", "\n", &body), false),
            (pem("PRIVATE KEY", "\n", "${var.key}"), false),
            (pem("PUBLIC KEY", "\n", &body), false),
            (format!("It begins with {}.", SigningKey::PREFIX), false),
        ] {
            assert_eq!(holds_private_key("file", text.as_bytes()), expected, "{text}");
        }
        assert!(holds_private_key("client.PFX", b""));
    }
}
