//! Where a browser goes once it has signed in.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

/// It has to fit in a cookie.
const LONGEST: usize = 2048;

/// A path on this site. Anything else becomes the front page.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Next(Option<String>);

impl From<String> for Next {
    fn from(text: String) -> Self {
        // Browsers read `\` as `/` and drop tabs, and a proxy may decode or shorten a path.
        let path = text.split(['?', '#']).next().unwrap_or_default();
        let path = percent_decode_str(path).decode_utf8_lossy();
        let is_local = text.starts_with('/')
            && text.len() <= LONGEST
            && text.bytes().all(|byte| byte.is_ascii_graphic())
            && !path.contains("//")
            && !path.contains(|c: char| c == '\\' || c == '%' || c.is_control());
        Self(is_local.then_some(text))
    }
}

impl Next {
    pub fn path(&self) -> &str {
        self.0.as_deref().unwrap_or("/")
    }

    pub fn encoded(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.path())
    }

    pub fn decoded(text: &str) -> Self {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        String::from_utf8(bytes).unwrap_or_default().into()
    }
}
