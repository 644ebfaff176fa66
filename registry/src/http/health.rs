//! What load balancers and monitors ask.

use std::time::{Duration, Instant};

use anyhow::Context;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::access::Need;
use super::route::Route;
use super::{Registry, Shared};
use crate::error::{Error, Result};

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// Anyone may ask, so asking often must not load the database or the storage.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// When the last probe ended, and what it could not reach.
#[derive(Default)]
pub(super) struct Readiness(Mutex<Option<(Instant, Option<&'static str>)>>);

pub(super) fn routes() -> Vec<Route> {
    let readiness = |path| {
        Route::get(path, Need::Nothing, ready)
            .summary("Check that this replica can serve")
            .answers(200, "The database and the storage answer")
            .answers(503, "One of them does not")
    };
    vec![
        readiness("/healthz"),
        readiness("/readyz"),
        Route::get("/livez", Need::Nothing, async || "ok\n")
            .summary("Check that the process runs")
            .answers(200, "It does"),
        Route::get("/metrics", Need::Nothing, metrics)
            .summary("Read this replica's metrics")
            .answers(200, "OpenMetrics text, for Prometheus"),
    ]
}

async fn ready(State(registry): Shared) -> Result<&'static str> {
    let mut last = registry.readiness.0.lock().await;
    let (_, unreachable) = match *last {
        Some(recent) if recent.0.elapsed() < PROBE_INTERVAL => recent,
        _ => {
            let unreachable = probe(&registry).await;
            *last.insert((Instant::now(), unreachable))
        }
    };
    unreachable.map_or(Ok("ok\n"), |part| {
        let reason = format_args!("the {part} does not answer");
        Err(Error::refused(StatusCode::SERVICE_UNAVAILABLE, reason))
    })
}

async fn probe(registry: &Registry) -> Option<&'static str> {
    let (database, storage) = tokio::join!(
        timeout(PROBE_TIMEOUT, registry.database.ping()),
        timeout(PROBE_TIMEOUT, registry.blobs.ping()),
    );
    [("database", database), ("storage", storage)].into_iter().find_map(|(part, answer)| {
        let error = answer.context("it is too slow").flatten().err()?;
        tracing::warn!("the {part} does not answer: {error:#}");
        Some(part)
    })
}

async fn metrics(State(registry): Shared) -> Result<impl IntoResponse> {
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(CONTENT_TYPE, media_type)], registry.metrics.render()?))
}
