//! Taking secrets out of responses, for servers that echo what they are sent.

use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_LENGTH;
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Response;

const MARK: &[u8] = b"[redacted]";

/// Anything shorter turns up in honest data, which must not be damaged.
const SHORTEST: usize = 8;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Redactor {
    spellings: Vec<Finder<'static>>,
}

impl Redactor {
    /// Adds a secret, as it is and as JSON and URLs escape it.
    pub fn add(&mut self, secret: &str) {
        let json = secret.replace('\\', "\\\\").replace('"', "\\\"");
        let in_url = utf8_percent_encode(secret, RESERVED).to_string();
        let escaped = ['/', '=', '+'].map(|special| match special {
            '/' => json.replace('/', "\\/"),
            _ => json.replace(special, &format!("\\u{:04x}", u32::from(special))),
        });
        for spelling in [secret.to_owned(), json, in_url].into_iter().chain(escaped) {
            let is_new = !self.spellings.iter().any(|it| it.needle() == spelling.as_bytes());
            if is_new && secret.len() >= SHORTEST {
                self.spellings.push(Finder::new(&spelling).into_owned());
            }
        }
    }

    pub fn clean(&self, response: &mut Response) {
        for value in response.headers_mut().values_mut() {
            if let Some(cleaned) = self.cleaned(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&cleaned).unwrap_or(HeaderValue::from_static(""));
            }
        }
        if let Some(cleaned) = self.cleaned(response.body()) {
            response.headers_mut().insert(CONTENT_LENGTH, cleaned.len().into());
            *response.body_mut() = Bytes::from(cleaned);
        }
    }

    /// `None` if there is nothing to take out.
    fn cleaned(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.spellings.iter().fold(None, |cleaned: Option<Vec<u8>>, spelling| {
            replace(cleaned.as_deref().unwrap_or(text), spelling).or(cleaned)
        })
    }
}

fn replace(text: &[u8], spelling: &Finder<'_>) -> Option<Vec<u8>> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in spelling.find_iter(text) {
        replaced.extend_from_slice(&text[copied..start]);
        replaced.extend_from_slice(MARK);
        copied = start + spelling.needle().len();
    }
    (copied > 0).then(|| [&replaced, &text[copied..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_goes_and_short_words_stay() {
        let mut redactor = Redactor::default();
        redactor.add("abc/def+gh=");
        redactor.add("admin");
        let text = br"admin abc/def+gh= abc\/def+gh= abc%2Fdef%2Bgh%3D abc/def+gh\u003d.";
        let expected = "admin [redacted] [redacted] [redacted] [redacted].";
        assert_eq!(redactor.cleaned(text).unwrap(), expected.as_bytes());
        assert_eq!(redactor.cleaned(b"abc/def"), None);
    }
}
