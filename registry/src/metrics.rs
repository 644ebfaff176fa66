//! Prometheus metrics. Every label's value is written in this file, so none can be a private name.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

pub struct Metrics {
    registry: Registry,
    requests: Family<Outcome, Counter>,
    durations: Family<[(&'static str, &'static str); 1], Histogram>,
    pub connections: Gauge,
    pub cache_misses: Counter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    area: &'static str,
    method: &'static str,
    status: u16,
}

/// The part of the registry that a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Api,
    Stock,
    Download,
    Health,
    Other,
}

impl Area {
    pub fn of(path: &str) -> Self {
        match path {
            "/healthz" | "/livez" | "/readyz" | "/metrics" => Self::Health,
            _ if path.starts_with("/api/") && path.ends_with("/archive") => Self::Download,
            _ if path.starts_with("/api/") => Self::Api,
            _ if path.starts_with("/v1/files/") => Self::Download,
            _ if path.starts_with("/v1/") || path.starts_with("/.well-known/") => Self::Stock,
            _ => Self::Other,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Stock => "stock",
            Self::Download => "download",
            Self::Health => "health",
            Self::Other => "other",
        }
    }
}

impl Metrics {
    pub fn new() -> Self {
        let buckets: fn() -> _ = || Histogram::new(exponential_buckets(0.00025, 4.0, 10));
        let (requests, durations) = (Family::default(), Family::new_with_constructor(buckets));
        let (connections, cache_misses) = (Gauge::default(), Counter::default());
        let version = Info::new([("version", env!("CARGO_PKG_VERSION"))]);
        let mut registry = Registry::with_prefix("wardian_registry");
        registry.register("build", "The registry's version", version);
        registry.register("requests", "Requests answered", requests.clone());
        registry.register("request_duration_seconds", "Time to begin answering", durations.clone());
        registry.register("connections", "Open connections", connections.clone());
        registry.register("cache_misses", "Reads that went to the database", cache_misses.clone());
        Self { registry, requests, durations, connections, cache_misses }
    }

    pub fn count(&self, area: Area, method: &Method, status: StatusCode, took: Duration) {
        let known = ["GET", "HEAD", "PUT", "POST", "PATCH", "DELETE"];
        let method = known.into_iter().find(|known| method == known).unwrap_or("other");
        let area = area.label();
        self.requests.get_or_create(&Outcome { area, method, status: status.into() }).inc();
        self.durations.get_or_create(&[("area", area)]).observe(took.as_secs_f64());
    }

    pub fn render(&self) -> Result<String, std::fmt::Error> {
        let mut rendered = String::new();
        text::encode(&mut rendered, &self.registry).map(|()| rendered)
    }
}
