//! Wardian and tofu on one backend.

mod aws;
mod azure;
mod gcs;
mod team;

use wardian_tests::Postgres;
use wardian_tests::http_server::{HttpServer, Reply};

use self::team::{APPLY, Client, Team};

fn pg(database: &Postgres) -> Team {
    Team {
        kind: "pg",
        settings: format!("conn_str = {:?}", database.url()),
        environment: Vec::new(),
    }
}

#[test]
fn pg_is_shared_with_tofu() {
    let team = pg(&Postgres::create());
    team.shares_workspaces(&team.takes_turns_and_blocks());
}

#[test]
fn pg_loses_no_update_among_twenty() {
    pg(&Postgres::create()).loses_no_update_among_twenty();
}

#[test]
fn pg_excludes_runs_while_tofu_makes_the_first_state() {
    let team = pg(&Postgres::create());
    let (ours, theirs) = (team.member(Client::Wardian), team.member(Client::Tofu));
    let holder = theirs.hold();
    ours.fails(APPLY).says("Error acquiring the state lock").says("wardian@127.0.0.1");
    holder.finish().exits(0);
}

#[test]
fn pg_writes_nothing_once_its_connection_has_ended() {
    let database = Postgres::create();
    let ours = pg(&database).member(Client::Wardian);
    ours.ok(APPLY);
    let holder = ours.hold();
    let sessions = "FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'wardian%'";
    database.query(&format!("SELECT pg_terminate_backend(pid, 10000) {sessions}")).says("t");
    holder.finish().exits(1).says("no longer holds the lock").says("state push");
}

#[test]
fn every_workspace_moves_from_local_files_through_pg_and_s3_and_back() {
    let (pg, s3) = (pg(&Postgres::create()), aws::s3().with("use_lockfile = true"));
    let ours = s3.member(Client::Wardian);
    ours.project.write("backend.tf", "");
    ours.ok(APPLY);
    ours.ok("workspace new one");
    ours.ok(&format!(r#"{APPLY} -var=names=["x"]"#));
    let lineage = ours.ok("state pull").json()["lineage"].clone();
    for block in [pg.block(), s3.block(), String::new()] {
        ours.project.write("backend.tf", &block);
        ours.fails("plan").says("init -migrate-state");
        ours.fails("init -input=false").says("init -migrate-state");
        ours.ok("init -migrate-state");
        assert_eq!(ours.project.has("terraform.tfstate"), block.is_empty());
        assert_eq!(ours.ok("state pull").json()["lineage"], lineage);
    }
    assert_eq!([s3.remote_output("default"), pg.remote_output("one")], ["a", "x"]);
}

#[test]
fn a_server_that_never_answers_is_not_read_as_no_state() {
    let server = HttpServer::start(|_| Reply::never());
    let settings = format!("address = {:?}\nretry_max = 0", server.url());
    let team = Team { kind: "http", settings, environment: Vec::new() };
    team.member(Client::Wardian).fails(APPLY).says("timed out").never_says("to add");
}
