//! A CI job with no stored token trades its platform's identity token for one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use std::{env, io};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, StatusCode};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce};
use ring::hkdf::{HKDF_SHA256, Salt};
use serde_json::Value;
use wardian_net::{Http, Repeat, Url};
use wardian_package::api::{IdentityToken, IssuedToken, Problem, audience};
use wardian_package::{Digest, Host};
use wardian_syntax::Diagnostic;

use super::{DOCUMENT_BYTES, Registry, printable};
use crate::Result;
use crate::credentials::{Credential, not_logged_in};
use crate::files::{self, Readers, cannot};

/// GitLab's `id_tokens` fills these. A job that uses several registries adds a suffix for each.
const VARIABLE: &str = "WARDIAN_ID_TOKEN";
const GITHUB_URL: &str = "ACTIONS_ID_TOKEN_REQUEST_URL";
const GITHUB_TOKEN: &str = "ACTIONS_ID_TOKEN_REQUEST_TOKEN";
const REFUSED: &str = "The registry refused this job";
/// Longer than any job's token works.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// One trade serves a whole command, however many threads and clients it has.
static TRADED: Mutex<BTreeMap<Host, Result<String>>> = Mutex::new(BTreeMap::new());

/// Where a job gets an identity token for one registry. It has no `Debug`, by design.
enum Source {
    /// The only one that the job will have.
    Given(String),
    /// A new one for each request.
    Github { url: String, token: String },
}

impl Source {
    fn of(host: &Host) -> Option<Self> {
        let given = env::vars_os().filter_map(|(name, value)| {
            name.to_str()?.starts_with(VARIABLE).then(|| value.into_string().ok())?
        });
        let given = given.map(|token| token.trim().to_owned()).find(|token| is_for(token, host));
        let github = || Some((env::var(GITHUB_URL).ok()?, env::var(GITHUB_TOKEN).ok()?));
        given.map(Self::Given).or_else(|| github().map(|(url, token)| Self::Github { url, token }))
    }
}

/// A configuration can name any host, and none may be given another's identity token.
fn is_for(token: &str, host: &Host) -> bool {
    let payload = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    let claims: Value = payload.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let only = audience(host);
    claims["aud"] == only || claims["aud"] == serde_json::json!([only])
}

/// What to add to "not logged in" when this is a CI job.
pub(crate) fn advice(host: &Host) -> String {
    if env::var_os("GITHUB_ACTIONS").is_some() {
        " Or give this job the permission `id-token: write`.".into()
    } else if env::var_os("GITLAB_CI").is_some() || env::var_os(VARIABLE).is_some() {
        format!(" Or put an identity token with the audience {} in {VARIABLE}.", audience(host))
    } else {
        String::new()
    }
}

pub(crate) fn could_trade(credential: &Credential) -> bool {
    credential.token().is_none() && Source::of(credential.host()).is_some()
}

/// For requests in the stock protocols, such as to a Wardian registry's network mirror.
pub(crate) fn trade_for(credential: &Credential) -> Result<String> {
    Registry::new(credential.clone())?.job_token()
}

impl Registry {
    /// Reads as nobody until that is refused, so a public registry learns nothing of the job.
    pub(super) fn exchange_without_token(&self, request: RequestBuilder) -> Result<Response> {
        if !could_trade(&self.credential) {
            return self.transmit(request);
        }
        let is_read = |it: RequestBuilder| it.build().is_ok_and(|it| it.method() == Method::GET);
        if !TRADED.lock().contains_key(self.host())
            && request.try_clone().is_some_and(is_read)
            && let Some(copy) = request.try_clone()
        {
            let response = self.transmit(copy)?;
            if response.status() != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
        }
        let token = self.job_token()?;
        self.unless_refused(self.transmit(request.bearer_auth(&token))?, &token)
    }

    pub(super) fn job_token(&self) -> Result<String> {
        let trade = || match Source::of(self.host()).ok_or_else(|| not_logged_in(self.host()))? {
            Source::Given(identity) => self.trade_once(&identity),
            Source::Github { url, token } => {
                let identity = ask_github(&url, &token, self.host()).map_err(|error| {
                    let detail = format!("{}.", printable(&error.to_string()));
                    Diagnostic::error("GitHub Actions gave no identity token", detail)
                });
                self.trade(&identity?)
            }
        };
        TRADED.lock().entry(self.host().clone()).or_insert_with(trade).clone()
    }

    fn trade(&self, identity: &str) -> Result<String> {
        let body = IdentityToken { identity_token: identity.to_owned() };
        let response = self.transmit(self.request(Method::POST, "job-tokens").json(&body))?;
        let response = self.accept(self.unless_refused(response, identity)?)?;
        Ok(self.document::<IssuedToken>(response)?.secret)
    }

    /// The registry takes an identity token only once, so later commands of the job find the
    /// result on disk. It is sealed with the identity token, which other jobs on this runner lack.
    fn trade_once(&self, identity: &str) -> Result<String> {
        let path = self.credential.jobs_dir().join(Digest::of(identity).hex());
        let _turn = take_turn(&path).map_err(cannot("lock", &path))?;
        let secret = Salt::new(HKDF_SHA256, b"wardian job token 1").extract(identity.as_bytes());
        let damaged = |_| {
            let detail = format!("{} is damaged. Run the job again.", path.display());
            Diagnostic::error("Unreadable credentials", detail)
        };
        let key = LessSafeKey::new(secret.expand(&[], &CHACHA20_POLY1305).map_err(damaged)?.into());
        // A key seals one message, since its identity token can be traded only once.
        let nonce = Nonce::assume_unique_for_key(Default::default());
        if let Some(mut kept) = files::if_present(fs::read(&path)).map_err(cannot("read", &path))? {
            let token = key.open_in_place(nonce, Aad::empty(), &mut kept).map_err(damaged)?;
            return Ok(String::from_utf8_lossy(token).into_owned());
        }
        let token = self.trade(identity)?;
        let mut sealed = token.clone().into_bytes();
        key.seal_in_place_append_tag(nonce, Aad::empty(), &mut sealed).map_err(damaged)?;
        files::replace(&path, &sealed, Readers::Owner).map(|()| token)
    }

    /// `wardian login`, the usual advice for a 401, is of no use to a job.
    fn unless_refused(&self, response: Response, secret: &str) -> Result<Response> {
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let reason = self.document::<Problem>(response)?.errors.join("; ");
        let reason = printable(&reason.replace(secret, "(token)"));
        Err(Diagnostic::error(REFUSED, format!("{} answered: {reason}.", self.host())))
    }
}

/// Waits for other commands that trade, and clears away what jobs left long ago.
fn take_turn(path: &Path) -> io::Result<File> {
    let dir = path.parent().unwrap_or(path);
    // Makes the directory, and shows that it can be written before the identity token is spent.
    files::beside(path, Readers::Owner)?;
    let lock = File::open(dir)?;
    lock.lock()?;
    for entry in fs::read_dir(dir)?.flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(lock)
}

fn ask_github(url: &str, token: &str, host: &Host) -> Result<String, Box<dyn std::error::Error>> {
    let mut url: Url = url.parse()?;
    url.query_pairs_mut().append_pair("audience", &audience(host));
    let request = Http::shared().request(Method::GET, &url)?.bearer_auth(token);
    let response = wardian_net::send(request, Repeat::Freely)?;
    if !response.status().is_success() {
        return Err(format!("{GITHUB_URL} answered {}", response.status()).into());
    }
    let answer: Value = serde_json::from_slice(&wardian_net::read(response, DOCUMENT_BYTES)?)?;
    let identity = answer["value"].as_str().filter(|identity| is_for(identity, host));
    Ok(identity.ok_or("its answer holds none for this registry")?.to_owned())
}
