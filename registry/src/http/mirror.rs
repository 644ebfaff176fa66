//! The provider network mirror protocol, and the module registry protocol for mirrored hosts.
//!
//! Links are relative to the root, so they work under whatever name the mirror was reached by.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wardian_package::{Digest, Kind, PackageAddr, PackageName, Version};
use wardian_stock::{ModuleVersion, ProviderVersion, version_in};

use super::answer::Held;
use super::input::Segment;
use super::links::Permit;
use super::{Need, Parameters, Registry, Route, Shared};
use crate::db::now;
use crate::error::{Error, Result};
use crate::mirror::Mirrored;

const MODULE: &str = "modules/{host}/{namespace}/{name}/{system}";
const PROVIDER: &str = "providers/{host}/{namespace}/{name}";
const MODULE_FILE: &str = "module.tar.gz";
const UPSTREAM_FAILED: &str = "It is not stored yet, and the upstream failed or was refused";

pub(super) fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::get(format!("/v1/mirror/{MODULE}/versions"), Need::Anyone, module_versions)
            .summary("List the versions of a mirrored module")
            .answers(200, "The last that the upstream listed"),
        Route::get(
            format!("/v1/mirror/{MODULE}/{{version}}/download"),
            Need::Anyone,
            locate_module,
        )
        .summary("Give a link to a mirrored module")
        .answers(204, "The link is in the X-Terraform-Get header"),
        Route::get(format!("/v1/mirror/{PROVIDER}/{{file}}"), Need::Anyone, provider_document)
            .summary("Read index.json or VERSION.json, of a provider from here or from upstream")
            .answers(200, "The versions, or links to one version's zips with their hashes"),
    ];
    routes.extend([MODULE, PROVIDER].map(|package| {
        Route::get(
            format!("/v1/files/mirror/{package}/{{version}}/{{file}}"),
            Need::SignedUrl,
            file,
        )
        .summary("Follow a link of the mirror's")
        .answers(200, "The file")
        .answers(403, "The link is not valid, or has expired")
    }));
    routes.into_iter().map(|route| route.answers(502, UPSTREAM_FAILED)).collect()
}

#[derive(Deserialize)]
struct MirrorPath {
    host: String,
    namespace: String,
    name: String,
    system: Option<String>,
    #[serde(default)]
    version: String,
    #[serde(default)]
    file: String,
}

impl MirrorPath {
    fn package(&self) -> Result<PackageAddr> {
        let name = PackageName::new(&self.namespace, &self.name, self.system.as_deref());
        let host = self.host.parse().map_err(Error::invalid)?;
        Ok(PackageAddr { host, name: name.map_err(Error::invalid)? })
    }
}

fn version(text: &str) -> Result<Version> {
    version_in(text).ok_or_else(|| Error::invalid("a version is written like 1.2.0"))
}

/// The token is checked first, so that outsiders do not learn what is mirrored.
async fn admit(
    registry: &Arc<Registry>,
    package: &PackageAddr,
    parts: &mut Parts,
) -> Result<Mirrored> {
    if !registry.mirror.options.mirror_public {
        Need::Token.check(registry, parts).await?;
    }
    Mirrored::new(registry.clone(), package.clone())
}

/// What a link's signature covers. No release of the registry's own is written so.
fn subject(package: &PackageAddr, version: &Version) -> String {
    format!("mirror {package} {version}")
}

fn link(registry: &Registry, package: &PackageAddr, version: &Version, file: &str) -> String {
    let query = registry.links.permit(&subject(package, version), now());
    format!("/v1/files/mirror/{}s/{package}/{version}/{file}?{query}", package.kind())
}

async fn module_versions(
    State(registry): Shared,
    Segment(path): Segment<MirrorPath>,
    mut parts: Parts,
) -> Result<Json<Value>> {
    let mirrored = admit(&registry, &path.package()?, &mut parts).await?;
    Ok(Json(json!({"modules": [{"versions": mirrored.versions::<ModuleVersion>().await?}]})))
}

async fn locate_module(
    State(registry): Shared,
    Segment(path): Segment<MirrorPath>,
    mut parts: Parts,
) -> Result<impl IntoResponse> {
    let (package, version) = (path.package()?, version(&path.version)?);
    let pins = admit(&registry, &package, &mut parts).await?.pins(&version).await?;
    let stored = pins.first().and_then(|pin| Some((pin.archive?, &*pin.subdir)));
    let (archive, subdir) = stored.ok_or_else(|| anyhow::anyhow!("a module has no archive"))?;
    let file = format!("{MODULE_FILE}//{subdir}");
    let link = link(&registry, &package, &version, file.trim_end_matches('/'));
    let location = [("x-terraform-get", format!("{link}&checksum={archive}"))];
    Ok((StatusCode::NO_CONTENT, [(CACHE_CONTROL, "no-store")], location))
}

async fn provider_document(
    State(registry): Shared,
    Segment(path): Segment<MirrorPath>,
    mut parts: Parts,
) -> Result<impl IntoResponse> {
    let package = path.package()?;
    let stem = path.file.strip_suffix(".json").ok_or_else(|| Error::not_found("such path"))?;
    let version = (stem != "index").then(|| version(stem)).transpose()?;
    let document = if registry.links.is_own_host(&package.host, &parts.headers) {
        Need::Reader.check(&registry, &mut parts).await?;
        own_document(&registry, &package.name, version).await?
    } else {
        let mirrored = admit(&registry, &package, &mut parts).await?;
        match version {
            None => {
                index(mirrored.versions::<ProviderVersion>().await?.iter().map(|it| &it.version))
            }
            Some(version) => archives(mirrored.pins(&version).await?.into_iter().map(|pin| {
                let url = link(&registry, &package, &version, &format!("{}.zip", pin.platform));
                (pin.platform, url, pin.digest)
            })),
        }
    };
    Ok(([(CACHE_CONTROL, "no-store")], Json(document)))
}

async fn own_document(
    registry: &Registry,
    package: &PackageName,
    version: Option<Version>,
) -> Result<Value> {
    let Some(version) = version else {
        let listing = registry.listing(package).await?;
        let offered = listing.entries.iter().filter(|it| !it.is_withdrawn && it.native.is_some());
        return Ok(index(offered.map(|entry| &entry.version)));
    };
    let found = registry.find_offered(package, &version).await?;
    let linker = registry.links.rooted((package, &version), now());
    let zips = found.native.iter().flat_map(|native| &native.zips);
    Ok(archives(
        zips.map(|zip| {
            (zip.platform(), linker.link(&zip.file_name(package, &version)), zip.digest)
        }),
    ))
}

fn index<'a, V: ToString + 'a>(versions: impl Iterator<Item = &'a V>) -> Value {
    json!({"versions": Map::from_iter(versions.map(|version| (version.to_string(), json!({}))))})
}

/// From each zip's platform, link and hash.
fn archives(zips: impl Iterator<Item = (String, String, Digest)>) -> Value {
    let archives = zips.map(|(platform, url, digest)| {
        (platform, json!({"url": url, "hashes": [format!("zh:{}", digest.hex())]}))
    });
    json!({"archives": Map::from_iter(archives)})
}

async fn file(
    State(registry): Shared,
    Segment(path): Segment<MirrorPath>,
    Parameters(permit): Parameters<Permit>,
    held: Held,
) -> Result<Response> {
    let (package, version) = (path.package()?, version(&path.version)?);
    registry.links.verify(&subject(&package, &version), &permit, now())?;
    let (platform, media_type) = match package.kind() {
        Kind::Module => ((path.file == MODULE_FILE).then_some(""), "application/gzip"),
        Kind::Provider => (path.file.strip_suffix(".zip"), "application/zip"),
    };
    let platform = platform.ok_or_else(|| Error::not_found("such file"))?;
    let archive = Mirrored::new(registry.clone(), package)?.archive(&version, platform).await?;
    registry.send_blob(archive, media_type, &held).await
}
