//! Packages and their versions.

use std::collections::HashMap;

use anyhow::Result;
use wardian_interface::guard::Breach;
use wardian_package::api::{ListedVersion, Release, Topic};
use wardian_package::{
    Digest, Envelope, NativeRelease, PackageName, PublicKey, ReleaseStatement, Version,
};

use super::query::{On, dynamic, placeholders};
use super::{
    Database, Details, Event, Reservation, Transaction, Verdict, keys, lifecycle, namespaces, now,
    sql,
};
use crate::caller::Caller;

/// An upload whose signature and digest have been checked.
pub struct NewRelease {
    pub statement: ReleaseStatement,
    pub signers: Vec<PublicKey>,
    pub release: Release,
    pub publisher: Caller,
    pub native: Option<NativeRelease>,
    pub details: Details,
}

/// A version, with what it takes to serve it.
pub struct StoredVersion {
    pub id: i64,
    /// Those that have been saved.
    pub downloads: i64,
    pub listed: ListedVersion,
    pub archive: Digest,
    pub native: Option<Box<NativeRelease>>,
    /// The URL of its repository.
    pub source: Option<String>,
}

/// Whether a release may be added.
pub enum Admission {
    /// The version is free.
    Admitted,
    /// The version exists, with the same contents.
    Repeat(Release),
    /// The version exists, with the contents that have this digest.
    Conflict(Digest),
    /// The version is too small a step for its changes.
    Breaking(Vec<Breach>),
    /// The publisher lost the right to publish during the upload.
    Withdrawn,
    /// The namespace does not exist, and the publisher may not start one.
    NoNamespace,
    /// A key that signed it may not, for this reason.
    RefusedSigner(String),
}

impl Database {
    /// Lowest first. Empty for a package that does not exist.
    pub async fn versions(&self, package: &PackageName) -> Result<Vec<StoredVersion>> {
        versions(self, package).await
    }

    pub async fn release(&self, name: &PackageName, version: &Version) -> Result<Option<Release>> {
        Ok(find(self, name, version).await?.map(|(_, release)| release))
    }

    /// The envelope and the source commit of some of a package's versions, by id.
    pub async fn provenance(
        &self,
        ids: &[i64],
    ) -> Result<HashMap<i64, (Envelope, Option<String>)>> {
        let places = placeholders(0, ids.len());
        let rows = dynamic(format!(
            "SELECT v.id, v.envelope, d.source_commit FROM versions v
             LEFT JOIN release_details d ON d.version_id = v.id WHERE v.id IN {places}"
        ));
        let read = |(id, envelope, commit): (i64, String, _)| {
            Ok((id, (Envelope::from_json(envelope.as_bytes())?, commit)))
        };
        let rows = ids.iter().fold(rows, |rows, id| rows.bind(*id));
        rows.all(self).await?.into_iter().map(read).collect()
    }

    /// What [`add_release`](Self::add_release) would decide now.
    pub async fn admission(&self, new: &NewRelease) -> Result<Admission> {
        admission(&mut self.write().await?, new).await
    }

    /// Decides and records in one transaction, so that racing publishes have one winner. The
    /// reserved blobs must be stored already.
    pub async fn add_release(
        &self,
        new: &NewRelease,
        blobs: Reservation,
        verdict: Verdict,
    ) -> Result<Admission> {
        let mut tx = self.write().await?;
        tx.redeem(blobs).await?;
        let admission = admission(&mut tx, new).await?;
        if matches!(admission, Admission::Admitted) {
            let breaches = tx.verdict(new, verdict).await?.breaches;
            if !breaches.is_empty() {
                tx.commit().await?;
                return Ok(Admission::Breaking(breaches));
            }
            insert(&mut tx, new).await?;
            tx.insert_details(new).await?;
            tx.choose_current(&new.statement.package).await?;
        }
        tx.commit().await?;
        Ok(admission)
    }
}

pub(super) async fn versions(
    on: impl Into<On<'_>>,
    package: &PackageName,
) -> Result<Vec<StoredVersion>> {
    let rows = sql("SELECT v.version, v.published_at, v.archive, n.manifest,
                           v.lifecycle, v.needs_countersigning, d.source_url,
                           v.id, coalesce(c.total, 0)
                    FROM packages p JOIN versions v ON v.package_id = p.id
                    LEFT JOIN native_releases n ON n.version_id = v.id
                    LEFT JOIN release_details d ON d.version_id = v.id
                    LEFT JOIN downloads c ON c.version_id = v.id
                    WHERE p.name = $1");
    let rows = rows.bind(package).all(on).await?;
    let stored = |row: (String, i64, String, Option<String>, Option<String>, i64, _, _, _)| {
        let (version, published_at, archive, native, marks, unvouched, source, id, downloads) = row;
        let listed = ListedVersion {
            version: version.parse()?,
            published_at,
            lifecycle: lifecycle::parse(marks)?,
            needs_countersigning: unvouched == 1,
        };
        let native = native.map(|json| NativeRelease::from_json(json.as_bytes())).transpose()?;
        Ok(StoredVersion {
            listed,
            archive: archive.parse()?,
            native: native.map(Box::new),
            source,
            id,
            downloads,
        })
    };
    let mut versions = rows.into_iter().map(stored).collect::<Result<Vec<_>>>()?;
    versions.sort_by(|a, b| a.listed.version.cmp(&b.listed.version));
    Ok(versions)
}

async fn admission(tx: &mut Transaction, new: &NewRelease) -> Result<Admission> {
    let ReleaseStatement { package, version, digest } = &new.statement;
    if !tx.may_still_publish(&new.publisher, package.namespace()).await? {
        return Ok(Admission::Withdrawn);
    }
    let Some(namespace) = namespaces::find(&mut *tx, package.namespace()).await? else {
        let may_create = new.publisher.is_admin();
        return Ok(if may_create { Admission::Admitted } else { Admission::NoNamespace });
    };
    let keys = keys::Keys::load(tx, namespace, package.namespace()).await?;
    // The first publish to a namespace registers its keys.
    if let (Err(reason), false) = (keys.check_signers(&new.signers), keys.is_empty()) {
        return Ok(Admission::RefusedSigner(reason));
    }
    Ok(match find(tx, package, version).await? {
        None => Admission::Admitted,
        Some((existing, release)) if existing == *digest => Admission::Repeat(release),
        Some((existing, _)) => Admission::Conflict(existing),
    })
}

async fn find(
    on: impl Into<On<'_>>,
    package: &PackageName,
    version: &Version,
) -> Result<Option<(Digest, Release)>> {
    let row = sql("SELECT digest, envelope, archive FROM versions
                   JOIN packages ON packages.id = package_id
                   WHERE packages.name = $1 AND version = $2");
    let row = row.bind(package).bind(version);
    let row: Option<(String, String, String)> = row.optional(on).await?;
    let Some((digest, envelope, archive)) = row else { return Ok(None) };
    let envelope = Envelope::from_json(envelope.as_bytes())?;
    Ok(Some((digest.parse()?, Release { envelope, archive: archive.parse()? })))
}

async fn insert(tx: &mut Transaction, new: &NewRelease) -> Result<()> {
    let NewRelease { statement, signers, release, publisher, native, .. } = new;
    let ReleaseStatement { package, version, digest } = statement;
    let owner = (publisher.account_id, publisher.account.as_str());
    let namespace = match namespaces::find(&mut *tx, package.namespace()).await? {
        Some(id) => id,
        None => tx.insert_namespace(publisher, package.namespace(), owner, false).await?,
    };
    let keys = keys::Keys::load(tx, namespace, package.namespace()).await?;
    if keys.is_empty() {
        for key in signers {
            keys.add_root(tx, publisher, *key).await?;
        }
    }
    sql("INSERT INTO packages (namespace_id, kind, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
        .bind(namespace)
        .bind(package.kind().as_str())
        .bind(package)
        .run(&mut *tx)
        .await?;
    sql("INSERT INTO versions
         (package_id, version, digest, envelope, archive, published_by, published_at)
         SELECT id, $2, $3, $4, $5, $6, $7 FROM packages WHERE name = $1")
    .bind(package)
    .bind(version)
    .bind(digest)
    .bind(release.envelope.to_json())
    .bind(release.archive)
    .bind(publisher.token_id)
    .bind(now())
    .run(&mut *tx)
    .await?;
    if let Some(native) = native {
        tx.insert_native(statement, native).await?;
    }
    let event = Event::new("version.publish", format!("{package} {version}"));
    let event = event.namespace(package.namespace()).detail(digest);
    let data = serde_json::json!({"digest": digest, "signers": signers});
    tx.announce(publisher, event, (Topic::Publish, package, version), data).await
}
