//! The zips of native providers.

use anyhow::Result;
use wardian_package::{Digest, NativeRelease, PackageName, ReleaseStatement};

use super::{Database, Transaction, sql};

impl Database {
    pub async fn record_zip(&self, package: &PackageName, zip: Digest) -> Result<()> {
        let mut tx = self.write().await?;
        sql("INSERT INTO uploaded_zips (package, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING")
            .bind(package)
            .bind(zip)
            .run(&mut tx)
            .await?;
        tx.commit().await
    }

    pub async fn was_zip_sent(&self, package: &PackageName, zip: Digest) -> Result<bool> {
        let row = sql("SELECT digest FROM uploaded_zips WHERE package = $1 AND digest = $2");
        row.bind(package).bind(zip).exists(self).await
    }
}

impl Transaction {
    /// Adds to a version that this transaction has inserted.
    pub(super) async fn insert_native(
        &mut self,
        ReleaseStatement { package, version, .. }: &ReleaseStatement,
        native: &NativeRelease,
    ) -> Result<()> {
        let insert = sql("INSERT INTO native_releases (version_id, manifest)
                          SELECT v.id, $3 FROM versions v JOIN packages p ON p.id = v.package_id
                          WHERE p.name = $1 AND v.version = $2 RETURNING version_id");
        let insert = insert.bind(package).bind(version);
        let id: i64 = insert.bind(native.to_json()).value(&mut *self).await?;
        for zip in &native.zips {
            let insert = sql("INSERT INTO native_zips (version_id, archive) VALUES ($1, $2)
                              ON CONFLICT DO NOTHING");
            insert.bind(id).bind(zip.digest).run(&mut *self).await?;
        }
        Ok(())
    }
}
