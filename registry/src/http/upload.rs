//! Takes in an archive without holding it in memory.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, timeout_at};
use wardian_package::{
    Digest, Kind, Manifest, ManifestError, ReleaseStatement, TreeError, limits, read_archive,
};

use crate::error::{Error, Result};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_UPLOAD: Duration = Duration::from_secs(600);

/// Copies a request's body to a file that has no name, so that not even a crash leaves it behind.
pub(super) async fn receive(body: Body, spool: &Path) -> Result<File> {
    let too_large = || Error::refused(StatusCode::PAYLOAD_TOO_LARGE, TreeError::ArchiveTooLarge);
    let too_slow = |_| Error::refused(StatusCode::REQUEST_TIMEOUT, "the upload is too slow");
    if body.size_hint().lower() > limits::ARCHIVE_BYTES {
        return Err(too_large());
    }
    let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(spool)?);
    let mut chunks = body.into_data_stream();
    let mut length = 0;
    let end = Instant::now() + LONGEST_UPLOAD;
    let deadline = || end.min(Instant::now() + LONGEST_PAUSE);
    while let Some(chunk) = timeout_at(deadline(), chunks.next()).await.map_err(too_slow)? {
        let chunk = chunk.map_err(|_| Error::invalid("the upload was cut short"))?;
        length += chunk.len() as u64;
        if length > limits::ARCHIVE_BYTES {
            return Err(too_large());
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(file.into_std().await)
}

/// Checks that the archive is safe, and is what was signed. Returns it rewound, with its hash.
pub(super) fn check(mut file: File, signed: &ReleaseStatement) -> Result<(File, Digest)> {
    let is_provider = signed.package.kind() == Kind::Provider;
    let (mut manifest, mut component) = (None, None);
    file.rewind()?;
    let read = read_archive(&mut file, |entry| {
        let (start, length) = match entry.path.as_str() {
            Manifest::FILE if is_provider => (&mut manifest, limits::MANIFEST_BYTES + 1),
            Manifest::COMPONENT_FILE if is_provider => (&mut component, 1024),
            _ => return Ok(()),
        };
        entry.content.take(length).read_to_end(start.insert(Vec::new())).map(drop)
    });
    let (tree, archive) =
        read.map_err(|error| Error::invalid(format_args!("bad archive: {error}")))?;
    if tree.digest() != signed.digest {
        let (found, signed) = (tree.digest(), signed.digest);
        return Err(Error::invalid(format_args!(
            "the archive's files have the digest {found}, but the signature is for {signed}"
        )));
    }
    if tree.files().next().is_none() {
        return Err(Error::invalid("the archive holds no files"));
    }
    if is_provider {
        let parts = manifest.zip(component).ok_or(ManifestError::Incomplete);
        let checked = parts.and_then(|(manifest, component)| {
            Manifest::check_component(&component)?;
            Manifest::requests(&manifest)
        });
        checked.map_err(|error| Error::invalid(format_args!("not a provider package: {error}")))?;
    }
    file.rewind()?;
    Ok((file, archive))
}
