//! One connection to PostgreSQL, used without `async`.

use std::time::Duration;

use sqlx::postgres::{PgArguments, PgConnectOptions, PgRow, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, Postgres};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use url::Url;
use wardian_cloud::{Error, escape};

use crate::place::Trouble;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

pub type Query<'a> = sqlx::query::Query<'a, Postgres, PgArguments>;

/// Callers put no text in `sql` but [quoted](quote) names.
pub fn query<'a>(sql: impl Into<String>) -> Query<'a> {
    sqlx::query(AssertSqlSafe(sql.into()))
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Reads a URL or libpq's `name=value` form. What they leave out comes from the `PG*` variables.
pub fn options(text: &str) -> Result<PgConnectOptions, Error> {
    let invalid =
        || Error::setting("conn_str", "is neither a postgres:// URL nor a list of name=value");
    let url = match text.starts_with("postgres://") || text.starts_with("postgresql://") {
        true => text.parse::<Url>().ok(),
        false => pairs(text).and_then(|pairs| {
            let pairs: Vec<_> = pairs
                .iter()
                .map(|(name, value)| format!("{}={}", escape(name), escape(value)))
                .collect();
            format!("postgres://?{}", pairs.join("&")).parse().ok()
        }),
    };
    let url = url.ok_or_else(invalid)?;
    let options =
        PgConnectOptions::from_url(&url).map_err(|_| invalid())?.disable_statement_logging();
    // Stock clients insist on TLS unless told otherwise.
    let has_mode = url.query_pairs().any(|(name, _)| name == "sslmode")
        || std::env::var_os("PGSSLMODE").is_some();
    let host = options.get_host();
    let is_local = options.get_socket().is_some()
        || host.starts_with('/')
        || ["localhost", "127.0.0.1", "[::1]", "::1"].contains(&host);
    Ok(if has_mode || is_local { options } else { options.ssl_mode(PgSslMode::Require) })
}

fn pairs(text: &str) -> Option<Vec<(&str, String)>> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=')?;
        let quoted = after.trim_start().strip_prefix('\'');
        let (mut value, mut chars) = (String::new(), quoted.unwrap_or(after.trim_start()).chars());
        loop {
            match chars.next() {
                Some('\\') => value.push(chars.next()?),
                Some('\'') if quoted.is_some() => break,
                Some(c) if quoted.is_some() || !c.is_whitespace() => value.push(c),
                None if quoted.is_some() => return None,
                _ => break,
            }
        }
        pairs.push((name.trim(), value));
        rest = chars.as_str().trim_start();
    }
    Some(pairs)
}

/// Connects when first used, and again after a failure.
pub struct Connection {
    options: PgConnectOptions,
    open: Option<(PgConnection, Runtime)>,
}

pub enum Failure {
    /// The server refused a statement, with this SQLSTATE.
    Statement(String, String),
    /// The connection is gone, and its locks with it.
    Connection(String),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Other(match failure {
            Failure::Statement(_, reason) => {
                format!("{reason}. Check the backend's settings, and what the role may do.")
            }
            Failure::Connection(reason) => {
                format!("{reason}. Check conn_str, and that the server is up.")
            }
        })
    }
}

impl Connection {
    pub fn new(options: &PgConnectOptions) -> Self {
        Self { options: options.clone(), open: None }
    }

    pub fn close(&mut self) {
        if let Some((connection, runtime)) = self.open.take() {
            _ = runtime.block_on(async {
                timeout(CONNECT_TIMEOUT, sqlx::Connection::close(connection)).await
            });
        }
    }

    fn connect(&self) -> Result<(PgConnection, Runtime), String> {
        wardian_net::choose_crypto();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let connection =
            runtime.block_on(async { timeout(CONNECT_TIMEOUT, self.options.connect()).await });
        let connection = connection.map_err(|_| silent(CONNECT_TIMEOUT))?;
        Ok((connection.map_err(|error| error.to_string())?, runtime))
    }

    pub fn run(&mut self, query: Query<'_>) -> Result<Vec<PgRow>, Failure> {
        let (mut connection, runtime) =
            self.open.take().map_or_else(|| self.connect(), Ok).map_err(Failure::Connection)?;
        let outcome = match runtime
            .block_on(async { timeout(QUERY_TIMEOUT, query.fetch_all(&mut connection)).await })
        {
            Ok(Ok(rows)) => Ok(rows),
            // Class 57P is the server's farewell.
            Ok(Err(sqlx::Error::Database(error)))
                if !error.code().is_some_and(|code| code.starts_with("57P")) =>
            {
                Err(Failure::Statement(
                    error.code().unwrap_or_default().into(),
                    error.message().into(),
                ))
            }
            Ok(Err(error)) => return Err(Failure::Connection(error.to_string())),
            Err(_) => return Err(Failure::Connection(silent(QUERY_TIMEOUT))),
        };
        self.open = Some((connection, runtime));
        outcome
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

fn silent(waited: Duration) -> String {
    format!("the server did not answer within {waited:?}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn both_forms_are_read_and_a_distant_server_needs_tls() {
        for text in ["postgres://me@db.test:6/app", "host = db.test port=6 user=me dbname='app'"] {
            let options = options(text).unwrap();
            assert_eq!((options.get_host(), options.get_port()), ("db.test", 6));
            assert_eq!((options.get_username(), options.get_database()), ("me", Some("app")));
            assert!(matches!(options.get_ssl_mode(), PgSslMode::Require));
        }
        assert!(!options("password='hunter2").unwrap_err().to_string().contains("hunter2"));
    }

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_quoted_value_comes_back(value in "[ a'\\\\=é]{0,8}") {
            let text = format!("a='{}' b=2", value.replace('\\', "\\\\").replace('\'', "\\'"));
            prop_assert_eq!(pairs(&text), Some(vec![("a", value), ("b", "2".into())]));
        }
    }
}
