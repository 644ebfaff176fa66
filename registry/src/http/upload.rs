//! Takes in an archive without holding it in memory.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use wardian_package::{
    Digest, Kind, Manifest, ManifestError, NativeRelease, ReleaseStatement, limits, read_archive,
};

use crate::error::{Error, Result};

/// How many uploads are checked and stored at once, which bounds the memory that they take.
const TURNS: usize = 2;
/// Beyond its first allowance, an upload earns a second for every so many bytes.
const SLOWEST_BYTES_PER_SECOND: u64 = 16 * 1024;

pub struct Uploads {
    /// Where uploads wait until they have been checked.
    spool: PathBuf,
    longest_pause: Duration,
    turns: Arc<Semaphore>,
}

impl Uploads {
    pub fn new(spool: PathBuf, longest_pause: Duration) -> anyhow::Result<Self> {
        tempfile::tempfile_in(&spool).with_context(|| {
            format!("cannot keep uploads in {}; give --data or set TMPDIR", spool.display())
        })?;
        Ok(Self { spool, longest_pause, turns: Semaphore::new(TURNS).into() })
    }

    /// A file that has no name, so that not even a crash leaves it behind.
    pub fn scratch(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(&self.spool)?)
    }

    pub(super) async fn receive(&self, body: Body, limit: u64) -> Result<File> {
        let too_large = || {
            let reason =
                format!("the upload is past the size limit of {} MiB", limit / limits::MIB);
            Error::refused(StatusCode::PAYLOAD_TOO_LARGE, reason)
        };
        let too_slow = |_| Error::refused(StatusCode::REQUEST_TIMEOUT, "the upload is too slow");
        if body.size_hint().lower() > limit {
            return Err(too_large());
        }
        let mut file = tokio::fs::File::from_std(self.scratch()?);
        let mut chunks = body.into_data_stream();
        let (start, mut length) = (Instant::now(), 0);
        let deadline = |length| {
            let earned = Duration::from_secs(length / SLOWEST_BYTES_PER_SECOND);
            Instant::now().min(start + earned) + self.longest_pause
        };
        while let Some(chunk) =
            timeout_at(deadline(length), chunks.next()).await.map_err(too_slow)?
        {
            let chunk = chunk.map_err(|_| Error::invalid("the upload was cut short"))?;
            length += chunk.len() as u64;
            if length > limit {
                return Err(too_large());
            }
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }

    /// Waits for a turn, and runs a check off the serving threads. Keep the turn while storing.
    pub async fn in_turn<T: Send + 'static>(
        &self,
        check: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<(T, OwnedSemaphorePermit)> {
        // The turn travels with the work, which goes on even if the request is dropped.
        let turn = self.turns.clone().acquire_owned().await?;
        tokio::task::spawn_blocking(move || Ok((check()?, turn))).await?
    }
}

/// An archive that is safe, and is what was signed.
pub(super) struct Checked {
    /// Rewound.
    pub(super) file: File,
    pub(super) archive: Digest,
    pub(super) native: Option<NativeRelease>,
}

pub(super) fn check(mut file: File, signed: &ReleaseStatement) -> Result<Checked> {
    let is_provider = signed.package.kind() == Kind::Provider;
    let (mut manifest, mut component, mut native) = (None, None, None);
    file.rewind()?;
    let read = read_archive(&mut file, |entry| {
        let (start, length) = match entry.path.as_str() {
            Manifest::FILE if is_provider => (&mut manifest, limits::MANIFEST_BYTES + 1),
            Manifest::COMPONENT_FILE if is_provider => (&mut component, 1024),
            NativeRelease::FILE if is_provider => (&mut native, NativeRelease::FILE_BYTES),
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
    if native.as_ref().is_some_and(|json| tree.files().map(|file| file.1).ne([json.len() as u64])) {
        return Err(Error::invalid("a native provider's package holds only a small native.json"));
    }
    let native = native.map(|json| {
        let native = NativeRelease::from_json(&json)?;
        native.check(&signed.package, &signed.version).map(|()| native)
    });
    let native = native.transpose().map_err(Error::invalid)?;
    if is_provider && native.is_none() {
        let parts = manifest.zip(component).ok_or(ManifestError::Incomplete);
        let checked = parts.and_then(|(manifest, component)| {
            Manifest::check_component(&component)?;
            Manifest::requests(&manifest)
        });
        checked.map_err(|error| Error::invalid(format_args!("not a provider package: {error}")))?;
    }
    file.rewind()?;
    Ok(Checked { file, archive, native })
}
