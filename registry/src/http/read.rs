use axum::extract::State;
use axum::response::Response;

use super::answer::{Document, Held};
use super::{Need, PackagePath, ReleasePath, Route, Shared};
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    Route::for_packages(|base| {
        vec![
            Route::get(base, Need::Reader, versions)
                .summary("List a package's versions")
                .returns("VersionList")
                .answers(200, "The versions, lowest first"),
            Route::get(format!("{base}/{{version}}"), Need::Reader, release)
                .summary("Describe a version")
                .returns("Release")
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
    held: Held,
) -> Result<Response> {
    Ok(registry.listing(&package).await?.versions.answer(&held))
}

async fn release(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    held: Held,
) -> Result<Response> {
    let release = registry.database.release(&package, &version).await?;
    let release = release.ok_or_else(|| Error::not_found(format_args!("{package} {version}")))?;
    Ok(Document::of(&release)?.answer(&held))
}

async fn archive(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    held: Held,
) -> Result<Response> {
    let found = registry.find(&package, &version).await?;
    registry.send_release((found.id, found.archive), "application/gzip", &held).await
}
