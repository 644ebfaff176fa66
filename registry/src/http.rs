//! The HTTP API.

mod access;
mod accounts;
mod answer;
mod audit;
mod catalog;
mod details;
mod health;
mod identities;
mod input;
mod keys;
mod launcher;
mod lifecycle;
mod links;
mod login;
mod mirror;
mod namespaces;
mod native;
mod openapi;
mod publish;
mod read;
mod route;
mod search;
mod stock;
mod tokens;
mod upload;
mod usage;
mod webhooks;

use std::collections::HashSet;
use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use wardian_package::limits::MIB;
use wardian_package::{PackageName, Version, release_version};

pub use self::access::NamespacePath;
use self::access::Need;
pub use self::details::is_example;
use self::input::Payload;
pub use self::input::{Parameters, Segment, body, fields};
pub use self::lifecycle::check_line;
pub use self::links::{Links, Origin};
pub use self::login::CONSENT_PAGE;
use self::route::Route;
pub use self::search::search_text;
pub use self::tokens::allowed_token;
pub use self::upload::Uploads;
use crate::blobs::Blobs;
use crate::cache::{Cache, Changes};
use crate::caller::Caller;
use crate::db::Database;
use crate::downloads::Downloads;
use crate::error::{Error, Result};
use crate::identity::Identities;
use crate::index::Index;
use crate::metrics::Metrics;
use crate::mirror::Mirror;
use crate::outbound::Outbound;

const CACHED_LISTING_BYTES: u64 = 40 * MIB;
const CACHED_TOKENS: u64 = 5_000;
const CACHED_NAMESPACES: u64 = 10_000;

pub struct Registry {
    pub database: Database,
    pub changes: Arc<Changes>,
    pub metrics: Metrics,
    pub identities: Identities,
    pub blobs: Blobs,
    pub uploads: Uploads,
    pub outbound: Outbound,
    pub mirror: Mirror,
    pub links: Links,
    pub index: Index,
    pub downloads: Arc<Downloads>,
    readiness: health::Readiness,
    listings: Cache<PackageName, Arc<catalog::Listing>>,
    /// By the token's hash.
    callers: Cache<String, Caller>,
    public_namespaces: Cache<String, ()>,
    all_public: Cache<(), Arc<HashSet<String>>>,
}

pub type Shared = State<Arc<Registry>>;

impl Registry {
    pub fn new(
        database: Database,
        blobs: Blobs,
        uploads: Uploads,
        links: Links,
        identities: Identities,
        (outbound, mirror): (Outbound, Mirror),
    ) -> Self {
        let metrics = Metrics::new();
        let misses = || metrics.cache_misses.clone();
        Self {
            listings: Cache::new(CACHED_LISTING_BYTES, |listing| listing.size(), misses()),
            callers: Cache::new(CACHED_TOKENS, |_| 1, misses()),
            public_namespaces: Cache::new(CACHED_NAMESPACES, |()| 1, misses()),
            all_public: Cache::new(CACHED_NAMESPACES, |_| 1, misses()),
            index: Index::default(),
            downloads: Arc::default(),
            changes: Changes::new().into(),
            readiness: health::Readiness::default(),
            database,
            metrics,
            identities,
            blobs,
            uploads,
            outbound,
            mirror,
            links,
        }
    }
}

fn routes() -> impl Iterator<Item = Route> {
    #[rustfmt::skip]
    let groups = [
        health::routes(),
        read::routes(),
        publish::routes(),
        lifecycle::routes(),
        keys::routes(),
        details::routes(),
        native::routes(),
        stock::routes(),
        accounts::routes(),
        tokens::routes(),
        login::routes(),
        identities::routes(),
        namespaces::routes(),
        search::routes(),
        usage::routes(),
        audit::routes(),
        webhooks::routes(),
        mirror::routes(),
    ];
    groups.into_iter().flatten()
}

pub fn router(registry: Arc<Registry>) -> Router {
    let wrong_method = "this path does not take that method";
    openapi::describe(routes().collect())
        .into_iter()
        .fold(Router::new(), |router, route| router.route(&route.operation.path, route.service))
        .method_not_allowed_fallback(async move || {
            Error::refused(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
        })
        .merge(crate::web::router(registry.clone()))
        .with_state(registry)
}

/// The package that a path names.
pub struct PackagePath(pub PackageName);

/// The release that a path names.
struct ReleasePath(PackageName, Version);

#[derive(Deserialize)]
struct FileName {
    file: String,
}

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
