//! The CI jobs that namespaces trust, and the tokens that those jobs get.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use wardian_package::api::{IssuedToken, Role, TrustedIdentity};

use super::namespaces::existing;
use super::query::On;
use super::{Database, Event, Transaction, now, sql};
use crate::caller::{Caller, JOB_ACCOUNTS};
use crate::error::{Error, Result};
use crate::identity::Job;

const HOUR: i64 = 60 * 60;
const LONGEST_JOB: i64 = 6 * HOUR;
const MOST_IDENTITIES: i64 = 1000;

/// Selects a [`Row`] for each identity that meets the condition.
macro_rules! identities_where {
    ($condition:literal) => {
        sql(concat!(
            "SELECT i.id, n.name, i.name, issuer, repository, repository_id, git_ref, environment,
                    pull_requests, role
             FROM trusted_identities i JOIN namespaces n ON n.id = namespace_id WHERE ",
            $condition
        ))
    };
}

type Text = Option<String>;
type Row = (i64, String, String, String, String, Text, Text, Text, i64, String);

struct Stored {
    id: i64,
    namespace: String,
    name: String,
    identity: TrustedIdentity,
}

fn stored(row: Row) -> anyhow::Result<Stored> {
    let (id, namespace, name, issuer, repository, repository_id, git_ref, environment, ..) = row;
    let (pull_requests, role) = (row.8 == 1, row.9.parse()?);
    let identity = TrustedIdentity {
        issuer,
        repository,
        repository_id,
        git_ref,
        environment,
        pull_requests,
        role,
    };
    Ok(Stored { id, namespace, name, identity })
}

impl Database {
    pub async fn identities(&self, namespace: &str) -> Result<BTreeMap<String, TrustedIdentity>> {
        let id = existing(self, namespace).await?;
        let rows = identities_where!("namespace_id = $1").bind(id).all(self).await?;
        rows.into_iter().map(|row| Ok(stored(row).map(|it| (it.name, it.identity))?)).collect()
    }

    /// Trusts an identity, or with `None` no longer does. Either way, the jobs that had a role
    /// through the earlier one of that name lose it.
    pub async fn set_identity(
        &self,
        by: &Caller,
        (namespace, name): (&str, &str),
        identity: Option<&TrustedIdentity>,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let id = existing(&mut tx, namespace).await?;
        let remove = sql("DELETE FROM trusted_identities WHERE namespace_id = $1 AND name = $2");
        let removed = remove.bind(id).bind(name).run(&mut tx).await?;
        let event = match identity {
            Some(identity) => tx.insert_identity(id, name, identity).await?,
            None if removed > 0 => Event::new("identity.remove", name),
            None => return Err(Error::not_found(format_args!("identity {name} in {namespace}"))),
        };
        tx.audit(by, event.namespace(namespace)).await?;
        Ok(tx.commit().await?)
    }

    /// Gives a job one token for all the namespaces that trust it, once.
    pub async fn admit_job(&self, job: &Job) -> Result<IssuedToken> {
        // Anybody can get an identity token, so a stranger must not get to take the write lock.
        trusting(self, job).await?;
        let mut tx = self.write().await?;
        let trusting = trusting(&mut tx, job).await?;
        tx.spend(job).await?;

        let account = format!("{JOB_ACCOUNTS}{}", job.repository);
        let find = sql("INSERT INTO accounts (name, is_admin, created_at) VALUES ($1, 0, $2)
                        ON CONFLICT (name) DO UPDATE SET is_admin = 0 RETURNING id");
        let account_id = find.bind(&account).bind(now()).value(&mut tx).await?;
        // A GitLab job cannot get a second identity token, and its first lasts as long as it may.
        let end = job.expires_at.clamp(now() + HOUR, now() + LONGEST_JOB);
        let role = trusting.iter().map(|it| it.identity.role).max().unwrap_or(Role::Reader);
        let (caller, secret) =
            tx.insert_automatic_token((account_id, &account), &job.run, (role, end)).await?;

        let mut token = caller.token.clone();
        for Stored { id, namespace, name, identity } in trusting {
            let give = sql("INSERT INTO job_roles VALUES ($1, $2, $3)");
            give.bind(caller.token_id).bind(id).bind(end).run(&mut tx).await?;
            if identity.repository_id.is_none() {
                let pin = sql("UPDATE trusted_identities SET repository_id = $1 WHERE id = $2");
                pin.bind(&job.repository_id).bind(id).run(&mut tx).await?;
            }
            let event = Event::new("identity.use", name).namespace(&namespace);
            tx.audit(&caller, event.detail(format!("{}: {job}", identity.role))).await?;
            token.namespaces.insert(namespace);
        }
        tx.commit().await?;
        Ok(IssuedToken { secret: secret.reveal().to_owned(), token })
    }

    /// The role of a job's token in each of its namespaces.
    pub(super) async fn job_roles(&self, token: i64) -> anyhow::Result<BTreeMap<String, Role>> {
        // Of two roles in one namespace, the later counts.
        let rows = sql("SELECT n.name, i.role FROM job_roles
                        JOIN trusted_identities i ON i.id = identity_id
                        JOIN namespaces n ON n.id = i.namespace_id
                        WHERE token_id = $1 ORDER BY i.role = 'publisher'");
        let rows = rows.bind(token).all::<(String, String)>(self).await?;
        let mut roles = BTreeMap::new();
        for (namespace, role) in rows {
            roles.insert(namespace, role.parse()?);
        }
        Ok(roles)
    }
}

async fn trusting(on: impl Into<On<'_>>, job: &Job) -> Result<Vec<Stored>> {
    let rows = identities_where!("issuer = $1 AND repository = $2");
    let rows = rows.bind(&job.issuer).bind(&job.repository).all(on).await?;
    let mut trusting = rows.into_iter().map(stored).collect::<anyhow::Result<Vec<_>>>()?;
    trusting.retain(|stored| job.is(&stored.identity));
    if trusting.is_empty() {
        return Err(Error::forbidden(format_args!(
            "no namespace trusts {job}; an owner can allow it with `wardian identity add`"
        )));
    }
    Ok(trusting)
}

impl Transaction {
    async fn insert_identity(
        &mut self,
        id: i64,
        name: &str,
        it: &TrustedIdentity,
    ) -> Result<Event> {
        let count = sql("SELECT count(*) FROM trusted_identities WHERE namespace_id = $1");
        if count.bind(id).value::<i64>(&mut *self).await? >= MOST_IDENTITIES {
            let reason = format_args!("a namespace trusts at most {MOST_IDENTITIES} identities");
            return Err(Error::conflict(reason));
        }
        sql(
            "INSERT INTO trusted_identities (namespace_id, name, issuer, repository, repository_id,
                                             git_ref, environment, pull_requests, role)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        )
        .bind(id)
        .bind(name)
        .bind(&it.issuer)
        .bind(&it.repository)
        .bind(it.repository_id.as_ref())
        .bind(it.git_ref.as_ref())
        .bind(it.environment.as_ref())
        .bind(it.pull_requests)
        .bind(it.role.as_str())
        .run(self)
        .await?;
        let TrustedIdentity { role, repository, issuer, .. } = it;
        let detail = format!("{role}: {repository} at {issuer}, on {}", it.conditions());
        Ok(Event::new("identity.set", name).detail(detail))
    }

    async fn spend(&mut self, job: &Job) -> Result<()> {
        // The hour allows for a replica whose clock is behind.
        let forget = sql("DELETE FROM spent_identity_tokens WHERE expires_at < $1");
        forget.bind(now() - HOUR).run(&mut *self).await?;
        sql("DELETE FROM job_roles WHERE expires_at < $1").bind(now()).run(&mut *self).await?;
        let spend =
            sql("INSERT INTO spent_identity_tokens VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        if spend.bind(&job.issuer).bind(&job.jti).bind(job.expires_at).run(self).await? == 0 {
            let reason = "the identity token has been used already";
            return Err(Error::refused(StatusCode::UNAUTHORIZED, reason));
        }
        Ok(())
    }
}
