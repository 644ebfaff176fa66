//! The client-credentials grant of OAuth 2 (RFC 6749, section 4.4).

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use serde_json::Value;
use url::form_urlencoded::{Serializer, byte_serialize};
use wardian_grants::http::OAuth;

use crate::endpoint::Credentials;
use crate::route::Route;
use crate::rules::Outgoing;
use crate::{Caller, Error, Response, secret};

/// The only words of a token server that are repeated to the guest.
const ERROR_CODES: [&str; 6] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

pub struct Client {
    route: Route,
    request: Outgoing,
}

impl Client {
    pub fn new(binding: &OAuth, client_secret: &str, caller: &Caller) -> Result<Self, String> {
        let id = secret::read_text(&binding.client_id, caller.rights.root())?;
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(
            (!binding.scopes.is_empty()).then(|| ("scope", binding.scopes.join(" "))),
        );
        form.extend_pairs(binding.audience.iter().map(|audience| ("audience", audience)));
        let mut request = http::Request::post(&binding.token_url)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if binding.in_body {
            form.append_pair("client_id", &id).append_pair("client_secret", client_secret);
        } else {
            let encode = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
            let credentials = secret::basic(&encode(&id), &encode(client_secret));
            request = request.header(AUTHORIZATION, credentials);
        }
        let request =
            request.body(form.finish().into()).ok().and_then(|it| Outgoing::parse(it).ok());
        let request = request.ok_or("`token_url` is not a valid URL")?;
        Ok(Self { route: Route::for_tokens(caller, &request.url)?, request })
    }

    pub async fn token(&self, caller: &Arc<Caller>) -> Result<Credentials, Error> {
        let failed = |why: String| Error::unsent(format!("No OAuth token could be had. {why}"));
        caller.may_dial(&self.request.url)?;
        let response = self.route.fetch_token(caller, &self.request).await;
        let response = response.map_err(|error| match error {
            Error::Refused(_) => error,
            Error::Failed(_, why) => failed(why),
        })?;
        parse(&response).map_err(|why| failed(format!("{} {why}.", self.request.describe())))
    }
}

fn parse(response: &Response) -> Result<Credentials, String> {
    let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if !response.status().is_success() {
        let code = ERROR_CODES.iter().find(|code| answer["error"] == **code);
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        return Err(format!("was answered with {}{code}", response.status()));
    }
    let token = answer["access_token"].as_str().ok_or("was answered with no `access_token`")?;
    // Some servers write the number as a string.
    let lifetime = &answer["expires_in"];
    let lifetime = lifetime.as_u64().or_else(|| lifetime.as_str()?.parse().ok());
    Ok(Credentials {
        authorization: Some(format!("Bearer {token}")),
        identity: None,
        expires: lifetime.and_then(|it| SystemTime::now().checked_add(Duration::from_secs(it))),
    })
}
