//! What lets a plan through, and what does not.

use std::fs;

use wardian_tests::encryption::{block, with_passphrase};

use super::*;

const EMERGENCY: [&str; 2] = ["--emergency", "INC-7"];

fn under(operator: &Project, project: &Project, args: &[&str]) -> Run {
    Run::of(project.command(args).env("WARDIAN_CEILING", operator.path("wardian.toml")))
}

#[test]
fn a_plan_needs_distinct_approvers_by_group_and_more_for_a_replacement() {
    let [lead, backup, auditor] = [(); 3].map(|()| Approver::new());
    let project = project(
        &[
            lead.entry("lead", "platform"),
            lead.entry("second-name", "platform"),
            backup.entry("backup", "platform"),
            auditor.entry("auditor", "security"),
            required(
                r#"{ count = 2 }, { count = 1, group = "security" }, { count = 3, when = "deletions" }"#,
            ),
        ]
        .concat(),
    );
    for unsaved in [&APPLY_NOW[..], &["destroy", "-auto-approve"], &["refresh"]] {
        project.refuses(unsaved).says("Only a saved plan can be approved");
    }
    project.ok(PLAN).says("wardian approve");
    lead.answers(&project, &[], "no\n").exits(1);
    project.refuses(APPLY).says("2 approvals, and has none");
    lead.approves(&project, &[]).says("terraform_data.db will be created").never_says(SECRET);
    project.write("saved.approvals/copy.json", project.read(lead.file()));
    project.refuses(APPLY).says("2 approvals, and has 1 (lead)");
    backup.approves(&project, &[]);
    project.refuses(APPLY).says("1 approval from security, and has none");
    assert_eq!(
        project.fails(["approve", "--check", "--json", "saved"]).json()["is_sufficient"],
        false
    );
    fs::remove_file(project.path(backup.file())).unwrap();
    auditor.approves(&project, &[]);
    project.ok(["approve", "--check", "saved"]);
    project.ok(APPLY).says("1 added");
    project.refuses(APPLY).says("stale");

    project.ok(PLAN);
    project.ok(APPLY).says("0 added");
    project.ok(["plan", "-out=saved", "-var=round=1"]);
    project.refuses(APPLY).says("The plan has changed since auditor approved it");
    lead.approves(&project, &[]);
    auditor.approves(&project, &[]);
    project.refuses(APPLY).says("3 approvals for deletions");
    backup.approves(&project, &[]);
    project.ok(APPLY).says("1 destroyed");
}

#[test]
fn a_rule_for_deletions_leaves_other_applies_alone() {
    let rule = required(r#"{ count = 1, when = "deletions" }"#);
    let project = project(&(Approver::new().entry("lead", "a") + &rule));
    project.ok(APPLY_NOW);
    project.refuses(["apply", "-auto-approve", "-var=round=1"]).says("Approvals are required");
    project.refuses(["destroy", "-auto-approve"]).says("Approvals are required");
}

#[test]
fn an_expired_unknown_or_damaged_approval_does_not_pass() {
    let [lead, leaver] = [(); 2].map(|()| Approver::new());
    let settings = lead.entry("lead", "a") + &required("{ count = 1 }");
    let project = project(&(settings.clone() + &leaver.entry("leaver", "a")));
    project.ok(PLAN);
    lead.approves(&project, &["--valid-for=1ms"]);
    project.refuses(APPLY).says("The approval by lead expired");
    lead.approves(&project, &[]);
    leaver.approves(&project, &[]);
    project.write("wardian.toml", &settings).refuses(APPLY).says("no approver's key");
    leaver.answers(&project, &["-auto-approve"], "").exits(1).says("not an approver");
    let good = project.read(lead.file());
    for (bad, reason) in [
        (good.replace("approval.v1", "release.v1"), "was not expected"),
        (good.replace(&lead.key, &leaver.key), "does not match"),
        ("{".into(), "malformed"),
    ] {
        project.write(leaver.file(), bad).refuses(APPLY).says(reason);
    }
    fs::remove_file(project.path(leaver.file())).unwrap();
    for (from, to, reason) in
        [("count = 1", "count = 2", "there are 1"), ("count", "cuont", "cuont")]
    {
        project.write("wardian.toml", settings.replace(from, to)).refuses(APPLY).says(reason);
    }
    project.write("wardian.toml", settings).write(lead.file(), format!("\u{feff}{good}\r\n"));
    project.ok(APPLY);
}

#[test]
fn an_encrypted_plan_keeps_its_rules_wherever_it_is_applied() {
    let lead = Approver::new();
    let project = project(&(lead.entry("lead", "a") + &required("{ count = 1 }")));
    let encryption = with_passphrase() + "plan { method = method.aes_gcm.main }";
    project.write("encryption.tf", block(encryption)).ok(PLAN);
    assert!(project.read("saved").contains("encrypted_data"));
    project.write("wardian.toml", "").refuses(APPLY).says("lacks approvals");
    lead.approves(&project, &[]);
    project.ok(APPLY);
    project.ok(["history"]).says("Approved:  lead");
    let records = wardian_tests::files_under(&project.path("terraform.tfstate.records"));
    let [record] = &Vec::from_iter(records.into_values())[..] else { panic!("one record") };
    assert!(!String::from_utf8_lossy(record).contains("succeeded"));
    project.write("encryption.tf", "").fails(["history"]).says("It is encrypted");
}

#[test]
fn a_project_can_neither_weaken_the_ceiling_nor_go_around_it() {
    let [auditor, insider] = [(); 2].map(|()| Approver::new());
    let rule = required(r#"{ count = 1, group = "security" }"#);
    let operator = project(&(auditor.entry("auditor", "security") + &rule));
    let project =
        project(&(insider.entry("auditor", "security") + "approvals.emergency = \"security\""));
    // Made and signed where there is no ceiling.
    project.ok(PLAN);
    for options in [&[][..], &EMERGENCY] {
        insider.approves(&project, options);
        under(&operator, &project, &APPLY).exits(1).says("Not met: the ceiling requires");
    }
    under(&operator, &project, &APPLY_NOW).exits(1).says("Approvals are required");
    under(&operator, &project, &PLAN).exits(0);
    auditor.approves(&project, &[]);
    under(&operator, &project, &APPLY).exits(0);

    let state = project.read("terraform.tfstate");
    for line in [
        "import terraform_data.db 1",
        "taint terraform_data.db",
        "untaint terraform_data.db",
        "state rm terraform_data.db",
        "state mv terraform_data.db terraform_data.other",
        "state push -force terraform.tfstate",
        "state rollback",
        "state replace-provider a/b a/c",
        "workspace new -state=terraform.tfstate other",
        "workspace delete -force other",
        "test",
    ] {
        let args = Vec::from_iter(line.split(' '));
        under(&operator, &project, &args).exits(1).says("The ceiling requires approvals");
    }
    under(&operator, &project, &["state", "list"]).exits(0);
    assert_eq!(project.read("terraform.tfstate"), state);
}

#[test]
fn an_emergency_passes_the_gates_of_its_own_file_with_a_signed_reason() {
    let [lead, responder, chief] = [(); 3].map(|()| Approver::new());
    let terms = required("{ count = 1 }") + "approvals.emergency = \"on-call\"\n" + POLICIES;
    let project =
        project(&(lead.entry("lead", "a") + &responder.entry("responder", "on-call") + &terms));
    project.fails(PLAN);
    lead.approves(&project, &[]).says("Denied by main.deny");
    project.refuses(APPLY).says("denied by policy");
    lead.answers(&project, &["--emergency=Hurry", "-auto-approve"], "")
        .exits(1)
        .says("cannot declare");
    fs::remove_file(project.path(lead.file())).unwrap();
    responder.approves(&project, &EMERGENCY);

    let terms = "approvals.emergency = \"chiefs\"\n".to_owned() + POLICIES;
    let operator = super::project(&(chief.entry("chief", "chiefs") + &terms));
    under(&operator, &project, &APPLY).exits(1).says("denied by policy");
    project.ok(APPLY).says("An emergency passes the policy gate");
    (project.ok(["history"]).says("policy, in an emergency by responder: INC-7"))
        .says("approvals, in an emergency by responder: INC-7");

    under(&operator, &project, &["plan", "-out=saved", "-var=round=1"]).exits(1);
    chief.approves(&project, &EMERGENCY);
    under(&operator, &project, &APPLY).exits(0).says("1 destroyed");
}

#[test]
fn whoever_made_a_plan_cannot_approve_it() {
    let [lead, backup] = [(); 2].map(|()| Approver::new());
    let settings =
        lead.entry("lead", "a") + &backup.entry("backup", "a") + &required("{ count = 1 }");
    let project = project(&settings);
    let plan = || Run::of(project.command(PLAN).env("WARDIAN_HOME", lead.user.home())).exits(0);
    plan();
    lead.answers(&project, &[], "yes\n").exits(1).says("cannot approve your own plan");

    // Leave to sign, in a checkout of one's own, does not change the rules that the plan carries.
    let lenient = settings.clone() + "approvals.self_approval = true\n";
    lead.approves(project.write("wardian.toml", &lenient), &[]);
    project.refuses(APPLY).says("has none; lead made the plan");
    backup.approves(&project, &[]).says("By:      lead");
    project.ok(["approve", "--check", "saved"]);

    plan();
    lead.approves(&project, &[]);
    project.ok(APPLY);
}
