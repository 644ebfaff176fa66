use std::collections::HashMap;
use std::sync::Mutex;

use rustix::process::Signal;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, Project, Run};

use super::{APPLY_ALL, reader_of, repository, root};

fn chain() -> Project {
    let (net, other) = (root("\"lan\""), root("1"));
    repository(&[
        ("app", &reader_of("db")),
        ("db", &reader_of("net")),
        ("net", &net),
        ("other", &other),
    ])
}

fn running(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"slow\" {{\n  provisioner \"local-exec\" {{\n    \
         command = \"{command}\"\n  }}\n}}\n"
    )
}

/// A command that waits for a file beside the root, and fails after a minute.
fn awaiting(file: &str) -> String {
    format!("for _ in $(seq 600); do [ -e ../{file} ] && exit; sleep 0.1; done; false")
}

#[test]
fn roots_are_applied_in_order_and_destroyed_in_reverse() {
    let project = chain();
    project.write("modules/unused/main.tf", root("var.missing"));
    project.ok(["run", "--all", "init"]).says("app: done db: done net: done other: done");
    project.ok(APPLY_ALL).says("[app] name = \"lan\"");
    project.ok(["run", "--all", "plan", "-lock-timeout", "1s", "-detailed-exitcode"]);
    let mut implied = project.command(["run", "--all", "plan"]);
    Run::of(implied.env("TF_CLI_ARGS", "-lock-timeout=1s")).exits(0);
    project.write("other/main.tf", root("2"));
    project.ok(["run", "--all", "plan"]).says("net: no changes other: changes");
    project.run(["run", "plan", "-detailed-exitcode", "--all"]).exits(2);
    project.ok(["run", "--all", "plan", "-detailed-exitcode", "--skip", "other"]);
    project.refuses(["run", "--all", "plan", "-nonsense"]).says("--nonsense");
    let run = project.ok(["run", "--all", "destroy", "-auto-approve"]);
    let end = |root| run.stdout.find(&format!("[{root}] Destroy complete")).unwrap();
    assert!(end("app") < end("db") && end("db") < end("net"), "{run}");
}

#[test]
fn independent_roots_run_at_once() {
    let meet = |own, other| running(&format!("touch ../{own}.up; {}", awaiting(other)));
    repository(&[("a", &meet("a", "b.up")), ("b", &meet("b", "a.up"))]).ok(APPLY_ALL);
}

#[test]
fn a_failure_holds_back_only_its_dependants() {
    for broken in [running("false"), "resource {".into()] {
        let project = chain();
        project.write("net/more.tf", broken);
        project
            .fails(APPLY_ALL)
            .says("app: held back by db db: held back by net net: failed other: done");
        assert!(!project.has("db/terraform.tfstate"));
    }
}

#[test]
fn nothing_is_applied_without_a_yes() {
    let project = repository(&[("a", &root("1")), ("b", &root("2"))]);
    project.refuses(["run", "--all", "apply"]).says("-auto-approve");
    project.refuses(["run", "--all", "apply", "-input=false", "-auto-approve=false"]);
    let run = Run::with_input(&mut project.command(["run", "--all", "apply"]), "no\nyes\n");
    run.exits(1).says("[a] Plan: 1 to add").says("a: failed b: done");
    assert!(!project.has("a/terraform.tfstate") && project.has("b/terraform.tfstate"));
}

#[test]
fn a_cycle_and_an_unknown_reference_are_named() {
    let vague =
        reader_of("${terraform_data.where.output}") + "resource \"terraform_data\" \"where\" {}\n";
    let project = repository(&[
        ("a", &reader_of("b")),
        ("b", &reader_of("a")),
        ("c", &vague),
        ("d", &root("1")),
    ]);
    let run = project.fails(APPLY_ALL).says("cycle: a -> b -> a").says("[c] Until that is mended");
    run.says("main.tf").says("a: failed b: failed c: failed d: done");
    project.refuses(["run", "--all", "destroy", "-auto-approve"]).says("nothing was destroyed");
}

#[test]
fn references_are_followed_through_modules_keys_workspaces_and_remote_backends() {
    let states = Mutex::new(HashMap::new());
    let server = HttpServer::start(move |request| {
        let (mut states, name) = (states.lock().unwrap(), request.target.clone());
        if request.method == "POST" {
            states.insert(name.clone(), request.body.clone());
        }
        states.get(&name).map_or(Reply::new(404), |state| Reply::new(200).body(state.clone()))
    });
    let url = server.url();
    let kept = |name| {
        root("1")
            + &format!(
                "terraform {{\n  backend \"http\" {{ address = \"{url}/state?{name}\" }}\n}}\n"
            )
    };
    let lookup = format!(
        "variable \"name\" {{}}\ndata \"terraform_remote_state\" \"it\" {{\n  count = 1\n  \
         backend = \"http\"\n  config = {{ address = \"{url}/state?${{[var.name][count.index]}}\" }}\n}}\n"
    );
    let app = "variable \"last\" {}\nmodule \"m\" {\n  source = \"../lookup\"\n  \
               for_each = toset([\"x\", var.last])\n  name = each.key\n}\n";
    let (x, y, z) = (kept("x"), kept("y"), kept("z") + &running("false"));
    let project = repository(&[("app", app), ("lookup", &lookup), ("x", &x), ("y", &y), ("z", &z)]);
    let apply = |last| project.fails([&APPLY_ALL[..], &["--jobs=1", "-var", last]].concat());
    for dir in ["x", "y", "z"] {
        project.write(format!("{dir}/variables.tf"), "variable \"last\" {}");
    }
    apply("last=y").says("app: done");
    apply("last=z").says("app: held back by z");

    let by_workspace = reader_of("net").replace(
        "config = { path = \"../net/terraform.tfstate\" }",
        "workspace = terraform.workspace\n  config = { workspace_dir = \"../net/terraform.tfstate.d\" }",
    );
    let project = repository(&[("app", &by_workspace), ("net", &root("7"))]);
    let mut command = project.command([&APPLY_ALL[..], &["--jobs=1"]].concat());
    Run::of(command.env("TF_WORKSPACE", "blue")).exits(0).says("[app] name = 7");
}

/// A cycle shows that both references were matched, and is found before any request.
#[test]
fn references_are_matched_for_every_backend() {
    let server = HttpServer::start(|_| Reply::new(403));
    let (url, address) = (server.url(), server.address());
    let s3 = format!(
        "bucket = \"b\"\nkey = \"NAME\"\nregion = \"us-east-1\"\naccess_key = \"a\"\n\
         secret_key = \"s\"\nendpoints = {{ s3 = {url:?}, sts = {url:?} }}"
    );
    let gcs = format!(
        "bucket = \"b\"\nprefix = \"NAME\"\naccess_token = \"t\"\nstorage_custom_endpoint = {url:?}"
    );
    let azure = "storage_account_name = \"acct\"\ncontainer_name = \"box\"\nkey = \"NAME\"\naccess_key = \"a2V5\"";
    let pg = format!("conn_str = \"postgres://u@{address}/db\"\nschema_name = \"NAME\"");
    for (kind, settings) in [("s3", &*s3), ("gcs", &gcs), ("azurerm", azure), ("pg", &pg)] {
        let text = |own, other| {
            let (own, other) = (settings.replace("NAME", own), settings.replace("NAME", other));
            format!(
                "terraform {{\nbackend {kind:?} {{\n{own}\n}}\n}}\n\
                 data \"terraform_remote_state\" \"it\" {{\nbackend = {kind:?}\nconfig = {{\n{other}\n}}\n}}\n"
            )
        };
        let project =
            repository(&[("a", &text("x", "y")), ("b", &text("y", "x")), ("c", &text("z", "y"))]);
        let mut command = project.command(["run", "--all", "plan"]);
        command.env("WARDIAN_AZURE_BLOB_ENDPOINT", &url).env("AWS_EC2_METADATA_DISABLED", "true");
        Run::of(&mut command).exits(1).says("cycle: a -> b -> a").says("c: held back by b");
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn changed_since_picks_the_affected_roots_and_their_dependants() {
    let project = chain();
    project.write("db/calls.tf", "module \"m\" { source = \"../modules/outer\" }");
    project.write("modules/outer/main.tf", "module \"m\" { source = \"../inner\" }");
    project.write("modules/inner/main.tf", "").write("shared/motd", "hello");
    project.write("other/motd.tf", "locals { motd = file(\"${path.module}/../shared/motd\") }");
    project.write("other/wardian.toml", "[[policies]]\nsource = \"../policy\"\n");
    project.write("policy/none.rego", "package p\n\ndeny contains \"no\" if input.missing\n");
    project.commit(&["base"]).ok(APPLY_ALL);
    for (file, expected) in [
        ("README.md", ""),
        ("app/terraform.tfvars", "app"),
        ("net/main.tf", "app db net"),
        ("modules/inner/templates/naïve name.txt", "app db"),
        ("shared/motd", "other"),
        ("policy/none.rego", "other"),
        ("wardian.toml", "app db net"),
    ] {
        let old = if project.has(file) { project.read(file) } else { String::new() };
        project.write(file, old + "\n# changed\n");
        let run = project.ok(["run", "--all", "plan", "--changed-since", "base"]);
        let picked = run.stdout.lines().filter_map(|line| line.trim().strip_suffix(": no changes"));
        assert_eq!(Vec::from_iter(picked).join(" "), expected, "{file}: {run}");
        project.git(["add", file]);
        project.git(["commit", "--message=Change"]);
        project.git(["tag", "--force", "base"]);
    }
    project.refuses(["run", "plan", "--changed-since", "nowhere"]).says("Cannot compare");
}

#[test]
fn an_interrupt_reaches_a_root_once_and_it_saves() {
    let slow = root("1")
        + &running(&format!("echo waiting ${{terraform_data.it.id}}; {}", awaiting("go")));
    let project = repository(&[("a", &slow), ("b", &reader_of("a"))]);
    let mut paused = Paused::at(&mut project.command(APPLY_ALL), "(local-exec): waiting");
    paused.signal(Signal::INT);
    paused.wait_for("[a] Interrupt received");
    project.write("go", "");
    paused.finish().exits(1).says("a: failed b: not started");
    assert!(project.read("a/terraform.tfstate").contains("\"slow\""));
}

#[test]
fn in_a_git_hook_the_hooks_repository_is_left_alone() {
    let (followed, hooked) = (super::reconcile::Followed::new(Project::new()), Project::new());
    followed.write("app", &root("1")).commit(&[]);
    hooked.git(["init", "--initial-branch=main"]);
    hooked.write("README.md", "").commit(&[]);
    let before = wardian_tests::files_under(&hooked.dir());
    let in_hook =
        |args: &[&str]| Run::of(followed.0.command(args).env("GIT_DIR", hooked.path(".git")));
    in_hook(&["reconcile", ".", "--dir", "../run", "--once"]).exits(0).says("app: applied");
    in_hook(&["run", "plan", "--changed-since", "HEAD"]).exits(0).says("No root is affected");
    assert!(wardian_tests::files_under(&hooked.dir()) == before);
}

#[test]
fn readers_are_destroyed_first_however_the_command_comes_to_destroy() {
    let project = repository(&[("a", &root("1")), ("b", &reader_of("a"))]);
    for (passed, variable) in [(&["--", "-destroy"][..], ""), (&[], "-destroy")] {
        project.ok(APPLY_ALL);
        let mut command = project.command([&APPLY_ALL, passed].concat());
        let said = Run::of(command.env("TF_CLI_ARGS_apply", variable)).exits(0).stdout;
        assert!(said.rfind("[b]").unwrap() < said.find("[a]").unwrap(), "{said}");
    }
}

#[test]
fn a_variable_after_the_dashes_orders_the_roots_too() {
    let project = repository(&[("a", &reader_of("${var.other}")), ("b", &root("\"read\""))]);
    for dir in ["a", "b"] {
        project.write(format!("{dir}/variables.tf"), "variable \"other\" { default = \"none\" }");
    }
    let line = [&APPLY_ALL[..], &["--jobs=1", "--", "-var=other=b"]].concat();
    project.ok(line).says("[a] name = \"read\"");
}
