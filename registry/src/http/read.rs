use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use wardian_package::PackageName;
use wardian_package::api::MOST_LISTS_TOGETHER;

use super::answer::{Document, Held};
use super::{NamespacePath, Need, PackagePath, Parameters, ReleasePath, Route, Shared};
use crate::error::{Error, Result};

/// An answer about many packages stops short of this, and the client asks for the rest one by one.
const LISTS_BYTES: usize = 4 << 20;

pub(super) fn routes() -> Vec<Route> {
    let mut routes = Route::for_packages(|base| {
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
    });
    routes.push(
        Route::get("/api/v1/namespaces/{namespace}/versions", Need::Reader, many_versions)
            .summary("List the versions of several packages")
            .query("packages", "Up to 200 names in this namespace, with commas between them")
            .returns("VersionLists")
            .answers(200, "A list for each that exists, as far as 4 MiB goes"),
    );
    routes
}

#[derive(Deserialize)]
struct Wanted {
    #[serde(default)]
    packages: String,
}

async fn many_versions(
    State(registry): Shared,
    NamespacePath(namespace): NamespacePath,
    Parameters(Wanted { packages }): Parameters<Wanted>,
    held: Held,
) -> Result<Response> {
    let names: Vec<_> = packages.split_terminator(',').collect();
    if names.len() > MOST_LISTS_TOGETHER {
        return Err(Error::invalid(format_args!("ask for at most {MOST_LISTS_TOGETHER} packages")));
    }
    let (mut lists, mut room) = (BTreeMap::new(), LISTS_BYTES);
    for name in names {
        let package: PackageName = name.parse().map_err(Error::invalid)?;
        // The caller's right to read has been checked for this namespace alone.
        if package.namespace() != namespace {
            return Err(Error::invalid(format_args!("{package} is not in {namespace}")));
        }
        let listing = match registry.listing(&package).await {
            Err(Error::Refused(StatusCode::NOT_FOUND, _)) => continue,
            other => other?,
        };
        let Some(left) = room.checked_sub(listing.versions.size()) else { break };
        lists.insert(package, listing.versions.embedded()?);
        room = left;
    }
    Ok(Document::of(&lists)?.answer(&held))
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
