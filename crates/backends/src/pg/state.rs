//! One workspace's row, its lock and its records.

use std::sync::Arc;

use bytes::Bytes;
use sqlx::postgres::PgRow;
use sqlx::{Decode, Postgres, Row, Type};
use wardian_state::{LockInfo, Workspace};

use super::Database;
use super::connection::{Connection, Failure, Query, query, quote};
use crate::objects::Expected;
use crate::place::Trouble;
use crate::store::{Shelf, Slot};

const MISSING_TABLE: [&str; 2] = ["42P01", "3F000"];
/// What Terraform holds on a workspace without a row, in whichever schema. Wardian only shares it,
/// so that its runs in different schemas do not wait for each other.
const TERRAFORM_CREATION_KEY: i64 = -1;
/// Held while tables are made, since `IF NOT EXISTS` fails when two runs race. It is "wardian".
const SETUP_KEY: i64 = -0x0077_6172_6469_616e;
const SEQUENCE: &str = "public.global_states_id_seq";

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Nothing,
    Row,
    /// The workspace has no row yet.
    Creation,
    /// The connection ended. A new one would work, but without the lock.
    Lost,
}

pub struct State {
    database: Arc<Database>,
    connection: Connection,
    name: String,
    held: Held,
    /// The row's `xmin`, which each write changes.
    expected: Expected,
}

pub fn column<T: for<'r> Decode<'r, Postgres> + Type<Postgres>>(
    row: &PgRow,
    index: usize,
) -> Result<T, Trouble> {
    row.try_get(index)
        .map_err(|error| Trouble::Other(format!("the table is not a table of states: {error}.")))
}

impl State {
    pub fn new(database: &Arc<Database>, workspace: &Workspace) -> Self {
        Self {
            database: database.clone(),
            connection: Connection::new(&database.options),
            name: workspace.to_string(),
            held: Held::Nothing,
            expected: Expected::Anything,
        }
    }

    /// `None` if a table is missing.
    fn try_run(&mut self, query: Query<'_>) -> Result<Option<Vec<PgRow>>, Trouble> {
        if self.held == Held::Lost {
            return Err(Trouble::LockLost);
        }
        match self.connection.run(query) {
            Err(Failure::Statement(code, _)) if MISSING_TABLE.contains(&code.as_str()) => Ok(None),
            Err(Failure::Connection(_)) if self.held != Held::Nothing => {
                self.held = Held::Lost;
                Err(Trouble::LockLost)
            }
            outcome => Ok(Some(outcome?)),
        }
    }

    fn run(&mut self, query: Query<'_>) -> Result<Vec<PgRow>, Trouble> {
        self.try_run(query)?.ok_or_else(|| {
            let advice = "Create it, or remove skip_schema_creation and skip_table_creation.";
            Trouble::Other(format!("its schema or a table does not exist. {advice}"))
        })
    }

    /// A table that is still to be made has no rows. One that should exist already is an error.
    pub fn select(&mut self, query: Query<'_>) -> Result<Vec<PgRow>, Trouble> {
        match self.database.creates_tables {
            true => Ok(self.try_run(query)?.unwrap_or_default()),
            false => self.run(query),
        }
    }

    fn ask(&mut self, query: Query<'_>) -> Result<bool, Trouble> {
        self.run(query)?.first().map_or(Ok(false), |row| column(row, 0))
    }

    /// Runs `statements` if `table` is missing and may be made.
    fn ensure(&mut self, table: &str, statements: &[String]) -> Result<(), Trouble> {
        if !self.database.creates_tables
            || self.ask(query("SELECT to_regclass($1) IS NOT NULL").bind(table))?
        {
            return Ok(());
        }
        self.run(query("SELECT pg_advisory_lock($1)").bind(SETUP_KEY))?;
        let schema = self.database.schema.clone();
        let has_schema = query("SELECT true FROM pg_namespace WHERE nspname = $1").bind(&schema);
        let made = self.ask(has_schema).and_then(|has_schema| {
            let wanted = self.database.creates_schema && !has_schema;
            let first = wanted.then(|| format!("CREATE SCHEMA {}", quote(&schema)));
            first
                .iter()
                .chain(statements)
                .try_for_each(|statement| self.run(query(statement)).map(drop))
        });
        self.run(query("SELECT pg_advisory_unlock($1)").bind(SETUP_KEY)).and(made)
    }

    fn ensure_states(&mut self) -> Result<(), Trouble> {
        let (table, index) = (self.database.states(), quote(&self.database.index));
        let mut statements = vec![
            format!("CREATE SEQUENCE IF NOT EXISTS {SEQUENCE} AS bigint"),
            format!(
                "CREATE TABLE IF NOT EXISTS {table} \
                 (id bigint NOT NULL DEFAULT nextval('{SEQUENCE}') PRIMARY KEY, name text UNIQUE, data text)"
            ),
        ];
        if self.database.creates_index {
            statements.push(format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"));
        }
        self.ensure(&table, &statements)
    }

    fn row_id(&mut self) -> Result<Option<i64>, Trouble> {
        let id =
            query(format!("SELECT id::bigint FROM {} WHERE name = $1", self.database.states()));
        self.run(id.bind(self.name.clone()))?.first().map(|row| column(row, 0)).transpose()
    }

    /// Who has any of these locks, as far as the server tells.
    fn holder(&mut self, keys: &[i64]) -> Option<LockInfo> {
        let holders = query(
            "SELECT concat(usename, '@', coalesce(host(client_addr), 'local')), \
                    concat('PostgreSQL process ', a.pid, ' ', application_name) \
             FROM pg_locks l JOIN pg_stat_activity a USING (pid) \
             WHERE locktype = 'advisory' AND granted AND l.database = a.datid \
               AND datname = current_database() AND ((classid::bigint << 32) | objid::bigint) = ANY($1)",
        );
        let rows = self.run(holders.bind(keys)).ok()?;
        let (who, info) = (column(rows.first()?, 0).ok()?, column(rows.first()?, 1).ok()?);
        Some(LockInfo { who, info, ..LockInfo::default() })
    }

    fn release_all(&mut self) -> Result<(), Trouble> {
        self.run(query("SELECT pg_advisory_unlock_all()")).map(|_| self.held = Held::Nothing)
    }

    /// The new row is locked before any other session can see it.
    fn insert(&mut self, text: &str, on_conflict: &str) -> Result<Vec<PgRow>, Trouble> {
        self.ensure_states()?;
        let lock = if self.held == Held::Creation { ", pg_try_advisory_lock(id)" } else { "" };
        let insertion = query(format!(
            "INSERT INTO {} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO {on_conflict} RETURNING xmin::text{lock}",
            self.database.states()
        ));
        let rows = self.run(insertion.bind(self.name.clone()).bind(text))?;
        if self.held == Held::Creation && rows.first().map_or(Ok(false), |row| column(row, 1))? {
            let release = query("SELECT pg_advisory_unlock($1), pg_advisory_unlock_shared($2)");
            self.run(release.bind(self.database.creation_key()).bind(TERRAFORM_CREATION_KEY))?;
            self.held = Held::Row;
        }
        Ok(rows)
    }

    /// `sql` has the workspace as `$1`, and the record's name as `$2`.
    fn about_record<'a>(&self, sql: String, name: &str) -> Query<'a> {
        query(sql).bind(self.name.clone()).bind(name.to_owned())
    }
}

impl Slot for State {
    fn lock(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        self.ensure_states()?;
        let (id, creation) = (self.row_id()?, self.database.creation_key());
        // A stock client that began without a row keeps only the creation lock until it ends.
        let attempt = query(match id {
            Some(_) => {
                "SELECT pg_try_advisory_lock($1) AND pg_try_advisory_xact_lock_shared($2) \
                 AND pg_try_advisory_xact_lock_shared($3)"
            }
            None => {
                "SELECT $1 = 0 AND pg_try_advisory_lock($2) AND pg_try_advisory_lock_shared($3)"
            }
        });
        let keys = [id.unwrap_or(0), creation, TERRAFORM_CREATION_KEY];
        let is_taken = self.ask(keys.iter().fold(attempt, |query, key| query.bind(*key)))?;
        if !is_taken || self.row_id()? != id {
            self.release_all()?;
            return if is_taken {
                self.lock(info)
            } else {
                Err(Trouble::Busy(self.holder(&keys).map(Box::new)))
            };
        }
        self.held = if id.is_some() { Held::Row } else { Held::Creation };
        let label = format!("wardian, {}", info.who);
        self.run(query("SELECT set_config('application_name', $1, false)").bind(label)).map(drop)
    }

    fn heartbeat(&mut self, _: &LockInfo) -> Result<(), Trouble> {
        self.run(query("SELECT 1")).map(drop)
    }

    fn unlock(&mut self) -> Result<(), Trouble> {
        // If this fails, the lock has ended with the connection.
        _ = self.release_all();
        self.connection.close();
        Ok(())
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Trouble> {
        let advice = "a PostgreSQL lock ends with its holder's connection, and needs no forcing. If \
                      the server still has that connection, end it with pg_terminate_backend.";
        Err(Trouble::Other(advice.into()))
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Trouble> {
        let sql = format!(
            "SELECT xmin::text, coalesce(data, '') FROM {} WHERE name = $1",
            self.database.states()
        );
        let rows = self.select(query(sql).bind(self.name.clone()))?;
        self.expected = rows
            .first()
            .map_or(Ok(Expected::Nothing), |row| column(row, 0).map(Expected::Tagged))?;
        rows.first().map(|row| column(row, 1).map(String::into_bytes)).transpose()
    }

    fn write(&mut self, bytes: Bytes) -> Result<(), Trouble> {
        let text =
            str::from_utf8(&bytes).map_err(|_| Trouble::Other("the state is not text.".into()))?;
        let rows = match self.expected.clone() {
            Expected::Anything => self.insert(text, "UPDATE SET data = $2")?,
            Expected::Nothing => self.insert(text, "NOTHING")?,
            Expected::Tagged(version) => {
                let update = query(format!(
                    "UPDATE {} SET data = $2 WHERE name = $1 AND xmin::text = $3 RETURNING xmin::text",
                    self.database.states()
                ));
                self.run(update.bind(self.name.clone()).bind(text).bind(version))?
            }
        };
        self.expected = Expected::Tagged(column(rows.first().ok_or(Trouble::Conflict)?, 0)?);
        Ok(())
    }

    fn shelf(&mut self) -> Option<&mut dyn Shelf> {
        Some(self)
    }
}

impl Shelf for State {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Trouble> {
        let sql = format!(
            "SELECT data FROM {} WHERE workspace = $1 AND name = $2",
            self.database.records()
        );
        let rows = self.try_run(self.about_record(sql, name))?.unwrap_or_default();
        rows.first().map(|row| column(row, 0)).transpose()
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Trouble> {
        let table = self.database.records();
        let columns =
            "workspace text, name text, data bytea NOT NULL, PRIMARY KEY (workspace, name)";
        self.ensure(&table, &[format!("CREATE TABLE IF NOT EXISTS {table} ({columns})")])?;
        let sql = format!(
            "INSERT INTO {table} VALUES ($1, $2, $3) ON CONFLICT (workspace, name) DO UPDATE SET data = $3"
        );
        self.run(self.about_record(sql, name).bind(bytes)).map(drop)
    }

    fn delete(&mut self, name: &str) -> Result<(), Trouble> {
        let sql =
            format!("DELETE FROM {} WHERE workspace = $1 AND name = $2", self.database.records());
        self.try_run(self.about_record(sql, name)).map(drop)
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Trouble> {
        let sql = format!(
            "SELECT name FROM {} WHERE workspace = $1 AND starts_with(name, $2)",
            self.database.records()
        );
        let rows = self.try_run(self.about_record(sql, prefix))?.unwrap_or_default();
        rows.iter().map(|row| column(row, 0)).collect()
    }
}
