//! The HTTP API.

mod publish;
mod read;
mod upload;

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde::Deserialize;
use tokio::sync::Semaphore;
use wardian_package::api::Identity;
use wardian_package::{PackageName, Version, release_version};

use crate::blobs::Blobs;
use crate::db::{Caller, Database};
use crate::error::{Error, Result};
use crate::token::Secret;

/// How many uploads are unpacked and stored at once, which bounds the memory that they take.
const CONCURRENT_PUBLISHES: usize = 2;

pub struct Registry {
    pub database: Database,
    blobs: Blobs,
    /// Where uploads wait until they have been checked.
    spool: PathBuf,
    publishes: Arc<Semaphore>,
}

type Shared = State<Arc<Registry>>;

impl Registry {
    pub fn new(database: Database, blobs: Blobs, spool: PathBuf) -> Self {
        Self { database, blobs, spool, publishes: Semaphore::new(CONCURRENT_PUBLISHES).into() }
    }
}

/// Whatever is added above the token check, the fallbacks included, needs a token.
pub fn router(registry: Arc<Registry>) -> Router {
    let package = || {
        Router::new()
            .route("/", get(read::versions))
            .route("/{version}", get(read::release).put(publish::publish))
            .route("/{version}/archive", get(read::archive))
    };
    let wrong_method = "this path does not take that method";
    Router::new()
        .route("/api/v1/whoami", get(whoami))
        .nest("/api/v1/modules/{namespace}/{name}/{system}", package())
        .nest("/api/v1/providers/{namespace}/{name}", package())
        .fallback(async || Error::not_found("such path"))
        .method_not_allowed_fallback(async move || {
            Error::refused(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
        })
        .layer(middleware::from_fn_with_state(registry.clone(), authenticate))
        .route("/healthz", get(health))
        .with_state(registry)
}

async fn authenticate(
    State(registry): Shared,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let refuse = |reason| Error::refused(StatusCode::UNAUTHORIZED, reason);
    let secret = (request.headers().get(header::AUTHORIZATION))
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| Secret::presented(token.trim()))
        .ok_or_else(|| refuse("a bearer token is required"))?;
    let caller = registry.database.caller(&secret).await?;
    let caller = caller.ok_or_else(|| refuse("the token is unknown or revoked"))?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn health(State(registry): Shared) -> Result<&'static str> {
    registry.database.ping().await?;
    Ok("ok\n")
}

async fn whoami(Extension(caller): Extension<Caller>) -> Json<Identity> {
    Json(caller.identity)
}

/// The package that a path names.
struct PackagePath(PackageName);

/// The release that a path names.
struct ReleasePath(PackageName, Version);

#[derive(Deserialize)]
struct Segments {
    namespace: String,
    name: String,
    system: Option<String>,
    #[serde(default)]
    version: String,
}

impl Segments {
    async fn of(parts: &mut Parts) -> Result<Self> {
        Ok(Path::from_request_parts(parts, &()).await.map_err(Error::invalid)?.0)
    }

    fn package(&self) -> Result<PackageName> {
        PackageName::new(&self.namespace, &self.name, self.system.as_deref())
            .map_err(Error::invalid)
    }
}

impl<S: Sync> FromRequestParts<S> for PackagePath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Segments::of(parts).await?.package().map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for ReleasePath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let segments = Segments::of(parts).await?;
        Ok(Self(segments.package()?, release_version(&segments.version).map_err(Error::invalid)?))
    }
}
