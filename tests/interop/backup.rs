//! Moving a registry between SQLite with the disk and PostgreSQL with S3.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wardian_tests::{Backend, Registry, Replica, Run, files_under};

use crate::api::support::{Upload, as_admin, member, publish};

#[test]
fn a_registry_moves_to_postgres_and_s3_and_back() {
    let old = Registry::start();
    let uploads = ["1.0.0", "1.1.0"].map(|version| publish(&old, "acme/app/any", version));
    let ada = member(&old, "ada", "acme", "publisher");
    old.publish_native("dns", "1.0.0", &[("linux_amd64", b"program")]);
    as_admin(&old, &format!("PUT {}/yanked", uploads[0].path), json!({ "reason": "Größe" }));
    // More rows than are moved at once.
    for number in 0..210 {
        as_admin(&old, "POST /api/v1/accounts", json!({ "name": format!("user-{number}") }));
    }
    old.admin(["export", "first"]).exits(0);

    let shared = Backend::shared();
    let operator = |args: &[&str]| Run::of(shared.command(old.dir()).args(args));
    operator(&["import", "first"]).exits(0).says("4 archives");
    operator(&["import", "first"]).exits(1).says("holds a registry");
    operator(&["export", "second"]).exits(0);
    let [first, second] = ["first", "second"].map(|name| files_under(&old.dir().join(name)));
    assert!(first.keys().eq(second.keys()));
    for (path, bytes) in &first {
        match path.to_str().unwrap() {
            "backup.json" => {}
            "tables/audit_events.jsonl" => assert!(second[path].starts_with(bytes)),
            _ => assert_eq!(&second[path], bytes, "{path:?}"),
        }
    }

    let new = Replica::start(&shared, old.dir(), "127.0.0.1:0", &[]);
    assert!(!old.dir().join("admin.token").exists());
    assert!(uploads.iter().all(|upload| upload.is_on(&new, &ada)));
    let next = Upload::module("acme/app/any", "1.2.0", "next", &old.key());
    assert_eq!(next.send(&new, &ada).unwrap(), 201);
    assert_eq!(new.call(&old.token, "POST /api/v1/accounts", json!({ "name": "bo" })).0, 201);
    operator(&["gc", "--grace=0s"]).exits(0).says("Deleted 0");
    operator(&["verify"]).exits(0).says("5 archives");

    operator(&["export", "third"]).exits(0);
    let back = old.dir().join("back");
    fs::create_dir(&back).unwrap();
    Run::of(Backend::Local.command(&back).args(["import", "../third"])).exits(0);
    assert!(next.is_on(&Replica::start(&Backend::Local, &back, "127.0.0.1:0", &[]), &ada));
}

#[test]
fn replicas_that_start_together_make_one_schema_and_one_token() {
    let registry = Registry::cluster();
    let Backend::Shared(database, _) = &registry.backend else { unreachable!() };
    let tokens = as_admin(&registry, "GET /api/v1/tokens", Value::Null);
    assert_eq!(tokens["tokens"].as_array().unwrap().len(), 1);
    let file = registry.dir().join("admin.token").metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    assert!(!registry.log().contains(&registry.token));

    for change in
        ["UPDATE audit_events SET detail = ''", "DELETE FROM audit_events", "TRUNCATE audit_events"]
    {
        database.query(change).exits(1).says("append-only");
    }

    // A backup takes its columns from SQLite's migrations, so PostgreSQL must have no others.
    registry.admin(["export", "backup"]).exits(0);
    for (path, rows) in files_under(&registry.dir().join("backup/tables")) {
        let table = path.file_stem().unwrap().display();
        let columns = database.query(&format!(
            "SELECT json_agg(column_name ORDER BY ordinal_position)
             FROM information_schema.columns WHERE table_schema = 'public' AND table_name = '{table}'"
        ));
        let header = str::from_utf8(&rows).unwrap().lines().next().unwrap();
        assert_eq!(columns.json(), header.parse::<Value>().unwrap(), "{table}");
    }

    let newer =
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (9999, '', true, '', 0)";
    database.query(newer).exits(0);
    registry.admin(["gc"]).exits(1).says("a newer wardian-registry");
    registry.admin(["serve", "--listen=127.0.0.1:0"]).exits(1).says("a newer wardian-registry");
}
