//! The secret of one origin: reading it, renewing it, and adding it to a request.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::RwLock;
use tokio::sync::Mutex;
use wardian_grants::http::{Secret, Source, Text};

use crate::endpoint::{Credentials, Login};
use crate::redact::Redactor;
use crate::rules::Outgoing;
use crate::{Caller, Error, Identity, Response, oauth};

/// Credentials are renewed this long before they expire, or halfway if that is later.
const MARGIN: Duration = Duration::from_secs(60);

/// A password that is shorter may well be an ordinary word.
const SHORTEST_DISTINCT_PASSWORD: usize = 16;

pub fn read(source: &Source, root: &Path) -> Result<String, String> {
    let text = match source {
        // The error would quote a value that is not Unicode.
        Source::Env(name) => env::var(name).map_err(|_| format!("{source} is not set")),
        Source::File(path) => fs::read_to_string(root.join(path))
            .map_err(|error| format!("{source} cannot be read: {error}")),
    }?;
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        "" => Err(format!("{source} is empty")),
        value => Ok(value.into()),
    }
}

pub fn read_text(text: &Text, root: &Path) -> Result<String, String> {
    match text {
        Text::Plain(text) => Ok(text.clone()),
        Text::Kept(source) => read(source, root),
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

/// What a request shows the server.
#[derive(Default)]
pub struct Badge {
    header: Option<(HeaderName, HeaderValue)>,
    pub identity: Option<Identity>,
    renew_at: Option<SystemTime>,
}

impl Badge {
    pub fn is_same(&self, other: &Self) -> bool {
        self.header == other.header && self.identity == other.identity
    }
}

enum Issuer {
    Header(HeaderName, String),
    Signer(wardian_net::SigV4),
    OAuth(Box<oauth::Client>),
    Login(Arc<dyn Login>),
}

pub struct Keeper {
    issuer: Issuer,
    /// Held while a badge is renewed, so that callers share one renewal.
    badge: Mutex<Option<Arc<Badge>>>,
    /// Knows every secret so far, since an old token may still work.
    redactor: RwLock<Redactor>,
}

impl Keeper {
    /// `None` for a kubeconfig, which is not bound to an origin.
    pub fn new(secret: &Secret, caller: &Caller) -> Result<Option<Self>, String> {
        let (root, mut redactor) = (caller.rights.root(), Redactor::default());
        let mut hidden = |source| read(source, root).inspect(|secret| redactor.add(secret));
        let issuer = match secret {
            Secret::Bearer(token) => {
                Issuer::Header(AUTHORIZATION, format!("Bearer {}", hidden(token)?))
            }
            Secret::Basic { user, password } => {
                let password = read(password, root)?;
                if password.len() >= SHORTEST_DISTINCT_PASSWORD {
                    redactor.add(&password);
                }
                Issuer::Header(AUTHORIZATION, basic(&read_text(user, root)?, &password))
            }
            Secret::Header { name, prefix, value } => {
                let name = name.parse().map_err(|_| format!("{name:?} is not a header name"))?;
                Issuer::Header(name, format!("{prefix}{}", hidden(value)?))
            }
            Secret::OAuth(binding) => {
                let secret = hidden(&binding.client_secret)?;
                Issuer::OAuth(oauth::Client::new(binding, &secret, caller)?.into())
            }
            Secret::SigV4(aws) => Issuer::Signer(wardian_net::SigV4 {
                region: aws.region.clone(),
                service: aws.service.clone(),
                credentials: aws_credential_types::Credentials::new(
                    read_text(&aws.access_key_id, root)?,
                    hidden(&aws.secret_access_key)?,
                    aws.session_token.as_ref().map(hidden).transpose()?,
                    None,
                    "wardian",
                ),
            }),
            Secret::Kubeconfig(_) => return Ok(None),
        };
        Ok(Some(Self { issuer, badge: Mutex::default(), redactor: redactor.into() }))
    }

    pub fn with_login(login: Box<dyn Login>) -> Self {
        let issuer = Issuer::Login(login.into());
        Self { issuer, badge: Mutex::default(), redactor: RwLock::default() }
    }

    /// The current badge. One that the server has `rejected` is renewed first.
    pub async fn badge(
        &self,
        caller: &Arc<Caller>,
        rejected: Option<&Arc<Badge>>,
    ) -> Result<Arc<Badge>, Error> {
        let mut held = self.badge.lock().await;
        let is_good = |badge: &Arc<Badge>| {
            badge.renew_at.is_none_or(|at| SystemTime::now() < at)
                && !rejected.is_some_and(|rejected| Arc::ptr_eq(rejected, badge))
        };
        match held.clone().filter(is_good) {
            Some(badge) => Ok(badge),
            None => Ok(held.insert(self.issue(caller).await?.into()).clone()),
        }
    }

    async fn issue(&self, caller: &Arc<Caller>) -> Result<Badge, Error> {
        let Credentials { authorization, identity, expires } = match &self.issuer {
            Issuer::Header(name, value) => {
                return Ok(Badge { header: Some(self.header(name, value)?), ..Badge::default() });
            }
            Issuer::Signer(_) => return Ok(Badge::default()),
            Issuer::OAuth(client) => client.token(caller).await?,
            Issuer::Login(login) => {
                let (login, caller) = (login.clone(), caller.clone());
                let log_in = move || login.credentials(&mut |command| caller.run(command));
                let finished = tokio::task::spawn_blocking(log_in).await;
                finished.map_err(|_| Error::unsent("Logging in was cut short."))??
            }
        };
        let header = authorization.map(|value| self.header(&AUTHORIZATION, &value)).transpose()?;
        let renew_at = expires.map(|at| {
            at - MARGIN.min(at.duration_since(SystemTime::now()).unwrap_or_default() / 2)
        });
        Ok(Badge { header, identity, renew_at })
    }

    fn header(&self, name: &HeaderName, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
        let mut redactor = self.redactor.write();
        redactor.add(value.split_once(' ').map_or(value, |(_scheme, secret)| secret));
        redactor.add(value);
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            Error::unsent("A secret cannot go in a header, because it holds a control character.")
        })?;
        value.set_sensitive(true);
        Ok((name.clone(), value))
    }

    /// The request's headers, with the secret in place of whatever the guest put there.
    pub fn headers(&self, badge: &Badge, request: &Outgoing) -> Result<HeaderMap, Error> {
        let mut headers = request.headers.clone();
        if let Some((name, value)) = &badge.header {
            headers.insert(name, value.clone());
        }
        if let Issuer::Signer(signer) = &self.issuer {
            let Outgoing { method, url, body, .. } = request;
            signer.sign(method, url, &mut headers, body, SystemTime::now()).map_err(|error| {
                Error::unsent(format!("{} cannot be signed: {error}.", request.describe()))
            })?;
        }
        Ok(headers)
    }

    /// Takes the secret out of the response to a request that was `sent` with these headers.
    pub fn redact(&self, sent: &HeaderMap, response: &mut Response) {
        self.redactor.read().clean(response);
        // A signature lets anyone repeat the request for some minutes.
        if let Issuer::Signer(_) = self.issuer
            && let Some(Ok(authorization)) = sent.get(AUTHORIZATION).map(HeaderValue::to_str)
            && let Some((_, signature)) = authorization.rsplit_once('=')
        {
            let mut redactor = Redactor::default();
            redactor.add(signature);
            redactor.clean(response);
        }
    }
}
