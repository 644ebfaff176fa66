//! Whole tables, for backups. The list of tables comes from the migrations, so none is forgotten.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{ColumnIndex, Decode, Type};

use super::query::{Rows, Value, dynamic, placeholders};
use super::{Database, Transaction, sql};

/// Not worth keeping, or not safe to: a restored registry makes its own.
const LEFT_OUT: &[&str] =
    &["_sqlx_migrations", "login_codes", "mirror_leases", "reservations", "secrets", "sessions"];

/// The columns that name blobs, as `(table, column)`. `gc` deletes any blob that none names.
pub(super) const BLOB_COLUMNS: &[(&str, &str)] =
    &[("versions", "archive"), ("native_zips", "archive"), ("mirror_pins", "archive")];

/// How many rows are read or written at once.
pub const BATCH_ROWS: usize = 200;

/// Integers, text, and bytes in hexadecimal, in the order of the table's columns.
pub type Record = Vec<Json>;

/// Its names come from our own migrations, never from input, and so are safe to put in SQL.
pub struct Table {
    name: String,
    columns: Vec<Column>,
    /// The positions of the primary key's columns.
    key: Vec<usize>,
}

struct Column {
    name: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer,
    Text,
    Bytes,
}

impl Table {
    /// The tables as of a migration, each after those that it refers to.
    pub async fn all(schema: i64) -> Result<Vec<Self>> {
        let pool = SqlitePoolOptions::new().max_connections(1);
        let model = pool.connect_with(SqliteConnectOptions::new().in_memory(true)).await?;
        let model = Database::Sqlite(model);
        model.migrate_to(schema).await?;
        let names = sql("SELECT name FROM sqlite_schema
                         WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid");
        let mut tables = Vec::new();
        for name in names.values::<String>(&model).await? {
            if !LEFT_OUT.contains(&name.as_str()) {
                tables.push(Self::describe(&model, name).await?);
            }
        }
        Ok(tables)
    }

    async fn describe(model: &Database, name: String) -> Result<Self> {
        let columns = sql("SELECT name, type FROM pragma_table_info($1) ORDER BY cid");
        let columns = columns.bind(&name).all::<(String, String)>(model).await?;
        let columns = columns.into_iter().map(|(name, kind)| match kind.as_str() {
            "INTEGER" => Ok(Column { name, kind: Kind::Integer }),
            "TEXT" => Ok(Column { name, kind: Kind::Text }),
            "BLOB" => Ok(Column { name, kind: Kind::Bytes }),
            _ => bail!("a backup cannot hold the column {name}, of type {kind}"),
        });
        let key = sql("SELECT cid FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk");
        let key = key.bind(&name).values::<i64>(model).await?;
        ensure!(!key.is_empty(), "a backup cannot hold {name}, which has no primary key");
        let key = key.into_iter().map(|position| position as usize).collect();
        Ok(Self { name, columns: columns.collect::<Result<_>>()?, key })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The names of the blobs that a record refers to.
    pub fn blobs<'r>(&self, record: &'r Record) -> impl Iterator<Item = &'r str> {
        let names_blobs = |column: &Column| BLOB_COLUMNS.contains(&(&self.name, &column.name));
        let cells = self.columns.iter().zip(record);
        cells.filter(move |(column, _)| names_blobs(column)).filter_map(|(_, cell)| cell.as_str())
    }

    fn record<R: sqlx::Row>(&self, row: &R) -> Result<Record>
    where
        usize: ColumnIndex<R>,
        i64: for<'r> Decode<'r, R::Database> + Type<R::Database>,
        String: for<'r> Decode<'r, R::Database> + Type<R::Database>,
        Vec<u8>: for<'r> Decode<'r, R::Database> + Type<R::Database>,
    {
        let cell = |(index, column): (usize, &Column)| -> Result<Json> {
            Ok(match column.kind {
                Kind::Integer => row.try_get::<Option<i64>, _>(index)?.into(),
                Kind::Text => row.try_get::<Option<String>, _>(index)?.into(),
                Kind::Bytes => row.try_get::<Option<Vec<u8>>, _>(index)?.map(hex::encode).into(),
            })
        };
        self.columns.iter().enumerate().map(cell).collect()
    }
}

impl Column {
    fn value(&self, cell: &Json) -> Result<Value> {
        Ok(match (self.kind, cell) {
            (Kind::Integer, _) if cell.is_i64() || cell.is_null() => cell.as_i64().into(),
            (Kind::Text, Json::String(_) | Json::Null) => cell.as_str().into(),
            (Kind::Bytes, Json::String(_) | Json::Null) => {
                cell.as_str().map(hex::decode).transpose()?.into()
            }
            _ => bail!("a value in the column {} has the wrong type", self.name),
        })
    }
}

impl Database {
    /// Sees the database as it is now, whatever happens later, and holds up no writer.
    pub async fn snapshot(&self) -> Result<Transaction> {
        self.begin("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", None).await
    }
}

impl Transaction {
    /// The next records in the order of the primary key. None are left when it is empty.
    pub async fn records(&mut self, table: &Table, after: Option<&Record>) -> Result<Vec<Record>> {
        let names = table.column_names();
        let key = Vec::from_iter(table.key.iter().map(|&position| names[position])).join(", ");
        let bound = format!("WHERE ({key}) > {}", placeholders(0, table.key.len()));
        let (names, bound) = (names.join(", "), after.map_or("", |_| &bound));
        let mut select = dynamic(format!(
            "SELECT {names} FROM {} {bound} ORDER BY {key} LIMIT {BATCH_ROWS}",
            table.name
        ));
        if let Some(last) = after {
            for &position in &table.key {
                select = select.bind(table.columns[position].value(&last[position])?);
            }
        }
        match select.rows(self.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(|row| table.record(row)).collect(),
            Rows::Postgres(rows) => rows.iter().map(|row| table.record(row)).collect(),
        }
    }

    pub async fn insert_records(&mut self, table: &Table, records: &[Record]) -> Result<()> {
        let width = table.columns.len();
        let rows = Vec::from_iter((0..records.len()).map(|row| placeholders(row * width, width)));
        let (name, names) = (&table.name, table.column_names().join(", "));
        let mut insert =
            dynamic(format!("INSERT INTO {name} ({names}) VALUES {}", rows.join(", ")));
        for record in records {
            ensure!(record.len() == width, "a row has the wrong number of columns");
            for (column, cell) in table.columns.iter().zip(record) {
                insert = insert.bind(column.value(cell)?);
            }
        }
        insert.run(self).await.with_context(|| format!("cannot fill {name}")).map(drop)
    }

    /// Makes new ids follow the ones that were inserted. SQLite does that by itself.
    pub async fn continue_ids(&mut self, table: &Table) -> Result<()> {
        if matches!(self, Self::Postgres(_)) && table.column_names().contains(&"id") {
            let name = &table.name;
            let sequence = format!("pg_get_serial_sequence('{name}', 'id')");
            dynamic(format!("SELECT setval({sequence}, max(id)) FROM {name}")).run(self).await?;
        }
        Ok(())
    }

    pub async fn has_records(&mut self, table: &Table) -> Result<bool> {
        dynamic(format!("SELECT 1 FROM {} LIMIT 1", table.name)).exists(self).await
    }
}
