//! The command line, where the recorded scenarios do not reach.

use wardian_tests::{Paused, Project, Run};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

const PAIR: &str = r#"
resource "terraform_data" "a" {}
resource "terraform_data" "b" { input = terraform_data.a.id }
output "id" { value = terraform_data.a.id }
"#;

fn applied() -> Project {
    let project = Project::with_main(PAIR);
    project.ok(APPLY);
    project
}

#[test]
fn commands_that_need_no_variables_still_take_them() {
    let project = applied();
    for command in [&["output"][..], &["state", "list"], &["workspace", "list"]] {
        Run::of(project.command(command).env("TF_CLI_ARGS", "-var a=1 -var-file=x")).exits(0);
    }
}

#[test]
fn misuse_exits_with_one() {
    let project = Project::with_main(PAIR);
    project.refuses(["plann"]).says("plan");
    project.refuses(["plan", "-lock-timeout=soon"]).says("30s");
    project.refuses(["plan", "-parallelism=0"]).says("parallelism");
    project.refuses(["plan", "-target=a.b", "-exclude=a.c"]).says("not both");
    project.refuses(["destroy", "-replace=a.b"]).says("needs a normal plan");
    project.refuses(["plan", "-replace=data.a.b"]).says("Only a managed resource");
    project.refuses(["refresh", "-refresh=false"]).says("nothing to do");
    project.refuses(["run", "--all", "plan", "-json=true"]).says("does not take -json");
    project.refuses(["apply", "-json"]).says("auto-approve");
    Project::new().refuses(["plan"]).says("No configuration files");
}

#[test]
fn habits_from_elsewhere_get_a_tip() {
    let project = Project::with_main(PAIR);
    project.write("envs/prod/main.tf", "");
    project.refuses(["plan", "envs/prod"]).says("wardian -chdir=DIR");
    project.refuses(["plan", "-chdir=envs/prod"]).says("goes before the command");
    project.refuses(["init", "-from-module=a"]).says("copy the module").never_says("as a value");
    project.refuses(["metadata", "functions"]).says("a stock client's command");
    project.refuses(["info", "localhost/acme/vpc/aws@1.2.0"]).says("version apart");
    project.refuses(["info", "http://localhost/acme/vpc/aws"]).says("no scheme");
    Project::new().ok(["init"]).says("no .tf files");
}

#[test]
fn built_in_providers_need_no_lock_for_other_platforms() {
    let project = Project::with_main(r#"resource "random_pet" "a" {}"#);
    project.fails(["providers", "lock"]).says("Run `wardian init`");
    project.ok(["init"]);
    project.ok(["providers", "lock", "-platform=darwin_arm64"]).says("Nothing to lock");
}

#[test]
fn only_yes_approves() {
    let project = Project::with_main(PAIR);
    Run::with_input(&mut project.command(["apply"]), "y\n").exits(1).says("Apply cancelled");
    project.refuses(["apply"]).says("-auto-approve");
    assert!(!project.has("terraform.tfstate"));
    Run::with_input(&mut project.command(["apply"]), "yes\r\n").exits(0).says("2 added");
    project.ok(["apply"]).says("No changes");
    Run::with_input(&mut project.command(["destroy"]), "yes\n").exits(0).says("2 destroyed");
}

#[test]
fn an_event_stream_is_json_to_the_last_line() {
    let project = Project::with_main(PAIR);
    let kinds = |run: Run| -> Vec<String> {
        assert_eq!(run.stderr, "");
        let kind =
            |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["type"].to_string();
        run.stdout.lines().map(kind).map(|kind| kind.replace('"', "")).collect()
    };
    let events = kinds(project.ok(["apply", "-json", "-auto-approve"]));
    assert_eq!(events[0], "version");
    assert_eq!(events[events.len() - 2..], ["change_summary", "outputs"]);
    project.write("bad.tf", "{");
    assert_eq!(kinds(project.fails(["plan", "-json"]))[..2], ["version", "diagnostic"]);
}

#[test]
fn targets_can_come_from_a_file_but_not_an_empty_one() {
    let project = Project::with_main(PAIR);
    project.write("some", "# first\r\nterraform_data.a\r\n").write("none", "# nothing\n");
    project.ok(["plan", "-target-file=some"]).says("1 to add");
    project.refuses(["plan", "-target-file=none"]).says("names nothing");
}

#[test]
fn the_local_backend_and_state_options_choose_the_file() {
    let project = Project::with_main(PAIR);
    project
        .write("backend.tf", "terraform {\n backend \"local\" { path = \"kept/main.state\" }\n}");
    project.ok(APPLY);
    assert!(project.has("kept/main.state") && !project.has("terraform.tfstate"));
    let before = project.read("kept/main.state");
    project.ok(["destroy", "-auto-approve", "-state-out=after"]);
    assert_eq!(project.read("kept/main.state"), before);
    assert_eq!(project.ok(["state", "list", "-state=after"]).stdout, "");
}

#[test]
fn another_backend_is_never_mistaken_for_an_empty_state() {
    let project = Project::with_main(PAIR);
    project.write("backend.tf", "terraform {\n backend \"oss\" {}\n}");
    project.refuses(APPLY).says("no \"oss\" backend").says("backend.tf");
    project.refuses(["output"]).says("no \"oss\" backend");
    project.write("backend.tf", "");
    project.write(".terraform/terraform.tfstate", r#"{"backend":{"type":"oss","config":{}}}"#);
    project.refuses(APPLY).says("no \"oss\" backend");
}

#[test]
fn state_rm_forgets_and_push_restores() {
    let project = applied();
    project.write("copy", project.ok(["state", "pull"]).stdout);
    project
        .refuses(["state", "rm", "terraform_data.b", "terraform_data.c"])
        .says("terraform_data.c");
    project.ok(["state", "rm", "-dry-run", "terraform_data.a"]).says("Would remove");
    project.ok(["state", "rm", "terraform_data.b"]);
    assert_eq!(project.ok(["state", "list"]).stdout, "terraform_data.a\n");
    project.refuses(["state", "push", "copy"]).says("older");
    project.ok(["state", "push", "-force", "copy"]);
    project.ok(["plan", "-detailed-exitcode"]);
    assert_eq!(project.state()["serial"], 3);
    let id = project.ok(["output", "-raw", "id"]).stdout;
    assert_eq!(project.ok(["state", "list", "-id", &id]).stdout, "terraform_data.a\n");
}

#[test]
fn state_mv_carries_objects_to_another_file() {
    let project = applied();
    project.ok([
        "state",
        "mv",
        "-state-out=other",
        "terraform_data.b",
        "module.m.terraform_data.c",
    ]);
    assert_eq!(project.ok(["state", "list"]).stdout, "terraform_data.a\n");
    assert_eq!(project.ok(["state", "list", "-state=other"]).stdout, "module.m.terraform_data.c\n");
    let same = "-state-out=./terraform.tfstate";
    project.ok(["state", "mv", same, "terraform_data.a", "terraform_data.z"]);
    assert_eq!(project.ok(["state", "list"]).stdout, "terraform_data.z\n");
}

#[test]
fn replace_provider_asks_and_then_rewrites() {
    let project = Project::with_main(r#"resource "null_resource" "n" {}"#);
    project.ok(APPLY);
    let replace = ["state", "replace-provider", "hashicorp/null", "example.com/acme/null"];
    project.refuses(replace).says("null_resource.n");
    Run::with_input(&mut project.command(replace), "yes\n").exits(0);
    assert_eq!(project.state()["resources"][0]["provider"], r#"provider["example.com/acme/null"]"#);
}

#[test]
fn a_workspace_is_deleted_only_when_empty_and_not_current() {
    let project = Project::with_main(PAIR);
    project.refuses(["workspace", "new", "../up"]).says("cannot name a workspace");
    project.refuses(["workspace", "select", "dev"]).says("does not exist");
    project.ok(["workspace", "select", "-or-create", "dev"]);
    project.ok(APPLY);
    project.refuses(["workspace", "delete", "dev"]).says("current workspace");
    project.ok(["workspace", "select", "default"]);
    project.refuses(["workspace", "delete", "dev"]).says("terraform_data.a");
    project.ok(["workspace", "delete", "-force", "dev"]);
    assert_eq!(project.ok(["workspace", "list"]).stdout.trim(), "* default");
}

#[test]
fn force_unlock_clears_only_a_dead_lock() {
    let project = Project::with_main(PAIR);
    let apply = Paused::at_prompt(&mut project.command(["apply"]));
    let info: serde_json::Value =
        serde_json::from_str(&project.read(".terraform.tfstate.lock.info")).unwrap();
    let unlock = ["force-unlock", "-force", info["ID"].as_str().unwrap()];
    project.refuses(unlock).says("Another run holds the lock");
    drop(apply);
    project.refuses(["force-unlock", "-force", "other"]).says("No such lock");
    project.ok(unlock);
    assert!(!project.has(".terraform.tfstate.lock.info"));
}

#[test]
fn refresh_updates_outputs_and_no_object() {
    let project = applied();
    project.write("more.tf", "resource \"terraform_data\" \"c\" {}\noutput \"n\" { value = 7 }");
    project.ok(["refresh"]).says("n = 7");
    project.ok(["state", "list"]).never_says("terraform_data.c");
}

#[test]
fn console_reads_the_state_and_names_types() {
    let project = applied();
    let input = "length(terraform_data.a.id)\ntype({\n a = tolist([\"(\"])\n})\nexit\n1\n";
    let run = Run::with_input(&mut project.command(["console"]), input).exits(0);
    assert_eq!(run.stdout, "36\nobject({\n    a: list(string),\n})\n");
}

#[test]
fn console_counts_no_bracket_or_quote_in_a_template_or_a_comment() {
    let input = r#""${join("(", ["a", "b"])}$${\"["
length([1, # a 6" nail
2, /* ] */
3]) // (
4
"#;
    let run = Run::with_input(&mut Project::new().command(["console"]), input).exits(0);
    assert_eq!(Vec::from_iter(run.stdout.lines().skip(1)), ["3", "4"]);
    run.says("a(b");
}

#[test]
fn graph_and_providers_describe_the_configuration() {
    let project = Project::with_main(format!("{PAIR}\nmodule \"m\" {{ source = \"./m\" }}"));
    project.write("m/main.tf", r#"resource "null_resource" "n" {}"#);
    project
        .ok(["graph"])
        .says(r#""terraform_data.b" -> "terraform_data.a";"#)
        .says("cluster_module.m");
    project
        .ok(["providers"])
        .says("└── module.m └── provider[registry.terraform.io/hashicorp/null]");
    let schemas = &project.ok(["providers", "schema", "-json"]).json()["provider_schemas"];
    assert!(
        schemas["registry.terraform.io/hashicorp/null"]["resource_schemas"]["null_resource"]
            .is_object()
    );
    assert!(project.ok(["version", "-json"]).json()["terraform_version"].is_string());
}

#[test]
fn generated_configuration_matches_the_imported_object() {
    let project = Project::with_main("import {\n to = random_integer.n\n id = \"5,1,9\"\n}");
    project.ok(["plan", "-generate-config-out=new.tf"]);
    project.refuses(["plan", "-generate-config-out=new.tf"]).says("new.tf exists");
    project.ok(APPLY).says("1 imported, 0 added, 0 changed");
}

#[test]
fn the_log_goes_to_its_file_without_values() {
    let project =
        Project::with_main(r#"resource "terraform_data" "a" { input = sensitive("hunter2") }"#);
    let run =
        Run::of(project.command(APPLY).env("TF_LOG", "trace").env("TF_LOG_PATH", "log")).exits(0);
    let log = project.read("log");
    assert!(run.stderr.is_empty() && log.contains("writing the state") && !log.contains("hunter2"));
}
