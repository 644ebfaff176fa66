//! What a reviewer is told, and what is left for a person to accept.

use wardian_tests::forge::{Flavour, Forge};
use wardian_tests::{Project, Registry, Run};

use super::{APP, NET, assert_in_order, call, publish, repository};

#[test]
fn a_body_has_the_changelog_as_text_and_only_the_changes_that_affect_the_caller() {
    let registry = Registry::start();
    let old = r#"
        variable "size" { type = any }
        variable "zone" { default = "a" }
        variable "unset" { default = 1 }
        output "id" { value = 1 }
        output "unread" { value = 1 }"#;
    let new = "variable \"size\" { type = number }\nvariable \"zone\" { default = \"b\" }\n\
               variable \"owner\" {}\n";
    let log =
        "## 2.0.0\nThanks @everyone, fixes #12\n```\n```\n/merge\n<img src=x>\n## 1.0.0\nAncient";
    registry.publish_module(APP, "1.0.0", &[("main.tf", old)]);
    let main = call("app", APP, "1.0.0").replace('}', "size = 1\nfor_each = { a = 1 }\n}")
        + "output \"id\" { value = [for key in [\"a\"] : module.app[key].id] }\n\
           # module.app.unread\n";
    let project = repository(&registry, &[("envs/dev/main.tf", &main)]);
    let forge = Forge::hosting(&project, Flavour::GitLab);
    registry.publish_module(APP, "2.0.0", &[("main.tf", new), ("CHANGELOG.md", log)]);
    forge.bump(&project, &[]).exits(0);
    let body = forge.open().remove(0).body;
    assert_in_order(
        &body,
        &[
            "**Breaking:** `variable owner is new and required` (not set by `module.app` in `envs/dev`)",
            "**Breaking:** `variable size",
            "**Breaking:** `output id was removed` (read from",
            "- `variable zone",
            "do not affect these callers: 2",
            "```text\n ## 2.0.0\n Thanks @",
            "\n /merge\n <img src=x>\n```",
        ],
    );
    for absent in ["unread", "unset", "Ancient", "@everyone", "#12", "\n/"] {
        assert!(!body.contains(absent), "{absent} in {body}");
    }
}

#[test]
fn a_plan_summary_is_capped_puts_losses_first_and_runs_without_the_token() {
    let registry = Registry::start();
    let module = |added: u32, trigger: &str| {
        format!(
            "resource \"terraform_data\" \"added\" {{ count = {added} }}\n\
             resource \"terraform_data\" \"lost\" {{ count = {} }}\n\
             resource \"terraform_data\" \"replaced\" {{ triggers_replace = \"{trigger}\" }}\n",
            u32::from(added == 0)
        )
    };
    registry.publish_module(APP, "1.0.0", &[("main.tf", &module(0, "old"))]);
    let main = call("app", APP, "~> 1.0")
        + "variable \"leak\" { default = \"\" }\nvariable \"plain\" { default = \"\" }\n\
           resource \"terraform_data\" \"seen\" { for_each = toset(compact([var.leak, var.plain])) }";
    let failing = call("app", APP, "~> 1.0") + "variable \"required\" {}";
    let project =
        repository(&registry, &[("envs/dev/main.tf", &main), ("envs/bad/main.tf", &failing)]);
    project.ok(["-chdir=envs/dev", "apply", "-auto-approve", "-var=plain=kept"]);
    let forge = Forge::hosting(&project, Flavour::GitHub);
    registry.publish_module(APP, "1.1.0", &[("main.tf", &module(60, "hidden-value"))]);

    let mut command = forge.command(&project, &["--plan"]);
    command.env("TF_VAR_leak", format!("a{}", Forge::TOKEN)).env("TF_VAR_plain", "kept");
    Run::of(&mut command).exits(1).says("Cannot plan a bump").never_says(Forge::TOKEN);
    let body = forge.open().remove(0).body;
    assert_in_order(
        &body,
        &[
            "`envs/bad`: **the plan failed**",
            "`envs/dev`: 1 to replace, 1 to delete, 60 to create\n",
            "**replace** `module.app.terraform_data.replaced`",
            "**delete** `module.app.terraform_data.lost[0]`",
            "create `module.app.terraform_data.added[0]`",
            "and 12 more",
        ],
    );
    assert!(!body.contains("hidden-value"), "{body}");
}

#[test]
fn a_body_has_the_policy_result_and_a_denied_plan_is_no_failure() {
    let registry = Registry::start();
    registry.publish_module(APP, "1.0.0", &[("main.tf", "")]);
    let rule = "package main\ndeny contains it.address if some it in input.resource_changes";
    let files = [
        ("envs/dev/main.tf", &*call("app", APP, "~> 1.0")),
        ("envs/dev/wardian.toml", "[[policies]]\nsource = \"./policy\""),
        ("envs/dev/policy/main.rego", rule),
    ];
    let project = repository(&registry, &files);
    let forge = Forge::hosting(&project, Flavour::GitHub);
    registry.publish_module(APP, "1.1.0", &[("main.tf", "resource \"terraform_data\" \"a\" {}")]);
    forge.bump(&project, &["--plan"]).exits(0);
    assert_in_order(
        &forge.open().remove(0).body,
        &[
            "### Policies\n\n- `envs/dev`: **1 denied**",
            "`main.deny`, `mandatory`: `module.app.terraform_data.a` in `envs/dev`",
            "### Plan\n\n- `envs/dev`: 1 to create",
        ],
    );
}

fn key_of(user: &Project) -> String {
    let shown = user.ok(["key", "show"]).stdout;
    shown.split_whitespace().find(|word| word.starts_with("ed25519:")).unwrap().to_owned()
}

/// Publishes with another key, which the first one endorses, or which just takes its place.
fn publish_with_new_key(registry: &Registry, is_endorsed: bool) -> String {
    let (owner, other) = (&registry.publisher, Project::with_main("output \"said\" { value = 2 }"));
    registry.login(&other);
    other.ok(["key", "generate"]);
    let (namespace, key) = (registry.address("acme"), key_of(&other));
    if is_endorsed {
        owner.ok(["key", "endorse", &namespace, &key, "--name=other"]);
    } else {
        owner.ok(["key", "retire", &namespace, &key_of(owner), "--reason=Lost"]);
        owner.ok(["key", "register", &namespace, &key]);
    }
    other.ok(["publish", ".", &registry.address(APP), "--version=1.1.0"]);
    key
}

fn grouped(registry: &Registry, main: &str) -> (Project, Forge) {
    publish(registry, APP, &["1.0.0"]);
    publish(registry, NET, &["1.0.0"]);
    let main = call("net", NET, "~> 1.0") + main;
    let rules = "[[bump.groups]]\nname = 'all'\npackages = ['*']";
    let project = repository(registry, &[("envs/dev/main.tf", &main), ("wardian.toml", rules)]);
    let forge = Forge::hosting(&project, Flavour::GitHub);
    (project, forge)
}

#[test]
fn an_endorsed_signer_is_accepted_and_shown() {
    let registry = Registry::start();
    let (project, forge) = grouped(&registry, &call("app", APP, "1.0.0"));
    let key = publish_with_new_key(&registry, true);
    forge.bump(&project, &[]).exits(0);
    assert_in_order(&forge.open()[0].body, &["**another signer**", &key, "endorsed by"]);
}

#[test]
fn an_unendorsed_signer_is_left_to_a_person_and_the_rest_of_its_group_goes_ahead() {
    let registry = Registry::start();
    let (project, forge) = grouped(&registry, &call("app", APP, "1.0.0"));
    publish(&registry, NET, &["1.1.0"]);
    let key = publish_with_new_key(&registry, false);
    project.refuses(["bump", &registry.address(APP)]).says("Untrusted signer");

    forge.bump(&project, &["--plan"]).exits(0);
    assert_eq!(forge.titles(), ["Bump the all group", "Needs review: bump acme/app/any to 1.1.0"]);
    let review = forge.open().remove(1);
    assert_in_order(&review.body, &["Untrusted signer", "wardian trust", &key, "was not run"]);
    assert!(!review.body.contains("### Plan"));
    assert_eq!(
        forge.remote.git(["diff", "--name-only", "main", &review.branch]),
        "envs/dev/main.tf"
    );

    project.ok(["-chdir=envs/dev", "trust", &registry.address("acme"), &key]);
    project.commit(&[]).git(["push", "origin", "HEAD:main"]);
    forge.bump(&project, &[]).exits(0).says("Closed as superseded: Needs review");
    assert_in_order(&forge.open()[0].body, &["**another signer**", &key]);
}

#[test]
fn a_new_capability_is_not_granted_and_its_provider_is_not_run() {
    let registry = Registry::start();
    let (project, forge) = grouped(&registry, &call("app", APP, "~> 1.0"));
    registry.publish_notes("1.0.0");
    let needs = "terraform {\n required_providers {\n notes = { source = \"$HOST/acme/notes\" }\n}\n}\n\
                 output \"said\" { value = 1 }";
    registry.publish_module(APP, "1.1.0", &[("main.tf", needs)]);

    // Running a component, even to ask what it is, would leave its compiled code here.
    let compiled = project.home().join("compiled-here");
    let mut command = forge.command(&project, &["--plan"]);
    Run::of(command.env("WARDIAN_COMPILE_CACHE", &compiled)).exits(0);
    assert!(wardian_tests::files_under(&compiled).is_empty());
    let review = forge.open().remove(0);
    assert_in_order(&review.body, &["Missing grant", "wardian grant", "was not run"]);
    assert_eq!(forge.remote.git(["diff", "--name-only", "main", &review.branch]), "");

    project.write("envs/dev/notes.tf", registry.fill(needs));
    project.ok(["-chdir=envs/dev", "grant", &registry.address("acme/notes"), "--requested"]);
    project.git(["commit", "--message=Grant", "wardian.toml"]);
    project.git(["push", "origin", "HEAD:main"]);
    forge.bump(&project, &[]).exits(0).says("Opened: Bump the all group");
    assert_in_order(&forge.open()[0].body, &["**now requests**", "which is granted already"]);
}
