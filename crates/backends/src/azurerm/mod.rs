//! The `azurerm` backend. The lock is an endless lease on the state's blob, whose metadata
//! describes the holder.

mod container;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use wardian_cloud::{Answer, Error, Setting, Settings, azure};
use wardian_net::Method;
use wardian_state::{LockInfo, Workspace};

use self::container::Container;
use crate::locks::{self, Pulse};
use crate::objects::{Expected, Objects, Stored, check_key};
use crate::place::Trouble;
use crate::store::{Shelf, Slot};
use crate::{Kind, Service};

pub const KIND: Kind = Kind { name: "azurerm", settings: &[SETTINGS, azure::SETTINGS], open };

const SETTINGS: &[Setting] = &[
    Setting::text("container_name"),
    Setting::text("key"),
    Setting::flag("snapshot").env(&["ARM_SNAPSHOT"]),
    Setting::text("customer_provided_key").env(&["ARM_CUSTOMER_PROVIDED_KEY"]),
    // The second spelling is the one that OpenTofu reads.
    Setting::text("encryption_scope").env(&["ARM_ENCRYPTION_SCOPE", "ARM_ENCYRPTION_SCOPE"]),
];

const HOLDER: &str = "x-ms-meta-terraformlockid";
/// A record, since each change to a blob's metadata can make a new version of the whole state.
const HEARTBEAT: &str = "heartbeat";

type Metadata = Vec<(String, String)>;

struct Azure {
    container: Arc<Container>,
    account: String,
    cloud: String,
    key: String,
    snapshot: bool,
}

fn open(settings: Settings) -> Result<Box<dyn Service>, Error> {
    let key = settings.required("key")?.to_owned();
    check_key("key", &key)?;
    let cloud = settings.text("metadata_host").or(settings.text("environment")).unwrap_or("public");
    Ok(Box::new(Azure {
        container: Arc::new(Container::new(&settings)?),
        account: settings.required("storage_account_name")?.into(),
        cloud: cloud.into(),
        key,
        snapshot: settings.flag("snapshot"),
    }))
}

impl Azure {
    fn key(&self, workspace: &Workspace) -> String {
        if workspace.is_default() {
            self.key.clone()
        } else {
            format!("{}env:{workspace}", self.key)
        }
    }
}

impl Service for Azure {
    fn location(&self, workspace: &Workspace) -> String {
        format!("azure://{}/{}/{}", self.account, self.container.name, self.key(workspace))
    }

    fn site(&self) -> String {
        self.cloud.clone()
    }

    fn workspaces(&self) -> Result<Vec<String>, Trouble> {
        self.container.list(&format!("{}env:", self.key))
    }

    fn delete(&self, workspace: &Workspace) -> Result<(), Trouble> {
        self.container.delete(&self.key(workspace))
    }

    fn slot(&self, workspace: &Workspace) -> Box<dyn Slot> {
        let key = self.key(workspace);
        Box::new(State {
            container: self.container.clone(),
            needs_snapshot: self.snapshot,
            metadata: Metadata::new(),
            pulse: Pulse::default(),
            stored: Stored::new(&self.container, key),
        })
    }
}

struct State {
    container: Arc<Container>,
    stored: Stored<Container>,
    /// One for each run, however often it saves.
    needs_snapshot: bool,
    /// A write replaces it, so it is sent along.
    metadata: Metadata,
    pulse: Pulse,
}

impl State {
    fn properties(&self) -> Result<Option<Answer>, Trouble> {
        self.container.fetch(Method::HEAD, &self.stored.key)
    }

    fn lease(&self, action: &str, headers: &[(&str, &str)]) -> Result<Answer, Error> {
        let request =
            self.container.plain_request(Method::PUT, &self.stored.key)?.query("comp", "lease");
        self.container
            .session
            .send(request.header("x-ms-lease-action", action).headers(headers))?
            .ok()
    }

    fn acquire(&self, id: &str) -> Result<Answer, Error> {
        self.lease("acquire", &[("x-ms-lease-duration", "-1"), ("x-ms-proposed-lease-id", id)])
    }

    fn describe_holder(&self, holder: Option<&LockInfo>) -> Result<(), Trouble> {
        let mut metadata = metadata(&self.properties()?.ok_or(Trouble::LockLost)?);
        metadata.retain(|(name, _)| name != HOLDER);
        metadata.extend(holder.map(|info| (HOLDER.into(), STANDARD.encode(locks::encode(info)))));
        let request =
            self.container.request(Method::PUT, &self.stored.key)?.query("comp", "metadata");
        self.container.change(request.headers(&metadata)).map(drop)
    }

    fn holder(&mut self) -> Result<Option<LockInfo>, Trouble> {
        let leased =
            self.properties()?.filter(|it| it.header("x-ms-lease-status") == Some("locked"));
        let Some(properties) = leased else { return Ok(None) };
        let holder = locks::decode(
            &STANDARD.decode(properties.header(HOLDER).unwrap_or_default()).unwrap_or_default(),
        );
        let renewed = self.stored.get(HEARTBEAT).ok().flatten().map(|bytes| locks::decode(&bytes));
        Ok(Some(renewed.filter(|renewed| renewed.id == holder.id).unwrap_or(holder)))
    }

    fn renew(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        self.pulse.mark();
        self.stored.put(HEARTBEAT, locks::encode(info).into())
    }
}

impl Slot for State {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let mut outcome = self.acquire(&info.id);
        if outcome.as_ref().is_err_and(|error| error.has_code("BlobNotFound")) {
            // Only a blob can be leased. Every client reads an empty one as no state.
            let created = self.container.put(&self.stored.key, Bytes::new(), &Expected::Nothing);
            outcome = self.acquire(&info.id);
            if outcome.as_ref().is_err_and(|error| error.has_code("BlobNotFound")) {
                created?;
            }
        }
        match outcome {
            Err(error) if error.has_code("LeaseAlreadyPresent") => {
                return Err(Trouble::Locked(self.holder()?.map(Box::new)));
            }
            outcome => outcome?,
        };
        self.container.leases.lock().insert(self.stored.key.clone(), info.id.clone());
        let path = format!("{}/{}", self.container.name, self.stored.key);
        if let Err(trouble) = self.describe_holder(Some(&locks::without_heartbeat(info, &path))) {
            _ = self.unlock();
            return Err(trouble);
        }
        _ = self.renew(info);
        Ok(())
    }

    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        // The request names the lease, and fails without it.
        self.properties()?.ok_or(Trouble::LockLost)?;
        if self.pulse.is_due() { self.renew(info) } else { Ok(()) }
    }

    fn unlock(&mut self) -> Result<(), Trouble> {
        let Some(id) = self.container.leases.lock().get(&self.stored.key).cloned() else {
            return Ok(());
        };
        // A description without a lease misleads nobody, so the lease goes in any case.
        if self.describe_holder(None).is_ok() {
            _ = self.stored.delete(HEARTBEAT);
        }
        self.container.leases.lock().remove(&self.stored.key);
        match self.lease("release", &[("x-ms-lease-id", &id)]) {
            Err(error) if error.status() != Some(409) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Trouble> {
        self.holder()?
            .filter(|holder| holder.id == id)
            .ok_or_else(|| Trouble::NoSuchLock(id.into()))?;
        if id == locks::UNKNOWN_ID {
            return Ok(self.lease("break", &[("x-ms-lease-break-period", "0")]).map(drop)?);
        }
        self.container.leases.lock().insert(self.stored.key.clone(), id.into());
        self.unlock()
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        let answer = self.container.fetch(Method::GET, &self.stored.key)?;
        self.stored.expected =
            answer.as_ref().map_or(Expected::Nothing, |it| Expected::tagged(it.header("etag")));
        self.metadata = answer.as_ref().map(metadata).unwrap_or_default();
        let bytes = answer.map(|answer| answer.body).filter(|bytes| !bytes.is_empty());
        self.needs_snapshot &= bytes.is_some();
        Ok(bytes)
    }

    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        if self.needs_snapshot {
            self.container.change(
                self.container.request(Method::PUT, &self.stored.key)?.query("comp", "snapshot"),
            )?;
            self.needs_snapshot = false;
        }
        self.stored.expected = self.container.upload(
            &self.stored.key,
            bytes,
            &self.stored.expected,
            &self.metadata,
        )?;
        Ok(())
    }

    fn shelf(&mut self) -> Option<&mut dyn Shelf> {
        Some(&mut self.stored)
    }
}

fn metadata(answer: &Answer) -> Metadata {
    let names = answer
        .headers
        .keys()
        .map(|name| name.as_str())
        .filter(|name| name.starts_with("x-ms-meta-"));
    names.filter_map(|name| Some((name.into(), answer.header(name)?.into()))).collect()
}
