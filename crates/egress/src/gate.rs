//! The rules that every request passes, in order, and the routes that it then takes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use parking_lot::Mutex;
use url::Url;
use wardian_grants::http::{Kubeconfig, Secret};
use wardian_grants::{Grantee, Refusal};

use crate::route::Route;
use crate::rules::Outgoing;
use crate::{Caller, Error, Trust, kubeconfig};

/// Bounds what a guest can make the host keep, by varying its origins.
const MAX_PLAIN_ROUTES: usize = 1024;

pub type Request = http::Request<Bytes>;
pub type Response = http::Response<Bytes>;

/// What a guest may ask for beside the request itself.
#[derive(Clone, Default)]
pub struct Options {
    pub trust: Option<Trust>,
    /// Limits the whole exchange, retries included.
    pub timeout: Option<Duration>,
    /// Lowers the number of retries.
    pub retries: Option<u32>,
}

/// Keeps connections, tokens and rate limits from call to call. Grantees share none of them.
#[derive(Default)]
pub struct Gate {
    /// Held only to find a route, and never during a request.
    routes: Mutex<Vec<(Grantee, Routes)>>,
}

struct Routes {
    bound: Vec<Bound>,
    by_origin: HashMap<String, Arc<Route>>,
}

/// A binding that says itself where its server is.
struct Bound {
    name: String,
    /// The server's URL, with no slash at the end.
    server: Result<(String, Arc<Route>), String>,
}

impl Gate {
    /// Sends a request, and reads its whole response. It needs a Tokio runtime.
    pub async fn send(
        &self,
        caller: &Arc<Caller>,
        request: Request,
        options: &Options,
    ) -> Result<Response, Error> {
        let mut request = Outgoing::parse(request)?;
        let route = self.admit(caller, &request, options).inspect_err(|error| {
            // The request goes no further, whether or not that can be recorded.
            drop(caller.record(&request, Err(error)));
        })?;
        let limit = options.timeout.unwrap_or(Duration::MAX);
        let sent = tokio::time::timeout(limit, route.send(caller, &mut request, options)).await;
        sent.unwrap_or_else(|_| {
            let what = request.describe();
            Err(Error::abandoned(format!(
                "{what} was not answered within its timeout of {limit:?}."
            )))
        })
    }

    /// The URL of the server that a `kubeconfig` binding leads to.
    pub fn endpoint(&self, caller: &Caller, name: &str) -> Result<String, Error> {
        let server = self.with_routes(caller, |routes| {
            let bound = routes.bound.iter().find(|bound| bound.name == name)?;
            Some(bound.server.clone().map(|(url, _)| url))
        });
        let Some(server) = server else {
            let refusal =
                caller.refusal(&format!("use the kubeconfig {name:?}"), "it is not bound");
            let setting = format!("secrets.{name:?} = {{ kubeconfig = {{}} }}");
            return Err(caller.suggest(refusal, "To allow it", &setting).into());
        };
        server.map_err(|why| {
            let why = why.trim_end_matches('.');
            Error::unsent(format!("The kubeconfig binding {name:?} cannot be used: {why}."))
        })
    }

    fn admit(
        &self,
        caller: &Caller,
        request: &Outgoing,
        options: &Options,
    ) -> Result<Arc<Route>, Error> {
        let refuse = |rule: &str| caller.refusal(&format!("send {}", request.describe()), rule);
        caller.may_reach(&request.url)?;
        if request.method.as_str().eq_ignore_ascii_case(Method::CONNECT.as_str()) {
            return Err(refuse("a tunnel would lead around the sandbox").into());
        } else if caller.is_planning && !caller.is_unconfined() {
            check_read_only(caller, request, refuse)?;
        }
        let route = self.with_routes(caller, |routes| routes.find(caller, request))?;
        let rule = match request.forged_host() {
            Some(header) if route.has_secret() || !caller.is_unconfined() => {
                &format!("its `{header}` header names another host than its URL does")
            }
            _ if !route.has_secret() => return Ok(route),
            _ if request.is_echo() => "that method would echo the secret that is added for it",
            _ if options.trust.is_some() => {
                "a secret is added for that origin, so only `tls` in wardian.toml may say \
                 whom to trust"
            }
            _ => return Ok(route),
        };
        Err(refuse(rule).into())
    }

    fn with_routes<T>(&self, caller: &Caller, act: impl FnOnce(&mut Routes) -> T) -> T {
        let (grantee, mut all) = (caller.grantee(), self.routes.lock());
        let at = all.iter().position(|(it, _)| *it == grantee).unwrap_or_else(|| {
            all.push((grantee, Routes::new(caller)));
            all.len() - 1
        });
        act(&mut all[at].1)
    }
}

fn check_read_only(
    caller: &Caller,
    request: &Outgoing,
    refuse: impl Fn(&str) -> Refusal,
) -> Result<(), Refusal> {
    if request.is_disguised() {
        return Err(refuse("during plan a request may not override its method or path"));
    } else if request.only_reads() || request.is_listed_in(&caller.settings().plan_requests) {
        return Ok(());
    }
    let (method, path) = (request.method.as_str(), request.url.path());
    let setting = format!("plan_requests = [{{ method = {method:?}, path = {path:?} }}]");
    let refusal = refuse("during plan only GET and HEAD may be sent");
    Err(caller.suggest(refusal, "If this request changes nothing", &setting))
}

impl Routes {
    fn new(caller: &Caller) -> Self {
        let mut routes = Self { bound: Vec::new(), by_origin: HashMap::new() };
        for (name, secret) in &caller.settings().secrets {
            if let Secret::Kubeconfig(binding) = secret {
                let server = routes.bind(caller, binding);
                routes.bound.push(Bound { name: name.to_string(), server });
            }
        }
        routes
    }

    fn bind(&self, caller: &Caller, binding: &Kubeconfig) -> Result<(String, Arc<Route>), String> {
        let endpoint = kubeconfig::load(binding, caller.rights.root())?;
        let url = (Url::parse(&endpoint.url).ok())
            .filter(|url| url.username().is_empty() && url.password().is_none())
            .ok_or("its server must be a URL, with no user or password in it")?;
        let base = url.as_str().trim_end_matches('/');
        if self.servers().any(|(other, _)| other == base) {
            return Err("another binding has the same server, so their requests look alike".into());
        }
        Ok((base.into(), Route::to_endpoint(caller, &url, endpoint)?.into()))
    }

    fn servers(&self) -> impl Iterator<Item = &(String, Arc<Route>)> {
        self.bound.iter().flat_map(|bound| &bound.server)
    }

    fn find(&mut self, caller: &Caller, request: &Outgoing) -> Result<Arc<Route>, Error> {
        let servers = self.servers().filter(|(base, _)| {
            let rest = request.url.as_str().strip_prefix(base);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
        });
        let bound = servers.max_by_key(|(base, _)| base.len()).map(|(_, route)| route);
        let origin = request.origin();
        if let Some(route) = bound.or_else(|| self.by_origin.get(origin)) {
            return Ok(route.clone());
        }
        let route = Arc::new(Route::new(caller, &request.url).map_err(|why| {
            let table = caller.grantee().table();
            Error::unsent(format!("The settings for {origin} under {table} cannot be used: {why}."))
        })?);
        if self.by_origin.len() >= MAX_PLAIN_ROUTES {
            self.by_origin.retain(|_, route| !route.is_plain());
        }
        self.by_origin.insert(origin.into(), route.clone());
        Ok(route)
    }
}
