//! Objects in S3, and in the stores that imitate it more or less well.

use std::thread;

use bytes::Bytes;
use serde::Deserialize;
use wardian_cloud::{Error, Request, Settings, aws, escape};
use wardian_net::Method;
use wardian_state::Version;

use crate::digest::{key_headers, md5_base64, sha256_base64};
use crate::objects::{
    Expected, Headers, JSON, Object, Objects, after, paged, timestamp, unless_missing,
};
use crate::place::Trouble;

pub const LOCK_SUFFIX: &str = ".tflock";
const RETRIES: u32 = 4;
const KEY_HEADERS: [&str; 3] = [
    "x-amz-server-side-encryption-customer-algorithm",
    "x-amz-server-side-encryption-customer-key",
    "x-amz-server-side-encryption-customer-key-md5",
];

pub struct Bucket {
    pub inner: aws::Bucket,
    /// Sent with reads as well as writes.
    customer_key: Headers,
    on_write: Headers,
    state_tags: Headers,
    lock_tags: Headers,
    has_checksums: bool,
}

impl Bucket {
    pub fn new(session: aws::Session, name: &str, settings: &Settings) -> Result<Self, Error> {
        settings.exclusive("kms_key_id", "sse_customer_key")?;
        let key = settings.text("sse_customer_key");
        let key = key_headers("sse_customer_key", key, KEY_HEADERS, md5_base64)?;
        let (mut customer_key, mut on_write) = (Headers::new(), Headers::new());
        // Without `encrypt`, stock clients ignore both keys, and could not read what used one.
        match (settings.flag("encrypt"), settings.text("kms_key_id")) {
            (false, _) => {}
            (true, Some(id)) => on_write.extend([
                ("x-amz-server-side-encryption", "aws:kms".into()),
                ("x-amz-server-side-encryption-aws-kms-key-id", id.into()),
            ]),
            (true, None) if !key.is_empty() => customer_key = key,
            (true, None) => on_write.push(("x-amz-server-side-encryption", "AES256".into())),
        }
        on_write.extend(settings.text("acl").map(|acl| ("x-amz-acl", acl.into())));
        Ok(Self {
            inner: aws::Bucket::new(session, name, settings.flag("use_path_style"))?,
            customer_key,
            on_write,
            state_tags: tagging(&settings.map("state_tags")),
            lock_tags: tagging(&settings.map("lock_tags")),
            has_checksums: !settings.flag("skip_s3_checksum"),
        })
    }

    pub fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.inner.name)
    }

    fn object(&self, method: Method, key: &str) -> Request {
        self.inner.request(method, key).headers(&self.customer_key)
    }

    /// One write, with no way around a store that cannot check its condition.
    pub fn put_strictly(
        &self,
        key: &str,
        bytes: Bytes,
        expected: &Expected,
    ) -> Result<Expected, Trouble> {
        let tags = if key.ends_with(LOCK_SUFFIX) { &self.lock_tags } else { &self.state_tags };
        let mut request = self.object(Method::PUT, key).headers(&self.on_write).headers(tags);
        if self.has_checksums {
            request = request.header("x-amz-checksum-sha256", sha256_base64(&bytes));
        }
        let request = request.headers(&expected.headers()).body(JSON, bytes);
        let mut retried = 0;
        loop {
            match self.inner.send(request.clone())?.ok() {
                Ok(answer) => return Ok(Expected::tagged(answer.header("etag"))),
                // Two conditional writes overlapped, and S3 asks for another try.
                Err(error) if error.status() == Some(409) && retried < RETRIES => {}
                Err(error) if error.status() == Some(412) || error.has_code("NoSuchKey") => {
                    return Err(Trouble::Conflict);
                }
                Err(error) => return Err(error.into()),
            }
            thread::sleep(wardian_net::backoff(retried, None));
            retried += 1;
        }
    }

    /// A delete that is sent again must not remove what another run has put there since. Few
    /// stores check a delete's condition, so this looks before each further try.
    pub fn delete_if(&self, key: &str, expected: &Expected) -> Result<(), Trouble> {
        let mut retried = 0;
        loop {
            let sent = self.inner.send(self.inner.request(Method::DELETE, key).once());
            let Err(error) = sent.and_then(|answer| unless_missing(answer, "NoSuchKey")) else {
                return Ok(());
            };
            if retried == RETRIES || error.status().is_some_and(|status| status < 429) {
                return Err(error.into());
            }
            thread::sleep(wardian_net::backoff(retried, None));
            retried += 1;
            if Expected::as_found(self.get(key)?.as_ref()) != *expected {
                return Ok(());
            }
        }
    }
}

impl Objects for Bucket {
    fn get(&self, key: &str) -> Result<Option<Object>, Trouble> {
        let answer = unless_missing(self.inner.send(self.object(Method::GET, key))?, "NoSuchKey")?;
        Ok(answer.map(|answer| Object::new(answer, "etag")))
    }

    /// Some stores reject conditions, and some fail ones that hold. There, looking first is the
    /// most that can be done.
    fn put(&self, key: &str, bytes: Bytes, expected: &Expected) -> Result<Expected, Trouble> {
        match self.put_strictly(key, bytes.clone(), expected) {
            Err(trouble)
                if *expected != Expected::Anything && may_be_about_conditions(&trouble) =>
            {
                if Expected::as_found(self.get(key)?.as_ref()) != *expected {
                    return Err(Trouble::Conflict);
                }
                self.put_strictly(key, bytes, &Expected::Anything)
            }
            outcome => outcome,
        }
    }

    fn delete(&self, key: &str) -> Result<(), Trouble> {
        Ok(unless_missing(self.inner.send(self.inner.request(Method::DELETE, key))?, "NoSuchKey")
            .map(drop)?)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>, Trouble> {
        let keys = paged(|marker: Option<String>| {
            let request =
                self.inner.request(Method::GET, "").query("list-type", "2").query("prefix", prefix);
            let page: Listing =
                self.inner.send(request.query_if("continuation-token", marker))?.ok()?.xml()?;
            let (mut keys, mut next) = (Vec::new(), None);
            for entry in page.entries {
                match entry {
                    Entry::Contents(item) => keys.push(item.key),
                    Entry::NextContinuationToken(token) if !token.is_empty() => next = Some(token),
                    _ => {}
                }
            }
            Ok((keys, next))
        })?;
        Ok(after(prefix, keys))
    }

    fn versions(&self, key: &str) -> Result<Vec<Version>, Trouble> {
        paged(|marker: Option<String>| {
            let request =
                self.inner.request(Method::GET, "").query("versions", "").query("prefix", key);
            let request = request.query_if("key-marker", marker.as_ref().map(|_| key));
            let page: Listing =
                self.inner.send(request.query_if("version-id-marker", marker))?.ok()?.xml()?;
            // The key sorts before all others that start with it, such as the lock's.
            let (mut versions, mut is_more, mut last_key, mut last_id) =
                (Vec::new(), false, None, None);
            for entry in page.entries {
                match entry {
                    Entry::Version(it) if it.key == key => versions.push(Version {
                        written: timestamp(&it.last_modified)?,
                        id: it.version_id,
                        size: it.size,
                    }),
                    Entry::IsTruncated(flag) => is_more = flag,
                    Entry::NextKeyMarker(marker) => last_key = Some(marker),
                    Entry::NextVersionIdMarker(marker) => last_id = Some(marker),
                    _ => {}
                }
            }
            Ok((versions, last_id.filter(|_| is_more && last_key.as_deref() == Some(key))))
        })
    }

    fn get_version(&self, key: &str, id: &str) -> Result<Vec<u8>, Trouble> {
        Ok(self.inner.send(self.object(Method::GET, key).query("versionId", id))?.ok()?.body)
    }
}

fn may_be_about_conditions(trouble: &Trouble) -> bool {
    match trouble {
        Trouble::Cloud(error) => matches!(error.status(), Some(400 | 501)),
        other => matches!(other, Trouble::Conflict),
    }
}

fn tagging(tags: &[(&str, &str)]) -> Headers {
    let pairs: Vec<_> =
        tags.iter().map(|(key, value)| format!("{}={}", escape(key), escape(value))).collect();
    if pairs.is_empty() { Vec::new() } else { vec![("x-amz-tagging", pairs.join("&"))] }
}

/// Versions and delete markers come mixed, so a page is read as a sequence.
#[derive(Deserialize)]
struct Listing {
    #[serde(rename = "$value", default)]
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
enum Entry {
    Contents(Item),
    Version(Item),
    IsTruncated(bool),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Item {
    key: String,
    version_id: String,
    last_modified: String,
    size: u64,
}
