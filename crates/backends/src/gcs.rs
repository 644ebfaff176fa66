//! The `gcs` backend.

use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use wardian_cloud::{Answer, Error, Request, Setting, Settings, google};
use wardian_net::Method;
use wardian_state::{LockInfo, Version, Workspace};

use crate::digest::{key_headers, sha256_base64};
use crate::locks::{self, Pulse};
use crate::objects::{
    Expected, Headers, JSON, Object, Objects, Stored, after, check_key, inside, join, paged,
    timestamp,
};
use crate::place::Trouble;
use crate::store::{Shelf, Slot};
use crate::{Kind, Service};

pub const KIND: Kind = Kind { name: "gcs", settings: &[SETTINGS, google::SETTINGS], open };

const SETTINGS: &[Setting] = &[
    Setting::text("bucket"),
    Setting::text("prefix"),
    Setting::text("encryption_key").env(&["GOOGLE_ENCRYPTION_KEY"]),
    Setting::text("kms_encryption_key").env(&["GOOGLE_KMS_ENCRYPTION_KEY"]),
];

const STATE_SUFFIX: &str = ".tfstate";
const LOCK_SUFFIX: &str = ".tflock";
const KEY_HEADERS: [&str; 3] =
    ["x-goog-encryption-algorithm", "x-goog-encryption-key", "x-goog-encryption-key-sha256"];

struct Gcs {
    bucket: Arc<Bucket>,
    prefix: String,
}

fn open(settings: Settings) -> Result<Box<dyn Service>, Error> {
    settings.exclusive("encryption_key", "kms_encryption_key")?;
    let name = settings.required("bucket")?.to_owned();
    let prefix = join(&[settings.text("prefix").unwrap_or_default()]);
    check_key("prefix", &prefix)?;
    let key = settings.path_or_contents("encryption_key")?;
    let key_headers = key_headers("encryption_key", key.as_deref(), KEY_HEADERS, sha256_base64)?;
    let kms_key = settings.text("kms_encryption_key").map(String::from);
    let bucket = Bucket { session: google::Session::new(&settings)?, name, key_headers, kms_key };
    Ok(Box::new(Gcs { bucket: Arc::new(bucket), prefix }))
}

impl Gcs {
    fn key(&self, workspace: &Workspace, suffix: &str) -> String {
        join(&[&self.prefix, &format!("{workspace}{suffix}")])
    }
}

impl Service for Gcs {
    fn location(&self, workspace: &Workspace) -> String {
        self.bucket.location(&self.key(workspace, STATE_SUFFIX))
    }

    fn site(&self) -> String {
        self.bucket.session.objects_url("").origin().ascii_serialization()
    }

    fn workspaces(&self) -> Result<Vec<String>, Trouble> {
        let names = self.bucket.list(&inside(&self.prefix))?;
        Ok(names.iter().filter_map(|name| Some(name.strip_suffix(STATE_SUFFIX)?.into())).collect())
    }

    fn delete(&self, workspace: &Workspace) -> Result<(), Trouble> {
        self.bucket.delete(&self.key(workspace, STATE_SUFFIX))
    }

    fn slot(&self, workspace: &Workspace) -> Box<dyn Slot> {
        let key = self.key(workspace, STATE_SUFFIX);
        Box::new(State {
            bucket: self.bucket.clone(),
            lock_key: self.key(workspace, LOCK_SUFFIX),
            lock: None,
            pulse: Pulse::default(),
            stored: Stored::new(&self.bucket, key),
        })
    }
}

struct Bucket {
    session: google::Session,
    name: String,
    key_headers: Headers,
    kms_key: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Page {
    items: Vec<Item>,
    next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Item {
    name: String,
    generation: String,
    size: String,
    time_created: String,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    heartbeat: Option<String>,
}

impl Bucket {
    fn location(&self, key: &str) -> String {
        format!("gs://{}/{key}", self.name)
    }

    fn object(&self, method: Method, key: &str) -> Request {
        Request::new(method, self.session.object_url(&self.name, key))
    }

    /// Stock clients keep the lock without the state's keys.
    fn with_key(&self, key: &str, request: Request) -> Request {
        if key.ends_with(LOCK_SUFFIX) { request } else { request.headers(&self.key_headers) }
    }

    fn download(&self, key: &str) -> Request {
        self.with_key(key, self.object(Method::GET, key).query("alt", "media"))
    }

    /// `None` if the object is missing, or has another generation than the request names.
    fn send_if_present(&self, request: Request) -> Result<Option<Answer>, Error> {
        let answer = self.session.send(request)?;
        if matches!(answer.status.as_u16(), 404 | 412) { Ok(None) } else { answer.ok().map(Some) }
    }

    fn items(&self, prefix: &str, with_versions: bool) -> Result<Vec<Item>, Trouble> {
        paged(|token: Option<String>| {
            let request = Request::new(Method::GET, self.session.objects_url(&self.name));
            let request = request
                .query("prefix", prefix)
                .query("delimiter", "/")
                .query_if("pageToken", token);
            let page: Page = self
                .session
                .send(request.query_if("versions", with_versions.then_some("true")))?
                .ok()?
                .json()?;
            Ok((page.items, page.next_page_token.filter(|token| !token.is_empty())))
        })
    }
}

impl Objects for Bucket {
    fn get(&self, key: &str) -> Result<Option<Object>, Trouble> {
        let answer = self.session.send(self.download(key))?;
        if answer.status != 404 {
            return Ok(Some(Object::new(answer.ok()?, "x-goog-generation")));
        }
        // A missing bucket has the same status, and only fails a listing.
        let is_certain = String::from_utf8_lossy(&answer.body).contains("No such object");
        if is_certain { Ok(None) } else { self.items(key, false).map(|_| None) }
    }

    fn put(&self, key: &str, bytes: Bytes, expected: &Expected) -> Result<Expected, Trouble> {
        let generation = match expected {
            Expected::Anything => None,
            Expected::Nothing => Some("0"),
            Expected::Tagged(generation) => Some(generation.as_str()),
        };
        let request = Request::new(Method::POST, self.session.upload_url(&self.name))
            .query("uploadType", "media")
            .query("name", key)
            .query_if("ifGenerationMatch", generation)
            .query_if("kmsKeyName", self.kms_key.as_ref().filter(|_| !key.ends_with(LOCK_SUFFIX)));
        let answer = self.session.send(self.with_key(key, request).body(JSON, bytes))?;
        if answer.status == 412 {
            return Err(Trouble::Conflict);
        }
        Ok(Expected::Tagged(answer.ok()?.json::<Item>()?.generation))
    }

    fn delete(&self, key: &str) -> Result<(), Trouble> {
        Ok(self.send_if_present(self.object(Method::DELETE, key)).map(drop)?)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>, Trouble> {
        Ok(after(prefix, self.items(prefix, false)?.into_iter().map(|item| item.name)))
    }

    fn versions(&self, key: &str) -> Result<Vec<Version>, Trouble> {
        // A listing has the oldest first.
        let own = self.items(key, true)?.into_iter().filter(|item| item.name == key).rev();
        let version = |item: Item| {
            let size = item.size.parse().unwrap_or_default();
            Ok(Version { written: timestamp(&item.time_created)?, id: item.generation, size })
        };
        own.map(version).collect()
    }

    fn get_version(&self, key: &str, id: &str) -> Result<Vec<u8>, Trouble> {
        Ok(self.session.send(self.download(key).query("generation", id))?.ok()?.body)
    }
}

struct State {
    bucket: Arc<Bucket>,
    lock_key: String,
    /// The generation of this run's lock.
    lock: Option<String>,
    pulse: Pulse,
    stored: Stored<Bucket>,
}

impl State {
    fn lock_request(&self, method: Method, generation: &str) -> Request {
        self.bucket.object(method, &self.lock_key).query("ifGenerationMatch", generation)
    }

    /// The lock's description and its generation, which is the ID that stock clients go by.
    fn holder(&self) -> Result<Option<(LockInfo, String)>, Trouble> {
        let Some(answer) =
            self.bucket.send_if_present(self.bucket.object(Method::GET, &self.lock_key))?
        else {
            return Ok(None);
        };
        let Item { generation, metadata, .. } = answer.json()?;
        let description = self.lock_request(Method::GET, &generation).query("alt", "media");
        let described = |answer: Answer| LockInfo {
            heartbeat: metadata.heartbeat,
            ..locks::decode(&answer.body)
        };
        Ok(self.bucket.send_if_present(description)?.map(|answer| (described(answer), generation)))
    }

    fn release(&self, generation: &str) -> Result<(), Trouble> {
        Ok(self.bucket.send_if_present(self.lock_request(Method::DELETE, generation)).map(drop)?)
    }
}

impl Slot for State {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let description =
            locks::encode(&locks::without_heartbeat(info, &self.bucket.location(&self.lock_key)));
        self.lock =
            Some(match self.bucket.put(&self.lock_key, description.into(), &Expected::Nothing) {
                Ok(Expected::Tagged(generation)) => generation,
                Ok(_) | Err(Trouble::Conflict) => match self.holder()? {
                    Some((holder, generation)) if holder.id == info.id => generation,
                    other => {
                        return Err(Trouble::Locked(
                            other.map(|(holder, id)| Box::new(LockInfo { id, ..holder })),
                        ));
                    }
                },
                Err(trouble) => return Err(trouble),
            });
        _ = self.heartbeat(info);
        Ok(())
    }

    /// The time goes in the metadata, since new contents would give the lock another ID.
    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let Some(generation) = &self.lock else { return Ok(()) };
        if self.pulse.is_due() {
            self.pulse.mark();
            let change = json!({"metadata": {"heartbeat": info.heartbeat}}).to_string();
            let request = self.lock_request(Method::PATCH, generation).body(JSON, change);
            if let Ok(Some(_)) = self.bucket.send_if_present(request) {
                return Ok(());
            }
        }
        let found = self.bucket.send_if_present(self.lock_request(Method::GET, generation))?;
        found.map(drop).ok_or(Trouble::LockLost)
    }

    fn unlock(&mut self) -> Result<(), Trouble> {
        self.lock.take().map_or(Ok(()), |generation| self.release(&generation))
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Trouble> {
        match self.holder()? {
            Some((holder, generation)) if generation == id || holder.id == id => {
                self.release(&generation)
            }
            _ => Err(Trouble::NoSuchLock(id.into())),
        }
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        self.stored.read()
    }

    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        self.stored.write(bytes)
    }

    fn shelf(&mut self) -> Option<&mut dyn Shelf> {
        Some(&mut self.stored)
    }
}
