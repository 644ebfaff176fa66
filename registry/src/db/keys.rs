//! The keys that may sign in a namespace.

use anyhow::Result;
use wardian_package::PublicKey;

use super::{Transaction, now, sql};

pub(super) async fn live_keys(tx: &mut Transaction, namespace: i64) -> Result<Vec<PublicKey>> {
    let keys = sql("SELECT public_key FROM namespace_keys
                    WHERE namespace_id = $1 AND retired_at IS NULL ORDER BY added_at, public_key");
    keys.bind(namespace).values::<String>(tx).await?.iter().map(|key| Ok(key.parse()?)).collect()
}

pub(super) async fn add_key(tx: &mut Transaction, namespace: i64, key: PublicKey) -> Result<()> {
    let insert = sql("INSERT INTO namespace_keys (namespace_id, public_key, added_at)
                      VALUES ($1, $2, $3)");
    insert.bind(namespace).bind(key.to_string()).bind(now()).run(tx).await.map(drop)
}
