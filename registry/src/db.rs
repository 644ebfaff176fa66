//! The database: SQLite or PostgreSQL. All SQL is in this module and its children, and each
//! query is written once, in the subset that both understand.

mod accounts;
mod audit;
mod deliveries;
mod details;
mod documents;
mod identities;
mod inventory;
mod keys;
mod lifecycle;
mod location;
mod migrations;
mod mirror;
mod namespaces;
mod native;
mod people;
mod query;
mod releases;
mod reservations;
mod search;
mod secrets;
mod sessions;
mod tables;
mod tokens;
mod usage;
mod webhooks;

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::{PgPool, Postgres, Sqlite, SqlitePool};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

pub use audit::Event;
pub use deliveries::{Leased, Next};
pub use details::{Details, Verdict};
pub use inventory::RecordedVersion;
pub use location::Location;
pub use mirror::{Checked, Pin};
use query::sql;
pub use releases::{Admission, NewRelease, StoredVersion};
pub use reservations::Reservation;
pub use sessions::{Consent, SESSION_LIFETIME};
pub use tables::{BATCH_ROWS, Record, Table};
pub use usage::REPORT_DAYS;

/// An arbitrary number names PostgreSQL's advisory lock. The timeouts keep a replica that has
/// frozen or lost its network from stopping the others for long.
const BEGIN_POSTGRES_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SET LOCAL lock_timeout = '60s';
    SELECT pg_advisory_xact_lock(8420)";

/// The right to wait for the write lock. Each waiter takes a connection, so without this a queue
/// of writers would leave the readers none.
static NEXT_WRITER: Semaphore = Semaphore::const_new(1);
const LONGEST_QUEUE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum Database {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// Rolled back unless it is committed.
pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Database {
    /// Takes the one write lock, which all replicas share, so that what the transaction reads
    /// stays true until it ends. Writes are rare and short, and readers never wait for them.
    pub async fn write(&self) -> Result<Transaction> {
        let turn = timeout(LONGEST_QUEUE, NEXT_WRITER.acquire()).await;
        let turn = turn.context("the database's write lock has been taken for too long")??;
        self.begin("BEGIN IMMEDIATE", BEGIN_POSTGRES_WRITE, Some(turn)).await
    }

    async fn begin(
        &self,
        sqlite: &'static str,
        postgres: &'static str,
        turn: Option<SemaphorePermit<'static>>,
    ) -> Result<Transaction> {
        // In a task of its own, so that a request which is dropped halfway through cannot put a
        // connection back into the pool with the lock still held.
        let database = self.clone();
        let beginning = tokio::spawn(async move {
            let _turn = turn;
            match database {
                Self::Sqlite(pool) => pool.begin_with(sqlite).await.map(Transaction::Sqlite),
                Self::Postgres(pool) => pool.begin_with(postgres).await.map(Transaction::Postgres),
            }
        });
        Ok(beginning.await??)
    }

    pub async fn ping(&self) -> Result<()> {
        sql("SELECT id FROM tokens LIMIT 1").exists(self).await.map(drop)
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction.commit().await?),
            Self::Postgres(transaction) => Ok(transaction.commit().await?),
        }
    }
}

/// Seconds since the Unix epoch.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
