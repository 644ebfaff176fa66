//! The HTTP API.

mod access;
mod accounts;
mod audit;
mod input;
mod namespaces;
mod openapi;
mod publish;
mod read;
mod route;
mod search;
mod tokens;
mod upload;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use tokio::sync::Semaphore;
use wardian_package::{PackageName, Version, release_version};

use self::access::{NamespacePath, Need};
use self::input::{Parameters, Payload};
use self::route::Route;
use crate::blobs::Blobs;
use crate::db::Database;
use crate::error::{Error, Result};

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

fn routes() -> impl Iterator<Item = Route> {
    #[rustfmt::skip]
    let groups = [
        vec![Route::get("/healthz", Need::Nothing, health).summary("Whether the database answers")],
        read::routes(),
        publish::routes(),
        accounts::routes(),
        tokens::routes(),
        namespaces::routes(),
        search::routes(),
        audit::routes(),
    ];
    groups.into_iter().flatten()
}

pub fn router(registry: Arc<Registry>) -> Router {
    let wrong_method = "this path does not take that method";
    openapi::describe(routes().collect())
        .into_iter()
        .fold(Router::new(), |router, route| router.route(&route.operation.path, route.service))
        .fallback(async || Error::not_found("such path"))
        .method_not_allowed_fallback(async move || {
            Error::refused(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
        })
        .with_state(registry)
}

async fn health(State(registry): Shared) -> Result<&'static str> {
    registry.database.ping().await?;
    Ok("ok\n")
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
