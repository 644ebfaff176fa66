//! `wardian-registry export`

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wardian_files::create_private_dir;
use wardian_package::Digest;

use super::directory::{FORMAT, Manifest, TABLES, table_file, table_hash};
use super::{Place, copy_blobs};
use crate::blobs::Blobs;
use crate::db::{Table, Transaction, now};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wardian-registry export /backups/monday --data /var/lib/wardian"
)]
pub struct Args {
    /// A new or empty directory
    #[arg(value_name = "BACKUP")]
    dir: PathBuf,
    #[command(flatten)]
    place: Place,
}

/// The tables are read at one moment. A blob that they name then was stored before, and stays.
pub async fn run(Args { dir, place }: Args) -> Result<()> {
    let (database, blobs) = place.open().await?;
    let schema = database.schema().await?;
    let tables = Table::all(schema).await?;
    prepare(&dir).with_context(|| format!("cannot write a backup to {}", dir.display()))?;

    let mut manifest =
        Manifest { format: FORMAT, schema, created_at: now(), tables: BTreeMap::new() };
    let (mut snapshot, mut named) = (database.snapshot().await?, BTreeSet::new());
    for table in &tables {
        let written = write_table(&mut snapshot, table, &dir, &mut named).await;
        written.with_context(|| format!("cannot export the table {}", table.name()))?;
        manifest.tables.insert(table.name().to_owned(), table_hash(&dir, table)?);
    }
    snapshot.commit().await?;
    ensure!(database.schema().await? == schema, "the registry was upgraded meanwhile; try again");

    let count = named.len();
    let copied = copy_blobs(named, &blobs, &Blobs::on_disk(&dir)?).await;
    copied.context("the backup is not finished; `wardian-registry verify` lists any damage")?;
    manifest.write(&dir)?;
    let (tables, dir) = (tables.len(), dir.display());
    Ok(writeln!(io::stdout(), "Exported {tables} tables and {count} archives to {dir}.")?)
}

fn prepare(dir: &Path) -> Result<()> {
    create_private_dir(dir)?;
    ensure!(fs::read_dir(dir)?.next().is_none(), "it is not empty");
    // The directory may have been there, and open to others.
    create_private_dir(&dir.join(TABLES))?;
    Ok(create_private_dir(&dir.join(crate::blobs::PREFIX))?)
}

async fn write_table(
    snapshot: &mut Transaction,
    table: &Table,
    dir: &Path,
    named: &mut BTreeSet<Digest>,
) -> Result<()> {
    let mut file = BufWriter::new(File::create_new(table_file(dir, table))?);
    writeln!(file, "{}", serde_json::to_string(&table.column_names())?)?;
    let mut records = snapshot.records(table, None).await?;
    while let Some(last) = records.last() {
        for record in &records {
            writeln!(file, "{}", serde_json::to_string(record)?)?;
            for name in table.blobs(record) {
                named.insert(name.parse()?);
            }
        }
        records = snapshot.records(table, Some(last)).await?;
    }
    Ok(file.into_inner()?.sync_all()?)
}
