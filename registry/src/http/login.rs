//! `login.v1`: a command line trades the code from the consent page for a token.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wardian_package::api::NewToken;

use super::input::{body, fields};
use super::{Need, Route, Shared};
use crate::db::{Consent, now};
use crate::error::Result;
use crate::token::Secret;

pub const CONSENT_PAGE: &str = "/login";
const TOKEN_PATH: &str = "/v1/login/token";
const LIFETIME: i64 = 30 * 24 * 60 * 60;

/// The entry in the discovery document.
pub(super) fn service() -> Value {
    json!({
        "client": "terraform-cli",
        "grant_types": ["authz_code"],
        "authz": CONSENT_PAGE,
        "token": TOKEN_PATH,
        "ports": [10000, 10100],
    })
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post(TOKEN_PATH, Need::Nothing, redeem)
            .summary("Finish `login`: OAuth's authorization code grant, with PKCE")
            .answers(200, "The access token")
            .answers(400, "The code is unknown, used or expired, or belongs to another request"),
    ]
}

#[derive(Deserialize)]
struct Grant {
    grant_type: String,
    code: String,
    code_verifier: String,
    redirect_uri: String,
}

async fn redeem(State(registry): Shared, request: Request) -> Result<Response> {
    let Ok(grant) = fields::<Grant>(&body(request).await?) else {
        let needed = "send grant_type, code, code_verifier and redirect_uri as a form";
        return Ok(refusal("invalid_request", needed));
    };
    if grant.grant_type != "authorization_code" {
        return Ok(refusal("unsupported_grant_type", "the only grant is authorization_code"));
    }
    let code = Secret::presented(&grant.code);
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&grant.code_verifier));
    let consent = registry.database.take_consent(&code).await?;
    let consent =
        consent.filter(|it| it.challenge == challenge && it.redirect_uri == grant.redirect_uri);
    let Some(Consent { by, role, .. }) = consent else {
        return Ok(refusal("invalid_grant", "the code is not valid; log in again"));
    };
    let new = NewToken {
        name: format!("login-{}", &code.hash()[..8]),
        account: None,
        role,
        namespaces: by.token.namespaces.clone(),
        lifetime: None,
    };
    let mut token = super::tokens::allowed_token(&by, new)?;
    // An admin's token may make one that outlasts it, but a sign-in is no such decision.
    token.expires_at = Some(by.token.expires_at.unwrap_or(i64::MAX).min(now() + LIFETIME));
    let secret = registry.database.create_token(&by, &token).await?;
    let answer = json!({ "access_token": secret.reveal(), "token_type": "bearer" });
    Ok(([(CACHE_CONTROL, "no-store")], Json(answer)).into_response())
}

/// In OAuth's form as well as the registry's own.
fn refusal(error: &str, reason: &str) -> Response {
    let body = json!({ "error": error, "error_description": reason, "errors": [reason] });
    (StatusCode::BAD_REQUEST, Json(body)).into_response()
}
