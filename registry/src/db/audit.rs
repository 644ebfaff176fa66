//! The audit trail. The database itself refuses to change or delete an event.

use std::fmt::Display;

use anyhow::Result;
use wardian_package::api::AuditEvent;

use super::query::Statement;
use super::{Database, Transaction, now, sql};
use crate::caller::Caller;

pub struct Event {
    pub(super) action: &'static str,
    namespace: Option<String>,
    pub(super) subject: String,
    detail: String,
}

impl Event {
    /// `action` is `THING.VERB`, such as `token.revoke`.
    pub fn new(action: &'static str, subject: impl Display) -> Self {
        Self { action, namespace: None, subject: subject.to_string(), detail: String::new() }
    }

    /// Shows the event to this namespace's owners. Otherwise only admins see it.
    pub fn namespace(self, name: &str) -> Self {
        Self { namespace: Some(name.to_owned()), ..self }
    }

    pub fn detail(self, detail: impl Display) -> Self {
        Self { detail: detail.to_string(), ..self }
    }
}

impl Transaction {
    /// Records what the caller did, or with `None` the operator, if this transaction commits.
    pub async fn audit(&mut self, by: impl Into<Option<&Caller>>, event: Event) -> Result<()> {
        sql("INSERT INTO audit_events (created_at, token_id, action, namespace, subject, detail)
             VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(now())
        .bind(by.into().map(|caller| caller.token_id))
        .bind(event.action)
        .bind(event.namespace)
        .bind(event.subject)
        .bind(event.detail)
        .run(self)
        .await
        .map(drop)
    }
}

/// Selects up to `$3` events, of the namespace `$2` unless that is null.
macro_rules! events_where {
    ($condition:literal) => {
        sql(concat!(
            "SELECT e.id, e.created_at, COALESCE(a.name || '/' || t.name, 'operator'),
                    e.action, e.namespace, e.subject, e.detail
             FROM audit_events e
             LEFT JOIN tokens t ON t.id = e.token_id LEFT JOIN accounts a ON a.id = t.account_id
             WHERE ($2 IS NULL OR e.namespace = $2) AND ",
            $condition,
            " LIMIT $3"
        ))
    };
}

impl Database {
    /// The events that follow the one numbered `after`, in one namespace or everywhere.
    pub async fn audit_events(
        &self,
        namespace: Option<&str>,
        after: i64,
        limit: i64,
    ) -> Result<Vec<AuditEvent>> {
        let rows = events_where!("e.id > $1 ORDER BY e.id");
        self.events(rows.bind(after).bind(namespace).bind(limit)).await
    }

    /// The events that came before the one numbered `before`, newest first.
    pub async fn earlier_events(
        &self,
        namespace: Option<&str>,
        before: i64,
        limit: i64,
    ) -> Result<Vec<AuditEvent>> {
        let rows = events_where!("e.id < $1 ORDER BY e.id DESC");
        self.events(rows.bind(before).bind(namespace).bind(limit)).await
    }

    /// The number of the newest audit event. Writes take turns, so no lower one is still to come.
    pub async fn latest_event(&self) -> Result<i64> {
        sql("SELECT COALESCE(MAX(id), 0) FROM audit_events").value(self).await
    }

    async fn events(&self, rows: Statement) -> Result<Vec<AuditEvent>> {
        let rows = rows.all(self).await?;
        let event = |(id, at, actor, action, namespace, subject, detail)| AuditEvent {
            id,
            at,
            actor,
            action,
            namespace,
            subject,
            detail,
        };
        Ok(rows.into_iter().map(event).collect())
    }
}
