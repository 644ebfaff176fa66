//! Answers that carry an ETag, and that a client need not fetch twice.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use futures::TryStreamExt;
use serde::Serialize;
use serde_json::value::RawValue;
use wardian_package::Digest;

use super::Registry;
use crate::blobs::Download;
use crate::error::Result;

/// A shared cache would go on serving what a revoked token or a revoked version may not.
const ASK_EACH_TIME: HeaderValue = HeaderValue::from_static("private, no-cache");

/// What spares a request the body of its answer.
pub(super) struct Held {
    /// Its `If-None-Match`.
    tags: Option<HeaderValue>,
    is_head: bool,
}

impl<S: Sync> FromRequestParts<S> for Held {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> std::result::Result<Self, Infallible> {
        Ok(Self {
            tags: parts.headers.remove(IF_NONE_MATCH),
            is_head: parts.method == Method::HEAD,
        })
    }
}

impl Held {
    fn not_modified(&self, etag: &HeaderValue) -> Option<Response> {
        let mut tags = self.tags.as_ref()?.to_str().ok()?.split(',').map(str::trim);
        tags.any(|tag| tag == "*" || etag == tag.trim_start_matches("W/")).then(|| {
            let mut response = tagged(Body::empty(), etag.clone());
            *response.status_mut() = StatusCode::NOT_MODIFIED;
            response
        })
    }
}

/// JSON, rendered once.
pub(super) struct Document {
    json: Bytes,
    etag: HeaderValue,
}

impl Document {
    pub(super) fn of(value: &impl Serialize) -> anyhow::Result<Self> {
        let json = Bytes::from(serde_json::to_vec(value)?.into_boxed_slice());
        Ok(Self { etag: etag(Digest::of(&json))?, json })
    }

    pub(super) fn size(&self) -> usize {
        self.json.len() + self.etag.len()
    }

    /// As a part of another document.
    pub(super) fn embedded(&self) -> serde_json::Result<Box<RawValue>> {
        serde_json::from_slice(&self.json)
    }

    pub(super) fn answer(&self, held: &Held) -> Response {
        held.not_modified(&self.etag).unwrap_or_else(|| {
            typed(tagged(self.json.clone().into(), self.etag.clone()), "application/json")
        })
    }
}

impl Registry {
    /// Sends the file that stands for a version, and counts that as a download.
    pub(super) async fn send_release(
        &self,
        (version, blob): (i64, Digest),
        media_type: &'static str,
        held: &Held,
    ) -> Result<Response> {
        let response = self.send_blob(blob, media_type, held).await?;
        // Stock clients send a HEAD before they fetch a module.
        if response.status() == StatusCode::OK && !held.is_head {
            self.downloads.count(version);
        }
        Ok(response)
    }

    pub(super) async fn send_blob(
        &self,
        blob: Digest,
        media_type: &'static str,
        held: &Held,
    ) -> Result<Response> {
        let etag = etag(blob)?;
        if let Some(response) = held.not_modified(&etag) {
            return Ok(response);
        }
        let response = match self.blobs.download(blob).await? {
            Download::Whole(bytes) => tagged(bytes.into(), etag),
            Download::Streamed { size, chunks } => {
                // By then the status has been sent, and the client sees only a short body.
                let report = move |error: &_| tracing::error!("cannot read all of {blob}: {error}");
                let chunks = chunks.inspect_err(report);
                let mut response = tagged(Body::from_stream(chunks), etag);
                response.headers_mut().insert(CONTENT_LENGTH, size.into());
                response
            }
        };
        Ok(typed(response, media_type))
    }
}

fn etag(digest: Digest) -> anyhow::Result<HeaderValue> {
    Ok(["\"", &digest.hex(), "\""].concat().try_into()?)
}

fn tagged(body: Body, etag: HeaderValue) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(ETAG, etag);
    response.headers_mut().insert(CACHE_CONTROL, ASK_EACH_TIME);
    response
}

fn typed(mut response: Response, media_type: &'static str) -> Response {
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
