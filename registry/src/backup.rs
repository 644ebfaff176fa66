//! Backups, and the care of what is stored. All of it is safe beside a running registry.

mod directory;
pub mod export;
pub mod gc;
pub mod import;
pub mod verify;

use std::io;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use sha2::{Digest as _, Sha256};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use wardian_package::Digest;

use crate::blobs::{Blobs, Storage};
use crate::db::{Database, Location};

/// How many blobs are moved or checked at once.
const CONCURRENCY: usize = 8;

/// The options that name a registry's database and archives, as for `serve`.
#[derive(clap::Args)]
struct Place {
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    storage: Storage,
}

impl Place {
    async fn open(&self) -> Result<(Database, Blobs)> {
        let database = self.location.open_existing().await?;
        Ok((database, self.blobs()?))
    }

    fn blobs(&self) -> Result<Blobs> {
        self.storage.open(self.location.data.as_deref())
    }
}

/// A damaged blob is never copied, so it cannot replace a sound one.
async fn copy_blobs(
    names: impl IntoIterator<Item = Digest>,
    from: &Blobs,
    to: &Blobs,
) -> Result<()> {
    let copy = async |name| to.put_archive(name, read_blob(from, name).await?).await;
    let copy = async |name| copy(name).await.with_context(|| format!("cannot copy archive {name}"));
    stream::iter(names).map(copy).buffer_unordered(CONCURRENCY).try_collect().await
}

/// Reading fails at the end, unless the bytes have the hash that names them.
async fn read_blob(blobs: &Blobs, name: Digest) -> Result<impl AsyncRead + Unpin + use<>> {
    let chunks = match blobs.archive(name).await {
        Err(object_store::Error::NotFound { .. }) => anyhow::bail!("it is missing"),
        found => found?.into_stream(),
    };
    Ok(StreamReader::new(Box::pin(checked(chunks.map_err(io::Error::from), name))))
}

fn checked(
    chunks: impl Stream<Item = io::Result<Bytes>> + Unpin,
    name: Digest,
) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((chunks, Sha256::new()), move |(mut chunks, hash)| async move {
        match chunks.try_next().await? {
            Some(chunk) => Ok(Some((chunk.clone(), (chunks, hash.chain_update(chunk))))),
            None if hex::encode(hash.finalize()) == name.hex() => Ok(None),
            None => Err(io::Error::other("it is damaged")),
        }
    })
}
