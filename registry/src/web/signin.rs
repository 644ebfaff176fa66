//! Signing in and out: through the identity provider, or with a token where there is none.

mod consent;
pub(super) mod cookie;
pub(super) mod form;
mod next;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::html;
use serde::Deserialize;
use serde::de::IgnoredAny;

use self::cookie::{ATTEMPT, SESSION};
pub(super) use self::form::Submitted;
use self::next::Next;
use super::widgets::{Tone, notice, with_query};
use super::{Page, Routes};
use crate::db::now;
use crate::error::{Error, Result};
use crate::http::{CONSENT_PAGE, Parameters, Registry, Shared, body, fields};
use crate::identity::{Attempt, IdentityProvider};
use crate::token::Secret;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/signin", get(show).post(with_token))
        .route("/signin/start", get(start))
        .route(IdentityProvider::CALLBACK, get(finish))
        .route("/signout", post(sign_out))
        .route(CONSENT_PAGE, get(consent::ask).post(consent::answer))
}

#[derive(Deserialize)]
struct Destination {
    #[serde(default)]
    next: Next,
}

async fn show(State(registry): Shared, Parameters(to): Parameters<Destination>) -> Page {
    page(&registry, &to.next, None)
}

fn page(registry: &Registry, next: &Next, problem: Option<&str>) -> Page {
    let content = html! {
        div.narrow.card {
            h1 { "Sign in" }
            @if let Some(problem) = problem { (notice(Tone::Danger, problem)) }
            @if let Some(provider) = &registry.identities.provider {
                p { "This registry uses your organisation's account." }
                p.actions {
                    a.button.primary href=(with_query("/signin/start", &[("next", next.path())])) {
                        "Continue with " (provider.host())
                    }
                }
            } @else {
                form method="post" action="/signin" {
                    input type="hidden" name="next" value=(next.path());
                    label {
                        "Token"
                        input type="password" name="token" required autofocus autocomplete="off";
                    }
                    button.primary { "Sign in" }
                }
                p.hint {
                    "An admin can make you one. The first is in the file " code { "admin.token" }
                    " on the server."
                }
            }
        }
    };
    Page::new("Sign in", content)
}

#[derive(Deserialize)]
struct TokenForm {
    token: String,
    #[serde(default)]
    next: Next,
}

async fn with_token(State(registry): Shared, request: Request) -> Result<Response> {
    let headers = request.headers().clone();
    form::check_site(&registry, &headers)?;
    if registry.identities.provider.is_some() {
        return Err(Error::forbidden(
            "this registry signs people in through its identity provider",
        ));
    }
    let TokenForm { token, next } = fields(&body(request).await?)?;
    let caller = registry.database.caller(&Secret::presented(token.trim())).await?;
    let caller = caller.filter(|it| it.token.expires_at.is_none_or(|end| end > now()));
    let Some(caller) = caller.filter(|caller| !caller.is_job()) else {
        let problem = Some("That token is unknown, revoked or expired.");
        return Ok((StatusCode::UNAUTHORIZED, page(&registry, &next, problem)).into_response());
    };
    let session = registry.database.start_session(&caller).await?;
    let cookie = SESSION.set(&registry, &headers, session.reveal());
    Ok(([cookie], Redirect::to(next.path())).into_response())
}

fn provider(registry: &Registry) -> Result<&IdentityProvider> {
    registry.identities.provider.as_ref().ok_or_else(|| Error::not_found("identity provider"))
}

async fn start(
    State(registry): Shared,
    headers: HeaderMap,
    Parameters(Destination { next }): Parameters<Destination>,
) -> Result<Response> {
    let attempt = Attempt(Secret::generate()?);
    let there = provider(&registry)?.start(&attempt).await?;
    let remembered = format!("{}.{}", attempt.0.reveal(), next.encoded());
    let cookie = ATTEMPT.set(&registry, &headers, &remembered);
    Ok(([cookie], Redirect::to(there.as_str())).into_response())
}

#[derive(Deserialize)]
struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    #[serde(default)]
    error: String,
}

async fn finish(
    State(registry): Shared,
    headers: HeaderMap,
    Parameters(callback): Parameters<Callback>,
) -> Result<Response> {
    let remembered = ATTEMPT.read(&registry, &headers).and_then(|text| text.split_once('.'));
    let remembered = remembered.map(|(secret, next)| (Attempt(Secret::presented(secret)), next));
    let Some((attempt, next)) = remembered.filter(|it| it.0.state() == callback.state) else {
        let problem = Some("That sign-in took too long, or began in another browser. Try again.");
        let page = page(&registry, &Next::default(), problem);
        return Ok((StatusCode::BAD_REQUEST, page).into_response());
    };
    let refused = || format!("the identity provider refused: {}", callback.error);
    let code = callback.code.ok_or_else(|| Error::forbidden(refused()))?;
    let person = provider(&registry)?.finish(&attempt, code).await?;
    let session = registry.database.sign_in(&person).await?;
    // Unlike other GET requests, this one may have changed roles. A failure empties the caches.
    let _ = registry.changes.catch_up(&registry.database).await;
    let cookies =
        [SESSION.set(&registry, &headers, session.reveal()), ATTEMPT.clear(&registry, &headers)];
    Ok((AppendHeaders(cookies), Redirect::to(Next::decoded(next).path())).into_response())
}

async fn sign_out(
    State(registry): Shared,
    headers: HeaderMap,
    Submitted(caller, IgnoredAny): Submitted<IgnoredAny>,
) -> Result<Response> {
    if let Some(cookie) = SESSION.read(&registry, &headers) {
        registry.database.end_session(&caller, &Secret::presented(cookie)).await?;
    }
    Ok(([SESSION.clear(&registry, &headers)], Redirect::to("/")).into_response())
}
