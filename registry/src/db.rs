//! The database. All SQL is in this module and its children.

mod keys;
mod releases;
mod tokens;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{SqlSafeStr, Sqlite, SqlitePool};

pub use releases::{Admission, NewRelease};
pub use tokens::Caller;

const FILE_NAME: &str = "registry.db";
const MIGRATIONS: [(i64, &str, &str); 1] =
    [(1, "registry", include_str!("../../migrations/sqlite/0001_registry.sql"))];

type Transaction = sqlx::Transaction<'static, Sqlite>;

pub struct Database(SqlitePool);

impl Database {
    pub fn exists_in(dir: &Path) -> bool {
        dir.join(FILE_NAME).exists()
    }

    /// Creates the database if need be, and brings its schema up to date.
    pub async fn open(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        let options = SqliteConnectOptions::new()
            .filename(&path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(30));
        let context = || format!("cannot open the database {}", path.display());
        let pool = SqlitePool::connect_with(options).await.with_context(context)?;
        let migrations = MIGRATIONS.map(|(number, name, sql)| {
            Migration::new(number, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.into()).run(&pool).await.with_context(context)?;
        Ok(Self(pool))
    }

    /// Takes the write lock at once, so that what the transaction reads stays true until it ends.
    async fn write(&self) -> sqlx::Result<Transaction> {
        self.0.begin_with("BEGIN IMMEDIATE").await
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM tokens LIMIT 1").execute(&self.0).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.0.close().await;
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
