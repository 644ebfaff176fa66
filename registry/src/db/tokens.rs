use anyhow::{Result, ensure};
use sqlx::SqliteConnection;
use wardian_package::api::{Identity, Role};

use super::{Database, now};
use crate::token::Secret;

/// The holder of a valid token.
#[derive(Clone)]
pub struct Caller {
    pub(super) token_id: i64,
    pub identity: Identity,
}

impl Database {
    /// Asked on every request, so revoking takes effect at once.
    pub async fn caller(&self, secret: &Secret) -> Result<Option<Caller>> {
        let sql = "SELECT id, name, role FROM tokens WHERE hash = $1 AND revoked_at IS NULL";
        let row = sqlx::query_as(sql).bind(secret.hash()).fetch_optional(&self.0).await?;
        let Some::<(_, _, String)>((token_id, name, role)) = row else { return Ok(None) };
        Ok(Some(Caller { token_id, identity: Identity { name, role: role.parse()? } }))
    }

    pub async fn create_token(&self, name: &str, role: Role) -> Result<Secret> {
        insert(&mut *self.0.acquire().await?, name, role).await
    }

    /// Makes an admin token if there has never been any token. It counts only once `save` has put
    /// it somewhere, so a crash cannot leave a registry that nobody can enter.
    pub async fn create_first_token(&self, save: impl FnOnce(&Secret) -> Result<()>) -> Result<()> {
        let mut transaction = self.write().await?;
        let any = sqlx::query("SELECT 1 FROM tokens LIMIT 1").fetch_optional(&mut *transaction);
        if any.await?.is_none() {
            save(&insert(&mut transaction, "admin", Role::Admin).await?)?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = $1 WHERE name = $2 AND revoked_at IS NULL";
        let done = sqlx::query(sql).bind(now()).bind(name).execute(&self.0).await?;
        ensure!(done.rows_affected() > 0, "no valid token is named {name:?}; see `token list`");
        Ok(())
    }

    /// The name, role and time of creation of each valid token.
    pub async fn tokens(&self) -> Result<Vec<(String, String, i64)>> {
        let sql =
            "SELECT name, role, created_at FROM tokens WHERE revoked_at IS NULL ORDER BY name";
        Ok(sqlx::query_as(sql).fetch_all(&self.0).await?)
    }
}

async fn insert(connection: &mut SqliteConnection, name: &str, role: Role) -> Result<Secret> {
    let secret = Secret::generate()?;
    let sql = "INSERT INTO tokens (name, hash, role, created_at) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    let query = sqlx::query(sql).bind(name).bind(secret.hash()).bind(role.as_str()).bind(now());
    let inserted = query.execute(connection).await?.rows_affected() > 0;
    ensure!(inserted, "a token named {name:?} exists; revoke it first, or choose another name");
    Ok(secret)
}
