//! The version that stands for each package, which is what a search finds.

use anyhow::Result;
use wardian_package::PackageName;
use wardian_package::api::{self, FoundPackage};

use super::{Database, Transaction, releases, sql};

impl Database {
    /// The packages that have changed since a revision, each with its own.
    pub async fn packages_after(&self, revision: i64) -> Result<Vec<(i64, FoundPackage)>> {
        let rows = sql("
            SELECT p.revision, p.name, p.kind, v.version, p.status, v.published_at,
                   coalesce(d.description, '')
            FROM packages p
            JOIN versions v ON v.package_id = p.id AND v.version = p.current_version
            LEFT JOIN release_details d ON d.version_id = v.id
            WHERE p.revision > $1");
        let found = |(revision, name, kind, version, status, published_at, description)| {
            (revision, FoundPackage { name, kind, version, status, published_at, description })
        };
        Ok(rows.bind(revision).all(self).await?.into_iter().map(found).collect())
    }

    pub async fn public_namespaces(&self) -> Result<Vec<String>> {
        sql("SELECT name FROM namespaces WHERE is_public = 1").values(self).await
    }
}

impl Transaction {
    /// Follows every change to a package's versions or to their status.
    pub(super) async fn choose_current(&mut self, package: &PackageName) -> Result<()> {
        let versions = releases::versions(&mut *self, package).await?;
        let Some(current) = api::current(versions.iter().map(|it| &it.listed)) else {
            return Ok(());
        };
        let update = sql("UPDATE packages SET current_version = $2, status = $3,
                              revision = (SELECT max(revision) + 1 FROM packages)
                          WHERE name = $1");
        let update = update.bind(package).bind(&current.version);
        update.bind(current.status()).run(self).await.map(drop)
    }
}
