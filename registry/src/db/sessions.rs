//! Browsers that are signed in, and their consents to `login`. Only hashes are stored.

use anyhow::Result;
use wardian_package::api::Role;

use super::{Database, Event, Transaction, now, sql};
use crate::caller::Caller;
use crate::token::Secret;

/// In seconds.
pub const SESSION_LIFETIME: i64 = 12 * 60 * 60;
const CODE_LIFETIME: i64 = 120;

/// What somebody agreed to give a command line.
pub struct Consent {
    pub by: Caller,
    pub role: Role,
    pub challenge: String,
    pub redirect_uri: String,
}

impl Database {
    pub async fn start_session(&self, caller: &Caller) -> Result<Secret> {
        let mut tx = self.write().await?;
        let cookie = tx.start_session(caller).await?;
        tx.commit().await.map(|()| cookie)
    }

    /// Never cached, so that signing out takes effect on every replica at once.
    pub async fn session(&self, cookie: &Secret) -> Result<Option<Caller>> {
        let row = sql("SELECT token_id FROM sessions WHERE hash = $1 AND expires_at > $2");
        match row.bind(cookie.hash()).bind(now()).optional(self).await? {
            Some((token_id,)) => self.holder(token_id).await,
            None => Ok(None),
        }
    }

    pub async fn end_session(&self, by: &Caller, cookie: &Secret) -> Result<()> {
        let mut tx = self.write().await?;
        sql("DELETE FROM sessions WHERE hash = $1").bind(cookie.hash()).run(&mut tx).await?;
        tx.audit(by, Event::new("session.end", &by.account)).await?;
        tx.commit().await
    }

    /// Returns the code that the command line trades for its token.
    pub async fn record_consent(&self, consent: &Consent) -> Result<Secret> {
        let (code, mut tx) = (Secret::generate()?, self.write().await?);
        sql("DELETE FROM login_codes WHERE expires_at <= $1").bind(now()).run(&mut tx).await?;
        sql("INSERT INTO login_codes (hash, token_id, role, challenge, redirect_uri, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(code.hash())
        .bind(consent.by.token_id)
        .bind(consent.role.as_str())
        .bind(&consent.challenge)
        .bind(&consent.redirect_uri)
        .bind(now() + CODE_LIFETIME)
        .run(&mut tx)
        .await?;
        let event = Event::new("session.consent", &consent.by.account).detail(consent.role);
        tx.audit(&consent.by, event).await?;
        tx.commit().await.map(|()| code)
    }

    /// Uses the code up, whatever comes of it.
    pub async fn take_consent(&self, code: &Secret) -> Result<Option<Consent>> {
        let take = sql("DELETE FROM login_codes WHERE hash = $1 AND expires_at > $2
                        RETURNING token_id, role, challenge, redirect_uri");
        let row = take.bind(code.hash()).bind(now()).optional::<(_, String, _, _)>(self).await?;
        let Some((token_id, role, challenge, redirect_uri)) = row else { return Ok(None) };
        let role = role.parse()?;
        Ok(self.holder(token_id).await?.map(|by| Consent { by, role, challenge, redirect_uri }))
    }
}

impl Transaction {
    pub(super) async fn start_session(&mut self, caller: &Caller) -> Result<Secret> {
        let cookie = Secret::generate()?;
        sql("DELETE FROM sessions WHERE expires_at <= $1").bind(now()).run(&mut *self).await?;
        let insert = sql("INSERT INTO sessions (hash, token_id, expires_at) VALUES ($1, $2, $3)");
        let insert = insert.bind(cookie.hash()).bind(caller.token_id);
        insert.bind(now() + SESSION_LIFETIME).run(&mut *self).await?;
        self.audit(caller, Event::new("session.start", &caller.account)).await?;
        Ok(cookie)
    }
}
