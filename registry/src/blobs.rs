//! Archives, in an object store. Each is named by its hash, so a write can never change one.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::{GetResult, ObjectStore, ObjectStoreExt};
use tokio::io::{AsyncRead, AsyncWriteExt};
use wardian_package::Digest;

pub struct Blobs(Arc<dyn ObjectStore>);

impl Blobs {
    pub fn on_disk(dir: &Path) -> Result<Self> {
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(dir)?.with_fsync(true))))
    }

    /// Once this returns, the archive would survive a crash. Until then it is not visible at all.
    pub async fn put_archive(&self, name: Digest, mut bytes: impl AsyncRead + Unpin) -> Result<()> {
        let mut writer = BufWriter::new(self.0.clone(), location(name)).with_max_concurrency(1);
        if let Err(error) = tokio::io::copy(&mut bytes, &mut writer).await {
            writer.abort().await?;
            return Err(error.into());
        }
        Ok(writer.shutdown().await?)
    }

    pub async fn archive(&self, name: Digest) -> Result<GetResult> {
        Ok(self.0.get(&location(name)).await?)
    }
}

fn location(archive: Digest) -> object_store::path::Path {
    let hex = archive.hex();
    format!("archives/{}/{hex}.tar.gz", &hex[..2]).into()
}
