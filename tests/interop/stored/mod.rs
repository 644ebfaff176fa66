//! The stored PostgreSQL databases, and the making of a release's fixtures.

mod projects;
mod registry;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use wardian_tests::stored::{Stored, copy};
use wardian_tests::{Backend, Postgres, Project, Run, files_under};

/// Keys whose values depend on the time, the machine or the version that answers.
const PASSING: [&str; 7] =
    ["size", "timestamp", "written", "who", "terraform_version", "metadata", "serialNumber"];

#[test]
fn every_postgres_dump_opens() {
    for stored in Stored::all() {
        let (operator, database) = (Project::new(), Postgres::create());
        let mut restore = Command::new("psql");
        restore.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", &database.url(), "--file"]);
        Run::of(restore.arg(stored.dir.join("postgres.sql"))).exits(0);
        copy(&stored.dir.join("registry/archives"), &operator.path("data/archives"), &[]);
        stored.check_registry(&operator.dir(), &[format!("--database={}", database.url())]);
    }
}

#[test]
fn a_newer_sqlite_database_is_refused_and_left_as_it_is() {
    let operator = Project::new();
    let data = operator.path("data");
    copy(&Stored::of_this_version().join("registry"), &data, &[]);
    let migrate = "import sqlite3; database = sqlite3.connect('data/registry.db'); \
        database.execute('UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1'); \
        database.commit(); database.close()";
    Run::of(Command::new("python3").args(["-c", migrate]).current_dir(operator.dir())).exits(0);
    let database = || files_under(&data).remove(Path::new("registry.db"));
    let before = database();
    for args in [&["serve", "--listen=127.0.0.1:0"][..], &["gc"], &["export", "backup"]] {
        let run = Run::of(Backend::Local.command(&operator.dir()).args(args));
        run.exits(1).says("a newer wardian-registry");
    }
    assert!(database() == before);
}

/// With `WARDIAN_KEEP_FIXTURES=1` they are kept. A version that has some is never made again.
#[test]
fn fixtures_can_be_made_for_this_version() {
    let scratch = TempDir::new().unwrap();
    let stored = Stored::at(scratch.path().to_owned());
    let site = registry::Site::fill();
    site.keep_home(&stored);
    projects::make(&stored, &site);
    site.keep(&stored);
    if env::var_os("WARDIAN_KEEP_FIXTURES").is_some() {
        fs::create_dir(Stored::of_this_version()).unwrap();
        copy(&stored.dir, &Stored::of_this_version(), &[]);
    }
}

/// A line for each question.
fn answers_text(answers: impl Iterator<Item = (String, Value)>) -> String {
    let line = |(question, mut answer): (String, Value)| {
        forget_passing(&mut answer);
        serde_json::json!([question, answer]).to_string()
    };
    format!("[\n{}\n]\n", Vec::from_iter(answers.map(line)).join(",\n"))
}

fn forget_passing(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !PASSING.contains(&key.as_str()));
            fields.values_mut().for_each(forget_passing);
        }
        Value::Array(items) => items.iter_mut().for_each(forget_passing),
        _ => {}
    }
}
