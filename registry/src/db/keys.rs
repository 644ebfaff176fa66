//! Namespaces, and the keys that may sign in them.

use anyhow::{Context, Result, ensure};
use sqlx::SqliteConnection;
use wardian_package::PublicKey;

use super::{Caller, Database, now};

impl Database {
    pub async fn keys(&self, namespace: &str) -> Result<Vec<PublicKey>> {
        let mut connection = self.0.acquire().await?;
        let namespace = existing_namespace(&mut connection, namespace).await?;
        live_keys(&mut connection, namespace).await
    }

    pub async fn add_key(&self, namespace: &str, key: PublicKey) -> Result<()> {
        let mut connection = self.0.acquire().await?;
        let namespace = existing_namespace(&mut connection, namespace).await?;
        add_key(&mut connection, namespace, key).await
    }

    /// Stops a key from signing anything new. Its releases stay as they are.
    pub async fn retire_key(&self, namespace: &str, key: PublicKey) -> Result<()> {
        let mut connection = self.0.acquire().await?;
        let id = existing_namespace(&mut connection, namespace).await?;
        let sql = "UPDATE namespace_keys SET retired_at = $1
                   WHERE namespace_id = $2 AND public_key = $3 AND retired_at IS NULL";
        let query = sqlx::query(sql).bind(now()).bind(id).bind(key.to_string());
        let retired = query.execute(&mut *connection).await?.rows_affected() > 0;
        ensure!(retired, "{key} is not a current key of {namespace}; see `key list`");
        Ok(())
    }
}

pub(super) async fn namespace(
    connection: &mut SqliteConnection,
    name: &str,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar("SELECT id FROM namespaces WHERE name = $1");
    Ok(query.bind(name.to_ascii_lowercase()).fetch_optional(connection).await?)
}

async fn existing_namespace(connection: &mut SqliteConnection, name: &str) -> Result<i64> {
    let missing = || format!("there is no namespace {name:?}; its first publish creates it");
    namespace(connection, name).await?.with_context(missing)
}

pub(super) async fn create_namespace(
    connection: &mut SqliteConnection,
    name: &str,
    creator: &Caller,
    keys: &[PublicKey],
) -> Result<i64> {
    let sql =
        "INSERT INTO namespaces (name, created_by, created_at) VALUES ($1, $2, $3) RETURNING id";
    let query = sqlx::query_scalar(sql).bind(name).bind(creator.token_id).bind(now());
    let id = query.fetch_one(&mut *connection).await?;
    for key in keys {
        add_key(connection, id, *key).await?;
    }
    Ok(id)
}

pub(super) async fn live_keys(
    connection: &mut SqliteConnection,
    id: i64,
) -> Result<Vec<PublicKey>> {
    let sql = "SELECT public_key FROM namespace_keys WHERE namespace_id = $1 AND retired_at IS NULL
               ORDER BY added_at, public_key";
    let keys: Vec<String> = sqlx::query_scalar(sql).bind(id).fetch_all(connection).await?;
    keys.iter().map(|key| Ok(key.parse()?)).collect()
}

async fn add_key(connection: &mut SqliteConnection, namespace: i64, key: PublicKey) -> Result<()> {
    let sql = "INSERT INTO namespace_keys (namespace_id, public_key, added_at) VALUES ($1, $2, $3)
               ON CONFLICT (namespace_id, public_key) DO UPDATE SET retired_at = NULL";
    sqlx::query(sql).bind(namespace).bind(key.to_string()).bind(now()).execute(connection).await?;
    Ok(())
}
