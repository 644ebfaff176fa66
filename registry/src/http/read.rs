use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use wardian_package::api::{Release, VersionList};

use super::{Need, PackagePath, ReleasePath, Route, Shared};
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    Route::for_packages(|base| {
        vec![
            Route::get(base, Need::Reader, versions)
                .summary("List a package's versions")
                .answers(200, "The versions, lowest first"),
            Route::get(format!("{base}/{{version}}"), Need::Reader, release)
                .summary("Describe a version")
                .answers(200, "The signed statement, and the SHA-256 of the archive"),
            Route::get(format!("{base}/{{version}}/archive"), Need::Reader, archive)
                .summary("Download a version")
                .answers(200, "The .tar.gz"),
        ]
    })
}

async fn versions(
    State(registry): Shared,
    PackagePath(package): PackagePath,
) -> Result<Json<VersionList>> {
    let versions = registry.database.versions(&package).await?;
    if versions.is_empty() {
        return Err(Error::not_found(format_args!("{} {package}", package.kind())));
    }
    Ok(Json(VersionList { versions }))
}

async fn release(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
) -> Result<Json<Release>> {
    let release = registry.database.release(&package, &version).await?;
    release.map(Json).ok_or_else(|| Error::not_found(format_args!("{package} {version}")))
}

async fn archive(registry: Shared, path: ReleasePath) -> Result<impl IntoResponse> {
    let Json(release) = release(registry.clone(), path).await?;
    let blob = registry.blobs.archive(release.archive).await?;
    let length = blob.meta.size.to_string();
    let headers = [(CONTENT_TYPE, "application/gzip".to_owned()), (CONTENT_LENGTH, length)];
    Ok((headers, Body::from_stream(blob.into_stream())))
}
