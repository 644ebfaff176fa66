//! Git sources. Nothing that passes here can be read by git or ssh as an option or a helper.

use percent_encoding::percent_decode_str;
use wardian_net::Url;
use wardian_package::Version;

use super::{bare, invalid, parse_url};
use crate::Result;

const SHORTHAND_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];

#[derive(Clone, PartialEq, Eq)]
pub struct GitSource {
    /// With its user and password, if it has any.
    pub(crate) url: Url,
    reference: Option<String>,
    /// A private key, in base64.
    pub(crate) ssh_key: Option<String>,
}

impl GitSource {
    pub(crate) fn parse(place: &str, query: &str) -> Result<Self> {
        let mut source = Self { url: repository_url(place)?, reference: None, ssh_key: None };
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "ref" if value.is_empty() || value == "HEAD" => source.reference = None,
                "ref" if is_reference(&value) => source.reference = Some(value),
                "ref" => return Err(invalid("Its ref is not a tag, a branch or a commit")),
                "sshkey" => source.ssh_key = Some(value),
                // Only one commit is ever fetched.
                "depth" if value.parse::<u32>().is_ok() => {}
                _ => return Err(invalid("A git source takes only ref, depth=NUMBER and sshkey")),
            }
        }
        Ok(source)
    }

    /// The `?ref=`: a tag, a branch or a commit.
    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// The version in the `?ref=`, such as 1.2.0 in `v1.2.0` or `vpc/v1.2.0`.
    pub fn version(&self) -> Option<Version> {
        Some(Self::split_tag(self.reference()?)?.1)
    }

    /// What comes before a tag's version and its `v`, and the version.
    pub fn split_tag(tag: &str) -> Option<(&str, Version)> {
        let tag = tag.strip_prefix("refs/tags/").unwrap_or(tag);
        let later = tag.match_indices(['/', '-', '_', '@']).map(|(at, _)| at + 1);
        [0].into_iter().chain(later).find_map(|at| {
            let (prefix, rest) = tag.split_at(at);
            Some((prefix, rest.strip_prefix('v').unwrap_or(rest).parse().ok()?))
        })
    }

    pub(crate) fn at(&self, reference: &str) -> Self {
        Self { reference: Some(reference.to_owned()), ..self.clone() }
    }

    /// An ssh user is part of the address. An HTTPS user is often a token.
    pub(crate) fn address(&self) -> String {
        let mut url = bare(&self.url);
        if url.scheme() == "ssh" {
            // This fails only for a URL that has no host.
            let _ = url.set_username(self.url.username());
        }
        format!("git::{url}")
    }

    /// For text from git, which may repeat the URL.
    pub(crate) fn redact(&self, text: &str) -> String {
        let user = Some(self.url.username()).filter(|_| self.url.scheme() != "ssh");
        let secrets = self.url.password().into_iter().chain(user).filter(|it| !it.is_empty());
        secrets.fold(text.to_owned(), |text, secret| {
            let decoded = percent_decode_str(secret).decode_utf8_lossy();
            text.replace(secret, "***").replace(&*decoded, "***")
        })
    }
}

/// `github.com/OWNER/NAME/DIR` as a URL and a directory.
pub(super) fn shorthand(place: &str) -> Option<(String, &str)> {
    let mut parts = place.splitn(4, '/');
    let (host, owner, name) = (parts.next()?.to_ascii_lowercase(), parts.next()?, parts.next()?);
    let name = name.strip_suffix(".git").unwrap_or(name);
    let url = format!("https://{host}/{owner}/{name}.git");
    SHORTHAND_HOSTS.contains(&host.as_str()).then(|| (url, parts.next().unwrap_or("")))
}

fn repository_url(place: &str) -> Result<Url> {
    let url = match place.split_once(':') {
        // Only parsing takes each `..` out of the path.
        _ if place.starts_with('/') => {
            Url::from_file_path(place).ok().map(|url| parse_url(url.as_str())).transpose()?
        }
        Some((_, rest)) if rest.starts_with("//") => Some(parse_url(place)?),
        Some((host, path)) if !host.contains('/') && !path.starts_with(':') => {
            Some(parse_url(&format!("ssh://{host}/{}", path.trim_start_matches('/')))?)
        }
        _ => None,
    };
    let is_name = |text: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@:[]".contains(c);
        let text = percent_decode_str(text).decode_utf8_lossy();
        !text.starts_with('-') && text.chars().all(is_plain)
    };
    let is_sound = |url: &Url| match url.scheme() {
        "https" | "http" => true,
        "file" => url.host().is_none(),
        "ssh" | "git" => url.host_str().is_some_and(is_name) && is_name(url.username()),
        _ => false,
    };
    // An @ after the host is the mark of a password with a slash in it.
    let url = url.filter(|url| url.port().is_none() || !url.path().contains('@'));
    url.filter(|url| is_sound(url) && url.fragment().is_none()).ok_or_else(|| {
        invalid("A git repository is an https://, ssh:// or file:// URL, or USER@HOST:PATH")
    })
}

/// Git's rules for the name of a ref, less those that only make it not exist.
fn is_reference(name: &str) -> bool {
    !name.starts_with(['-', '+'])
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
}
