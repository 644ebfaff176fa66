//! An OpenID Connect issuer: where its endpoints are, and whether it signed a token.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{
    CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet, CoreJwsSigningAlgorithm as Algorithm,
};
use openidconnect::{
    AuthUrl, ClaimsVerificationError as Flaw, ClientId, IssuerUrl, Nonce,
    SignatureVerificationError, TokenUrl,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep_until};
use url::Url;
use wardian_net::address::{is_guarded_host, is_loopback};
use wardian_net::{Http, Method, Repeat};

use crate::db::now;
use crate::error::{Error, Result};

/// How long a key that the issuer has withdrawn can still be accepted.
const KEPT_FOR: Duration = Duration::from_secs(600);
/// Anybody can send a token that names an unknown key, and must not make us flood the issuer.
const BETWEEN_FETCHES: Duration = Duration::from_secs(2);
/// How far the issuer's clock may be ahead, in seconds.
const SKEW: i64 = 60;
pub(super) const DOCUMENT_BYTES: u64 = 1 << 20;
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const ALGORITHMS: [Algorithm; 7] = [
    Algorithm::RsaSsaPkcs1V15Sha256,
    Algorithm::RsaSsaPkcs1V15Sha384,
    Algorithm::RsaSsaPkcs1V15Sha512,
    Algorithm::RsaSsaPssSha256,
    Algorithm::EcdsaP256Sha256,
    Algorithm::EcdsaP384Sha384,
    Algorithm::EdDsa,
];

pub(super) struct Issuer {
    pub url: IssuerUrl,
    known: Arc<parking_lot::Mutex<Option<Arc<Published>>>>,
    /// When the last fetch began, whether or not it succeeded.
    fetching: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

pub(super) struct Published {
    pub endpoints: Endpoints,
    keys: CoreJsonWebKeySet,
    at: Instant,
}

/// Issuers of CI tokens sign nobody in, and leave out endpoints that the standard requires.
#[derive(Deserialize)]
pub(super) struct Endpoints {
    issuer: String,
    jwks_uri: Url,
    pub authorization_endpoint: Option<AuthUrl>,
    pub token_endpoint: Option<TokenUrl>,
    pub userinfo_endpoint: Option<Url>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Claims(pub Map<String, Value>);

impl Claims {
    /// What a token says, true or not.
    pub fn unverified(token: &str) -> Result<Self> {
        let payload = token.split('.').nth(1).and_then(|it| BASE64_URL_SAFE_NO_PAD.decode(it).ok());
        let claims = payload.and_then(|json| serde_json::from_slice(&json).ok());
        claims.ok_or_else(|| refusal("is not a JSON Web Token"))
    }

    /// PostgreSQL cannot hold a NUL, and no name has a control character.
    pub fn text(&self, name: &str) -> Option<&str> {
        let text = self.0.get(name)?.as_str();
        text.filter(|text| !text.is_empty() && !text.contains(char::is_control))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| refusal(format_args!("lacks the claim {name}")))
    }

    pub fn time(&self, name: &str) -> Option<i64> {
        self.0.get(name)?.as_f64().map(|seconds| seconds as i64)
    }
}

impl Issuer {
    pub fn new(url: IssuerUrl) -> Self {
        Self { url, known: Arc::default(), fetching: Arc::default() }
    }

    pub async fn published(&self) -> Result<Arc<Published>> {
        let known = self.known.lock().clone();
        match known.filter(|known| known.at.elapsed() < KEPT_FOR) {
            Some(known) => Ok(known),
            None => self.fetch().await,
        }
    }

    /// The claims of a token that this issuer signed for the audience, and that is valid now.
    pub async fn verify(&self, token: &str, audience: &str) -> Result<Claims> {
        let parsed: CoreIdToken =
            token.parse().map_err(|error| refusal(format_args!("is malformed: {error}")))?;
        let claims = Claims::unverified(token)?;
        // A token may have other audiences only if it was issued to this one.
        let is_party = claims.text("azp") == Some(audience);
        let check = |published: Arc<Published>| {
            let (audience, keys) = (ClientId::new(audience.into()), published.keys.clone());
            let verifier = CoreIdTokenVerifier::new_public_client(audience, self.url.clone(), keys);
            let verifier = verifier.set_other_audience_verifier_fn(move |_| is_party);
            let any_nonce = |_: Option<&Nonce>| Ok(());
            parsed.claims(&verifier.set_allowed_algs(ALGORITHMS), any_nonce).map(drop)
        };
        let mut checked = check(self.published().await?);
        if let Err(Flaw::SignatureVerification(
            SignatureVerificationError::NoMatchingKey | SignatureVerificationError::CryptoError(_),
        )) = checked
        {
            // The issuer may have a new key.
            checked = check(self.fetch().await?);
        }
        checked.map_err(|flaw| match flaw {
            Flaw::Expired(_) => refusal("has expired"),
            Flaw::InvalidAudience(_) => refusal(format_args!("is not for the audience {audience}")),
            _ => refusal(format_args!("is not signed by {}", self.url.as_str())),
        })?;
        if claims.time("nbf").is_some_and(|start| start > now() + SKEW) {
            return Err(refusal("is not valid yet"));
        }
        Ok(claims)
    }

    /// Callers that queue together share one fetch, and its failure.
    async fn fetch(&self) -> Result<Arc<Published>> {
        let called = Instant::now();
        let mut began = self.fetching.clone().lock_owned().await;
        if began.is_none_or(|began| began < called) {
            sleep_until(began.map_or(called, |began| began + BETWEEN_FETCHES)).await;
            let (url, known) = (self.url.clone(), self.known.clone());
            // It holds the turn itself, so that a caller who hangs up fails nobody else.
            let fetch = move || {
                let fetched = Published::by(&url, *began.insert(Instant::now()))?;
                *known.lock() = Some(Arc::new(fetched));
                anyhow::Ok(())
            };
            self.ask(fetch).await?;
        }
        let known = self.known.lock().clone().filter(|known| known.at >= called);
        known.ok_or_else(|| self.failed(anyhow::anyhow!("its keys could not be fetched")))
    }

    /// Runs requests to the issuer, which block.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(question).await?.map_err(|error| self.failed(error))
    }

    pub fn failed(&self, error: anyhow::Error) -> Error {
        let url = self.url.as_str();
        tracing::error!("cannot use the issuer {url}: {error:#}");
        let reason = format_args!("cannot use the issuer {url}; the registry's log has the cause");
        Error::refused(StatusCode::BAD_GATEWAY, reason)
    }
}

impl Endpoints {
    /// The operator names an issuer, so it needs no outbound rule. The issuer names these, and must
    /// not turn the registry on its own machine or on a metadata service.
    fn check(&self, document: &Url) -> anyhow::Result<()> {
        let token = self.token_endpoint.as_ref().map(TokenUrl::url);
        for url in [&self.jwks_uri].into_iter().chain(token).chain(&self.userinfo_endpoint) {
            let is_allowed = !is_guarded_host(url) && (is_loopback(document) || !is_loopback(url));
            ensure!(is_allowed, "it sends the registry to {}", wardian_net::origin(url));
        }
        Ok(())
    }
}

impl Published {
    fn by(issuer: &IssuerUrl, at: Instant) -> anyhow::Result<Self> {
        let document = issuer.join(".well-known/openid-configuration")?;
        let endpoints: Endpoints = get(&document, None)?;
        ensure!(endpoints.issuer == issuer.as_str(), "it calls itself {:?}", endpoints.issuer);
        endpoints.check(&document)?;
        Ok(Self { keys: get(&endpoints.jwks_uri, None)?, endpoints, at })
    }
}

/// Blocks, and follows no redirect.
pub(super) fn get<T: DeserializeOwned>(url: &Url, token: Option<&str>) -> anyhow::Result<T> {
    let request = Http::shared().request(Method::GET, url)?.timeout(TIMEOUT);
    let request = token.into_iter().fold(request, |request, token| request.bearer_auth(token));
    let response = wardian_net::send(request, Repeat::Never)?;
    ensure!(response.status().is_success(), "{url} answered {}", response.status());
    let body = wardian_net::read(response, DOCUMENT_BYTES)?;
    serde_json::from_slice(&body).with_context(|| format!("cannot understand {url}"))
}

pub(super) fn issuer_url(text: &str) -> anyhow::Result<IssuerUrl> {
    let issuer = IssuerUrl::new(text.to_owned())?;
    let url = issuer.url();
    let is_safe = url.scheme() == "https" || url.scheme() == "http" && is_loopback(url);
    ensure!(is_safe, "an issuer's address starts with https://");
    Ok(issuer)
}

pub(super) fn refusal(flaw: impl Display) -> Error {
    Error::refused(StatusCode::UNAUTHORIZED, format_args!("the identity token {flaw}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_elsewhere_names_no_endpoint_on_this_machine() {
        for name in ["jwks_uri", "token_endpoint", "userinfo_endpoint"] {
            let allows = |issuer: &str, url: &str| {
                let mut document = serde_json::json!({ "issuer": issuer, "jwks_uri": issuer });
                document[name] = url.into();
                Endpoints::deserialize(document).unwrap().check(&issuer.parse().unwrap()).is_ok()
            };
            assert!(allows("https://id.test", "https://keys.test"), "{name}");
            assert!(allows("http://127.0.0.1:1", "http://127.0.0.1:2"), "{name}");
            assert!(!allows("https://id.test", "http://127.0.0.1:2"), "{name}");
            assert!(!allows("https://id.test", "https://169.254.0.1"), "{name}");
        }
    }
}
