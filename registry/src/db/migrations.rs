//! The schema. Each step exists in both dialects, with the same tables and columns.

use anyhow::{Result, bail};
use sqlx::SqlSafeStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};

use super::Database;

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
];

impl Database {
    /// On PostgreSQL the migrator holds a lock, so replicas can start together.
    pub(super) async fn migrate(&self) -> Result<()> {
        let migrated = match self {
            Self::Sqlite(pool) => migrator(|step| step.sqlite).run(pool).await,
            Self::Postgres(pool) => migrator(|step| step.postgres).run(pool).await,
        };
        if let Err(MigrateError::VersionMissing(_)) = migrated {
            bail!(
                "a newer wardian-registry has upgraded it; run that version, or restore a backup"
            );
        }
        Ok(migrated?)
    }
}

fn migrator(dialect: fn(&Step) -> &'static str) -> Migrator {
    let migrations = (1..).zip(STEPS).map(|(number, step)| {
        let text = dialect(step).into_sql_str();
        Migration::new(number, step.name.into(), MigrationType::Simple, text, false)
    });
    Migrator::with_migrations(migrations.collect())
}
