//! What happens to every request around its route: the rate limit, the caches, the metrics
//! and the log.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::log;
use super::rate::RateLimit;
use crate::error::Error;
use crate::http::Registry;
use crate::metrics::Area;

const LOGGED_PATH_BYTES: usize = 512;

pub(super) struct Front {
    pub(super) router: TowerToHyperService<Router>,
    pub(super) registry: Arc<Registry>,
    pub(super) rate_limit: RateLimit,
    /// The header in which a proxy names the client.
    pub(super) client_header: Option<HeaderName>,
    pub(super) logs_requests: bool,
    pub(super) started: Instant,
}

impl Front {
    pub(super) async fn answer(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        let start = Instant::now();
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let (path, area) = (uri.path(), Area::of(uri.path()));
        let forwarded =
            self.client_header.as_ref().and_then(|name| client(request.headers(), name));
        let client = forwarded.unwrap_or(peer);

        let is_probe = area == Area::Health;
        let response = if is_probe || self.rate_limit.allows(client, start - self.started) {
            let Ok(response) = self.router.call(request).await;
            response
        } else {
            let reason = "this address is past the registry's rate limit; slow down and try again";
            let refusal = Error::refused(StatusCode::TOO_MANY_REQUESTS, reason);
            ([("retry-after", "1")], refusal).into_response()
        };

        if !method.is_safe() && !response.status().is_client_error() {
            // Whoever reads here next sees the write. A failure empties the caches, which is as good.
            let Registry { changes, database, .. } = &*self.registry;
            let _ = Box::pin(changes.catch_up(database)).await;
        }

        let (status, took) = (response.status(), start.elapsed());
        self.registry.metrics.count(area, &method, status, took);
        if self.logs_requests && !(is_probe && status.is_success()) {
            let path = &path[..path.floor_char_boundary(LOGGED_PATH_BYTES)];
            let (method, status, micros) =
                (method.as_str(), status.into(), took.as_micros() as u64);
            log::Request { client, method, path, status, micros }.log();
        }
        response
    }
}

/// The last address is the one that the proxy added. A client can write any before it.
fn client(headers: &HeaderMap, name: &HeaderName) -> Option<IpAddr> {
    let last = headers.get_all(name).iter().next_back()?.to_str().ok()?.rsplit(',').next()?.trim();
    last.parse().or_else(|_| last.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}
