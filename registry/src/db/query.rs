//! One statement, for either database.

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use sqlx::postgres::PgRow;
use sqlx::query::Query;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Encode, FromRow, SqlSafeStr, SqlStr, Type};
use wardian_package::{Digest, PackageAddr, PackageName, PublicKey, Version};

use super::{Database, Transaction};

/// Parameters are `$1`, `$2` and so on.
pub(super) fn sql(text: impl SqlSafeStr) -> Statement {
    Statement { text: text.into_sql_str(), parameters: Vec::new() }
}

/// The text must hold nothing from a request.
pub(super) fn dynamic(text: String) -> Statement {
    sql(AssertSqlSafe(text))
}

/// `($3, $4)`, after two others.
pub(super) fn placeholders(before: usize, count: usize) -> String {
    let numbers = Vec::from_iter((1..=count).map(|number| format!("${}", before + number)));
    format!("({})", numbers.join(", "))
}

pub(super) struct Statement {
    text: SqlStr,
    parameters: Vec<Value>,
}

/// What a column can hold. A null has a type, because PostgreSQL asks for one.
pub(super) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! values_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )*};
}

values_from!(i64 => Integer, bool => Integer, String => Text, &String => Text, &str => Text);
values_from!(Vec<u8> => Bytes, &[u8] => Bytes);

macro_rules! texts_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                value.to_string().into()
            }
        }
    )*};
}

texts_from!(&PackageAddr, &PackageName, &Version, &Digest, Digest, PublicKey);

/// A tuple of `i64`, `String`, `Vec<u8>` and options of them.
pub(super) trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

pub(super) enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

/// Where a statement runs.
pub(super) enum On<'a> {
    Database(&'a Database),
    Transaction(&'a mut Transaction),
}

impl<'a> From<&'a Database> for On<'a> {
    fn from(database: &'a Database) -> Self {
        Self::Database(database)
    }
}

impl<'a> From<&'a mut Transaction> for On<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        Self::Transaction(transaction)
    }
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.parameters.push(value.into());
        self
    }

    pub async fn all<T: Row>(self, on: impl Into<On<'_>>) -> Result<Vec<T>> {
        let decoded: sqlx::Result<_> = match self.rows(on.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        };
        Ok(decoded?)
    }

    pub async fn optional<T: Row>(self, on: impl Into<On<'_>>) -> Result<Option<T>> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub async fn one<T: Row>(self, on: impl Into<On<'_>>) -> Result<T> {
        self.optional(on).await?.context("a query found no row")
    }

    /// The only column of the only row.
    pub async fn value<T>(self, on: impl Into<On<'_>>) -> Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(on).await?.0)
    }

    /// The only column of each row.
    pub async fn values<T>(self, on: impl Into<On<'_>>) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.all::<(T,)>(on).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn exists(self, on: impl Into<On<'_>>) -> Result<bool> {
        Ok(self.optional::<()>(on).await?.is_some())
    }

    /// Returns how many rows changed.
    pub async fn run(self, on: impl Into<On<'_>>) -> Result<u64> {
        Ok(self.execute(on.into()).await?)
    }

    pub fn rows(self, on: On<'_>) -> BoxFuture<'_, sqlx::Result<Rows>> {
        Box::pin(async move {
            Ok(match on {
                On::Database(Database::Sqlite(pool)) => {
                    Rows::Sqlite(self.query().fetch_all(pool).await?)
                }
                On::Database(Database::Postgres(pool)) => {
                    Rows::Postgres(self.query().fetch_all(pool).await?)
                }
                On::Transaction(Transaction::Sqlite(open)) => {
                    Rows::Sqlite(self.query().fetch_all(&mut **open).await?)
                }
                On::Transaction(Transaction::Postgres(open)) => {
                    Rows::Postgres(self.query().fetch_all(&mut **open).await?)
                }
            })
        })
    }

    fn execute(self, on: On<'_>) -> BoxFuture<'_, sqlx::Result<u64>> {
        Box::pin(async move {
            Ok(match on {
                On::Database(Database::Sqlite(pool)) => {
                    self.query().execute(pool).await?.rows_affected()
                }
                On::Database(Database::Postgres(pool)) => {
                    self.query().execute(pool).await?.rows_affected()
                }
                On::Transaction(Transaction::Sqlite(open)) => {
                    self.query().execute(&mut **open).await?.rows_affected()
                }
                On::Transaction(Transaction::Postgres(open)) => {
                    self.query().execute(&mut **open).await?.rows_affected()
                }
            })
        })
    }

    fn query<D: sqlx::Database>(self) -> Query<'static, D, D::Arguments>
    where
        Option<i64>: Encode<'static, D> + Type<D>,
        Option<String>: Encode<'static, D> + Type<D>,
        Option<Vec<u8>>: Encode<'static, D> + Type<D>,
    {
        self.parameters.into_iter().fold(sqlx::query(self.text), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        })
    }
}
