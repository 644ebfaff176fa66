//! The `pg` backend: a row for each workspace, locked by an advisory lock on the row's ID.

mod connection;
mod state;

use std::sync::Arc;

use sqlx::postgres::PgConnectOptions;
use wardian_cloud::{Error, Setting, Settings};
use wardian_state::Workspace;

use self::connection::{query, quote};
use self::state::{State, column};
use crate::place::Trouble;
use crate::store::Slot;
use crate::{Kind, Service};

pub const KIND: Kind = Kind { name: "pg", settings: &[SETTINGS], open };

const SETTINGS: &[Setting] = &[
    Setting::text("conn_str").env(&["PG_CONN_STR"]),
    Setting::text("schema_name").env(&["PG_SCHEMA_NAME"]),
    Setting::text("table_name").env(&["PG_TABLE_NAME"]),
    Setting::text("index_name").env(&["PG_INDEX_NAME"]),
    Setting::flag("skip_schema_creation").env(&["PG_SKIP_SCHEMA_CREATION"]),
    Setting::flag("skip_table_creation").env(&["PG_SKIP_TABLE_CREATION"]),
    Setting::flag("skip_index_creation").env(&["PG_SKIP_INDEX_CREATION"]),
];

struct Database {
    options: PgConnectOptions,
    schema: String,
    table: String,
    index: String,
    creates_schema: bool,
    creates_tables: bool,
    creates_index: bool,
}

fn open(settings: Settings) -> Result<Box<dyn Service>, Error> {
    Ok(Box::new(Arc::new(Database {
        options: connection::options(settings.text("conn_str").unwrap_or_default())?,
        schema: settings.text("schema_name").unwrap_or("terraform_remote_state").into(),
        table: settings.text("table_name").unwrap_or("states").into(),
        index: settings.text("index_name").unwrap_or("states_by_name").into(),
        creates_schema: !settings.flag("skip_schema_creation"),
        creates_tables: !settings.flag("skip_table_creation"),
        creates_index: !settings.flag("skip_index_creation"),
    })))
}

impl Database {
    fn states(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.table))
    }

    fn records(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&format!("{}_wardian", self.table)))
    }

    /// The lock that OpenTofu holds on a workspace without a row: the negated FNV-1 hash of the
    /// table's name.
    fn creation_key(&self) -> i64 {
        let name = format!("{}\0{}", self.schema, self.table);
        let hash = name
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte));
        -i64::from(hash)
    }
}

impl Service for Arc<Database> {
    fn location(&self, workspace: &Workspace) -> String {
        let Database { options, schema, table, .. } = &**self;
        let host =
            options.get_socket().map_or(options.get_host().into(), |path| path.to_string_lossy());
        let database = options.get_database().unwrap_or(options.get_username());
        format!("postgres://{host}:{}/{database}/{schema}.{table}/{workspace}", options.get_port())
    }

    fn site(&self) -> String {
        String::new()
    }

    fn workspaces(&self) -> Result<Vec<String>, Trouble> {
        let names = query(format!("SELECT name FROM {} WHERE name IS NOT NULL", self.states()));
        let rows = State::new(self, &Workspace::default()).select(names)?;
        rows.iter().map(|row| column(row, 0)).collect()
    }

    fn delete(&self, workspace: &Workspace) -> Result<(), Trouble> {
        let deletion = query(format!("DELETE FROM {} WHERE name = $1", self.states()));
        State::new(self, workspace).select(deletion.bind(workspace.as_str())).map(drop)
    }

    fn slot(&self, workspace: &Workspace) -> Box<dyn Slot> {
        Box::new(State::new(self, workspace))
    }
}
