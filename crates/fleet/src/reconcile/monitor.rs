//! Health and Prometheus metrics. They name no root, commit or repository.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use std::{io, thread};

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::Outcome;

const METRICS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const STATES: [&str; 4] = ["synced", "awaiting_approval", "failed", "held_back"];

type Label = [(&'static str, &'static str); 1];

#[derive(Default)]
pub struct Monitor {
    rounds: Family<Label, Counter>,
    roots: Family<Label, Gauge>,
    applies: Counter,
    failures: Gauge,
    last_success: Gauge,
    duration: Gauge,
}

impl Monitor {
    /// Serves on a thread of its own until the process ends. Gives the address that it got.
    pub fn serve(&self, address: SocketAddr) -> io::Result<SocketAddr> {
        let (registry, failures) = (Arc::new(self.registry()), self.failures.clone());
        let health = move || match failures.get() {
            0 => (StatusCode::OK, "ok\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "the last round failed\n"),
        };
        let metrics = move || {
            let mut body = String::new();
            // Writing to a string cannot fail.
            _ = text::encode(&mut body, &registry);
            ([(CONTENT_TYPE, METRICS_TYPE)], body)
        };
        let router = Router::new()
            .route("/livez", get(async || "ok\n"))
            .route("/healthz", get(move || std::future::ready(health())))
            .route("/metrics", get(move || std::future::ready(metrics())));
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let bound = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        thread::spawn(move || runtime.block_on(async { axum::serve(listener, router).await }));
        Ok(bound)
    }

    fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("wardian_reconcile");
        registry.register("rounds", "Rounds that have ended", self.rounds.clone());
        registry.register("roots", "Roots after the last round", self.roots.clone());
        registry.register("applies", "Plans applied", self.applies.clone());
        registry.register("consecutive_failures", "Failed rounds in a row", self.failures.clone());
        let help = "When a round last ended without a failure";
        registry.register("last_success_timestamp_seconds", help, self.last_success.clone());
        registry.register("round_duration_seconds", "The last round's time", self.duration.clone());
        registry
    }

    /// `None` if the round did not get as far as its roots. Gives the failures in a row.
    pub fn record(&self, outcomes: Option<&[Outcome]>, took: Duration) -> u32 {
        let whole = |time: Duration| time.as_secs().cast_signed();
        self.duration.set(whole(took));
        if let Some(outcomes) = outcomes {
            for (index, state) in STATES.into_iter().enumerate() {
                let count = outcomes.iter().filter(|it| state_of(**it) == index).count();
                self.roots.get_or_create(&[("state", state)]).set(count as i64);
            }
            self.applies
                .inc_by(outcomes.iter().filter(|it| **it == Outcome::Changed).count() as u64);
        }
        let has_failed = outcomes.is_none_or(|outcomes| outcomes.contains(&Outcome::Failed));
        if has_failed {
            self.failures.inc();
        } else {
            self.failures.set(0);
            self.last_success.set(whole(UNIX_EPOCH.elapsed().unwrap_or_default()));
        }
        self.rounds.get_or_create(&[("result", if has_failed { "failed" } else { "ok" })]).inc();
        self.failures.get().try_into().unwrap_or(u32::MAX)
    }
}

/// An index into [`STATES`].
fn state_of(outcome: Outcome) -> usize {
    match outcome {
        Outcome::Done | Outcome::Changed | Outcome::Unaffected => 0,
        Outcome::AwaitsApproval => 1,
        Outcome::Failed => 2,
        Outcome::HeldBack(_) | Outcome::NotStarted => 3,
    }
}
