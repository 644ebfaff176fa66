//! What can change about a version: its marks, and who vouches for it.

use wardian_package::api::{Lifecycle, Mark, Notice, Unvouched};
use wardian_package::{Envelope, PackageName, Version};

use super::keys::Keys;
use super::{Database, Event, Transaction, sql};
use crate::caller::Caller;
use crate::error::{Error, Result};

type Release<'a> = (&'a PackageName, &'a Version);

pub(super) fn parse(column: Option<String>) -> anyhow::Result<Lifecycle> {
    Ok(column.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
}

impl Database {
    /// Sets a mark, or with `None` lifts it. Doing so again changes nothing.
    pub async fn mark(
        &self,
        by: &Caller,
        release: Release<'_>,
        mark: Mark,
        notice: Option<Notice>,
    ) -> Result<()> {
        let action = match (mark, notice.is_some()) {
            (Mark::Deprecated, true) => "version.deprecate",
            (Mark::Deprecated, false) => "version.undeprecate",
            (Mark::Yanked, true) => "version.yank",
            (Mark::Yanked, false) => "version.unyank",
            (Mark::Revoked, true) => "version.revoke",
            (Mark::Revoked, false) => "version.unrevoke",
        };
        let detail = notice.as_ref().map(Notice::to_string).unwrap_or_default();
        let data = serde_json::json!({"notice": notice});
        let mut tx = self.write().await?;
        let (id, _, column) = existing(&mut tx, release).await?;
        let before = parse(column)?;
        let mut after = before.clone();
        after.set(mark, notice);
        if after == before {
            return Ok(());
        }
        let json = (!after.is_empty()).then(|| serde_json::to_string(&after)).transpose()?;
        let update = sql("UPDATE versions SET lifecycle = $1 WHERE id = $2");
        update.bind(json).bind(id).run(&mut tx).await?;
        let event = event(action, release).detail(detail);
        tx.announce(by, event, (mark.into(), release.0, release.1), data).await?;
        tx.choose_current(release.0).await?;
        Ok(tx.commit().await?)
    }

    /// Adds signatures to a version's statement.
    pub async fn countersign(
        &self,
        by: &Caller,
        release: Release<'_>,
        new: Envelope,
    ) -> Result<()> {
        let (package, version) = release;
        let signers = new.verify_release(package, version).map_err(Error::invalid)?.signers;
        let mut tx = self.write().await?;
        let (id, stored, _) = existing(&mut tx, release).await?;
        let keys = Keys::of(&mut tx, package.namespace()).await?;
        keys.check_signers(&signers).map_err(Error::forbidden)?;
        let mut envelope = Envelope::from_json(stored.as_bytes())?;
        if !envelope.absorb(new).map_err(Error::conflict)? {
            return Ok(());
        }
        let update =
            sql("UPDATE versions SET envelope = $1, needs_countersigning = 0 WHERE id = $2");
        update.bind(envelope.to_json()).bind(id).run(&mut tx).await?;
        tx.choose_current(package).await?;
        let signers: Vec<String> = signers.iter().map(ToString::to_string).collect();
        tx.audit(by, event("version.countersign", release).detail(signers.join(" "))).await?;
        Ok(tx.commit().await?)
    }

    /// The releases that need countersigning or revoking, in order.
    pub async fn unvouched(&self, namespace: &str) -> anyhow::Result<Vec<Unvouched>> {
        let rows = sql("SELECT p.name, v.version, v.lifecycle FROM namespaces n
                        JOIN packages p ON p.namespace_id = n.id
                        JOIN versions v ON v.package_id = p.id
                        WHERE n.name = $1 AND v.needs_countersigning = 1");
        let rows = rows.bind(namespace).all::<(String, String, Option<String>)>(self).await?;
        let mut releases = Vec::new();
        for (package, version, marks) in rows {
            if parse(marks)?.revoked.is_none() {
                releases.push(Unvouched { package: package.parse()?, version: version.parse()? });
            }
        }
        releases.sort();
        Ok(releases)
    }
}

/// A version's id, envelope and marks.
async fn existing(
    tx: &mut Transaction,
    (package, version): Release<'_>,
) -> Result<(i64, String, Option<String>)> {
    let row = sql("SELECT v.id, v.envelope, v.lifecycle FROM versions v
                   JOIN packages p ON p.id = v.package_id WHERE p.name = $1 AND v.version = $2");
    let row = row.bind(package).bind(version).optional(tx).await?;
    row.ok_or_else(|| Error::not_found(format_args!("{package} {version}")))
}

fn event(action: &'static str, (package, version): Release<'_>) -> Event {
    Event::new(action, format_args!("{package} {version}")).namespace(package.namespace())
}
