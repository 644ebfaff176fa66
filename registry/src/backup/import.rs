//! `wardian-registry import`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::directory::{Backup, records};
use super::{Place, copy_blobs};
use crate::blobs::Blobs;
use crate::db::{BATCH_ROWS, Database, Event, Table, Transaction};

#[derive(clap::Args)]
#[command(after_help = "\
The database must be empty, so do this before the first `serve`.

Example:
  wardian-registry import /backups/monday --database postgres://db/wardian --storage s3://wardian")]
pub struct Args {
    /// A directory that `export` wrote
    #[arg(value_name = "BACKUP")]
    dir: PathBuf,
    #[command(flatten)]
    place: Place,
}

/// The blobs go first and the tables in one transaction, so a failed import can be run again.
pub async fn run(Args { dir, place }: Args) -> Result<()> {
    let Backup { schema, tables, blobs } = Backup::open(&dir).await?;
    let database = place.location.create().await?;
    let store = place.blobs()?;
    database.migrate_to(schema).await?;
    write_if_empty(&database, &tables).await?.commit().await?;
    ensure!(
        database.schema().await? == schema,
        "the database has a newer schema; use an empty one"
    );

    let count = blobs.len();
    copy_blobs(blobs, &Blobs::on_disk(&dir)?, &store).await?;
    let mut tx = write_if_empty(&database, &tables).await?;
    for table in &tables {
        fill(&mut tx, table, &dir).await?;
    }
    tx.audit(None, Event::new("registry.import", dir.display())).await?;
    tx.commit().await?;
    database.migrate().await?;
    database.close().await;
    Ok(writeln!(io::stdout(), "Imported {} tables and {count} archives.", tables.len())?)
}

async fn write_if_empty(database: &Database, tables: &[Table]) -> Result<Transaction> {
    let mut tx = database.write().await?;
    for table in tables {
        let is_used = tx.has_records(table).await?;
        ensure!(!is_used, "the database holds a registry; import into one that was never served");
    }
    Ok(tx)
}

async fn fill(tx: &mut Transaction, table: &Table, dir: &Path) -> Result<()> {
    let mut records = records(dir, table)?.peekable();
    while records.peek().is_some() {
        let batch = records.by_ref().take(BATCH_ROWS).collect::<Result<Vec<_>>>()?;
        tx.insert_records(table, &batch).await?;
    }
    tx.continue_ids(table).await
}
