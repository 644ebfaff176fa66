//! The `http` backend.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use reqwest::{Certificate, Identity};
use serde::Deserialize;
use url::Url;
use wardian_cloud::{Answer, Error, Kind as Type, Request, Setting, Settings, Transport};
use wardian_net::{Method, Patience};
use wardian_state::{LockInfo, Workspace};

use crate::digest::md5_base64;
use crate::objects::JSON;
use crate::place::Trouble;
use crate::store::Slot;
use crate::{Kind, Service, locks};

pub const KIND: Kind = Kind { name: "http", settings: &[SETTINGS], open };

const SETTINGS: &[Setting] = &[
    Setting::text("address").env(&["TF_HTTP_ADDRESS"]),
    Setting::text("update_method").env(&["TF_HTTP_UPDATE_METHOD"]),
    Setting::text("lock_address").env(&["TF_HTTP_LOCK_ADDRESS"]),
    Setting::text("lock_method").env(&["TF_HTTP_LOCK_METHOD"]),
    Setting::text("unlock_address").env(&["TF_HTTP_UNLOCK_ADDRESS"]),
    Setting::text("unlock_method").env(&["TF_HTTP_UNLOCK_METHOD"]),
    Setting::text("username").env(&["TF_HTTP_USERNAME"]),
    Setting::text("password").env(&["TF_HTTP_PASSWORD"]),
    Setting::new("headers", Type::Map),
    Setting::new("retry_max", Type::Count).env(&["TF_HTTP_RETRY_MAX"]),
    Setting::new("retry_wait_min", Type::Count).env(&["TF_HTTP_RETRY_WAIT_MIN"]),
    Setting::new("retry_wait_max", Type::Count).env(&["TF_HTTP_RETRY_WAIT_MAX"]),
    Setting::flag("skip_cert_verification"),
    Setting::text("client_ca_certificate_pem").env(&["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"]),
    Setting::text("client_certificate_pem").env(&["TF_HTTP_CLIENT_CERTIFICATE_PEM"]),
    Setting::text("client_private_key_pem").env(&["TF_HTTP_CLIENT_PRIVATE_KEY_PEM"]),
];

#[derive(Clone)]
struct Http {
    transport: Transport,
    headers: Vec<(String, String)>,
    address: Url,
    update_method: Method,
    /// How to lock, and how to unlock.
    locking: Option<[(Method, Url); 2]>,
    held: Option<LockInfo>,
    /// Of what was last read or written. The inner `None` is no state.
    seen: Option<Option<Stamp>>,
}

/// What tells two states apart, encrypted or not, even if the server lays the JSON out anew.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Stamp {
    lineage: String,
    serial: u64,
}

impl Stamp {
    fn of(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }
}

fn open(settings: Settings) -> Result<Box<dyn Service>, Error> {
    let method = |name, default| {
        let method = settings.text(name).unwrap_or(default).parse::<Method>();
        method.map_err(|_| Error::setting(name, "is not an HTTP method"))
    };
    let locking = match (settings.url("lock_address")?, settings.url("unlock_address")?) {
        (Some(lock), Some(unlock)) => Some([
            (method("lock_method", "LOCK")?, lock),
            (method("unlock_method", "UNLOCK")?, unlock),
        ]),
        (Some(_), None) => {
            return Err(Error::setting("unlock_address", "is required with lock_address"));
        }
        (None, _) => None,
    };
    Ok(Box::new(Http {
        address: settings
            .url("address")?
            .ok_or_else(|| Error::setting("address", "is required"))?,
        transport: transport(&settings)?,
        headers: headers(&settings)?,
        update_method: method("update_method", "POST")?,
        locking,
        held: None,
        seen: None,
    }))
}

fn headers(settings: &Settings) -> Result<Vec<(String, String)>, Error> {
    let given = settings.map("headers").into_iter();
    let mut headers: Vec<_> =
        given.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let has = |wanted: &str| headers.iter().any(|(name, _)| name == wanted);
    if has("content-type") || has("content-md5") {
        return Err(Error::setting("headers", "cannot set Content-Type or Content-MD5"));
    }
    if let Some(user) = settings.text("username") {
        if has("authorization") {
            return Err(Error::setting(
                "headers",
                "cannot set Authorization together with username",
            ));
        }
        let pair = format!("{user}:{}", settings.text("password").unwrap_or_default());
        headers.push(("authorization".into(), format!("Basic {}", STANDARD.encode(pair))));
    }
    Ok(headers)
}

fn transport(settings: &Settings) -> Result<Transport, Error> {
    const CA: &str = "client_ca_certificate_pem";
    const CERTIFICATE: &str = "client_certificate_pem";
    const KEY: &str = "client_private_key_pem";
    let roots = settings.text(CA).map(|pem| {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|it| !it.is_empty());
        roots.ok_or_else(|| Error::setting(CA, "holds no certificate"))
    });
    let identity = (settings.has(CERTIFICATE) || settings.has(KEY)).then(|| {
        let pem = format!("{}\n{}", settings.required(CERTIFICATE)?, settings.required(KEY)?);
        Identity::from_pem(pem.as_bytes())
            .map_err(|_| Error::setting(CERTIFICATE, "and its key must be in PEM form"))
    });
    let (roots, identity) = (roots.transpose()?, identity.transpose()?);
    let insecure = settings.flag("skip_cert_verification");
    let mut transport = Transport::new(wardian_net::Http::adjusted(move |builder| {
        let builder = builder.tls_danger_accept_invalid_certs(insecure);
        let builder = identity.iter().fold(builder, |builder, it| builder.identity(it.clone()));
        roots.iter().fold(builder, |builder, roots| builder.tls_certs_only(roots.clone()))
    }));
    let seconds =
        |name, default| Duration::from_secs(settings.count(name).unwrap_or(default).into());
    transport.patience = Patience {
        retries: settings.count("retry_max").unwrap_or(2),
        shortest_pause: seconds("retry_wait_min", 1),
        longest_pause: seconds("retry_wait_max", 30),
    };
    Ok(transport)
}

impl Service for Http {
    fn location(&self, _: &Workspace) -> String {
        self.address.origin().ascii_serialization() + self.address.path()
    }

    fn site(&self) -> String {
        self.address.query().unwrap_or_default().into()
    }

    fn workspaces(&self) -> Result<Vec<String>, Trouble> {
        Ok(Vec::new())
    }

    fn has_workspaces(&self) -> bool {
        false
    }

    fn delete(&self, _: &Workspace) -> Result<(), Trouble> {
        Err(Trouble::Other("this backend has no workspaces.".into()))
    }

    fn slot(&self, _: &Workspace) -> Box<dyn Slot> {
        Box::new(self.clone())
    }
}

impl Http {
    fn send(&self, request: Request, body: Bytes) -> Result<Answer, Error> {
        let request = request.headers(&self.headers);
        self.transport.send(match body.is_empty() {
            true => request,
            false => request.header("content-md5", md5_base64(&body)).body(JSON, body),
        })
    }

    fn fetch(&self) -> Result<Option<Vec<u8>>, Trouble> {
        let answer = self.send(Request::new(Method::GET, self.address.clone()), Bytes::new())?;
        match answer.status.as_u16() {
            200 => Ok(Some(answer.body).filter(|body| !body.is_empty())),
            204 | 404 => Ok(None),
            _ => Err(answer.refusal().into()),
        }
    }

    fn release(&self, info: &LockInfo) -> Result<(), Trouble> {
        let no_such_lock = || Trouble::NoSuchLock(info.id.clone());
        let [_, (method, url)] = self.locking.clone().ok_or_else(no_such_lock)?;
        // Some servers release any lock, so a repeat could release the next run's.
        let answer = self.send(Request::new(method, url).once(), locks::encode(info).into())?;
        if is_held(&answer) { Err(no_such_lock()) } else { Ok(answer.ok().map(drop)?) }
    }
}

fn is_held(answer: &Answer) -> bool {
    matches!(answer.status.as_u16(), 409 | 423)
}

impl Slot for Http {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let Some([(method, url), _]) = self.locking.clone() else { return Ok(()) };
        let info = locks::without_heartbeat(info, "");
        let answer = self.send(Request::new(method, url), locks::encode(&info).into())?;
        if is_held(&answer) {
            let holder = locks::decode(&answer.body);
            if holder.id != info.id {
                return Err(Trouble::Locked(Some(Box::new(holder))));
            }
        } else if answer.status != 200 {
            return Err(answer.refusal().into());
        }
        self.held = Some(info);
        Ok(())
    }

    /// The protocol has no way to ask about a lock. The next write finds out.
    fn heartbeat(&mut self, _: &LockInfo) -> Result<(), Trouble> {
        Ok(())
    }

    fn unlock(&mut self) -> Result<(), Trouble> {
        match self.held.take().map_or(Ok(()), |info| self.release(&info)) {
            Err(Trouble::NoSuchLock(_)) => Err(Trouble::LockLost),
            outcome => outcome,
        }
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Trouble> {
        // Servers written in Go cannot decode an empty time.
        let created = jiff::Timestamp::UNIX_EPOCH.to_string();
        self.release(&LockInfo { id: id.into(), created, ..LockInfo::default() })
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        let bytes = self.fetch()?;
        self.seen = Some(bytes.as_deref().map(Stamp::of));
        Ok(bytes)
    }

    /// The protocol has no conditional write either, so this looks first.
    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        if let Some(seen) = &self.seen
            && *seen != self.fetch()?.as_deref().map(Stamp::of)
        {
            return Err(Trouble::Conflict);
        }
        let request = Request::new(self.update_method.clone(), self.address.clone());
        let answer =
            self.send(request.query_if("ID", self.held.as_ref().map(|it| &it.id)), bytes.clone())?;
        match answer.status.as_u16() {
            200 | 201 | 204 => self.seen = Some(Some(Stamp::of(&bytes))),
            _ if is_held(&answer) && self.held.take().is_some() => return Err(Trouble::LockLost),
            _ => return Err(answer.refusal().into()),
        }
        Ok(())
    }
}
