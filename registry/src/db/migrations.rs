//! The schema. Each step exists in both dialects, with the same tables and columns.

use anyhow::{Context, Result, ensure};
use sqlx::SqlSafeStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};

use super::{Database, sql};

struct Step {
    name: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

macro_rules! step {
    ($name:literal) => {
        Step {
            name: $name,
            sqlite: include_str!(concat!("../../../migrations/sqlite/", $name, ".sql")),
            postgres: include_str!(concat!("../../../migrations/postgres/", $name, ".sql")),
        }
    };
}

#[rustfmt::skip]
const STEPS: &[Step] = &[
    step!("0001_registry"),
    step!("0002_serving"),
    step!("0003_details"),
    step!("0004_lifecycle_and_keys"),
    step!("0005_discovery"),
    step!("0006_sign_in"),
    step!("0007_webhooks_and_mirror"),
];

const CURRENT: i64 = STEPS.len() as i64;
const TOO_NEW: &str = "a newer wardian-registry wrote it; use that version";

impl Database {
    pub async fn migrate(&self) -> Result<()> {
        self.migrate_to(CURRENT).await
    }

    /// On PostgreSQL the migrator holds a lock, so replicas can start together.
    pub async fn migrate_to(&self, schema: i64) -> Result<()> {
        ensure!(schema <= CURRENT, TOO_NEW);
        let migrated = match self {
            Self::Sqlite(pool) => migrator(|step| step.sqlite).run_to(schema, pool).await,
            Self::Postgres(pool) => migrator(|step| step.postgres).run_to(schema, pool).await,
        };
        ensure!(!matches!(migrated, Err(MigrateError::VersionMissing(_))), TOO_NEW);
        Ok(migrated?)
    }

    /// The number of the last migration that has run.
    pub async fn schema(&self) -> Result<i64> {
        let last = sql("SELECT max(version) FROM _sqlx_migrations").value(self).await;
        let last = last.context("the database holds no registry; `serve` creates one")?;
        ensure!(last <= CURRENT, "cannot use the database: {TOO_NEW}");
        Ok(last)
    }

    pub async fn require_current_schema(&self) -> Result<()> {
        let is_current = self.schema().await? == CURRENT;
        ensure!(is_current, "an older wardian-registry wrote the database; `serve` upgrades it");
        Ok(())
    }
}

fn migrator(dialect: fn(&Step) -> &'static str) -> Migrator {
    let migrations = (1..).zip(STEPS).map(|(number, step)| {
        let text = dialect(step).into_sql_str();
        Migration::new(number, step.name.into(), MigrationType::Simple, text, false)
    });
    Migrator::with_migrations(migrations.collect())
}
