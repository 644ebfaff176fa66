//! The `s3` backend.

mod bucket;
mod lock_file;
mod table;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use wardian_cloud::{Error, Kind as Type, Setting, Settings, aws};
use wardian_state::{LockInfo, Workspace};

use self::bucket::Bucket;
use self::lock_file::LockFile;
use self::table::Table;
use crate::digest::md5_hex;
use crate::objects::{Objects, Stored, check_key, inside, join};
use crate::place::Trouble;
use crate::store::{Shelf, Slot};
use crate::{Kind, Service};

pub const KIND: Kind =
    Kind { name: "s3", settings: &[SETTINGS, OLDER_SETTINGS, aws::SETTINGS], open };

const SETTINGS: &[Setting] = &[
    Setting::text("bucket"),
    Setting::text("key"),
    Setting::text("workspace_key_prefix"),
    Setting::flag("use_path_style"),
    Setting::flag("use_lockfile"),
    Setting::text("dynamodb_table"),
    Setting::flag("encrypt"),
    Setting::text("kms_key_id"),
    Setting::text("sse_customer_key").env(&["AWS_SSE_CUSTOMER_KEY"]),
    Setting::text("acl"),
    Setting::new("state_tags", Type::Map),
    Setting::new("lock_tags", Type::Map),
    Setting::flag("skip_s3_checksum"),
];

/// Older spellings, and the settings that replace them.
const RENAMED: [(Setting, &str); 13] = [
    (Setting::flag("force_path_style"), "use_path_style"),
    (Setting::text("endpoint"), "endpoints.s3"),
    (Setting::text("dynamodb_endpoint"), "endpoints.dynamodb"),
    (Setting::text("iam_endpoint"), "endpoints.iam"),
    (Setting::text("sts_endpoint"), "endpoints.sts"),
    (Setting::text("role_arn"), "assume_role.role_arn"),
    (Setting::text("session_name"), "assume_role.session_name"),
    (Setting::text("external_id"), "assume_role.external_id"),
    (Setting::text("assume_role_duration_seconds"), "assume_role.duration"),
    (Setting::text("assume_role_policy"), "assume_role.policy"),
    (Setting::new("assume_role_policy_arns", Type::List), "assume_role.policy_arns"),
    (Setting::new("assume_role_tags", Type::Map), "assume_role.tags"),
    (
        Setting::new("assume_role_transitive_tag_keys", Type::List),
        "assume_role.transitive_tag_keys",
    ),
];

const OLDER_SETTINGS: &[Setting] = &{
    let mut settings = [RENAMED[0].0; RENAMED.len()];
    let mut index = 0;
    while index < RENAMED.len() {
        settings[index] = RENAMED[index].0;
        index += 1;
    }
    settings
};

/// A reader without the lock can fall between a write and its digest.
const DIGEST_ATTEMPTS: u32 = 4;
const DIGEST_PAUSE: Duration = Duration::from_millis(500);

struct S3 {
    bucket: Arc<Bucket>,
    key: String,
    workspace_prefix: String,
    use_lockfile: bool,
    table: Option<String>,
    server: String,
}

fn open(mut settings: Settings) -> Result<Box<dyn Service>, Error> {
    RENAMED.iter().try_for_each(|(old, new)| settings.rename(old.name, new))?;
    let (name, key) = (settings.required("bucket")?, settings.required("key")?);
    let workspace_prefix = settings.text_even_if_empty("workspace_key_prefix").unwrap_or("env:");
    check_key("key", key)?;
    check_key("workspace_key_prefix", workspace_prefix)?;
    let session = aws::Session::new(&settings)?;
    // All of AWS's endpoints lead to the same bucket.
    let is_aws = |url: &url::Url| url.domain().is_some_and(|host| host.ends_with(".amazonaws.com"));
    let server = session.custom_endpoint("s3")?.filter(|url| !is_aws(url));
    Ok(Box::new(S3 {
        bucket: Arc::new(Bucket::new(session, name, &settings)?),
        key: key.into(),
        workspace_prefix: workspace_prefix.into(),
        use_lockfile: settings.flag("use_lockfile"),
        table: settings.text("dynamodb_table").map(String::from),
        server: server
            .map(|url| url.origin().ascii_serialization() + url.path())
            .unwrap_or_default(),
    }))
}

impl S3 {
    fn key(&self, workspace: &Workspace) -> String {
        match workspace.is_default() {
            true => self.key.clone(),
            false => join(&[&self.workspace_prefix, workspace.as_str(), &self.key]),
        }
    }

    fn table(&self, key: &str) -> Option<Table> {
        self.table.as_ref().map(|name| Table::new(&self.bucket, name, key))
    }
}

impl Service for S3 {
    fn location(&self, workspace: &Workspace) -> String {
        format!("s3://{}", self.bucket.path(&self.key(workspace)))
    }

    fn site(&self) -> String {
        format!("{} {}", self.server, self.workspace_prefix)
    }

    fn workspaces(&self) -> Result<Vec<String>, Trouble> {
        let keys = match self.bucket.list(&inside(&self.workspace_prefix)) {
            // Many roles may touch one key only. If theirs can be read, the credentials are good.
            Err(Trouble::Cloud(error)) if error.has_code("AccessDenied") => {
                return self.bucket.get(&self.key).map(|_| Vec::new());
            }
            keys => keys?,
        };
        let named = keys.iter().filter_map(|rest| rest.split_once('/'));
        Ok(named.filter(|(_, key)| *key == self.key).map(|(name, _)| name.into()).collect())
    }

    fn delete(&self, workspace: &Workspace) -> Result<(), Trouble> {
        let key = self.key(workspace);
        self.table(&key).map_or(Ok(()), |table| table.set_digest(None))?;
        self.bucket.delete(&key)
    }

    fn slot(&self, workspace: &Workspace) -> Box<dyn Slot> {
        let key = self.key(workspace);
        Box::new(State {
            path: self.bucket.path(&key),
            lock_file: self.use_lockfile.then(|| LockFile::new(&self.bucket, &key)),
            table: self.table(&key),
            id: String::new(),
            stored: Stored::new(&self.bucket, key),
        })
    }
}

/// The lock file, or the item in DynamoDB.
trait Lock {
    fn take(&mut self, info: &LockInfo) -> Result<(), Trouble>;
    fn renew(&mut self, info: &LockInfo) -> Result<(), Trouble>;
    /// False if the lock is free, or has another ID.
    fn release(&mut self, id: &str) -> Result<bool, Trouble>;
}

struct State {
    /// The bucket and the key, as a lock's description has them.
    path: String,
    lock_file: Option<LockFile>,
    table: Option<Table>,
    stored: Stored<Bucket>,
    /// Of this run's lock.
    id: String,
}

impl State {
    /// In the order in which stock clients take them.
    fn locks(&mut self) -> impl Iterator<Item = &mut dyn Lock> {
        let file = self.lock_file.iter_mut().map(|lock| lock as &mut dyn Lock);
        file.chain(self.table.iter_mut().map(|lock| lock as &mut dyn Lock))
    }

    /// Tries each lock, even if another fails.
    fn release(&mut self, id: &str) -> Result<bool, Trouble> {
        let outcomes: Vec<_> = self.locks().map(|lock| lock.release(id)).collect();
        outcomes.into_iter().try_fold(false, |any, outcome| Ok(outcome? || any))
    }
}

impl Slot for State {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        self.id.clone_from(&info.id);
        let info = LockInfo { path: self.path.clone(), ..info.clone() };
        let mut taken = Vec::new();
        for lock in self.locks() {
            if let Err(trouble) = lock.take(&info) {
                // A request whose answer was lost may have taken it.
                let is_unsure = matches!(
                    trouble,
                    Trouble::Cloud(Error::Net(wardian_net::Error::Broken { .. }))
                );
                taken.extend(is_unsure.then_some(lock));
                taken.into_iter().for_each(|lock: &mut dyn Lock| _ = lock.release(&info.id));
                return Err(trouble);
            }
            taken.push(lock);
        }
        Ok(())
    }

    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let info = LockInfo { path: self.path.clone(), ..info.clone() };
        let outcome = self.locks().try_for_each(|lock| lock.renew(&info));
        if matches!(outcome, Err(Trouble::LockLost)) {
            // A client that knows only one of the two locks has released that one.
            _ = self.release(&info.id);
        }
        outcome
    }

    fn unlock(&mut self) -> Result<(), Trouble> {
        self.release(&self.id.clone()).map(drop)
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Trouble> {
        self.release(id)?.then_some(()).ok_or_else(|| Trouble::NoSuchLock(id.into()))
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        let mut attempts = 1;
        loop {
            let bytes = self.stored.read()?;
            let Some(table) = &self.table else { return Ok(bytes) };
            let found = bytes.as_deref().map(md5_hex);
            if table.digest().is_none_or(|recorded| Some(recorded) == found) {
                return Ok(bytes);
            } else if attempts == DIGEST_ATTEMPTS {
                return Err(table.mismatch(found.as_deref()));
            }
            attempts += 1;
            thread::sleep(DIGEST_PAUSE);
        }
    }

    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        // Every client accepts a state without a digest, and none a state with the wrong one. So
        // the old digest goes first, and a run that dies in between blocks nobody.
        self.table.as_ref().map_or(Ok(()), |table| table.set_digest(None))?;
        self.stored.write(bytes.clone())?;
        self.table.iter().for_each(|table| _ = table.set_digest(Some(&md5_hex(&bytes))));
        Ok(())
    }

    fn shelf(&mut self) -> Option<&mut dyn Shelf> {
        Some(&mut self.stored)
    }
}
