//! A backup on the disk: `tables/NAME.jsonl`, `archives/`, and, written last, `backup.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wardian_package::{Digest, Hashing};

use crate::db::{Record, Table};

pub const FORMAT: u32 = 1;
pub const TABLES: &str = "tables";
const MANIFEST: &str = "backup.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The number of the last migration.
    pub schema: i64,
    pub created_at: i64,
    /// The hash of each table's file.
    pub tables: BTreeMap<String, Digest>,
}

impl Manifest {
    /// Makes the backup count, so everything else must be on the disk already.
    pub fn write(&self, dir: &Path) -> Result<()> {
        File::open(dir.join(TABLES))?.sync_all()?;
        let (path, text) = (dir.join(MANIFEST), serde_json::to_string_pretty(self)?);
        wardian_files::write_private(&path, |file| {
            writeln!(file, "{text}").and_then(|()| file.sync_all())
        })?;
        Ok(wardian_files::sync_directory(&path)?)
    }

    fn read(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = fs::read(dir.join(MANIFEST))
            .with_context(|| format!("it has no {MANIFEST}, so it is not a finished backup"))?;
        let damaged = || format!("{MANIFEST} is damaged");
        let Versioned { format } = serde_json::from_slice(&text).with_context(damaged)?;
        ensure!(format == FORMAT, "it has format {format}; use a newer wardian-registry");
        serde_json::from_slice(&text).with_context(damaged)
    }
}

/// A backup whose tables are all there, with the hashes that they were written with.
pub struct Backup {
    pub schema: i64,
    pub tables: Vec<Table>,
    /// The blobs that the tables name. They have not been checked.
    pub blobs: BTreeSet<Digest>,
}

impl Backup {
    pub async fn open(dir: &Path) -> Result<Self> {
        Self::check(dir).await.with_context(|| format!("cannot use the backup {}", dir.display()))
    }

    async fn check(dir: &Path) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        let (tables, mut blobs) = (Table::all(manifest.schema).await?, BTreeSet::new());
        for table in &tables {
            let damaged = || format!("the table {} is missing or damaged", table.name());
            let found = table_hash(dir, table).with_context(damaged)?;
            ensure!(manifest.tables.get(table.name()) == Some(&found), damaged());
            for record in records(dir, table)? {
                for name in table.blobs(&record?) {
                    blobs.insert(name.parse()?);
                }
            }
        }
        Ok(Self { schema: manifest.schema, tables, blobs })
    }
}

/// Its first line names the columns, and each of the others is a row.
pub fn table_file(dir: &Path, table: &Table) -> PathBuf {
    dir.join(TABLES).join(format!("{}.jsonl", table.name()))
}

pub fn table_hash(dir: &Path, table: &Table) -> Result<Digest> {
    Ok(Hashing::new(File::open(table_file(dir, table))?).finish()?.0)
}

pub fn records(dir: &Path, table: &Table) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
    let lines = BufReader::new(File::open(table_file(dir, table))?).lines();
    let mut records = lines.map(|line| Ok(serde_json::from_str::<Record>(&line?)?));
    let is_expected =
        records.next().transpose()?.is_some_and(|names| names == table.column_names());
    ensure!(is_expected, "the table {} has other columns than its schema", table.name());
    Ok(records)
}
