//! An API that records what exists, a place for state, and the faults that strike them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use wardian_tests::http_server::{HttpServer, Reply, Request};

pub const STATE: &str = "/bucket/state";
pub const LOCK: &str = "/bucket/state.tflock";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// `kill -9`
    Kill,
    HangUp,
    /// From this request on, the store refuses every change to the state.
    RefuseWrites,
    /// From this request on, the store refuses everything.
    Outage,
    StealLock,
}

/// Strikes one request of a run.
#[derive(Clone, Copy, Debug)]
pub struct Strike {
    pub fault: Fault,
    /// How many requests other than reads of the API pass first.
    pub countdown: usize,
    /// The request takes effect, and only its answer is hit.
    pub after_effect: bool,
}

#[derive(Default)]
pub struct World {
    /// The API's objects by ID. The `owner` of each is the address that made it.
    pub things: BTreeMap<String, Value>,
    /// The store's contents by path, each with its ETag.
    pub files: BTreeMap<String, (Vec<u8>, usize)>,
    pub strike: Option<Strike>,
    pub struck: Option<Fault>,
    /// Cleared before the process is reaped, so that a signal cannot hit another.
    pub running: Option<Pid>,
    counter: usize,
}

pub struct Servers {
    pub api: HttpServer,
    /// Speaks enough of S3, and of the `http` backend.
    pub store: HttpServer,
    world: Arc<Mutex<World>>,
}

impl Servers {
    pub fn start() -> Self {
        let world = Arc::<Mutex<World>>::default();
        let serve = |handle: fn(&mut World, &Request) -> Reply| {
            let world = world.clone();
            HttpServer::start(move |request| world.lock().unwrap().receive(request, handle))
        };
        Self { api: serve(World::api), store: serve(World::store), world }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }
}

impl World {
    pub fn kill(&mut self) {
        self.running.inspect(|&pid| kill_process(pid, Signal::KILL).unwrap());
    }

    pub fn put(&mut self, path: &str, bytes: Vec<u8>) -> usize {
        self.counter += 1;
        self.files.insert(path.to_owned(), (bytes, self.counter));
        self.counter
    }

    fn receive(&mut self, request: &Request, handle: fn(&mut Self, &Request) -> Reply) -> Reply {
        let counts = request.method != "GET" || !request.target.starts_with("/things");
        let due = self.strike.take_if(|strike| {
            counts && strike.countdown.checked_sub(1).map(|left| strike.countdown = left).is_none()
        });
        let Some(Strike { fault, after_effect, .. }) = due else { return handle(self, request) };
        let reply = after_effect.then(|| handle(self, request));
        self.struck = Some(fault);
        match fault {
            Fault::Kill => self.kill(),
            Fault::StealLock => _ = self.files.remove(LOCK),
            Fault::HangUp | Fault::RefuseWrites | Fault::Outage => {}
        }
        match fault {
            Fault::Kill | Fault::HangUp => Reply::hang_up(),
            _ => reply.unwrap_or_else(|| handle(self, request)),
        }
    }

    fn api(&mut self, request: &Request) -> Reply {
        let mut id = request.target.trim_start_matches("/things").replace('/', "");
        match &*request.method {
            "POST" => {
                self.counter += 1;
                id = format!("t{}", self.counter);
            }
            _ if !self.things.contains_key(&id) => return Reply::new(404),
            "DELETE" => {
                self.things.remove(&id);
                return Reply::new(204);
            }
            _ => {}
        }
        if let Ok(mut thing) = serde_json::from_slice::<Value>(&request.body) {
            thing["id"] = id.clone().into();
            self.things.insert(id.clone(), thing);
        }
        Reply::new(200).body(self.things[&id].to_string())
    }

    fn store(&mut self, request: &Request) -> Reply {
        let error =
            |status, code| Reply::new(status).body(format!("<Error><Code>{code}</Code></Error>"));
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let is_write = path == STATE && matches!(&*request.method, "PUT" | "POST");
        if self.struck == Some(Fault::Outage)
            || self.struck == Some(Fault::RefuseWrites) && is_write
        {
            return error(403, "AccessDenied");
        }
        if query.contains("list-type") {
            return Reply::new(200).body("<ListBucketResult></ListBucketResult>");
        }
        let stored = self.files.get(path).map(|(bytes, tag)| (bytes.clone(), format!("\"{tag}\"")));
        let fails_condition = (request.header("if-none-match").is_some() && stored.is_some())
            || (request.header("if-match"))
                .is_some_and(|wanted| stored.as_ref().is_none_or(|(_, tag)| tag != wanted));
        match (&*request.method, stored) {
            ("DELETE", None) => Reply::new(204),
            (_, None) if fails_condition => error(404, "NoSuchKey"),
            _ if fails_condition => error(412, "PreconditionFailed"),
            ("GET" | "HEAD", None) => error(404, "NoSuchKey"),
            ("GET" | "HEAD", Some((bytes, tag))) => Reply::new(200)
                .header("etag", tag)
                .header("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")
                .body(bytes),
            ("LOCK", Some((holder, _))) => Reply::new(423).body(holder),
            ("DELETE" | "UNLOCK", _) => {
                self.files.remove(path);
                Reply::new(if request.method == "UNLOCK" { 200 } else { 204 })
            }
            _ => {
                let tag = self.put(path, request.body.clone());
                Reply::new(200).header("etag", format!("\"{tag}\""))
            }
        }
    }
}
