//! Blobs in one container.

use std::collections::HashMap;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Deserialize;
use wardian_cloud::{Answer, Error, Request, Settings, azure};
use wardian_net::Method;
use wardian_state::Version;

use crate::digest::{key_headers, sha256_base64};
use crate::objects::{
    Expected, Headers, JSON, Object, Objects, after, paged, timestamp, unless_missing,
};
use crate::place::Trouble;

const LEASE_GONE: [&str; 3] =
    ["LeaseIdMismatchWithBlobOperation", "LeaseLost", "LeaseNotPresentWithBlobOperation"];
const KEY_HEADERS: [&str; 3] =
    ["x-ms-encryption-algorithm", "x-ms-encryption-key", "x-ms-encryption-key-sha256"];
const CURRENT: &str = "current";
const SNAPSHOT: &str = "snapshot-";

pub struct Container {
    pub session: azure::Session,
    pub name: String,
    /// This process's leases, by blob. Each request for such a blob names its lease.
    pub leases: Mutex<HashMap<String, String>>,
    key_headers: Headers,
    scope: Headers,
}

impl Container {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        settings.exclusive("customer_provided_key", "encryption_scope")?;
        let key = settings.text("customer_provided_key");
        let key_headers = key_headers("customer_provided_key", key, KEY_HEADERS, sha256_base64)?;
        let scope =
            settings.text("encryption_scope").map(|name| ("x-ms-encryption-scope", name.into()));
        Ok(Self {
            session: azure::Session::new(settings)?,
            name: settings.required("container_name")?.into(),
            leases: Mutex::default(),
            key_headers,
            scope: scope.into_iter().collect(),
        })
    }

    pub fn plain_request(&self, method: Method, key: &str) -> Result<Request, Error> {
        self.session.request(method, &format!("{}/{key}", self.name))
    }

    /// With the blob's lease and its encryption key.
    pub fn request(&self, method: Method, key: &str) -> Result<Request, Error> {
        let lease = self.leases.lock().get(key).map(|id| ("x-ms-lease-id", id.clone()));
        let request = self.plain_request(method, key)?.headers(lease.as_slice());
        Ok(match request.method {
            Method::DELETE => request,
            Method::PUT => request.headers(&self.key_headers).headers(&self.scope),
            _ => request.headers(&self.key_headers),
        })
    }

    pub fn fetch(&self, method: Method, key: &str) -> Result<Option<Answer>, Trouble> {
        unless_missing(self.session.send(self.request(method, key)?)?, "BlobNotFound")
            .map_err(trouble)
    }

    pub fn change(&self, request: Request) -> Result<Answer, Trouble> {
        self.session.send(request)?.ok().map_err(trouble)
    }

    pub fn upload(
        &self,
        key: &str,
        bytes: Bytes,
        expected: &Expected,
        metadata: &[(String, String)],
    ) -> Result<Expected, Trouble> {
        let request = self.request(Method::PUT, key)?.header("x-ms-blob-type", "BlockBlob");
        let answer =
            self.change(request.headers(metadata).headers(&expected.headers()).body(JSON, bytes))?;
        Ok(Expected::tagged(answer.header("etag")))
    }

    fn blobs(&self, prefix: &str, include: Option<&str>) -> Result<Vec<Blob>, Trouble> {
        paged(|marker: Option<String>| {
            let request =
                self.session.request(Method::GET, &self.name)?.query("restype", "container");
            let request =
                request.query("comp", "list").query("prefix", prefix).query_if("include", include);
            let page: Listing =
                self.session.send(request.query_if("marker", marker))?.ok()?.xml()?;
            Ok((page.blobs.blob, Some(page.next_marker).filter(|marker| !marker.is_empty())))
        })
    }
}

impl Objects for Container {
    fn get(&self, key: &str) -> Result<Option<Object>, Trouble> {
        Ok(self.fetch(Method::GET, key)?.map(|answer| Object::new(answer, "etag")))
    }

    fn put(&self, key: &str, bytes: Bytes, expected: &Expected) -> Result<Expected, Trouble> {
        self.upload(key, bytes, expected, &[])
    }

    fn delete(&self, key: &str) -> Result<(), Trouble> {
        let request = self.request(Method::DELETE, key)?.header("x-ms-delete-snapshots", "include");
        unless_missing(self.session.send(request)?, "BlobNotFound").map_err(trouble)?;
        self.leases.lock().remove(key);
        Ok(())
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>, Trouble> {
        Ok(after(prefix, self.blobs(prefix, None)?.into_iter().map(|blob| blob.name)))
    }

    /// The account's versions if it keeps them, and snapshots.
    fn versions(&self, key: &str) -> Result<Vec<Version>, Trouble> {
        let mut blobs = self.blobs(key, Some("snapshots,versions"))?;
        blobs.retain(|blob| blob.name == key && blob.properties.size > 0);
        // Times in this form sort as text, and the blob itself has none unless it is versioned.
        blobs.sort_by_key(|blob| {
            blob.time().map_or((true, String::new()), |time| (false, time.into()))
        });
        blobs.reverse();
        // Each lock and unlock makes a version with the same contents.
        blobs.dedup_by(|older, newer| {
            !newer.properties.md5.is_empty() && older.properties.md5 == newer.properties.md5
        });
        let version = |blob: Blob| {
            let written = timestamp(&blob.properties.last_modified)?;
            let id = blob.snapshot.map(|time| format!("{SNAPSHOT}{time}")).or(blob.version_id);
            Ok(Version {
                id: id.unwrap_or_else(|| CURRENT.into()),
                written,
                size: blob.properties.size,
            })
        };
        blobs.into_iter().map(version).collect()
    }

    fn get_version(&self, key: &str, id: &str) -> Result<Vec<u8>, Trouble> {
        let request = self.plain_request(Method::GET, key)?.headers(&self.key_headers);
        let request = match id.strip_prefix(SNAPSHOT) {
            Some(time) => request.query("snapshot", time),
            None => request.query_if("versionid", (id != CURRENT).then_some(id)),
        };
        Ok(self.session.send(request)?.ok()?.body)
    }
}

fn trouble(error: Error) -> Trouble {
    if LEASE_GONE.iter().any(|code| error.has_code(code)) {
        Trouble::LockLost
    } else if error.has_code("LeaseIdMissing") {
        Trouble::Locked(None)
    } else if error.has_code("ConditionNotMet") || error.has_code("BlobAlreadyExists") {
        Trouble::Conflict
    } else {
        error.into()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Listing {
    blobs: Blobs,
    next_marker: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Blobs {
    blob: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: String,
    snapshot: Option<String>,
    version_id: Option<String>,
    properties: Properties,
}

impl Blob {
    fn time(&self) -> Option<&str> {
        self.snapshot.as_deref().or(self.version_id.as_deref())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    last_modified: String,
    #[serde(rename = "Content-Length")]
    size: u64,
    #[serde(rename = "Content-MD5")]
    md5: String,
}
