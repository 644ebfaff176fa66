//! Packages and their versions.

use anyhow::Result;
use sqlx::SqliteConnection;
use wardian_package::api::{ListedVersion, Release, Role};
use wardian_package::{Digest, Envelope, PackageName, PublicKey, ReleaseStatement, Version};

use super::{Caller, Database, keys, now};

/// An upload whose signature and digest have been checked.
pub struct NewRelease {
    pub statement: ReleaseStatement,
    pub signers: Vec<PublicKey>,
    pub release: Release,
    pub publisher: Caller,
}

/// Whether a release may be added.
pub enum Admission {
    /// The version is free.
    Admitted,
    /// The version exists, with the same contents.
    Repeat(Release),
    /// The version exists, with the contents that have this digest.
    Conflict(Digest),
    /// The namespace does not exist, and the publisher may not start one.
    NoNamespace,
    /// The namespace does not list this key.
    UnknownSigner(PublicKey),
}

impl Database {
    /// Lowest first. Empty for a package that does not exist.
    pub async fn versions(&self, package: &PackageName) -> Result<Vec<ListedVersion>> {
        let sql = "SELECT version, published_at FROM versions
                   JOIN packages ON packages.id = package_id WHERE packages.name = $1";
        let rows = sqlx::query_as(sql).bind(package.to_string()).fetch_all(&self.0).await?;
        let listed = |(version, published_at): (String, i64)| {
            Ok(ListedVersion { version: version.parse()?, published_at })
        };
        let mut versions = rows.into_iter().map(listed).collect::<Result<Vec<_>>>()?;
        versions.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(versions)
    }

    pub async fn release(&self, name: &PackageName, version: &Version) -> Result<Option<Release>> {
        let found = find(&mut *self.0.acquire().await?, name, version).await?;
        Ok(found.map(|(_, release)| release))
    }

    /// What [`add_release`](Self::add_release) would decide now.
    pub async fn admission(&self, new: &NewRelease) -> Result<Admission> {
        admission(&mut *self.0.acquire().await?, new).await
    }

    /// Decides and records in one transaction, so that racing publishes have one winner. The
    /// archive must be stored already.
    pub async fn add_release(&self, new: &NewRelease) -> Result<Admission> {
        let mut transaction = self.write().await?;
        let admission = admission(&mut transaction, new).await?;
        if matches!(admission, Admission::Admitted) {
            insert(&mut transaction, new).await?;
        }
        transaction.commit().await?;
        Ok(admission)
    }
}

async fn admission(connection: &mut SqliteConnection, new: &NewRelease) -> Result<Admission> {
    let ReleaseStatement { package, version, digest } = &new.statement;
    let Some(namespace) = keys::namespace(connection, package.namespace()).await? else {
        let may_create = new.publisher.identity.role >= Role::Admin;
        return Ok(if may_create { Admission::Admitted } else { Admission::NoNamespace });
    };
    let keys = keys::live_keys(connection, namespace).await?;
    if let Some(stranger) = new.signers.iter().find(|signer| !keys.contains(signer)) {
        return Ok(Admission::UnknownSigner(*stranger));
    }
    Ok(match find(connection, package, version).await? {
        None => Admission::Admitted,
        Some((existing, release)) if existing == *digest => Admission::Repeat(release),
        Some((existing, _)) => Admission::Conflict(existing),
    })
}

async fn find(
    connection: &mut SqliteConnection,
    package: &PackageName,
    version: &Version,
) -> Result<Option<(Digest, Release)>> {
    let sql = "SELECT digest, envelope, archive FROM versions
               JOIN packages ON packages.id = package_id WHERE packages.name = $1 AND version = $2";
    let query = sqlx::query_as(sql).bind(package.to_string()).bind(version.to_string());
    let row: Option<(String, String, String)> = query.fetch_optional(connection).await?;
    let Some((digest, envelope, archive)) = row else { return Ok(None) };
    let envelope = Envelope::from_json(envelope.as_bytes())?;
    Ok(Some((digest.parse()?, Release { envelope, archive: archive.parse()? })))
}

async fn insert(connection: &mut SqliteConnection, new: &NewRelease) -> Result<()> {
    let NewRelease { statement, signers, release, publisher } = new;
    let ReleaseStatement { package, version, digest } = statement;
    let namespace = match keys::namespace(connection, package.namespace()).await? {
        Some(id) => id,
        None => keys::create_namespace(connection, package.namespace(), publisher, signers).await?,
    };
    let sql = "INSERT INTO packages (namespace_id, kind, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    sqlx::query(sql)
        .bind(namespace)
        .bind(package.kind().as_str())
        .bind(package.to_string())
        .execute(&mut *connection)
        .await?;
    let sql = "INSERT INTO versions
               (package_id, version, digest, envelope, archive, published_by, published_at)
               SELECT id, $2, $3, $4, $5, $6, $7 FROM packages WHERE name = $1";
    sqlx::query(sql)
        .bind(package.to_string())
        .bind(version.to_string())
        .bind(digest.to_string())
        .bind(release.envelope.to_json())
        .bind(release.archive.to_string())
        .bind(publisher.token_id)
        .bind(now())
        .execute(connection)
        .await?;
    Ok(())
}
