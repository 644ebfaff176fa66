//! Who is looking at a page. Only pages read the session's cookie; the API never does.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use maud::{Markup, Render, html};

use super::signin::cookie::SESSION;
use super::signin::form::TOKEN_FIELD;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::http::Registry;
use crate::token::Secret;

#[derive(Clone, Default)]
pub struct Viewer {
    caller: Option<Caller>,
    /// Shows that a form came from a page of this session.
    form_token: Option<String>,
}

impl Viewer {
    /// Runs once for each request, before its handler. A program may send a token instead.
    pub(super) async fn identify(registry: &Registry, request: &Parts) -> Result<Self> {
        if let Some(cookie) = SESSION.read(registry, &request.headers).map(Secret::presented)
            && let Some(caller) = registry.database.session(&cookie).await?
        {
            return Ok(Self { caller: Some(caller), form_token: Some(cookie.derive("form")) });
        }
        Ok(Self { caller: registry.authenticate(&request.headers).await?, form_token: None })
    }

    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }

    pub(super) fn signed_in(&self) -> Result<&Caller> {
        self.caller().ok_or_else(|| Error::refused(StatusCode::UNAUTHORIZED, "sign in first"))
    }

    pub(super) fn form_token(&self) -> Option<&str> {
        self.form_token.as_deref()
    }

    /// A form that changes something. Its handler takes a [`Submitted`](super::signin::Submitted).
    pub(super) fn form(&self, action: &str, fields: impl Render) -> Markup {
        html! {
            form method="post" action=(action) {
                input type="hidden" name=(TOKEN_FIELD) value=[self.form_token()];
                (fields)
            }
        }
    }

    /// The end of the navigation bar. `here` is the page's path and query.
    pub(super) fn menu(&self, here: &str) -> Markup {
        html! {
            @match &self.caller {
                Some(caller) => {
                    span.muted { (caller.account) }
                    a href=(super::manage::TOKENS) { "Manage" }
                    (self.form("/signout", html! { button.link { "Sign out" } }))
                }
                None => a href=(Self::sign_in_link(here)) { "Sign in" },
            }
        }
    }

    pub(super) fn sign_in_link(here: &str) -> String {
        let next = if here.starts_with("/sign") { "" } else { here };
        super::widgets::with_query("/signin", &[("next", next)])
    }
}

impl<S: Sync> FromRequestParts<S> for Viewer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}
