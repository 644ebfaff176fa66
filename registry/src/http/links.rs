//! Signed download links. Stock clients send no token for files, so the link is the permission.

use std::time::Duration;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;
use wardian_package::{Host, PackageName, Version};

use crate::error::{Error, Result};

pub struct Links {
    key: Hmac<Sha256>,
    lifetime: Duration,
    origin: Origin,
}

/// How a link begins.
pub enum Origin {
    /// `https://HOST`, with no slash after it.
    Fixed(String),
    /// The host that the request names.
    Requested { is_tls: bool },
}

/// The query of a link. Whatever else a client adds to it is ignored.
#[derive(Deserialize)]
pub(super) struct Permit {
    #[serde(default)]
    expires: i64,
    #[serde(default)]
    signature: String,
}

/// Makes links to the files of one release.
pub(super) struct Linker {
    directory: String,
    query: String,
}

impl Links {
    pub fn new(key: &[u8], lifetime: Duration, origin: Origin) -> anyhow::Result<Self> {
        Ok(Self { key: Hmac::new_from_slice(key)?, lifetime, origin })
    }

    pub fn origin(&self, request: &HeaderMap) -> Result<String> {
        self.origin.of(request)
    }

    pub(super) fn to(
        &self,
        (package, version): (&PackageName, &Version),
        request: &HeaderMap,
        now: i64,
    ) -> Result<Linker> {
        let Linker { directory, query } = self.rooted((package, version), now);
        Ok(Linker { directory: self.origin.of(request)? + &directory, query })
    }

    /// Links that leave out the origin.
    pub(super) fn rooted(&self, (package, version): (&PackageName, &Version), now: i64) -> Linker {
        Linker {
            directory: format!("/v1/files/{}s/{package}/{version}", package.kind()),
            query: self.permit(&format!("{package} {version}"), now),
        }
    }

    /// The query of a link to whatever `subject` names.
    pub(super) fn permit(&self, subject: &str, now: i64) -> String {
        let expires = now + self.lifetime.as_secs() as i64;
        let signature = hex::encode(self.mac(subject, expires).finalize().into_bytes());
        format!("expires={expires}&signature={signature}")
    }

    /// Whether addresses with this host name the registry's own packages.
    pub(super) fn is_own_host(&self, host: &Host, request: &HeaderMap) -> bool {
        let origin = self.origin.of(request).unwrap_or_default();
        origin.split_once("://").and_then(|(_, own)| own.parse().ok()).as_ref() == Some(host)
    }

    pub(super) fn check(
        &self,
        (package, version): (&PackageName, &Version),
        permit: &Permit,
        now: i64,
    ) -> Result<()> {
        self.verify(&format!("{package} {version}"), permit, now)
    }

    pub(super) fn verify(&self, subject: &str, permit: &Permit, now: i64) -> Result<()> {
        let Permit { expires, signature } = permit;
        let mac = self.mac(subject, *expires);
        if !hex::decode(signature).is_ok_and(|signature| mac.verify_slice(&signature).is_ok()) {
            return Err(Error::forbidden("this link has no valid signature"));
        }
        if *expires < now {
            return Err(Error::forbidden("this link has expired; ask the registry for a new one"));
        }
        Ok(())
    }

    fn mac(&self, subject: &str, expires: i64) -> Hmac<Sha256> {
        self.key.clone().chain_update(format!("v1 {subject} {expires}"))
    }
}

impl Origin {
    fn of(&self, request: &HeaderMap) -> Result<String> {
        let is_tls = match self {
            Self::Fixed(origin) => return Ok(origin.clone()),
            Self::Requested { is_tls } => {
                *is_tls || request.get("x-forwarded-proto").is_some_and(|proto| proto == "https")
            }
        };
        let host = request.get(header::HOST).map(|host| Authority::try_from(host.as_bytes()));
        let Some(Ok(host)) = host else {
            return Err(Error::refused(StatusCode::BAD_REQUEST, "a valid Host header is required"));
        };
        Ok(format!("{}://{host}", if is_tls { "https" } else { "http" }))
    }
}

impl Linker {
    pub(super) fn link(&self, file: &str) -> String {
        format!("{}/{file}?{}", self.directory, self.query)
    }
}

#[cfg(test)]
mod tests {
    use axum::extract::Query;

    use super::*;

    #[test]
    fn a_link_is_good_for_one_release_one_key_and_its_lifetime() {
        let links = |key: &[u8]| {
            let origin = Origin::Fixed("https://example.com".into());
            Links::new(key, Duration::from_secs(60), origin).unwrap()
        };
        let (package, version) = ("acme/vpc/aws".parse().unwrap(), Version::new(1, 0, 0));
        let release = (&package, &version);
        let link = links(b"key").to(release, &HeaderMap::new(), 1000).unwrap().link("a.tar.gz");
        assert!(link.starts_with("https://example.com/v1/files/modules/acme/vpc/aws/1.0.0/a.tar"));
        let Query(mut permit) = Query::<Permit>::try_from_uri(&link.parse().unwrap()).unwrap();

        let (ours, other) = (links(b"key"), "acme/vpc".parse().unwrap());
        assert!(ours.check(release, &permit, 1060).is_ok());
        assert!(ours.check(release, &permit, 1061).is_err());
        assert!(ours.check((&other, &version), &permit, 1000).is_err());
        assert!(ours.check((&package, &Version::new(1, 0, 1)), &permit, 1000).is_err());
        assert!(links(b"other").check(release, &permit, 1000).is_err());
        permit.expires += 1;
        assert!(ours.check(release, &permit, 1000).is_err());
    }
}
