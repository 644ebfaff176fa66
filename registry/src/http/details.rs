//! Reads a release's interface and documents from its upload, and serves them.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::thread;

use anyhow::anyhow;
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use wardian_interface::{Files, STACK_BYTES};
use wardian_package::api::GuardOverride;
use wardian_package::limits::MIB;
use wardian_package::{Kind, ReleaseNotes, read_archive};
use wardian_syntax::{Diagnostic, Sources};

use super::{Need, PackagePath, ReleasePath, Route, Shared};
use crate::db::Details;
use crate::error::{Error, Result};

/// A longer README or changelog is recorded up to here. The archive has all of it.
const DOCUMENT_BYTES: u64 = MIB;
const LISTED_ERRORS: usize = 10;

pub(super) fn routes() -> Vec<Route> {
    Route::for_packages(|base| {
        vec![
            Route::get(format!("{base}/{{version}}/details"), Need::Reader, details)
                .summary("Show what was recorded about a version")
                .returns("Details")
                .answers(200, "The README, changelog, source URL, commit and interface"),
            Route::get(format!("{base}/overrides"), Need::Reader, overrides)
                .summary("List the versions that an owner let past the semver guard")
                .returns("GuardOverrideList")
                .answers(200, "Each version and its reason, lowest first"),
        ]
    })
}

async fn details(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
) -> Result<Json<Details>> {
    let details = registry.database.details(&package, &version).await?;
    details.map(Json).ok_or_else(|| Error::not_found(format_args!("{package} {version}")))
}

async fn overrides(
    State(registry): Shared,
    PackagePath(package): PackagePath,
) -> Result<Json<Vec<GuardOverride>>> {
    registry.listing(&package).await?;
    Ok(Json(registry.database.guard_overrides(&package).await?))
}

/// Blocks while it parses a checked archive, which it leaves rewound. Nothing in it is run.
pub(super) fn read(archive: &mut File, kind: Kind, notes: ReleaseNotes) -> Result<Details> {
    let (mut files, mut details) = (Files::new(kind), Details { notes, ..Details::default() });
    let read = read_archive(&mut *archive, |entry| {
        let document = match entry.path.as_str().to_lowercase().as_str() {
            "readme.md" | "readme" => &mut details.readme,
            "changelog.md" | "changelog" => &mut details.changelog,
            _ => return files.keep(entry),
        };
        let mut bytes = Vec::new();
        entry.content.take(DOCUMENT_BYTES).read_to_end(&mut bytes)?;
        // PostgreSQL's text cannot hold a zero byte.
        let text = String::from_utf8_lossy(&bytes);
        *document = Some(text.trim_start_matches('\u{feff}').replace('\0', "\u{fffd}"));
        Ok(())
    });
    read.map_err(|error| Error::invalid(format_args!("bad archive: {error}")))?;
    archive.rewind()?;

    let parsing = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        let sources = Sources::default();
        files.interface(Path::new("."), &sources).map_err(|errors| {
            let lines = errors.iter().take(LISTED_ERRORS).map(|error| located(error, &sources));
            Error::refused(StatusCode::BAD_REQUEST, lines.collect::<Vec<_>>().join("\n"))
        })
    })?;
    let interface = parsing.join().map_err(|_| anyhow!("reading an interface panicked"))??;
    Ok(Details { interface: interface.map(Into::into), ..details })
}

fn located(error: &Diagnostic, sources: &Sources) -> String {
    let Some(span) = error.span else { return error.to_string() };
    let line = sources.position(span.file, span.start).line;
    format!("{} line {line}: {error}", sources.name(span.file))
}
