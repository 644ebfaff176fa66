//! A namespace's webhooks, as its owners manage them.

use url::Url;
use wardian_net::origin;
use wardian_package::api::{Delivery, NewWebhook, Topic, Webhook};

use super::query::On;
use super::{Database, Event, namespaces, now, sql};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::token::random;

const MOST_IN_A_NAMESPACE: i64 = 16;

/// A namespace, and the name of one of its webhooks.
type Name<'a> = (&'a str, &'a str);

impl Database {
    /// Returns the key that will sign its deliveries.
    pub async fn create_webhook(
        &self,
        by: &Caller,
        namespace: &str,
        NewWebhook { name, url, events }: &NewWebhook,
    ) -> Result<Vec<u8>> {
        let secret = random::<32>()?.to_vec();
        let mut tx = self.write().await?;
        let namespace_id = namespaces::existing(&mut tx, namespace).await?;
        let count = sql("SELECT count(*) FROM webhooks WHERE namespace_id = $1").bind(namespace_id);
        if count.value::<i64>(&mut tx).await? >= MOST_IN_A_NAMESPACE {
            return Err(Error::conflict(format_args!(
                "{namespace} has the most webhooks that it may, {MOST_IN_A_NAMESPACE}; delete one"
            )));
        }
        let events = Vec::from_iter(events.iter().map(|topic| topic.as_str())).join(" ");
        let insert =
            sql("INSERT INTO webhooks (namespace_id, name, url, events, secret, created_at)
                          VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING");
        let insert = insert.bind(namespace_id).bind(name).bind(url).bind(&events);
        if insert.bind(&secret[..]).bind(now()).run(&mut tx).await? == 0 {
            return Err(Error::conflict(format_args!("{namespace} has a webhook {name} already")));
        }
        let detail = format!("{} {events}", origin(&url.parse()?));
        tx.audit(by, event("webhook.create", (namespace, name)).detail(detail)).await?;
        Ok(tx.commit().await.map(|()| secret)?)
    }

    pub async fn webhooks(&self, namespace: &str) -> Result<Vec<Webhook>> {
        let rows = sql("SELECT w.name, w.url, w.events, w.created_at,
                               (SELECT count(*) FROM webhook_deliveries d
                                WHERE d.webhook_id = w.id AND d.state = 'pending')
                        FROM webhooks w WHERE w.namespace_id = $1 ORDER BY w.name");
        let rows = rows.bind(namespaces::existing(self, namespace).await?).all(self).await?;
        let webhook = |(name, url, events, created_at, pending): (_, String, String, _, _)| {
            let events = events.split(' ').filter_map(|word| word.parse::<Topic>().ok()).collect();
            Ok(Webhook { name, origin: origin(&Url::parse(&url)?), events, created_at, pending })
        };
        rows.into_iter().map(webhook).collect()
    }

    /// Its queue and its history go with it.
    pub async fn delete_webhook(&self, by: &Caller, name: Name<'_>) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, name).await?;
        sql("DELETE FROM webhook_deliveries WHERE webhook_id = $1").bind(id).run(&mut tx).await?;
        sql("DELETE FROM webhooks WHERE id = $1").bind(id).run(&mut tx).await?;
        tx.audit(by, event("webhook.delete", name)).await?;
        Ok(tx.commit().await?)
    }

    pub async fn ping_webhook(&self, by: &Caller, name: Name<'_>) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, name).await?;
        let data = serde_json::json!({"namespace": name.0});
        tx.audit_and_queue(by, event("webhook.ping", name), data, &[id]).await?;
        Ok(tx.commit().await?)
    }

    pub async fn deliveries(&self, name: Name<'_>) -> Result<Vec<Delivery>> {
        let rows =
            sql("SELECT message_id, event, subject, created_at, state, attempts, outcome, due_at
                        FROM webhook_deliveries WHERE webhook_id = $1 ORDER BY id DESC");
        let rows = rows.bind(existing(self, name).await?).all(self).await?;
        let delivery =
            |(id, event, subject, created_at, state, attempts, outcome, due_at)| Delivery {
                id,
                event,
                subject,
                created_at,
                state,
                attempts,
                outcome,
                next_attempt_at: due_at,
            };
        Ok(rows.into_iter().map(delivery).collect())
    }

    /// Makes a delivery due now, with all its attempts before it.
    pub async fn redeliver(&self, by: &Caller, name: Name<'_>, message_id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, name).await?;
        let find = sql("SELECT COALESCE(leased_until, 0) FROM webhook_deliveries
                        WHERE webhook_id = $1 AND message_id = $2");
        match find.bind(id).bind(message_id).optional::<(i64,)>(&mut tx).await? {
            None => return Err(Error::not_found("such delivery")),
            Some((until,)) if until >= now() => {
                return Err(Error::conflict("it is being sent now"));
            }
            Some(_) => {}
        }
        let update = sql("UPDATE webhook_deliveries
                          SET state = 'pending', attempts = 0, due_at = $1, leased_until = NULL
                          WHERE message_id = $2");
        update.bind(now()).bind(message_id).run(&mut tx).await?;
        tx.trim_deliveries(id).await?;
        tx.audit(by, event("webhook.redeliver", name).detail(message_id)).await?;
        Ok(tx.commit().await?)
    }
}

async fn existing(on: impl Into<On<'_>>, (namespace, name): Name<'_>) -> Result<i64> {
    let row = sql("SELECT w.id FROM webhooks w JOIN namespaces n ON n.id = w.namespace_id
                   WHERE n.name = $1 AND w.name = $2");
    let row = row.bind(namespace).bind(name).optional(on).await?;
    row.map(|(id,)| id)
        .ok_or_else(|| Error::not_found(format_args!("webhook {name} in {namespace}")))
}

fn event(action: &'static str, (namespace, name): Name<'_>) -> Event {
    Event::new(action, name).namespace(namespace)
}
