//! The `s3` backend on MinIO, with DynamoDB and STS from moto.

use std::process::Command;

use serde_json::json;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Bucket, Moto, Run};

use super::team::{APPLY, Client, Team};

pub fn s3() -> Team {
    on(&Bucket::create())
}

fn on(bucket: &Bucket) -> Team {
    let settings = format!("{}\nkey = \"r&d/app 1.tfstate\"", bucket.backend_settings());
    Team { kind: "s3", settings, environment: bucket.environment().into() }
}

/// `line` is curl's arguments, for a request that is signed with the team's keys.
fn aws(team: &Team, service: &str, line: &[&str]) -> Run {
    let variable = |name| &team.environment.iter().find(|(it, _)| *it == name).unwrap().1;
    let user = format!("{}:{}", variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"));
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--user", &user, "--aws-sigv4"]);
    Run::of(curl.arg(format!("aws:amz:us-east-1:{service}")).args(line)).exits(0)
}

fn dynamodb(team: &Team, moto: &Moto, action: &str, input: serde_json::Value) -> Run {
    let (target, kind) = (
        format!("X-Amz-Target: DynamoDB_20120810.{action}"),
        "Content-Type: application/x-amz-json-1.0",
    );
    aws(team, "dynamodb", &["-H", &target, "-H", kind, "-d", &input.to_string(), &moto.endpoint()])
}

#[test]
fn s3_with_a_lock_file_is_shared_with_tofu() {
    let team = s3().with("use_lockfile = true");
    let members = team.takes_turns_and_blocks();
    team.shares_workspaces(&members);
    team.forces_locks(&members);
}

#[test]
fn s3_loses_no_update_among_twenty() {
    s3().with("use_lockfile = true").loses_no_update_among_twenty();
}

#[test]
fn s3_with_dynamodb_is_shared_with_tofu() {
    let (moto, mut plain) = (Moto::start(), s3());
    plain.environment.push(("AWS_ENDPOINT_URL_DYNAMODB", moto.endpoint()));
    let table = json!({
        "TableName": "locks", "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
    });
    dynamodb(&plain, &moto, "CreateTable", table);
    let team = plain.with("dynamodb_table = \"locks\"");
    let members = team.takes_turns_and_blocks();
    team.forces_locks(&members);

    let both = team.with("use_lockfile = true").member(Client::Wardian);
    let holder = members[1].hold();
    both.fails(APPLY).says("Error acquiring the state lock");
    holder.finish().exits(0);
    both.ok(APPLY);

    plain.member(Client::Wardian).ok(&format!(r#"{APPLY} -var=names=["unrecorded"]"#));
    both.fails("plan").says("does not have the digest");
    plain
        .with("dynamodb_table = \"missing\"")
        .member(Client::Wardian)
        .fails("plan")
        .says("ResourceNotFound");
}

#[test]
fn s3_refusals_are_never_read_as_no_state() {
    let team = s3();
    team.member(Client::Wardian).ok(APPLY);
    let stranger =
        team.with("access_key = \"test-user\"\nsecret_key = \"hunter2\"").member(Client::Wardian);
    for command in ["plan", "init", "output", "state list"] {
        stranger.fails(command).says("403").never_says("hunter2").never_says("to add");
    }
    let lost = team.member(Client::Wardian);
    lost.project.edit("backend.tf", "\"test-", "\"missing-");
    lost.fails("plan").says("NoSuchBucket");
}

#[test]
fn s3_history_comes_from_the_buckets_versions() {
    let bucket = Bucket::create();
    let team = on(&bucket).with("use_lockfile = true");
    let url = format!("http://127.0.0.1:{}/{}?versioning=", bucket.port, bucket.name());
    let enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    let unsigned = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
    aws(&team, "s3", &["-X", "PUT", "-H", unsigned, "-d", enabled, &url]);
    let ours = team.member(Client::Wardian);
    ours.ok(APPLY);
    ours.ok(&format!(r#"{APPLY} -var=names=["b"]"#));
    assert!(ours.ok("state history").stdout.lines().count() >= 3);
    assert_eq!(ours.ok("history --json").json()[1]["outcome"], "succeeded");
}

#[test]
fn a_directory_that_tofu_initialised_keeps_its_backend_config() {
    let team = s3();
    let theirs = team.member(Client::Tofu);
    theirs
        .project
        .write("backend.tf", "terraform {\nbackend \"s3\" {}\n}")
        .write("s3.tfbackend", &team.settings);
    theirs.ok("init -reconfigure -backend-config=s3.tfbackend");
    theirs.ok(APPLY);
    theirs.handed_to(Client::Wardian).ok("plan -detailed-exitcode");
}

#[test]
fn each_source_of_credentials_signs_with_its_own_key() {
    let moto = Moto::start();
    let store =
        HttpServer::start(|_| Reply::new(404).body("<Error><Code>NoSuchKey</Code></Error>"));
    let container = HttpServer::start(|_| {
        let keys = json!({"AccessKeyId": "CONTAINER", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"});
        Reply::new(200).body(keys.to_string())
    });
    let role = "arn:aws:iam::123456789012:role/deploy";
    let files = format!(
        "[profile keys]\naws_access_key_id = PROFILE\naws_secret_access_key = s\n\
         [profile role]\nrole_arn = {role}\nsource_profile = keys\n\
         [profile process]\ncredential_process = cat keys.json\n"
    );
    let process =
        json!({"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "s"}).to_string();
    let web =
        vec![("AWS_ROLE_ARN", role.into()), ("AWS_WEB_IDENTITY_TOKEN_FILE", "keys.json".into())];
    let member = |settings: &str, environment| {
        let settings = format!(
            "bucket = \"b\"\nkey = \"k\"\nregion = \"us-east-1\"\nshared_config_files = [\"config\"]\n\
             endpoints = {{ s3 = {:?}, sts = {:?} }}\n{settings}",
            store.url(),
            moto.endpoint()
        );
        let member = Team { kind: "s3", settings, environment }.member(Client::Wardian);
        member.project.write("config", &files).write("keys.json", &process);
        member
    };
    for (settings, environment, key) in [
        ("profile = \"keys\"".into(), vec![], "PROFILE"),
        ("profile = \"role\"".into(), vec![], "ASIA"),
        (String::new(), vec![("AWS_PROFILE", "process".into())], "PROCESS"),
        (
            format!(
                "profile = \"keys\"\nassume_role = {{ role_arn = {role:?}, duration = \"15m\" }}"
            ),
            vec![],
            "ASIA",
        ),
        (format!("profile = \"keys\"\nrole_arn = {role:?}"), vec![], "ASIA"),
        ("assume_role_with_web_identity = {}".into(), web.clone(), "ASIA"),
        (String::new(), web, "ASIA"),
        (String::new(), vec![("AWS_CONTAINER_CREDENTIALS_FULL_URI", container.url())], "CONTAINER"),
    ] {
        member(&settings, environment).ok("plan");
        let request = store.requests().pop().unwrap();
        assert!(
            request.header("authorization").unwrap().contains(&format!("Credential={key}")),
            "{settings}"
        );
    }
    member("profile = \"other\"", vec![]).fails("plan").says("no profile \"other\"");
    member("", vec![]).fails("plan").says("AWS_ACCESS_KEY_ID");
    member("profile = \"keys\"\nallowed_account_ids = [\"1\"]", vec![])
        .fails("plan")
        .says("123456789012");
}

#[test]
fn s3_rolls_back_to_one_of_the_buckets_versions() {
    let bucket = Bucket::create();
    let team = on(&bucket);
    let enable = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    let url = format!("http://127.0.0.1:{}/{}?versioning=", bucket.port, bucket.name());
    let unsigned = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
    aws(&team, "s3", &["-X", "PUT", "-H", unsigned, "-d", enable, &url]);
    let member = team.member(Client::Wardian);
    let newest = || {
        let history = member.ok("state history -json").json();
        history["versions"][0]["serial"].as_u64().unwrap()
    };
    member.ok(APPLY);
    let first = newest();
    member.ok(&format!(r#"{APPLY} -var=names=["a","b"]"#));
    let second = newest();
    member.ok(&format!("state diff {first}")).says(r#"terraform_data.item["b"] is added"#);
    member.ok(&format!("state rollback -auto-approve {first}"));
    assert!(first < second && second < newest());
    assert_eq!(member.ok("output -raw names").stdout, "a");
}
