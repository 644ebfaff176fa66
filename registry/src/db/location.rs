//! Finding the database and connecting to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{Connection, PgConnection, SqlitePool};

use super::Database;

const FILE_NAME: &str = "registry.db";
const POSTGRES_CONNECTIONS: u32 = 10;

#[derive(clap::Args)]
pub struct Location {
    /// The directory for whatever is kept on disk: by default, the database and the archives
    #[arg(long, value_name = "DIR", env = "WARDIAN_REGISTRY_DATA")]
    pub data: Option<PathBuf>,
    /// A postgres:// URL, to use instead of SQLite; PGPASSWORD can hold the password
    #[arg(long, value_name = "URL", env = "WARDIAN_REGISTRY_DATABASE", hide_env_values = true)]
    database: Option<String>,
}

impl Location {
    /// Creates the data directory and the schema if need be, and brings the schema up to date.
    pub async fn open(&self) -> Result<Database> {
        let database = self.create().await?;
        database.migrate().await.context("cannot prepare the database")?;
        Ok(database)
    }

    /// Creates the data directory and SQLite's file if need be, but no schema.
    pub async fn create(&self) -> Result<Database> {
        if let Some(dir) = &self.data {
            let created = wardian_files::create_private_dir(dir);
            created.with_context(|| format!("cannot create {}", dir.display()))?;
        }
        self.connect().await
    }

    /// Opens a registry that exists, and changes nothing in it.
    pub async fn open_existing(&self) -> Result<Database> {
        if let (Some(dir), None) = (&self.data, &self.database) {
            let exists = dir.join(FILE_NAME).exists();
            ensure!(exists, "{} holds no registry; `serve` creates one", dir.display());
        }
        self.connect().await
    }

    async fn connect(&self) -> Result<Database> {
        match &self.database {
            Some(url) => postgres(url).await,
            None => sqlite(self.data.as_ref().context("give --data DIR or --database URL")?).await,
        }
    }
}

async fn sqlite(dir: &Path) -> Result<Database> {
    let path = dir.join(FILE_NAME);
    let options = SqliteConnectOptions::new()
        .filename(&path)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(Duration::from_secs(30));
    let pool = SqlitePool::connect_with(options).await;
    pool.map(Database::Sqlite).with_context(|| format!("cannot open {}", path.display()))
}

/// No message repeats the URL, which may hold a password.
async fn postgres(url: &str) -> Result<Database> {
    let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
    ensure!(is_postgres, "--database takes postgres://USER@HOST/NAME; for SQLite, give --data");
    let options: PgConnectOptions = url.parse().context("--database is not a valid URL")?;
    let options = options.application_name("wardian-registry");
    // A pool would keep trying, and then report only that it timed out.
    let connected = PgConnection::connect_with(&options).await.with_context(|| {
        format!("cannot connect to PostgreSQL at {}:{}", options.get_host(), options.get_port())
    });
    connected?.close().await?;
    let pool = PgPoolOptions::new().max_connections(POSTGRES_CONNECTIONS);
    Ok(Database::Postgres(pool.connect_lazy_with(options)))
}

#[cfg(test)]
mod tests {
    use tokio::task::JoinSet;

    use super::*;

    #[tokio::test]
    async fn writers_that_wait_hold_up_no_reader() {
        let dir = tempfile::tempdir().unwrap();
        let location = Location { data: Some(dir.path().into()), database: None };
        let (database, mut writers) = (location.open().await.unwrap(), JoinSet::new());
        let holder = database.write().await.unwrap();
        for _ in 0..30 {
            let database = database.clone();
            writers.spawn(async move { database.write().await?.commit().await });
        }
        for _ in 0..10 {
            database.ping().await.unwrap();
        }
        holder.commit().await.unwrap();
        assert!(writers.join_all().await.iter().all(Result::is_ok));
    }
}
