//! What all replicas share and no client may see.

use anyhow::Result;

use super::{Database, sql};
use crate::token::random;

impl Database {
    /// 32 random bytes, made by whichever replica asks first.
    pub async fn secret(&self, name: &str) -> Result<Vec<u8>> {
        let mut tx = self.write().await?;
        let insert =
            sql("INSERT INTO secrets (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(name).bind(&random::<32>()?[..]).run(&mut tx).await?;
        let kept =
            sql("SELECT value FROM secrets WHERE name = $1").bind(name).value(&mut tx).await?;
        tx.commit().await.map(|()| kept)
    }
}
