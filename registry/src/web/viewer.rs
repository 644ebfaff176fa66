//! Who is looking at a page.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use maud::{Markup, html};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::http::Registry;

#[derive(Clone, Default)]
pub struct Viewer {
    caller: Option<Caller>,
}

impl Viewer {
    /// Runs once for each request, before its handler.
    pub(super) async fn identify(registry: &Registry, request: &Parts) -> Result<Self> {
        Ok(Self { caller: registry.authenticate(&request.headers).await? })
    }

    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }

    /// The end of the navigation bar. `here` is the page's path and query.
    pub(super) fn menu(&self, here: &str) -> Markup {
        html! {
            @match &self.caller {
                Some(caller) => span { (caller.account) },
                None => a href=(Self::sign_in_link(here)) { "Sign in" },
            }
        }
    }

    pub(super) fn sign_in_link(here: &str) -> String {
        super::widgets::with_query("/signin", &[("next", here)])
    }
}

impl<S: Sync> FromRequestParts<S> for Viewer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}
