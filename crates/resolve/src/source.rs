//! What the `source` of a module call means.

mod archive;
mod git;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::path::{Component, PathBuf};

use wardian_interface::descend;
use wardian_net::{Url, is_loopback};
use wardian_package::{Digest, FilePath, PackageAddr};
use wardian_syntax::Diagnostic;

pub use self::archive::ArchiveSource;
pub(crate) use self::archive::{Format, Service};
pub use self::git::GitSource;
use crate::Result;

/// Where `NAMESPACE/NAME/SYSTEM` is, without a host.
const DEFAULT_HOST: &str = "registry.opentofu.org";
const PUBLIC_HOSTS: [&str; 2] = [DEFAULT_HOST, "registry.terraform.io"];

/// Any source but a relative path. It prints without its credentials, also with `{:?}`.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    pub location: Location,
    /// Empty for the package's top directory.
    pub subdir: String,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    /// In a Wardian registry or a stock one. Only the host can say which.
    Registry(PackageAddr),
    Git(GitSource),
    /// An archive, or a web page that names the real source.
    Archive(ArchiveSource),
    /// An absolute path, which is copied like any other package.
    Directory(PathBuf),
}

impl Source {
    /// Reads any of Terraform's spellings. No error quotes the text, which can hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains(char::is_control) {
            return Err(invalid("It has a control character"));
        }
        let (getter, text) = match text.split_once("::") {
            Some((name, rest)) if name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                (Some(name), rest)
            }
            _ => (None, text),
        };
        let (place, query) = text.split_once('?').unwrap_or((text, ""));
        let start = place.find("://").map_or(0, |at| at + 3);
        let (place, subdir) = match place[start..].find("//") {
            Some(at) => (&place[..start + at], &place[start + at + 2..]),
            None => (place, ""),
        };
        let (location, inner) = match git::shorthand(place).filter(|_| getter != Some("s3")) {
            Some((url, inner)) => (Location::Git(GitSource::parse(&url, query)?), inner),
            None => (Location::parse(getter, place, query)?, ""),
        };
        let subdir = descend("", inner).and_then(|inner| descend(&inner, subdir));
        let subdir = subdir.ok_or_else(|| invalid("The path after // leaves the package"))?;
        Ok(Self { location, subdir })
    }

    /// Names the package in the lock, in grants and on the command line. It has no credentials,
    /// subdirectory or query.
    pub fn address(&self) -> String {
        match &self.location {
            Location::Registry(package) => package.to_string(),
            Location::Git(git) => git.address(),
            Location::Archive(archive) => archive.address(),
            Location::Directory(path) => path.display().to_string(),
        }
    }

    pub fn package(&self) -> Option<&PackageAddr> {
        match &self.location {
            Location::Registry(package) => Some(package),
            _ => None,
        }
    }

    pub fn git(&self) -> Option<&GitSource> {
        match &self.location {
            Location::Git(git) => Some(git),
            _ => None,
        }
    }

    /// Stands for the part of an archive's query that may choose its contents.
    pub(crate) fn query_digest(&self) -> Option<Digest> {
        match &self.location {
            Location::Archive(archive) => archive.query_digest(),
            _ => None,
        }
    }

    /// Whether the source is read from this machine's files.
    pub(crate) fn is_on_disk(&self) -> bool {
        match &self.location {
            Location::Registry(_) => false,
            Location::Git(git) => git.url.scheme() == "file",
            Location::Archive(archive) => archive.service == Service::File,
            Location::Directory(_) => true,
        }
    }
}

impl Location {
    fn parse(getter: Option<&str>, place: &str, query: &str) -> Result<Self> {
        let host = place.split('/').next().unwrap_or(place).to_ascii_lowercase();
        let scheme = place.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let archive = |service| {
            let url = if scheme.is_some() { place.into() } else { format!("https://{place}") };
            ArchiveSource::parse(service, parse_url(&url)?, query).map(Self::Archive)
        };
        match (getter, scheme.as_deref()) {
            (Some("git"), _) | (None, Some("git")) => GitSource::parse(place, query).map(Self::Git),
            (None, None) if place.starts_with("git@") => {
                GitSource::parse(place, query).map(Self::Git)
            }
            (None | Some("http" | "https"), Some("http" | "https")) => archive(Service::Web),
            (Some("s3"), None | Some("http" | "https")) => archive(Service::S3),
            (Some("gcs"), None | Some("http" | "https")) => archive(Service::Gcs),
            (None | Some("file"), Some("file")) => Self::on_disk(file_path(place)?, query),
            (None | Some("file"), None) if place.starts_with('/') => {
                Self::on_disk(place.into(), query)
            }
            (None, None) if archive::is_s3_host(&host) => archive(Service::S3),
            (None, None) if host == archive::GCS_HOST => archive(Service::Gcs),
            (None, None) => Self::registry(place, query),
            _ => Err(unsupported()),
        }
    }

    fn registry(place: &str, query: &str) -> Result<Self> {
        let address = match place.split('/').collect::<Vec<_>>()[..] {
            _ if !query.is_empty() || place.contains('@') => return Err(unsupported()),
            [namespace, _, _] if !namespace.contains(['.', ':']) => {
                format!("{DEFAULT_HOST}/{place}")
            }
            [_, _, _, _] => place.to_owned(),
            _ => return Err(unsupported()),
        };
        address.parse().map(Self::Registry).map_err(invalid)
    }

    fn on_disk(path: PathBuf, query: &str) -> Result<Self> {
        let mut clean = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(clean.pop()),
                other => clean.push(other),
            }
        }
        let url = Url::from_file_path(&clean).map_err(|()| invalid("The path is not absolute"))?;
        let archive = ArchiveSource::parse(Service::File, url, query)?;
        Ok(if archive.format.is_some() { Self::Archive(archive) } else { Self::Directory(clean) })
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address())?;
        if !self.subdir.is_empty() {
            write!(f, "//{}", self.subdir)?;
        }
        let reference = self.git().and_then(GitSource::reference);
        reference.iter().try_for_each(|reference| write!(f, "?ref={reference}"))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Whether a source's text may hold a credential, so that its line must not be quoted.
pub fn may_hold_secret(text: &str) -> bool {
    let (place, query) = text.split_once('?').unwrap_or((text, ""));
    let has_user = place.contains("://") && place.replace("://git@", "").contains('@');
    let is_plain = |pair: &str| {
        ["ref=", "depth=", "archive=", "checksum="].iter().any(|name| pair.starts_with(name))
    };
    has_user || !(query.is_empty() || query.split('&').all(is_plain))
}

pub(crate) fn is_public(package: &PackageAddr) -> bool {
    PUBLIC_HOSTS.contains(&package.host.to_string().as_str())
}

/// Whether a call path's key can name one directory.
pub(crate) fn is_call_key(key: &str) -> bool {
    !key.contains('/') && FilePath::new(key.as_bytes()).is_ok()
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| invalid(format!("It is not a URL: {error}")))?;
    if ["http", "git"].contains(&url.scheme()) && !is_loopback(&url) {
        return Err(invalid("Plain text is for this machine only. Use https:// or ssh://"));
    }
    // In the address, which grants and the lock go by, it would start a subdirectory.
    if url.path().contains("//") {
        return Err(invalid("Its path has an empty part"));
    }
    Ok(url)
}

fn file_path(url: &str) -> Result<PathBuf> {
    parse_url(url)?.to_file_path().map_err(|()| invalid("Write file:// and an absolute path"))
}

/// The URL without its user, password, query and fragment.
fn bare(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that can have no user.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn invalid(reason: impl Display) -> Diagnostic {
    Diagnostic::error("Invalid module source", format!("{reason}."))
}

fn unsupported() -> Diagnostic {
    let detail = "A source is a path that begins with ./, ../ or /, a registry's \
                  [HOST/]NAMESPACE/NAME/SYSTEM, a git repository (git::URL, git@HOST:PATH, \
                  github.com/..., bitbucket.org/...), or an archive (https://..., \
                  s3::https://..., gcs::https://...).";
    Diagnostic::error("Unsupported module source", detail)
}
