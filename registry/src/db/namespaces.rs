//! Namespaces and their members.

use std::collections::BTreeMap;

use wardian_package::api::Role;

use super::query::{On, Statement};
use super::{Database, Event, Transaction, now, sql};
use crate::caller::Caller;
use crate::error::{Error, Result};

impl Database {
    /// False for a namespace that does not exist.
    pub async fn is_public(&self, namespace: &str) -> anyhow::Result<bool> {
        let public = sql("SELECT id FROM namespaces WHERE name = $1 AND is_public = 1");
        public.bind(namespace).exists(self).await
    }

    pub async fn has_namespace(&self, name: &str) -> anyhow::Result<bool> {
        Ok(find(self, name).await?.is_some())
    }

    /// Every namespace, and whether it is public.
    pub async fn namespaces(&self) -> anyhow::Result<Vec<(String, bool)>> {
        let rows = sql("SELECT name, is_public FROM namespaces ORDER BY name");
        let rows = rows.all::<(String, i64)>(self).await?;
        Ok(rows.into_iter().map(|(name, is_public)| (name, is_public == 1)).collect())
    }

    pub async fn create_namespace(
        &self,
        by: &Caller,
        name: &str,
        owner: &str,
        public: bool,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        if find(&mut tx, name).await?.is_some() {
            return Err(Error::conflict(format_args!("the namespace {name} exists")));
        }
        let (owner_id, _) = tx.active_account(owner).await?;
        tx.insert_namespace(by, name, (owner_id, owner), public).await?;
        Ok(tx.commit().await?)
    }

    pub async fn set_public(&self, by: &Caller, name: &str, public: bool) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, name).await?;
        let update = sql("UPDATE namespaces SET is_public = $1 WHERE id = $2 AND is_public <> $1");
        if update.bind(public).bind(id).run(&mut tx).await? > 0 {
            let event = Event::new("namespace.change", name).namespace(name);
            tx.audit(by, event.detail(visibility(public))).await?;
        }
        Ok(tx.commit().await?)
    }

    /// The role of each account in a namespace.
    pub async fn members(&self, namespace: &str) -> Result<BTreeMap<String, Role>> {
        let id = existing(self, namespace).await?;
        let rows = sql("SELECT name, role FROM members JOIN accounts ON accounts.id = account_id
                        WHERE namespace_id = $1");
        Ok(self.roles(rows.bind(id)).await?)
    }

    /// The role of an account in each of its namespaces.
    pub(super) async fn memberships(&self, account: i64) -> anyhow::Result<BTreeMap<String, Role>> {
        let rows = sql("SELECT name, role FROM members
                        JOIN namespaces ON namespaces.id = namespace_id WHERE account_id = $1");
        self.roles(rows.bind(account)).await
    }

    async fn roles(&self, rows: Statement) -> anyhow::Result<BTreeMap<String, Role>> {
        let rows = rows.all::<(String, String)>(self).await?;
        rows.into_iter().map(|(name, role)| Ok((name, role.parse()?))).collect()
    }

    /// Gives an account a role in a namespace, or with `None` takes it away.
    pub async fn set_member(
        &self,
        by: &Caller,
        namespace: &str,
        account: &str,
        role: Option<Role>,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, namespace).await?;
        let (account_id, _) = tx.active_account(account).await?;
        let remove = sql("DELETE FROM members WHERE namespace_id = $1 AND account_id = $2
                          RETURNING role");
        let before = remove.bind(id).bind(account_id).values::<String>(&mut tx).await?.pop();
        match (role, &before) {
            (Some(role), _) => {
                tx.insert_member(by, (id, namespace), (account_id, account), role).await?
            }
            (None, Some(_)) => tx.audit(by, removal(namespace, account)).await?,
            (None, None) => {
                return Err(Error::not_found(format_args!("member {account} in {namespace}")));
            }
        }
        let owners = sql("SELECT role FROM members WHERE namespace_id = $1 AND role = 'owner'");
        if before.is_some_and(|role| role == "owner") && !owners.bind(id).exists(&mut tx).await? {
            return Err(Error::conflict(format_args!(
                "{account} is the last owner of {namespace}; add another first"
            )));
        }
        Ok(tx.commit().await?)
    }
}

impl Transaction {
    pub(super) async fn insert_namespace(
        &mut self,
        by: &Caller,
        name: &str,
        owner: (i64, &str),
        public: bool,
    ) -> anyhow::Result<i64> {
        let insert = sql("INSERT INTO namespaces (name, is_public, created_at)
                          VALUES ($1, $2, $3) RETURNING id");
        let id = insert.bind(name).bind(public).bind(now()).value(&mut *self).await?;
        let event = Event::new("namespace.create", name).namespace(name);
        self.audit(by, event.detail(visibility(public))).await?;
        self.insert_member(by, (id, name), owner, Role::Owner).await?;
        Ok(id)
    }

    async fn insert_member(
        &mut self,
        by: &Caller,
        (namespace_id, namespace): (i64, &str),
        (account_id, account): (i64, &str),
        role: Role,
    ) -> anyhow::Result<()> {
        let insert =
            sql("INSERT INTO members (namespace_id, account_id, role) VALUES ($1, $2, $3)");
        insert.bind(namespace_id).bind(account_id).bind(role.as_str()).run(&mut *self).await?;
        self.audit(by, Event::new("member.set", account).namespace(namespace).detail(role)).await
    }

    pub(super) async fn end_memberships_of(&mut self, by: &Caller, account: &str) -> Result<()> {
        let remove = sql("
            DELETE FROM members WHERE account_id = (SELECT id FROM accounts WHERE name = $1)
            RETURNING (SELECT name FROM namespaces WHERE id = namespace_id)");
        for namespace in remove.bind(account).values::<String>(&mut *self).await? {
            self.audit(by, removal(&namespace, account)).await?;
        }
        Ok(())
    }
}

/// The id of a namespace.
pub(super) async fn find(on: impl Into<On<'_>>, name: &str) -> anyhow::Result<Option<i64>> {
    Ok(sql("SELECT id FROM namespaces WHERE name = $1").bind(name).values(on).await?.pop())
}

pub(super) async fn existing(on: impl Into<On<'_>>, name: &str) -> Result<i64> {
    find(on, name).await?.ok_or_else(|| Error::hidden_namespace(name))
}

pub(super) fn removal(namespace: &str, account: &str) -> Event {
    Event::new("member.remove", account).namespace(namespace)
}

fn visibility(public: bool) -> &'static str {
    if public { "public" } else { "private" }
}
