//! Archives, in an object store. Each is named by its hash, so a write can never change one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::buffered::BufWriter;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, GetResult, ObjectStore, ObjectStoreExt, RetryConfig};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::io::{AsyncRead, AsyncWriteExt};
use url::Url;
use wardian_package::Digest;
use wardian_package::limits::MIB;

/// The directory of the store that holds every archive.
pub const PREFIX: &str = "archives";

/// Up to this size an archive is read whole. Larger ones are streamed in pieces of this size.
const SMALL_BYTES: u64 = 128 * 1024;
const CACHE_BYTES: u64 = 24 * MIB;
/// The smallest part that S3 takes in an upload of several.
const PART_BYTES: usize = 5 * MIB as usize;

#[derive(Clone, clap::Args)]
pub struct Storage {
    /// Where archives are kept: s3://BUCKET[/PREFIX], gs://..., az://... or a directory
    /// [default: the data directory]
    #[arg(long = "storage", id = "storage", value_name = "URL", env = "WARDIAN_REGISTRY_STORAGE")]
    #[arg(hide_env_values = true)]
    place: Option<String>,
}

impl Storage {
    pub fn open(&self, data: Option<&Path>) -> Result<Blobs> {
        match (&self.place, data) {
            (Some(place), _) => Blobs::open(place),
            (None, Some(data)) => Blobs::on_disk(data),
            (None, None) => bail!("say where the archives are, with --storage URL or --data DIR"),
        }
    }
}

pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    shortcut: Shortcut,
}

/// How a download avoids the cost of going through the object store.
enum Shortcut {
    /// The file is opened directly, and the kernel does the caching.
    Disk(PathBuf),
    Memory(Cache<Digest, Bytes, BySize>),
}

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Bytes> for BySize {
    fn weight(&self, _: &Digest, bytes: &Bytes) -> u64 {
        bytes.len() as u64 + 128
    }
}

pub enum Download {
    Whole(Bytes),
    Streamed { size: u64, chunks: BoxStream<'static, io::Result<Bytes>> },
}

impl Blobs {
    /// `place` is a bucket's URL or a directory. Credentials come from the cloud's own variables.
    pub fn open(place: &str) -> Result<Self> {
        if !place.contains("://") {
            return Self::on_disk(place.as_ref());
        }
        // The text is not repeated in errors, since it might hold a secret.
        let url = Url::parse(place).context("the storage URL is malformed")?;
        ensure!(
            url.password().is_none() && url.query().is_none(),
            "the storage URL takes no credentials or options; set them in the environment"
        );
        let prefix = object_store::path::Path::from_url_path(url.path())?;
        let store = bucket(&url).with_context(|| format!("cannot use the storage {url}"))?;
        let cache = Cache::with_weighter(10_000, CACHE_BYTES, BySize);
        let store = Arc::new(PrefixStore::new(store, prefix));
        Ok(Self { store, shortcut: Shortcut::Memory(cache) })
    }

    pub fn on_disk(dir: &Path) -> Result<Self> {
        let context = || format!("cannot keep archives in {}", dir.display());
        std::fs::create_dir_all(dir).with_context(context)?;
        let store = LocalFileSystem::new_with_prefix(dir).with_context(context)?.with_fsync(true);
        Ok(Self { store: Arc::new(store), shortcut: Shortcut::Disk(dir.to_owned()) })
    }

    pub fn store(&self) -> &dyn ObjectStore {
        &*self.store
    }

    /// Once this returns, the archive would survive a crash. Until then it is not visible at all.
    pub async fn put_archive(&self, name: Digest, mut bytes: impl AsyncRead + Unpin) -> Result<()> {
        let writer = BufWriter::with_capacity(self.store.clone(), location(name), PART_BYTES);
        let mut writer = writer.with_max_concurrency(1);
        if let Err(error) = tokio::io::copy(&mut bytes, &mut writer).await {
            writer.abort().await?;
            return Err(error.into());
        }
        Ok(writer.shutdown().await?)
    }

    pub async fn archive(&self, name: Digest) -> object_store::Result<GetResult> {
        self.store.get(&location(name)).await
    }

    /// `None` for an archive that is not there.
    pub async fn size(&self, name: Digest) -> Result<Option<u64>> {
        match self.store.head(&location(name)).await {
            Ok(found) => Ok(Some(found.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn download(&self, name: Digest) -> Result<Download> {
        match &self.shortcut {
            Shortcut::Disk(dir) => from_disk(&dir.join(key(name)))
                .with_context(|| format!("cannot read the archive {name}")),
            Shortcut::Memory(cache) => match cache.get(&name) {
                Some(bytes) => Ok(Download::Whole(bytes)),
                None => Box::pin(self.fetch(name, cache)).await,
            },
        }
    }

    async fn fetch(&self, name: Digest, cache: &Cache<Digest, Bytes, BySize>) -> Result<Download> {
        let found = self.archive(name).await?;
        let size = found.meta.size;
        if size > SMALL_BYTES {
            let chunks = found.into_stream().map_err(io::Error::from).boxed();
            return Ok(Download::Streamed { size, chunks });
        }
        // A copy, or the cache would keep the connection's far larger buffer alive.
        let bytes = Bytes::copy_from_slice(&found.bytes().await?);
        // A damaged archive is not kept, so that mending it takes effect.
        if Digest::of(&bytes) == name {
            cache.insert(name, bytes.clone());
        }
        Ok(Download::Whole(bytes))
    }

    /// Fails if the store is out of reach, or refuses the credentials.
    pub async fn ping(&self) -> Result<()> {
        match &self.shortcut {
            Shortcut::Disk(dir) => drop(tokio::fs::read_dir(dir).await?),
            // A listing, since a missing bucket and a missing object answer a read alike.
            Shortcut::Memory(_) => {
                drop(self.store.list_with_delimiter(Some(&"ping".into())).await?)
            }
        }
        Ok(())
    }
}

/// Reads on the calling thread, as web servers do: handing a piece to another thread costs more
/// than reading it from the kernel's cache.
fn from_disk(path: &Path) -> io::Result<Download> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut piece_at = move |start: u64| {
        let mut bytes = vec![0; SMALL_BYTES.min(size - start) as usize];
        file.read_exact(&mut bytes).map(|()| Bytes::from(bytes))
    };
    if size <= SMALL_BYTES {
        return piece_at(0).map(Download::Whole);
    }
    let pieces = (0..size).step_by(SMALL_BYTES as usize).map(piece_at);
    Ok(Download::Streamed { size, chunks: futures::stream::iter(pieces).boxed() })
}

fn bucket(url: &Url) -> Result<Box<dyn ObjectStore>> {
    wardian_net::choose_crypto();
    // A client waits meanwhile, so the library's three minutes of retries are too many.
    let retry_timeout = Duration::from_secs(10);
    let retry = RetryConfig { max_retries: 3, retry_timeout, ..RetryConfig::default() };
    macro_rules! build {
        ($builder:ty, $key:ident) => {
            // A download goes at its client's pace, so it is the pauses that are limited.
            <$builder>::from_env()
                .with_url(url.as_str())
                .with_retry(retry)
                .with_config($key::Client(ClientConfigKey::Timeout), "1h")
                .with_config($key::Client(ClientConfigKey::ReadTimeout), "60s")
                .build()?
        };
    }
    Ok(match url.scheme() {
        "s3" => Box::new(build!(AmazonS3Builder, AmazonS3ConfigKey)),
        "gs" => Box::new(build!(GoogleCloudStorageBuilder, GoogleConfigKey)),
        "az" => Box::new(build!(MicrosoftAzureBuilder, AzureConfigKey)),
        _ => bail!("write s3://BUCKET, gs://BUCKET, az://CONTAINER, or a directory's path"),
    })
}

pub fn location(archive: Digest) -> object_store::path::Path {
    key(archive).into()
}

fn key(archive: Digest) -> String {
    let hex = archive.hex();
    format!("{PREFIX}/{}/{hex}", &hex[..2])
}
