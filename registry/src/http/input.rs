//! Extractors whose refusals have the same form as all others.

use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

const LARGEST_BODY: usize = 256 * 1024;
const SLOWEST_BODY: Duration = Duration::from_secs(30);

/// A request's JSON body.
pub(super) struct Payload<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Payload<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let parsed = serde_json::from_slice(&body(request).await?);
        parsed.map(Self).map_err(|error| Error::invalid(format_args!("bad JSON body: {error}")))
    }
}

pub async fn body(request: Request) -> Result<Bytes> {
    tokio::time::timeout(SLOWEST_BODY, to_bytes(request.into_body(), LARGEST_BODY))
        .await
        .map_err(|_| Error::refused(StatusCode::REQUEST_TIMEOUT, "the body is too slow"))?
        .map_err(|_| Error::invalid("the body was cut short, or is over 256 KiB"))
}

/// The fields of a form.
pub fn fields<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let parsed = serde_urlencoded::from_bytes(body);
    parsed.map_err(|error| Error::invalid(format_args!("bad form: {error}")))
}

/// A request's query string.
pub struct Parameters<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(Query::try_from_uri(&parts.uri).map_err(Error::invalid)?.0))
    }
}

/// The parameters in a request's path.
pub struct Segment<T>(pub T);

impl<S: Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Segment<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(Path::from_request_parts(parts, &()).await.map_err(Error::invalid)?.0))
    }
}

/// How many rows a page may have.
pub(super) fn page_size(limit: Option<u16>) -> Result<usize> {
    match limit.unwrap_or(100) {
        size @ 1..=1000 => Ok(size.into()),
        _ => Err(Error::invalid("limit must be from 1 to 1000")),
    }
}
