//! The registry protocols of `tofu` and `terraform`, which Renovate and Dependabot speak too.

use axum::Json;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use wardian_package::{Kind, NativeRelease, PackageName};

use super::answer::{Document, Held};
use super::catalog::Entry;
use super::input::Segment;
use super::links::Permit;
use super::{FileName, Need, PackagePath, Parameters, ReleasePath, Route, Shared};
use crate::db::now;
use crate::error::{Error, Result};

const MODULE: &str = "modules/{namespace}/{name}/{system}";
const PROVIDER: &str = "providers/{namespace}/{name}";
/// Clients take an archive's format from the end of its name.
const MODULE_FILE: &str = "module.tar.gz";
const CHECKSUMS: &str = "SHA256SUMS";
const SIGNATURE: &str = "SHA256SUMS.sig";
const ONLY_WARDIAN: &str =
    "This component was published without a launcher. Only Wardian can run it.";

pub(super) fn routes() -> Vec<Route> {
    let discovery = async || {
        let (modules, providers) = ("/v1/modules/", "/v1/providers/");
        Json(json!({"modules.v1": modules, "providers.v1": providers, "wardian.v1": "/api/v1/",
                    "login.v1": super::login::service()}))
    };
    let mut routes = vec![
        Route::get("/.well-known/terraform.json", Need::Nothing, discovery)
            .summary("Tell a stock client where the protocols are")
            .answers(200, "Their paths"),
        Route::get(format!("/v1/{MODULE}/{{version}}/download"), Need::Reader, locate_module)
            .summary("Give a stock client a link to a module")
            .answers(204, "The link is in the X-Terraform-Get header"),
        Route::get(format!("/v1/{PROVIDER}/{{version}}"), Need::Reader, describe_provider)
            .summary("Tell Dependabot where a provider's source is")
            .answers(200, "The source's URL, if the publisher gave one"),
        Route::get(
            format!("/v1/{PROVIDER}/{{version}}/download/{{os}}/{{arch}}"),
            Need::Reader,
            locate_provider,
        )
        .summary("Give a stock client links to a native provider")
        .answers(200, "The links, the zip's hash and the publisher's OpenPGP key"),
    ];
    for package in [MODULE, PROVIDER] {
        routes.extend([
            Route::get(format!("/v1/{package}/versions"), Need::Reader, versions)
                .summary("List the versions that a stock client may install")
                .answers(200, "All but the yanked and the revoked"),
            Route::get(format!("/v1/files/{package}/{{version}}/{{file}}"), Need::SignedUrl, file)
                .summary("Follow a link")
                .query("expires", "When the link stops working, in Unix seconds")
                .query("signature", "The registry's signature of the link")
                .answers(200, "The file")
                .answers(403, "The link is not valid, or has expired"),
        ]);
    }
    routes
}

pub(super) fn version_list(
    package: &PackageName,
    entries: &[Entry],
    source: Option<&str>,
) -> anyhow::Result<Document> {
    let offered = entries.iter().filter(|entry| !entry.is_withdrawn);
    if package.kind() == Kind::Module {
        let versions: Value = offered.map(|entry| json!({"version": entry.version})).collect();
        let source = source.map_or_else(|| package.to_string(), str::to_owned);
        return Document::of(&json!({"modules": [{"source": source, "versions": versions}]}));
    }
    // Renovate needs to see versions with no zips. Beside others they are left out, since a
    // stock client would choose the highest and then find nothing to run.
    let is_native = entries.iter().any(|entry| entry.native.is_some());
    let describe = |entry: &Entry| {
        let native = entry.native.as_deref();
        let zips = native.iter().flat_map(|native| &native.zips);
        let platforms: Value = zips.map(|zip| json!({"os": zip.os, "arch": zip.arch})).collect();
        let protocols = native.map_or(&[][..], |native| &native.protocols);
        json!({"version": entry.version, "protocols": protocols, "platforms": platforms})
    };
    let versions: Value =
        offered.filter(|entry| entry.native.is_some() == is_native).map(describe).collect();
    let warnings = Vec::from_iter((!is_native).then_some(ONLY_WARDIAN));
    Document::of(&json!({"versions": versions, "warnings": warnings}))
}

async fn versions(
    State(registry): Shared,
    PackagePath(package): PackagePath,
    held: Held,
) -> Result<Response> {
    Ok(registry.listing(&package).await?.stock_versions.answer(&held))
}

async fn locate_module(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let found = registry.find_offered(&package, &version).await?;
    let linker = registry.links.to((&package, &version), &headers, now())?;
    // The client takes the checksum off the link, and checks the archive against it.
    let link = format!("{}&checksum={}", linker.link(MODULE_FILE), found.archive);
    Ok((StatusCode::NO_CONTENT, [(CACHE_CONTROL, "no-store")], [("x-terraform-get", link)]))
}

async fn describe_provider(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
) -> Result<Json<Value>> {
    let found = registry.find_offered(&package, &version).await?;
    Ok(Json(json!({"version": version, "source": found.listing.source.as_deref().unwrap_or("")})))
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    arch: String,
}

async fn locate_provider(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    Segment(Platform { os, arch }): Segment<Platform>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let found = registry.find_offered(&package, &version).await?;
    let native = found.native.as_ref();
    let native = native.ok_or_else(|| Error::refused(StatusCode::NOT_FOUND, ONLY_WARDIAN))?;
    let zip = native.zips.iter().find(|zip| zip.os == os && zip.arch == arch).ok_or_else(|| {
        Error::not_found(format_args!("zip of {package} {version} for that platform"))
    })?;
    let linker = registry.links.to((&package, &version), &headers, now())?;
    let (prefix, filename) =
        (NativeRelease::file_prefix(&package, &version), zip.file_name(&package, &version));
    let key =
        json!({"key_id": native.openpgp.key_id(), "ascii_armor": native.openpgp.armored_key()});
    let answer = json!({
        "protocols": native.protocols,
        "os": os,
        "arch": arch,
        "filename": filename,
        "download_url": linker.link(&filename),
        "shasum": zip.digest.hex(),
        "shasums_url": linker.link(&format!("{prefix}{CHECKSUMS}")),
        "shasums_signature_url": linker.link(&format!("{prefix}{SIGNATURE}")),
        "signing_keys": {"gpg_public_keys": [key]},
    });
    Ok(([(CACHE_CONTROL, "no-store")], Json(answer)))
}

async fn file(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    Segment(FileName { file }): Segment<FileName>,
    Parameters(permit): Parameters<Permit>,
    held: Held,
) -> Result<Response> {
    // First, so that nobody without a link learns what exists.
    registry.links.check((&package, &version), &permit, now())?;
    let found = registry.find_offered(&package, &version).await?;
    if package.kind() == Kind::Module && file == MODULE_FILE {
        return registry.send_release((found.id, found.archive), "application/gzip", &held).await;
    }
    let missing = || Error::not_found(format_args!("such file in {package} {version}"));
    let native = found.native.as_ref().ok_or_else(missing)?;
    let checksums = || native.checksums(&package, &version);
    let (media_type, bytes) = match file
        .strip_prefix(&NativeRelease::file_prefix(&package, &version))
    {
        Some(CHECKSUMS) => ("text/plain", checksums().into_bytes()),
        Some(SIGNATURE) => {
            ("application/pgp-signature", native.openpgp.detached(checksums().as_bytes()))
        }
        _ => {
            let zip = native.zips.iter().find(|zip| zip.file_name(&package, &version) == file);
            let zip = zip.ok_or_else(missing)?;
            return registry.send_release((found.id, zip.digest), "application/zip", &held).await;
        }
    };
    Ok(([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-store")], bytes).into_response())
}
