//! Forms that only this site's own pages can submit.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::ORIGIN;
use serde::de::DeserializeOwned;
use wardian_package::Digest;

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::http::{Registry, body, fields};
use crate::web::Viewer;

pub const TOKEN_FIELD: &str = "form_token";

/// Who sent a form that [`Viewer::form`] made, and its fields.
pub struct Submitted<T>(pub Caller, pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Registry>> for Submitted<T> {
    type Rejection = Error;

    async fn from_request(request: Request, registry: &Arc<Registry>) -> Result<Self> {
        check_site(registry, request.headers())?;
        let viewer: Viewer = request.extensions().get().cloned().unwrap_or_default();
        let (caller, body) = (viewer.signed_in()?.clone(), body(request).await?);
        let given = fields::<HashMap<String, String>>(&body)?.remove(TOKEN_FIELD);
        // Comparing hashes takes a time that says nothing of the token.
        let is_ours = |(ours, given): (&str, String)| Digest::of(ours) == Digest::of(given);
        if !viewer.form_token().zip(given).is_some_and(is_ours) {
            return Err(Error::forbidden("this form is from another session; reload its page"));
        }
        Ok(Self(caller, fields(&body)?))
    }
}

/// Every browser says where a form came from, in one header or the other. This also guards the
/// sign-in form, which has no session to take a token from.
pub(super) fn check_site(registry: &Registry, request: &HeaderMap) -> Result<()> {
    let is_ours = match (request.get("sec-fetch-site"), request.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => *origin == registry.links.origin(request)?,
        (None, None) => true,
    };
    is_ours.then_some(()).ok_or_else(|| Error::forbidden("this form was sent by another site"))
}
