//! Encrypted states, plans and journals.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use wardian_tests::encryption::{PASSPHRASE, RESOURCES, SECRET, block, method, with_passphrase};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, Project, Run, files_under};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const OTHER: &str = "\"quite another passphrase\"";

fn encrypted(contents: impl AsRef<str>) -> Project {
    let project = Project::with_main(RESOURCES);
    project.write("keys.tf", block(contents));
    project
}

#[track_caller]
fn assert_nothing_is_exposed(project: &Project) {
    for (path, bytes) in files_under(&project.dir()) {
        if path.extension().is_none_or(|extension| extension != "tf") {
            let text = String::from_utf8_lossy(&bytes);
            assert!(!text.contains(SECRET) && !text.contains(PASSPHRASE), "{}", path.display());
            if text.contains("encrypted_data") {
                let mode = fs::metadata(project.path(&path)).unwrap().permissions().mode();
                assert_eq!(mode & 0o777, 0o600, "{}", path.display());
            }
        }
    }
}

#[test]
fn a_state_that_cannot_be_decrypted_is_refused_and_left_alone() {
    let project = encrypted(with_passphrase());
    project.ok(APPLY);
    assert_nothing_is_exposed(&project);
    let stored = project.read("terraform.tfstate");

    project.edit("keys.tf", "horse", "zebra");
    project
        .refuses(APPLY)
        .says("passphrase is wrong")
        .says("terraform.tfstate")
        .never_says("zebra");
    project.write("keys.tf", block(with_passphrase().replace("main", "renamed")));
    project.refuses(["output"]).says("encrypted_metadata_alias");
    project.write("keys.tf", block(with_passphrase()));
    project.write("terraform.tfstate", &stored[..stored.len() / 2]);
    project.refuses(APPLY).says("truncated");

    project.write("terraform.tfstate", stored).write("keys.tf", "");
    for command in [&APPLY[..], &["output"], &["state", "list"], &["show"]] {
        project.refuses(command).says("is encrypted").says("TF_ENCRYPTION");
    }
}

#[test]
fn every_command_takes_the_passphrase_from_a_variable() {
    let project = encrypted(method("main", "local.key") + "state { method = method.aes_gcm.main }");
    project.write("key.tf", "variable \"key\" {}\nlocals { key = trimspace(var.key) }");
    let flag = format!("-var=key={PASSPHRASE}");
    project.refuses(["plan", "-input=false"]).says("needs var.key");
    let asked = Run::with_input(&mut project.command(["plan", "-out=saved"]), PASSPHRASE).exits(0);
    assert_eq!(asked.stdout.matches("Enter a value").count(), 1);
    assert_nothing_is_exposed(&project);

    project.refuses(["apply", "-var=key=quite another passphrase", "saved"]).says("is wrong");
    project.ok(["show", &flag, "saved"]).says("will be created");
    project.ok(["apply", &flag, "saved"]);
    project.ok(["output", &flag, "round"]).says("0");
    project.ok(["state", "list", &flag]).says("terraform_data.box");
    project.ok(["show", &flag, "terraform.tfstate"]).says(SECRET);
    assert_nothing_is_exposed(&project);

    project.write("passphrase.txt", PASSPHRASE).edit(
        "key.tf",
        "var.key",
        "file(\"passphrase.txt\")",
    );
    project.ok(["state", "pull"]).says(SECRET);
    fs::remove_file(project.path("keys.tf")).unwrap();
    project.fails(["show", "saved"]).says("is encrypted");
}

#[test]
fn encrypting_a_state_leaves_no_plain_copy_and_rotation_keeps_its_history() {
    let project = Project::with_main(RESOURCES);
    for round in 1..=3 {
        project.ok(["apply", "-auto-approve", &format!("-var=round={round}")]);
    }
    let unchanged = ["apply", "-auto-approve", "-var=round=3"];
    project.write("keys.tf", block(with_passphrase()));
    project.refuses(unchanged).says("not encrypted").says("fallback");

    let methods = method("main", &format!("{PASSPHRASE:?}")) + &method("next", OTHER);
    let moving = |to: &str, from: &str| {
        let state =
            format!("state {{\nmethod = method.{to}\nfallback {{ method = method.{from} }}\n}}");
        block(format!("{methods}method \"unencrypted\" \"old\" {{}}\n{state}"))
    };
    project.write("keys.tf", moving("aes_gcm.main", "unencrypted.old")).ok(unchanged);
    assert_nothing_is_exposed(&project);

    project.write("keys.tf", moving("aes_gcm.next", "aes_gcm.main"));
    project.write("errored.tfstate", r#"{"version":4,"serial":1}"#);
    project.ok(unchanged);
    project
        .write("keys.tf", block(method("next", OTHER) + "state { method = method.aes_gcm.next }"));
    project.ok(["state", "history"]).says("(encrypted)").never_says("unreadable");
    let run = project.ok(["state", "rollback", "-auto-approve", "1"]);
    run.says("not encrypted").says("errored.tfstate");
    assert_nothing_is_exposed(&project);

    project.write("keys.tf", moving("unencrypted.old", "aes_gcm.next")).ok(unchanged);
    assert!(project.read("terraform.tfstate").contains(SECRET));
}

#[test]
fn the_journal_of_a_killed_apply_is_encrypted_and_recovered() {
    let project = encrypted(with_passphrase());
    let waiting = r#"resource "terraform_data" "later" {
      input = terraform_data.box.id
      provisioner "local-exec" { command = "echo reached-$((1 + 1)); while kill -0 $PPID; do sleep 0.1; done" }
    }"#;
    project.write("later.tf", waiting);
    drop(Paused::at(&mut project.command(APPLY), "reached-2"));
    let journal = project.read("terraform.tfstate.journal");
    assert!(journal.contains("encrypted_data") && !journal.contains("terraform_data"));
    assert_nothing_is_exposed(&project);

    project.edit("keys.tf", "horse", "zebra").fails(["plan"]).says("passphrase is wrong");
    project.write("keys.tf", "").fails(["plan"]).says("encrypted");
    assert_eq!(project.read("terraform.tfstate.journal"), journal);
    project.write("keys.tf", block(with_passphrase()));
    project.ok(["state", "list"]).says("terraform_data.box");
}

#[test]
fn enforcement_refuses_a_run_without_its_environment_and_a_plain_plan() {
    let project = Project::with_main(RESOURCES);
    project.ok(["plan", "-out=plain"]);
    project.write("keys.tf", block("state { enforced = true }\nplan { enforced = true }"));
    project.refuses(APPLY).says("needs a method").says("TF_ENCRYPTION");
    let environment = with_passphrase() + "plan { method = method.aes_gcm.main }";
    let run = |args: [&str; 2]| Run::of(project.command(args).env("TF_ENCRYPTION", &environment));
    run(["apply", "plain"]).exits(1).says("not encrypted");
    run(APPLY).exits(0);
    assert!(project.state()["encrypted_data"].is_string());
}

#[test]
fn diagnostics_never_quote_a_passphrase() {
    for passphrase in [
        r#""hunter2""#,
        r#""hunter2 with a " stray quote hunter2""#,
        r#""hunter2 with ${hunter2} in the middle""#,
        "<<END\nhunter2\nEND",
    ] {
        let contents = method("main", passphrase) + "state { method = method.aes_gcm.main }";
        let project = encrypted(&contents);
        project.refuses(["plan"]).says("keys.tf").never_says("hunter2");
        project.refuses(["plan", "-json"]).never_says("hunter2");
        project.write("keys.tf", "");
        let mut command = project.command(["plan"]);
        command.env("TF_ENCRYPTION", contents).env("TF_LOG", "trace");
        Run::of(&mut command).exits(1).says("TF_ENCRYPTION").never_says("hunter2");
    }
}

#[test]
fn nor_what_a_passphrase_is_made_from() {
    let settings =
        block(method("main", "\"${local.a}${var.b}\"") + "state { method = method.aes_gcm.main }");
    for values in [
        "locals { a = upper(\"hunter2\", 1) }\nvariable \"b\" { default = 1 }",
        "locals { a = 1 }\nvariable \"b\" {\ntype = number\ndefault = \"hunter2\"\n}",
    ] {
        let project = Project::with_main(settings.clone() + values);
        project.refuses(["plan"]).says("(hidden)").never_says("hunter2");
    }
}

#[test]
fn a_rescued_copy_is_encrypted_and_can_be_pushed() {
    let project = encrypted(with_passphrase());
    project.ok(APPLY);
    let failing = ["apply", "-auto-approve", "-var=round=2", "-backup=missing/backup"];
    project.fails(failing).says("errored.tfstate");
    assert_nothing_is_exposed(&project);
    project.ok(["state", "push", "errored.tfstate"]);
    project.ok(["output", "round"]).says("2");
}

#[test]
fn another_state_is_read_with_its_own_method() {
    let source = encrypted(with_passphrase());
    source.ok(["apply", "-auto-approve", "-var=round=41"]);
    let project = Project::with_main(format!(
        r#"data "terraform_remote_state" "source" {{
          backend = "local"
          config  = {{ path = {:?} }}
        }}
        output "next" {{ value = data.terraform_remote_state.source.outputs.round + 1 }}"#,
        source.path("terraform.tfstate")
    ));
    project.refuses(APPLY).says("is encrypted");
    let sources = "remote_state_data_sources {
      default { method = method.aes_gcm.other }
      remote_state_data_source \"source\" { method = method.aes_gcm.main }
    }";
    let methods = method("main", &format!("{PASSPHRASE:?}")) + &method("other", OTHER);
    project.write("keys.tf", block(methods + sources)).ok(APPLY).says("next = 42");
}

#[test]
fn a_key_service_that_only_decrypts_stops_an_apply_before_it_begins() {
    let may_generate = Arc::new(AtomicBool::new(true));
    let allowed = may_generate.clone();
    let kms = HttpServer::start(move |request| {
        let decrypts = request.header("x-amz-target") == Some("TrentService.Decrypt");
        let key = format!(r#"{{"Plaintext": "{}=", "CiphertextBlob": "AAAA"}}"#, "A".repeat(43));
        match decrypts || allowed.load(Ordering::SeqCst) {
            true => Reply::new(200).body(key),
            false => Reply::new(400).body(r#"{"__type": "AccessDeniedException"}"#),
        }
    });
    let project = encrypted(
        r#"key_provider "aws_kms" "main" {
          kms_key_id = "key"
          key_spec   = "AES_256"
          region     = "us-east-1"
          skip_credentials_validation = true
        }
        method "aes_gcm" "main" { keys = key_provider.aws_kms.main }
        state { method = method.aes_gcm.main }"#,
    );
    let run = |args: &[&str]| {
        let mut command = project.command(args);
        command.env("AWS_ENDPOINT_URL", kms.url()).env("AWS_EC2_METADATA_DISABLED", "true");
        Run::of(command.envs([("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")]))
    };
    run(&APPLY).exits(0);
    run(&["plan", "-out=saved", "-var=round=1"]).exits(0);
    may_generate.store(false, Ordering::SeqCst);
    let before = files_under(&project.dir());
    run(&["plan", "-var=round=1"]).exits(0);
    for args in [&["apply", "saved"][..], &["destroy", "-auto-approve"]] {
        let refused = run(args).exits(1).says("kms:GenerateDataKey").says("Nothing was applied");
        refused.never_says("Modifying").never_says("Destroying");
    }
    assert_eq!(files_under(&project.dir()), before);
}

#[test]
fn what_a_test_cannot_destroy_is_saved_encrypted() {
    let project = encrypted(with_passphrase());
    let stuck = r#"resource "terraform_data" "stuck" {
      input = terraform_data.box.output
      provisioner "local-exec" {
        when    = destroy
        command = "test -e released"
      }
    }"#;
    project.write("stuck.tf", stuck).write("main.tftest.hcl", "run \"a\" {}");
    project.fails(["test"]).says("errored_test.tfstate");
    assert_nothing_is_exposed(&project);
    project.write("released", "");
    project.ok(["destroy", "-auto-approve", "-state=errored_test.tfstate"]).says("2 destroyed");

    project.edit("keys.tf", PASSPHRASE, "short");
    project.refuses(["test"]).says("Cannot encrypt the state");
    project.write("main.tftest.hcl", "run \"a\" { command = plan }").ok(["test"]);
}
