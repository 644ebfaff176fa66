//! What serving needs beyond the releases themselves: shared secrets, and news of changes.

use anyhow::Result;

use super::{Database, sql};

impl Database {
    /// 32 random bytes, made by whichever replica asks first.
    pub async fn secret(&self, name: &str) -> Result<Vec<u8>> {
        let mut fresh = vec![0; 32];
        getrandom::fill(&mut fresh).map_err(std::io::Error::other)?;
        let mut tx = self.write().await?;
        let insert =
            sql("INSERT INTO secrets (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(name).bind(fresh).run(&mut tx).await?;
        let kept =
            sql("SELECT value FROM secrets WHERE name = $1").bind(name).value(&mut tx).await?;
        tx.commit().await.map(|()| kept)
    }

    /// The number of the newest audit event. Writes take turns, so no lower one is still to come.
    pub async fn latest_event(&self) -> Result<i64> {
        sql("SELECT COALESCE(MAX(id), 0) FROM audit_events").value(self).await
    }
}
