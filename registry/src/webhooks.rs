//! Sends what is in the queue of webhook deliveries, signed as Standard Webhooks specifies.
//!
//! Every replica runs this. A delivery is leased to one of them at a time, and each webhook has
//! one delivery under way at most, so a slow receiver delays only itself.

use std::time::Duration;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::value_parser;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response, StatusCode};
use sha2::Sha256;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::db::{Database, Leased, Next, now};
use crate::outbound::Outbound;

const POLL: Duration = Duration::from_millis(250);
const MOST_AT_ONCE: usize = 256;
const ATTEMPTS: i64 = 12;
const LONGEST_PAUSE: u64 = 6 * 60 * 60;

#[derive(Clone, Copy, clap::Args)]
#[group(id = "webhooks")]
pub struct Options {
    /// How long a webhook's receiver has to answer
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u64).range(1..=60))]
    #[arg(env = "WARDIAN_REGISTRY_WEBHOOK_TIMEOUT")]
    webhook_timeout: u64,
    /// The pause before a webhook's first retry; each further one is three times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = value_parser!(u64).range(..=3600))]
    #[arg(env = "WARDIAN_REGISTRY_WEBHOOK_BACKOFF")]
    webhook_backoff: u64,
}

#[derive(Clone)]
pub struct Courier {
    pub database: Database,
    pub outbound: Outbound,
    pub options: Options,
}

impl Courier {
    /// Once stopped, it finishes what is under way.
    pub async fn run(self, stop: CancellationToken) {
        // Leaves as long again to record the outcome.
        let lease = 2 * self.options.webhook_timeout as i64 + 1;
        let (mut sending, mut was_working) = (JoinSet::new(), true);
        while !stop.is_cancelled() {
            let leased = self.database.lease_deliveries(MOST_AT_ONCE - sending.len(), lease).await;
            if let (Err(error), true) = (&leased, was_working) {
                tracing::error!("cannot read the queue of webhooks: {error:#}");
            }
            was_working = leased.is_ok();
            for delivery in leased.unwrap_or_default() {
                sending.spawn(self.clone().deliver(delivery));
            }
            tokio::select! {
                Some(_) = sending.join_next() => while sending.try_join_next().is_some() {},
                () = sleep(POLL) => {}
                () = stop.cancelled() => {}
            }
        }
        sending.join_all().await;
    }

    async fn deliver(self, delivery: Leased) {
        let answer = self.post(&delivery).await;
        let next = self.next(delivery.attempt, answer.as_ref().ok());
        // The body of an answer is never read, so a webhook cannot be used to look at a server.
        let outcome = answer.map_or_else(|error| error.to_string(), |it| it.status().to_string());
        if next != Next::Delivered {
            let Leased { message_id, attempt, .. } = &delivery;
            tracing::warn!(delivery = message_id, attempt, outcome, "a webhook was not delivered");
        }
        if let Err(error) = self.database.settle_delivery(&delivery, &outcome, next).await {
            tracing::error!(
                "cannot record a webhook's delivery, so it will be repeated: {error:#}"
            );
        }
    }

    async fn post(
        &self,
        Leased { message_id, url, secret, body, .. }: &Leased,
    ) -> Result<Response> {
        let timestamp = now();
        let signature = sign(secret, &format!("{message_id}.{timestamp}.{body}"))?;
        let prepare = |request: reqwest::RequestBuilder| {
            request
                .timeout(Duration::from_secs(self.options.webhook_timeout))
                .header(CONTENT_TYPE, "application/json")
                .header("webhook-id", message_id)
                .header("webhook-timestamp", timestamp)
                .header("webhook-signature", signature)
                .body(body.clone())
        };
        self.outbound.send(Method::POST, &url.parse()?, prepare).await
    }

    fn next(&self, attempt: i64, answer: Option<&Response>) -> Next {
        match answer.map(Response::status) {
            Some(status) if status.is_success() => Next::Delivered,
            Some(StatusCode::GONE) => Next::Failed,
            _ if attempt >= ATTEMPTS => Next::Failed,
            _ => {
                let pause = self.options.webhook_backoff * 3_u64.pow(attempt as u32 - 1);
                // Chance spreads out the deliveries that failed together.
                let pause = pause + fastrand::u64(..=pause / 10);
                let asked = wardian_net::backoff(0, answer.map(Response::headers)).as_secs();
                Next::RetryAt(now() + pause.max(asked).min(LONGEST_PAUSE) as i64)
            }
        }
    }
}

/// How receivers' libraries expect a key.
pub fn secret_text(key: &[u8]) -> String {
    format!("whsec_{}", STANDARD.encode(key))
}

fn sign(key: &[u8], text: &str) -> Result<String> {
    let mac = Hmac::<Sha256>::new_from_slice(key)?.chain_update(text);
    Ok(format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes())))
}
