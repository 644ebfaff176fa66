//! The accounts of people who sign in through an identity provider, and their groups' roles.

use wardian_package::api::Role;

use super::namespaces::{find, removal};
use super::{Database, Event, Transaction, now, sql};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::identity::Person;
use crate::token::Secret;

/// How long the provider's word counts. Only an admin can make a token that lasts longer.
const VOUCHED_FOR: i64 = 30 * 24 * 60 * 60;

impl Database {
    /// Returns the cookie of a new session.
    pub async fn sign_in(&self, person: &Person) -> Result<Secret> {
        let mut tx = self.write().await?;
        let known = sql("SELECT a.id, a.name, a.disabled_at FROM people p
                         JOIN accounts a ON a.id = p.account_id
                         WHERE p.issuer = $1 AND p.subject = $2");
        let known = known.bind(&person.issuer).bind(&person.subject);
        let known = known.optional::<(i64, String, Option<i64>)>(&mut tx).await?;
        let (id, name) = match known.clone() {
            Some((_, name, Some(_))) => {
                let reason = format_args!("the account {name} is disabled; ask an admin");
                return Err(Error::forbidden(reason));
            }
            Some((id, name, None)) => (id, name),
            None => tx.enrol(person).await?,
        };
        // The token sets no limit of its own, and its secret is thrown away.
        let rights = (Role::Admin, now() + VOUCHED_FOR);
        let (caller, _) = tx.insert_automatic_token((id, &name), "sign-in", rights).await?;
        if known.is_none() {
            let origin = format!("{} at {}", person.subject, person.issuer);
            tx.audit(&caller, Event::new("account.create", &name).detail(origin)).await?;
        }
        tx.follow_admin_group(&caller, person).await?;
        tx.follow_namespace_groups(&caller, person).await?;
        let cookie = tx.start_session(&caller).await?;
        tx.commit().await?;
        Ok(cookie)
    }
}

impl Transaction {
    /// Always a new account: a name proves nothing, so one that is taken gets a number.
    async fn enrol(&mut self, person: &Person) -> anyhow::Result<(i64, String)> {
        let (mut name, mut number) = (person.name.clone(), 1);
        let id: i64 = loop {
            let insert = sql("INSERT INTO accounts (name, is_admin, created_at) VALUES ($1, 0, $2)
                              ON CONFLICT DO NOTHING RETURNING id");
            if let Some((id,)) = insert.bind(&name).bind(now()).optional(&mut *self).await? {
                break id;
            }
            number += 1;
            name = format!("{}-{number}", person.name);
        };
        let bind = sql("INSERT INTO people (issuer, subject, account_id) VALUES ($1, $2, $3)");
        bind.bind(&person.issuer).bind(&person.subject).bind(id).run(self).await?;
        Ok((id, name))
    }

    async fn follow_admin_group(&mut self, caller: &Caller, person: &Person) -> anyhow::Result<()> {
        let update = sql("UPDATE accounts SET is_admin = $2, is_admin_by_group = $2
                          WHERE id = $1 AND is_admin <> $2 AND is_admin = is_admin_by_group");
        if update.bind(caller.account_id).bind(person.is_admin).run(&mut *self).await? > 0 {
            let detail = if person.is_admin { "admin, by group" } else { "ordinary, by group" };
            self.audit(caller, Event::new("account.change", &caller.account).detail(detail))
                .await?;
        }
        Ok(())
    }

    /// Leaves alone the roles that were given by hand.
    async fn follow_namespace_groups(
        &mut self,
        caller: &Caller,
        person: &Person,
    ) -> anyhow::Result<()> {
        let (account, account_id) = (&caller.account, caller.account_id);
        let held = sql("SELECT n.id, n.name FROM members JOIN namespaces n ON n.id = namespace_id
                        WHERE account_id = $1 AND is_by_group = 1");
        for (id, namespace) in held.bind(account_id).all::<(i64, String)>(&mut *self).await? {
            if !person.roles.contains_key(&namespace) {
                let remove = sql("DELETE FROM members WHERE namespace_id = $1 AND account_id = $2");
                remove.bind(id).bind(account_id).run(&mut *self).await?;
                self.audit(caller, removal(&namespace, account).detail("by group")).await?;
            }
        }
        for (namespace, role) in &person.roles {
            let Some(id) = find(&mut *self, namespace).await? else { continue };
            let set = sql("
                INSERT INTO members (namespace_id, account_id, role, is_by_group)
                VALUES ($1, $2, $3, 1) ON CONFLICT (namespace_id, account_id)
                DO UPDATE SET role = $3 WHERE members.is_by_group = 1 AND members.role <> $3");
            if set.bind(id).bind(account_id).bind(role.as_str()).run(&mut *self).await? > 0 {
                let event = Event::new("member.set", account).namespace(namespace);
                self.audit(caller, event.detail(format!("{role}, by group"))).await?;
            }
        }
        Ok(())
    }
}
