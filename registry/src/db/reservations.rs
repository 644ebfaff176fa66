//! Keeps `gc` away from a blob between the moment it is stored and the moment a row names it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use wardian_package::Digest;

use super::query::dynamic;
use super::tables::BLOB_COLUMNS;
use super::{Database, Event, Transaction, now, sql};
use crate::token::random;

/// A publish's claim on the blobs that it is about to store.
pub struct Reservation(String);

impl Database {
    /// Call this before storing the blobs.
    pub async fn reserve(&self, blobs: &[Digest]) -> Result<Reservation> {
        let holder = hex::encode(random::<16>()?);
        let mut tx = self.write().await?;
        for blob in blobs {
            let insert = sql("INSERT INTO reservations (holder, digest, created_at)
                              VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            insert.bind(&holder).bind(blob).bind(now()).run(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(Reservation(holder))
    }

    /// The blobs that the tables name.
    pub async fn named_blobs(&self) -> Result<BTreeSet<Digest>> {
        let mut named = BTreeSet::new();
        for (table, column) in BLOB_COLUMNS {
            let names = dynamic(format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL"));
            for name in names.values::<String>(self).await? {
                named.insert(name.parse()?);
            }
        }
        Ok(named)
    }

    /// Takes the publishes that began by this time for dead. One that is not will now fail.
    pub async fn cancel_reservations(&self, made_by: i64) -> Result<()> {
        let mut tx = self.write().await?;
        let cancel = sql(
            "DELETE FROM reservations
                          WHERE holder IN (SELECT holder FROM reservations WHERE created_at <= $1)",
        );
        cancel.bind(made_by).run(&mut tx).await?;
        tx.commit().await
    }

    /// Runs `delete` unless the blob is named or reserved, and keeps it from becoming so meanwhile.
    pub async fn if_unneeded(
        &self,
        blob: Digest,
        delete: impl Future<Output = Result<()>>,
    ) -> Result<bool> {
        let mut tx = self.write().await?;
        for (table, column) in BLOB_COLUMNS.iter().chain(&[("reservations", "digest")]) {
            let users = dynamic(format!("SELECT 1 FROM {table} WHERE {column} = $1 LIMIT 1"));
            if users.bind(blob).exists(&mut tx).await? {
                return Ok(false);
            }
        }
        delete.await?;
        tx.audit(None, Event::new("archive.collect", blob)).await?;
        tx.commit().await.map(|()| true)
    }
}

impl Transaction {
    /// Call this in the transaction that names the blobs. It fails if `gc` took the publish for
    /// dead, because the blobs may then be gone.
    pub(super) async fn redeem(&mut self, Reservation(holder): Reservation) -> Result<()> {
        let held = sql("DELETE FROM reservations WHERE holder = $1").bind(holder).run(self).await?;
        ensure!(held > 0, "gc gave up on this publish; run gc with a longer --grace");
        Ok(())
    }
}
