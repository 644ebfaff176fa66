//! Accounts. One is never deleted, so that the audit trail keeps its meaning.

use wardian_package::api::{Account, AccountChange};

use super::{Database, Event, Transaction, now, sql};
use crate::caller::{Caller, JOB_ACCOUNTS};
use crate::error::{Error, Result};

impl Database {
    pub async fn accounts(&self) -> Result<Vec<Account>> {
        let rows = sql("SELECT name, is_admin, disabled_at FROM accounts
                        WHERE name NOT LIKE $1 ORDER BY name");
        Ok(rows
            .bind(format!("{JOB_ACCOUNTS}%"))
            .all(self)
            .await?
            .into_iter()
            .map(account)
            .collect())
    }

    pub async fn create_account(&self, by: &Caller, name: &str, admin: bool) -> Result<Account> {
        let mut tx = self.write().await?;
        let insert = sql("INSERT INTO accounts (name, is_admin, created_at) VALUES ($1, $2, $3)
                          ON CONFLICT DO NOTHING");
        if insert.bind(name).bind(admin).bind(now()).run(&mut tx).await? == 0 {
            return Err(Error::conflict(format_args!("the account {name} exists")));
        }
        let account = Account { name: name.to_owned(), admin, disabled: false };
        tx.audit(by, Event::new("account.create", name).detail(account.standing())).await?;
        tx.commit().await?;
        Ok(account)
    }

    pub async fn change_account(
        &self,
        by: &Caller,
        name: &str,
        change: AccountChange,
    ) -> Result<Account> {
        if name == by.account && (change.admin == Some(false) || change.disabled == Some(true)) {
            return Err(Error::conflict("that would lock you out; ask another admin to do it"));
        }
        let mut tx = self.write().await?;
        let update = sql("
            UPDATE accounts SET is_admin = COALESCE($2, is_admin),
            is_admin_by_group = CASE WHEN $2 IS NULL THEN is_admin_by_group ELSE 0 END, disabled_at =
                CASE $3 WHEN 1 THEN COALESCE(disabled_at, $4) WHEN 0 THEN NULL ELSE disabled_at END
            WHERE name = $1 RETURNING name, is_admin, disabled_at");
        let update = update.bind(name).bind(change.admin).bind(change.disabled).bind(now());
        let account = account(update.optional(&mut tx).await?.ok_or_else(|| no_account(name))?);
        tx.audit(by, Event::new("account.change", name).detail(account.standing())).await?;
        if account.disabled {
            tx.revoke_tokens_of(name).await?;
            tx.end_memberships_of(by, name).await?;
        }
        tx.commit().await?;
        Ok(account)
    }
}

impl Transaction {
    /// The id of an account that is not disabled, and whether it is an admin's.
    pub(super) async fn active_account(&mut self, name: &str) -> Result<(i64, bool)> {
        let row = sql("SELECT id, is_admin FROM accounts WHERE name = $1 AND disabled_at IS NULL");
        let row = row.bind(name).optional::<(i64, i64)>(self).await?;
        row.map(|(id, is_admin)| (id, is_admin == 1)).ok_or_else(|| no_account(name))
    }
}

fn account((name, is_admin, disabled_at): (String, i64, Option<i64>)) -> Account {
    Account { name, admin: is_admin == 1, disabled: disabled_at.is_some() }
}

fn no_account(name: &str) -> Error {
    Error::not_found(format_args!("active account {name}; see `wardian account list`"))
}
