//! Wardian and OpenTofu take turns on one encrypted state.

use std::process::Command;

use wardian_tests::encryption::{PASSPHRASE, RESOURCES, SECRET, block, method, with_passphrase};
use wardian_tests::{Bucket, Moto, Paused, Postgres, Project, Run};

use crate::state::peer;

type Environment<'a> = &'a [(&'static str, String)];

fn project(contents: impl AsRef<str>) -> Project {
    let project = Project::with_main(RESOURCES);
    project.write("keys.tf", block(contents));
    project
}

fn succeeds(mut command: Command, environment: Environment) -> Run {
    Run::of(command.envs(environment.iter().cloned())).exits(0)
}

/// Each client changes what the other wrote, so each must have read it.
fn take_turns(project: &Project, environment: Environment) {
    let apply = |round| ["apply", "-auto-approve", round];
    succeeds(project.command(apply("-var=round=1")), environment).says("1 added");
    succeeds(peer(project, "tofu", &apply("-var=round=2")), environment).says("0 added, 1 changed");
    succeeds(project.command(apply("-var=round=3")), environment).says("0 added, 1 changed");
}

#[track_caller]
fn assert_encrypted(state: &str) {
    assert!(state.contains("encrypted_data") && !state.contains(SECRET), "{state}");
}

#[test]
fn with_every_setting_of_a_passphrase() {
    for key_length in [16, 24] {
        let project = project(format!(
            r#"key_provider "pbkdf2" "first" {{
              passphrase               = "{PASSPHRASE} é"
              iterations               = 200001
              hash_function            = "sha256"
              salt_length              = 8
              key_length               = 20
              encrypted_metadata_alias = "shared"
            }}
            key_provider "pbkdf2" "second" {{
              chain      = key_provider.pbkdf2.first
              iterations = 200000
              key_length = {key_length}
            }}
            method "aes_gcm" "main" {{
              keys = key_provider.pbkdf2.second
              aad  = [1, 2, 255]
            }}
            state {{ method = method.aes_gcm.main }}"#
        ));
        take_turns(&project, &[]);
        assert_encrypted(&project.read("terraform.tfstate"));
    }
}

#[test]
fn with_the_defaults_from_the_environment_and_a_rotation() {
    let settings = serde_json::json!({
        "key_provider": { "pbkdf2": { "main": { "passphrase": PASSPHRASE } } },
        "method": { "aes_gcm": { "main": { "keys": "${key_provider.pbkdf2.main}" } } },
        "state": { "method": "method.aes_gcm.main", "fallback": { "method": "method.aes_gcm.old" } },
    });
    let old = method("old", "\"the passphrase of last year\"");
    let project = project(old + "state {\nenforced = true\nmethod = method.aes_gcm.old\n}");
    succeeds(peer(&project, "tofu", &["apply", "-auto-approve"]), &[]);
    let environment = [("TF_ENCRYPTION", settings.to_string())];
    succeeds(project.command(["apply", "-auto-approve"]), &environment).says("No changes");
    assert!(project.state()["meta"]["key_provider.pbkdf2.main"].is_string());
    succeeds(peer(&project, "tofu", &["state", "list"]), &environment).says("terraform_data.box");
}

#[test]
fn with_a_key_from_kms() {
    let moto = Moto::start();
    let key = moto.create_key();
    let project = project(format!(
        r#"key_provider "aws_kms" "main" {{
          kms_key_id = "{key}"
          key_spec   = "AES_256"
          region     = "us-east-1"
          endpoints {{ sts = "{}" }}
        }}
        method "aes_gcm" "main" {{ keys = key_provider.aws_kms.main }}
        state {{ method = method.aes_gcm.main }}"#,
        moto.endpoint()
    ));
    let environment = moto.environment();
    take_turns(&project, &environment);

    project.edit("keys.tf", "key_spec", "encryption_context = { team = \"a\" }\nkey_spec");
    succeeds(project.command(["plan", "-out=saved"]), &environment);
    succeeds(project.command(["apply", "saved"]), &environment).says("1 changed");
    succeeds(project.command(["output"]), &environment).says("round = 0");
    assert_encrypted(&project.read("saved"));

    let stored = project.read("terraform.tfstate");
    assert_encrypted(&stored);
    project.edit("keys.tf", &key, "alias/missing");
    let refused =
        Run::of(project.command(["apply", "-auto-approve", "-var=round=4"]).envs(environment));
    refused.exits(1).says("alias/missing").never_says("Modifying");
    assert_eq!(project.read("terraform.tfstate"), stored);
}

/// Takes turns, and checks that each client's lock keeps the other out.
fn share(backend: &str, environment: Environment) -> Project {
    let project = project(with_passphrase());
    project.write("backend.tf", format!("terraform {{\n{backend}\n}}"));
    succeeds(peer(&project, "tofu", &["init"]), environment);
    succeeds(project.command(["init"]), environment);
    take_turns(&project, environment);

    let clients = || {
        let mut clients = [project.command(["apply"]), peer(&project, "tofu", &["apply"])];
        clients.iter_mut().for_each(|client| _ = client.envs(environment.iter().cloned()));
        clients
    };
    for (mut first, mut second) in clients().into_iter().zip(clients().into_iter().rev()) {
        let holder = Paused::at_prompt(&mut first);
        Run::of(&mut second).exits(1).says("Error acquiring the state lock");
        holder.answer("no").exits(1);
    }

    project.edit("keys.tf", "horse", "zebra");
    let mut mistaken = project.command(["apply", "-auto-approve"]);
    Run::of(mistaken.envs(environment.iter().cloned())).exits(1).says("passphrase is wrong");
    project.edit("keys.tf", "zebra", "horse");
    let unchanged = ["plan", "-detailed-exitcode", "-var=round=3"];
    succeeds(peer(&project, "tofu", &unchanged), environment);
    project
}

#[test]
fn in_a_bucket() {
    let bucket = Bucket::create();
    let url = bucket.url();
    let backend = format!(
        r#"backend "s3" {{
          bucket                      = "{}"
          key                         = "main.tfstate"
          endpoints                   = {{ s3 = "http://127.0.0.1:{}" }}
          use_path_style              = true
          use_lockfile                = true
          skip_credentials_validation = true
          skip_requesting_account_id  = true
        }}"#,
        url.split('/').nth(2).unwrap(),
        bucket.port
    );
    let project = share(&backend, &bucket.environment());
    succeeds(project.command(["state", "history"]), &bucket.environment()).says("(encrypted)");
}

#[test]
fn in_postgresql() {
    let database = Postgres::create();
    share("backend \"pg\" {}", &[("PG_CONN_STR", database.url())]);
    assert_encrypted(&database.query("SELECT data FROM terraform_remote_state.states").stdout);
}
