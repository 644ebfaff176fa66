//! The queue of webhook deliveries. A change joins it in its own transaction, so receivers hear of
//! every change that happened, and of no other.

use anyhow::Result;
use serde_json::{Value, json};
use wardian_package::api::Topic;
use wardian_package::{PackageName, Version};

use super::query::On;
use super::{Database, Event, Transaction, now, sql};
use crate::caller::Caller;
use crate::token::random;

/// For each webhook.
const MOST_PENDING: i64 = 1000;
const MOST_FINISHED: i64 = 100;

/// A delivery that this replica alone may attempt, for now.
pub struct Leased {
    id: i64,
    webhook_id: i64,
    until: i64,
    pub message_id: String,
    /// Counts from 1.
    pub attempt: i64,
    pub url: String,
    pub secret: Vec<u8>,
    pub body: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Delivered,
    RetryAt(i64),
    Failed,
}

impl Transaction {
    /// Audits a change to a version, and tells the webhooks that asked. `data` is an object.
    pub(super) async fn announce(
        &mut self,
        by: &Caller,
        event: Event,
        (topic, package, version): (Topic, &PackageName, &Version),
        mut data: Value,
    ) -> Result<()> {
        let listeners =
            sql("SELECT w.id FROM webhooks w JOIN namespaces n ON n.id = w.namespace_id
                             WHERE n.name = $1 AND w.events LIKE $2");
        let listeners = listeners.bind(package.namespace()).bind(format!("%{}%", topic.as_str()));
        let listeners = listeners.values(&mut *self).await?;
        data["namespace"] = package.namespace().into();
        data["package"] = package.to_string().into();
        data["kind"] = package.kind().as_str().into();
        data["version"] = version.to_string().into();
        self.audit_and_queue(by, event, data, &listeners).await
    }

    pub(super) async fn audit_and_queue(
        &mut self,
        by: &Caller,
        event: Event,
        mut data: Value,
        webhooks: &[i64],
    ) -> Result<()> {
        let (action, subject) = (event.action, event.subject.clone());
        self.audit(by, event).await?;
        if webhooks.is_empty() {
            return Ok(());
        }
        let sequence: i64 = sql("SELECT max(id) FROM audit_events").value(&mut *self).await?;
        (data["sequence"], data["actor"]) = (sequence.into(), by.account.clone().into());
        let timestamp = jiff::Timestamp::from_second(now())?.to_string();
        let body = json!({"type": action, "timestamp": timestamp, "data": data}).to_string();
        for &webhook in webhooks {
            sql("INSERT INTO webhook_deliveries
                 (webhook_id, message_id, event, subject, body, created_at, due_at, state, attempts)
                 VALUES ($1, $2, $3, $4, $5, $6, $6, 'pending', 0)")
            .bind(webhook)
            .bind(format!("msg_{}", hex::encode(random::<16>()?)))
            .bind(action)
            .bind(&subject)
            .bind(&body)
            .bind(now())
            .run(&mut *self)
            .await?;
            self.trim_deliveries(webhook).await?;
        }
        Ok(())
    }

    /// The oldest give way, since a receiver that is down must not stop anybody from publishing.
    pub(super) async fn trim_deliveries(&mut self, webhook: i64) -> Result<()> {
        let give_up = sql("
            UPDATE webhook_deliveries SET state = 'failed', due_at = NULL, outcome = 'the queue was full'
            WHERE webhook_id = $1 AND state = 'pending' AND id <= (
                SELECT id FROM webhook_deliveries WHERE webhook_id = $1 AND state = 'pending'
                ORDER BY id DESC LIMIT 1 OFFSET $2)");
        give_up.bind(webhook).bind(MOST_PENDING).run(&mut *self).await?;
        // One that is being sent stays, since its lease is what holds back the next.
        let forget = sql("
            DELETE FROM webhook_deliveries
            WHERE webhook_id = $1 AND state <> 'pending' AND id <= (
                SELECT id FROM webhook_deliveries WHERE webhook_id = $1 AND state <> 'pending'
                ORDER BY id DESC LIMIT 1 OFFSET $2) AND COALESCE(leased_until, 0) < $3");
        forget.bind(webhook).bind(MOST_FINISHED).bind(now()).run(self).await.map(drop)
    }
}

impl Database {
    /// Takes up to `most` deliveries for `seconds`.
    pub async fn lease_deliveries(&self, most: usize, seconds: i64) -> Result<Vec<Leased>> {
        // Nearly always there is nothing, and finding that out needs no lock.
        if due(self, most).await?.is_empty() {
            return Ok(Vec::new());
        }
        let (mut tx, mut leased) = (self.write().await?, Vec::new());
        let until = now() + seconds;
        for id in due(&mut tx, most).await? {
            let take =
                sql("UPDATE webhook_deliveries SET leased_until = $1, attempts = attempts + 1
                            WHERE id = $2 RETURNING webhook_id, message_id, attempts, body");
            let (webhook_id, message_id, attempt, body): (i64, _, _, _) =
                take.bind(until).bind(id).one(&mut tx).await?;
            let webhook = sql("SELECT url, secret FROM webhooks WHERE id = $1").bind(webhook_id);
            let (url, secret) = webhook.one(&mut tx).await?;
            leased.push(Leased { id, webhook_id, until, message_id, attempt, url, secret, body });
        }
        tx.commit().await.map(|()| leased)
    }

    /// Does nothing if the lease has passed to another replica.
    pub async fn settle_delivery(&self, leased: &Leased, outcome: &str, next: Next) -> Result<()> {
        let (state, due_at) = match next {
            Next::Delivered => ("delivered", None),
            Next::RetryAt(time) => ("pending", Some(time)),
            Next::Failed => ("failed", None),
        };
        let mut tx = self.write().await?;
        let update = sql("UPDATE webhook_deliveries
                          SET state = $1, due_at = $2, outcome = $3, leased_until = NULL
                          WHERE id = $4 AND message_id = $5 AND leased_until = $6");
        let update = update.bind(state).bind(due_at).bind(outcome);
        update.bind(leased.id).bind(&leased.message_id).bind(leased.until).run(&mut tx).await?;
        tx.trim_deliveries(leased.webhook_id).await?;
        tx.commit().await
    }
}

/// The oldest due delivery of each webhook that has none under way. Those that have waited
/// longest come first.
async fn due(on: impl Into<On<'_>>, most: usize) -> Result<Vec<i64>> {
    let ids = sql("SELECT min(id) FROM webhook_deliveries
                   WHERE due_at <= $1 AND webhook_id NOT IN (
                       SELECT webhook_id FROM webhook_deliveries WHERE leased_until >= $1)
                   GROUP BY webhook_id ORDER BY min(due_at) LIMIT $2");
    ids.bind(now()).bind(most as i64).values(on).await
}
