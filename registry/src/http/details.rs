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
use wardian_package::{Entry, Kind, Manifest, ReleaseNotes, read_archive};
use wardian_syntax::{Diagnostic, Sources};

use super::{Need, PackagePath, ReleasePath, Route, Shared};
use crate::db::Details;
use crate::error::{Error, Result};
use crate::markdown;

/// A longer README or changelog is recorded up to here. The archive has all of it.
const DOCUMENT_BYTES: u64 = MIB;
/// The room for the other files that pages show. A fixed cost for each bounds their number.
const ALL_DOCUMENTS_BYTES: u64 = 4 * MIB;
const DOCUMENT_COST: u64 = 4096;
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
    let mut room = ALL_DOCUMENTS_BYTES;
    let read = read_archive(&mut *archive, |mut entry| {
        let document = match entry.path.as_str().to_lowercase().as_str() {
            "readme.md" | "readme" => &mut details.readme,
            "changelog.md" | "changelog" => &mut details.changelog,
            path if is_shown(path, kind) && entry.size + DOCUMENT_COST <= room => {
                room -= entry.size + DOCUMENT_COST;
                let bytes = entry.read_all()?;
                details.documents.insert(entry.path.as_str().to_owned(), text(&bytes));
                return files.keep(Entry { content: &mut bytes.as_slice(), ..entry });
            }
            _ => return files.keep(entry),
        };
        let mut bytes = Vec::new();
        entry.content.take(DOCUMENT_BYTES).read_to_end(&mut bytes)?;
        *document = Some(text(&bytes));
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
    let description = details.readme.as_deref().map(markdown::summary).unwrap_or_default();
    Ok(Details { interface: interface.map(Into::into), description, ..details })
}

/// Whether a page shows the file that has this path, in lower case.
fn is_shown(path: &str, kind: Kind) -> bool {
    match kind {
        Kind::Provider => path == Manifest::FILE,
        Kind::Module => {
            let is_code = path.ends_with(".tf") || path.ends_with(".tofu");
            path.ends_with("/readme.md") || path.ends_with(".rego") || (is_example(path) && is_code)
        }
    }
}

pub fn is_example(path: &str) -> bool {
    matches!(path.split('/').next(), Some("example" | "examples"))
}

/// PostgreSQL's text cannot hold a zero byte.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace('\0', "\u{fffd}")
}

fn located(error: &Diagnostic, sources: &Sources) -> String {
    let Some(span) = error.span else { return error.to_string() };
    let line = sources.position(span.file, span.start).line;
    format!("{} line {line}: {error}", sources.name(span.file))
}
