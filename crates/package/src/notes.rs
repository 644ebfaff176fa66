//! What a publisher signs about a release, beside its contents.

use serde::{Deserialize, Serialize};

use crate::{ReleaseStatement, Statement};

const TEXT_BYTES: usize = 500;

/// A [`ReleaseStatement`] with its notes. One signature reads as either, so a registry can no more
/// drop a note than change a digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotedRelease {
    #[serde(flatten)]
    pub release: ReleaseStatement,
    #[serde(flatten)]
    pub notes: ReleaseNotes,
}

impl Statement for NotedRelease {
    const PAYLOAD_TYPE: &'static str = ReleaseStatement::PAYLOAD_TYPE;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleaseNotes {
    /// The repository's URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Why this release breaks callers although its version says that it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard_override: Option<String>,
}

impl ReleaseNotes {
    /// Says what is wrong without quoting it, since a URL can hold a password.
    pub fn check(&self) -> Result<(), &'static str> {
        let Self { source, commit, guard_override } = self;
        let is_commit = |id: &String| matches!(id.len(), 40 | 64) && hex::decode(id).is_ok();
        let is_reason = |text: &String| {
            !text.trim().is_empty() && text.len() <= TEXT_BYTES && !text.contains(char::is_control)
        };
        if source.as_ref().is_some_and(|url| Self::public_url(url).as_ref() != Some(url)) {
            Err("the source must be an https, http, ssh or git URL, with no user and no query")
        } else if !commit.iter().all(is_commit) {
            Err("the commit must be a full hexadecimal id")
        } else if !guard_override.iter().all(is_reason) {
            Err("the reason for a breaking release must be one line of 1 to 500 bytes")
        } else {
            Ok(())
        }
    }

    /// A git remote as a URL, without the parts that can hold credentials. `None` for a local path,
    /// and wherever it is in doubt which part is which.
    pub fn public_url(remote: &str) -> Option<String> {
        let (scheme, authority, path) = match remote.split_once("://") {
            Some((scheme, rest)) => {
                rest.split_once('/').map(|(host, path)| (scheme, host, path))?
            }
            None => remote.split_once(':').map(|(host, path)| ("ssh", host, path))?,
        };
        let host = authority.rsplit('@').next()?;
        let is_plain = |text: &str, extra: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || extra.contains(c))
        };
        let public_path = path.split(['?', '#']).next()?;
        let url = format!("{scheme}://{host}/{public_path}");
        let is_sound = ["https", "http", "ssh", "git"].contains(&scheme)
            && is_plain(host, ".-_:[]")
            && is_plain(public_path, "/.-_~%+")
            && !path.contains('@');
        (is_sound && url.len() <= TEXT_BYTES).then_some(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_url_never_keeps_credentials() {
        for (remote, public) in [
            ("https://example.com/a/b.git", Some("https://example.com/a/b.git")),
            ("https://ci:secret@example.com:8443/a", Some("https://example.com:8443/a")),
            ("https://se@cret@example.com/a?token=secret#x", Some("https://example.com/a")),
            ("git@example.com:a/b.git", Some("ssh://example.com/a/b.git")),
            ("https://ci:sec/ret@example.com/a", None),
            ("https://ci:sec/r?et@example.com/a", None),
            ("ci:secret@example.com:a", None),
            ("ext::helper secret", None),
            ("javascript://x/alert", None),
            ("/srv/git/a", None),
            ("file:///srv/git/a", None),
        ] {
            assert_eq!(ReleaseNotes::public_url(remote).as_deref(), public, "{remote}");
            let notes = ReleaseNotes { source: Some(remote.into()), ..Default::default() };
            assert_eq!(notes.check().is_ok(), public == Some(remote), "{remote}");
        }
    }
}
