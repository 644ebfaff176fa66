use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use wardian_package::api::{Release, VersionList};

use super::{PackagePath, ReleasePath, Shared};
use crate::error::{Error, Result};

pub(super) async fn versions(
    State(registry): Shared,
    PackagePath(package): PackagePath,
) -> Result<Json<VersionList>> {
    let versions = registry.database.versions(&package).await?;
    if versions.is_empty() {
        return Err(Error::not_found(format_args!("{} {package}", package.kind())));
    }
    Ok(Json(VersionList { versions }))
}

pub(super) async fn release(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
) -> Result<Json<Release>> {
    let release = registry.database.release(&package, &version).await?;
    release.map(Json).ok_or_else(|| Error::not_found(format_args!("{package} {version}")))
}

pub(super) async fn archive(registry: Shared, path: ReleasePath) -> Result<impl IntoResponse> {
    let Json(release) = release(registry.clone(), path).await?;
    let blob = registry.blobs.archive(release.archive).await?;
    let length = blob.meta.size.to_string();
    let headers = [(CONTENT_TYPE, "application/gzip".to_owned()), (CONTENT_LENGTH, length)];
    Ok((headers, Body::from_stream(blob.into_stream())))
}
