//! Keeps `gc` away from a blob between the moment it is stored and the moment a row names it.

use anyhow::{Result, ensure};
use wardian_package::Digest;

use super::{Database, Transaction, now, sql};

/// A publish's claim on the blobs that it is about to store.
pub struct Reservation(String);

impl Database {
    /// Call this before storing the blobs.
    pub async fn reserve(&self, blobs: &[Digest]) -> Result<Reservation> {
        let mut holder = [0; 16];
        getrandom::fill(&mut holder).map_err(std::io::Error::other)?;
        let holder = hex::encode(holder);
        let mut tx = self.write().await?;
        for blob in blobs {
            let insert = sql("INSERT INTO reservations (holder, digest, created_at)
                              VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            insert.bind(&holder).bind(blob.to_string()).bind(now()).run(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(Reservation(holder))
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
