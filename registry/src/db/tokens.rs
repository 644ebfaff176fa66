//! Tokens. Only their hashes are stored.

use wardian_package::api::{Role, Token};

use super::{Database, Event, Transaction, now, sql};
use crate::caller::{Caller, JOB_ACCOUNTS, Rights};
use crate::error::{Error, Result};
use crate::token::Secret;

/// The account that the operator's tokens belong to.
const ADMIN: &str = "admin";

/// Selects a [`TokenRow`] for each token that is not revoked and meets the condition.
macro_rules! tokens_where {
    ($condition:literal) => {
        sql(concat!(
            "SELECT t.id, a.id, a.is_admin, a.name, t.name, t.role, t.namespaces, t.created_at,
                    t.expires_at
             FROM tokens t JOIN accounts a ON a.id = t.account_id WHERE t.revoked_at IS NULL AND ",
            $condition
        ))
    };
}

type TokenRow = (i64, i64, i64, String, String, String, String, i64, Option<i64>);

fn token(row: TokenRow) -> anyhow::Result<Token> {
    let (.., account, name, role, namespaces, created_at, expires_at) = row;
    let namespaces = namespaces.split_whitespace().map(str::to_owned).collect();
    Ok(Token { account, name, role: role.parse()?, namespaces, created_at, expires_at })
}

impl Database {
    /// The holder of a token, which may have expired.
    pub async fn caller(&self, secret: &Secret) -> anyhow::Result<Option<Caller>> {
        let row = tokens_where!("t.hash = $1").bind(secret.hash()).optional(self).await?;
        self.with_roles(row).await
    }

    /// The holder of a token that still works.
    pub(super) async fn holder(&self, token_id: i64) -> anyhow::Result<Option<Caller>> {
        let row = tokens_where!("t.id = $1 AND (t.expires_at IS NULL OR t.expires_at > $2)");
        self.with_roles(row.bind(token_id).bind(now()).optional(self).await?).await
    }

    async fn with_roles(&self, row: Option<TokenRow>) -> anyhow::Result<Option<Caller>> {
        let Some(row) = row else { return Ok(None) };
        let (token_id, account_id, is_admin_account) = (row.0, row.1, row.2 == 1);
        let token = token(row)?;
        let account = token.account.clone();
        let memberships = if account.starts_with(JOB_ACCOUNTS) {
            self.job_roles(token_id).await?
        } else {
            self.memberships(account_id).await?
        };
        let rights = Rights { token_id, account_id, account, is_admin_account, memberships, token };
        Ok(Some(rights.into()))
    }

    /// The tokens that still work, of one account or of all.
    pub async fn tokens(&self, account: Option<&str>) -> anyhow::Result<Vec<Token>> {
        let rows = tokens_where!(
            "(t.expires_at IS NULL OR t.expires_at > $1) AND ($2 IS NULL OR a.name = $2)
             AND t.is_automatic = 0 ORDER BY a.name, t.name"
        );
        rows.bind(now()).bind(account).all(self).await?.into_iter().map(token).collect()
    }

    pub async fn create_token(&self, by: &Caller, token: &Token) -> Result<Secret> {
        let mut tx = self.write().await?;
        tx.confirm(by).await?;
        let (account_id, is_admin_account) = tx.active_account(&token.account).await?;
        let Token { account, name, .. } = token;
        if token.role == Role::Admin && !is_admin_account {
            return Err(Error::invalid(format_args!("{account} is not an admin's account")));
        }
        if tx.working_token(account, name).await?.is_some() {
            return Err(Error::conflict(format_args!(
                "{account} has a token named {name}; revoke it first, or choose another name"
            )));
        }
        let secret = tx.insert_token(Some(by), account_id, token).await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// Revokes a token, the ones that were made with it, and so on.
    pub async fn revoke_token(&self, by: &Caller, account: &str, name: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let missing = format!("token {account}/{name}; see `wardian token list`");
        let row = tx.working_token(account, name).await?;
        let row = row.ok_or_else(|| Error::not_found(missing))?;
        let id = row.0;
        if !by.token.covers(&token(row)?) {
            return Err(Error::forbidden("a token cannot revoke one that may do more than itself"));
        }
        let revoke = sql("
            WITH RECURSIVE family (id) AS (
                SELECT id FROM tokens WHERE id = $1
                UNION SELECT t.id FROM tokens t JOIN family f ON t.parent_id = f.id
            )
            UPDATE tokens SET revoked_at = $2
            WHERE id IN (SELECT id FROM family) AND revoked_at IS NULL RETURNING name");
        for name in revoke.bind(id).bind(now()).values::<String>(&mut tx).await? {
            tx.audit(by, Event::new("token.revoke", format!("{account}/{name}"))).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Makes an admin token if there has never been any token. It counts only once `save` has put
    /// it somewhere, so a crash cannot leave a registry that nobody can enter.
    pub async fn create_first_token(
        &self,
        save: impl FnOnce(&Secret) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut tx = self.write().await?;
        if !sql("SELECT id FROM tokens LIMIT 1").exists(&mut tx).await? {
            save(&tx.insert_admin_token("first", None).await?)?;
        }
        tx.commit().await
    }

    /// Lets the operator in, whatever has become of the admin account.
    pub async fn create_admin_token(&self, name: &str, expires_at: i64) -> anyhow::Result<Secret> {
        let mut tx = self.write().await?;
        let is_free = tx.working_token(ADMIN, name).await?.is_none();
        anyhow::ensure!(is_free, "{ADMIN} has a token named {name}; choose another name");
        let secret = tx.insert_admin_token(name, Some(expires_at)).await?;
        tx.commit().await?;
        Ok(secret)
    }
}

impl Transaction {
    /// Refuses a caller whose token has been revoked since it was looked up. Otherwise a stolen
    /// token could, in its last moment, make another that outlives it.
    async fn confirm(&mut self, caller: &Caller) -> Result<()> {
        let is_live = tokens_where!("t.id = $1").bind(caller.token_id).exists(self).await?;
        is_live.then_some(()).ok_or_else(Error::bad_token)
    }

    /// Whether a caller who was let in to publish, perhaps minutes ago, still would be.
    pub(super) async fn may_still_publish(
        &mut self,
        caller: &Caller,
        namespace: &str,
    ) -> anyhow::Result<bool> {
        let row = tokens_where!(
            "t.id = $1 AND (t.expires_at IS NULL OR t.expires_at > $2)
             AND (a.is_admin = 1 OR EXISTS (
                 SELECT 1 FROM members m JOIN namespaces n ON n.id = m.namespace_id
                 WHERE m.account_id = a.id AND n.name = $3 AND m.role <> 'reader'
             ) OR EXISTS (
                 SELECT 1 FROM job_roles j JOIN trusted_identities i ON i.id = j.identity_id
                 JOIN namespaces n ON n.id = i.namespace_id
                 WHERE j.token_id = t.id AND n.name = $3 AND i.role <> 'reader'))"
        );
        row.bind(caller.token_id).bind(now()).bind(namespace).exists(self).await
    }

    pub(super) async fn revoke_tokens_of(&mut self, account: &str) -> anyhow::Result<()> {
        let revoke = sql("UPDATE tokens SET revoked_at = $1 WHERE revoked_at IS NULL
                          AND account_id = (SELECT id FROM accounts WHERE name = $2)");
        revoke.bind(now()).bind(account).run(self).await.map(drop)
    }

    async fn working_token(
        &mut self,
        account: &str,
        name: &str,
    ) -> anyhow::Result<Option<TokenRow>> {
        let row = tokens_where!(
            "a.name = $1 AND t.name = $2 AND (t.expires_at IS NULL OR t.expires_at > $3)
             AND t.is_automatic = 0"
        );
        row.bind(account).bind(name).bind(now()).optional(self).await
    }

    async fn insert_admin_token(
        &mut self,
        name: &str,
        expires_at: Option<i64>,
    ) -> anyhow::Result<Secret> {
        let restore = sql("INSERT INTO accounts (name, is_admin, created_at) VALUES ($1, 1, $2)
                           ON CONFLICT (name) DO UPDATE SET is_admin = 1, disabled_at = NULL
                           RETURNING id");
        let account_id = restore.bind(ADMIN).bind(now()).value(&mut *self).await?;
        let token = Token {
            account: ADMIN.to_owned(),
            name: name.to_owned(),
            role: Role::Admin,
            namespaces: [].into(),
            created_at: now(),
            expires_at,
        };
        self.insert_token(None, account_id, &token).await
    }

    /// A token for one sign-in or one CI job. Its holder serves only to sign audit events.
    pub(super) async fn insert_automatic_token(
        &mut self,
        (account_id, account): (i64, &str),
        name: &str,
        (role, expires_at): (Role, i64),
    ) -> anyhow::Result<(Caller, Secret)> {
        let (secret, created_at) = (Secret::generate()?, now());
        let token_id = sql("
            INSERT INTO tokens
            (account_id, name, hash, role, namespaces, created_at, expires_at, is_automatic)
            VALUES ($1, $2, $3, $4, '', $5, $6, 1) RETURNING id");
        let token_id = token_id.bind(account_id).bind(name).bind(secret.hash()).bind(role.as_str());
        let token_id = token_id.bind(created_at).bind(expires_at).value(self).await?;
        let (account, name, expires_at) = (account.to_owned(), name.to_owned(), Some(expires_at));
        let namespaces = [].into();
        let token =
            Token { account: account.clone(), name, role, namespaces, created_at, expires_at };
        let (is_admin_account, memberships) = (false, [].into());
        let rights = Rights { token_id, account_id, account, is_admin_account, memberships, token };
        Ok((rights.into(), secret))
    }

    async fn insert_token(
        &mut self,
        by: Option<&Caller>,
        account_id: i64,
        token: &Token,
    ) -> anyhow::Result<Secret> {
        let secret = Secret::generate()?;
        let namespaces = Vec::from_iter(token.namespaces.iter().map(String::as_str)).join(" ");
        sql("INSERT INTO tokens
             (account_id, name, hash, role, namespaces, parent_id, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(account_id)
        .bind(&token.name)
        .bind(secret.hash())
        .bind(token.role.as_str())
        .bind(&namespaces)
        .bind(by.filter(|maker| !maker.is_admin()).map(|maker| maker.token_id))
        .bind(token.created_at)
        .bind(token.expires_at)
        .run(&mut *self)
        .await?;
        let end = match token.expires_at {
            Some(time) => format!("until {}", jiff::Timestamp::from_second(time)?),
            None => "for ever".to_owned(),
        };
        let event = Event::new("token.create", format!("{}/{}", token.account, token.name));
        self.audit(by, event.detail(format!("{} in {}, {end}", token.role, token.reach()))).await?;
        Ok(secret)
    }
}
