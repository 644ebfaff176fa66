//! Choosing, changing and reaching a backend, shown with `http`.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, files_under};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const MAIN: &str = "resource \"terraform_data\" \"a\" {}\noutput \"n\" { value = 1 }";
const PASSWORD: &str = "hunter2";

/// A state at each path, for the user `me`.
fn server() -> HttpServer {
    let stored = Mutex::new(HashMap::<String, Vec<u8>>::new());
    HttpServer::start(move |request| {
        let mut stored = stored.lock().unwrap();
        let path = request.target.split('?').next().unwrap().to_owned();
        let lock = format!("{path} lock");
        if request.header("authorization") != Some("Basic bWU6aHVudGVyMg==") {
            return Reply::new(403);
        }
        match (request.method.as_str(), stored.get(&path), stored.get(&lock)) {
            ("GET", Some(state), _) => return Reply::new(200).body(state.clone()),
            ("GET", None, _) => return Reply::new(404),
            ("LOCK", _, Some(holder)) => return Reply::new(423).body(holder.clone()),
            ("LOCK", ..) => stored.insert(lock, request.body.clone()),
            ("UNLOCK", ..) => stored.remove(&lock),
            _ => stored.insert(path, request.body.clone()),
        };
        Reply::new(200)
    })
}

fn block(settings: &str) -> String {
    format!("terraform {{\n backend \"http\" {{\n{settings}\n }}\n}}\n")
}

fn at(server: &HttpServer, path: &str) -> String {
    let url = format!("\"{}/{path}\"", server.url());
    format!("address = {url}\nlock_address = {url}\nunlock_address = {url}\nusername = \"me\"")
}

fn project(server: &HttpServer, path: &str) -> Project {
    let project = Project::with_main(MAIN);
    project.write("backend.tf", block(&format!("{}\npassword = {PASSWORD:?}", at(server, path))));
    project
}

fn files_with_password(project: &Project) -> Vec<String> {
    let files = files_under(&project.dir()).into_iter();
    let leaks = files.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(PASSWORD));
    leaks.map(|(path, _)| path.display().to_string()).collect()
}

#[test]
fn an_apply_speaks_the_stock_protocol() {
    let server = server();
    let project = project(&server, "a");
    project.ok(APPLY);
    let requests = server.requests();
    let id = &serde_json::from_slice::<serde_json::Value>(&requests[0].body).unwrap()["ID"];
    let write = requests.iter().find(|request| request.method == "POST").unwrap();
    assert_eq!(write.target, format!("/a?ID={}", id.as_str().unwrap()));
    assert!(write.header("content-md5").is_some());
    assert_eq!((&*requests[0].method, &*requests.last().unwrap().method), ("LOCK", "UNLOCK"));
    project.fails(["history"]).says("keeps no records");
    project.refuses(["workspace", "new", "b"]).says("keeps one state");
    project.refuses(["plan", "-state=other.tfstate"]).says("remote backend");

    let reader = Project::with_main(format!(
        "data \"terraform_remote_state\" \"a\" {{\n backend = \"http\"\n config = {{\n{}\npassword = {PASSWORD:?}\n}}\n}}\n\
         output \"next\" {{ value = data.terraform_remote_state.a.outputs.n + 1 }}",
        at(&server, "a")
    ));
    reader.ok(APPLY).says("next = 2");
}

#[test]
fn secrets_given_to_init_work_and_stay_out_of_the_directory() {
    let (server, project) = (server(), Project::with_main(MAIN));
    project.write("backend.tf", block("")).write("a.tfbackend", at(&server, "a"));
    project.refuses(["plan"]).says("\"address\" is required").says("-backend-config");
    project.ok(["init", "-backend-config=a.tfbackend", "-backend-config", "password=hunter2"]);
    project.ok(["init"]);
    project.ok(["plan", "-out=saved"]);
    project.ok(["apply", "saved"]);
    assert_eq!(files_with_password(&project), [""; 0]);
    std::fs::remove_dir_all(project.home().join("backends")).unwrap();
    project.refuses(["plan"]).says("was given password").says("init -reconfigure");
}

#[test]
fn a_saved_plan_holds_no_secret_of_the_block_and_keeps_its_backend() {
    let server = server();
    let project = project(&server, "a");
    project.ok(["plan", "-out=saved"]);
    assert_eq!(files_with_password(&project), ["backend.tf"]);
    project.edit("backend.tf", "/a\"", "/b\"").ok(["init", "-reconfigure"]);
    project.refuses(["apply", "saved"]).says("backend's settings have changed");
    project.edit("backend.tf", "/b\"", "/a\"").ok(["init", "-reconfigure"]);
    project.ok(["apply", "saved"]).says("1 added");
}

#[test]
fn the_block_may_use_variables_and_locals() {
    let (server, project) = (server(), Project::with_main(MAIN));
    let declarations = "variable \"stage\" {}\nvariable \"password\" { sensitive = true }\n\
                        locals { path = \"app-${var.stage}\" }\n";
    project.write(
        "backend.tf",
        block(&(at(&server, "${local.path}") + "\npassword = var.password")) + declarations,
    );
    let with =
        |command: [&'static str; 2], stage| [command, [stage, "-var=password=hunter2"]].concat();
    project.ok(with(["plan", "-out=saved"], "-var=stage=test"));
    project.ok(with(["apply", "-input=false"], "-var=stage=test").into_iter().chain(["saved"]));
    assert!(server.requests().iter().all(|request| request.target.starts_with("/app-test")));
    assert_eq!(files_with_password(&project), [""; 0]);
    project.ok(with(["output", "n"], "-var=stage=test")).says("1");
    project.refuses(with(APPLY, "-var=stage=live")).says("Backend configuration changed");
}

#[test]
fn a_secret_that_is_also_used_elsewhere_is_given_again_to_the_apply() {
    let rest = r#"
locals { password = var.password }
resource "terraform_data" "b" {
  provisioner "local-exec" { command = "printf ${upper(var.password)} >seen" }
}"#;
    for (declaration, options) in [
        ("sensitive = true", &["-var=password=hunter2"][..]),
        (
            "validation {\ncondition = var.password != \"\"\nerror_message = \"No.\"\n}",
            &["-var=password=hunter2"],
        ),
        ("default = \"hunter2\"", &[]),
    ] {
        let (server, project) = (server(), Project::with_main(MAIN));
        let backend = block(&(at(&server, "a") + "\npassword = local.password"));
        let variable = format!("variable \"password\" {{\n{declaration}\n}}");
        project.write("backend.tf", backend + &variable + rest);
        project.ok([&["plan", "-out=saved"], options].concat());
        assert!(!files_with_password(&project).contains(&"saved".into()), "{declaration}");
        assert_eq!(project.path("saved").metadata().unwrap().mode() & 0o777, 0o600);
        project.ok(["show", "-json", "saved"]).never_says(PASSWORD);
        project.ok([&["apply"], options, &["saved"]].concat());
        assert_eq!(project.read("seen"), "HUNTER2");
    }
}

#[test]
fn a_migration_replaces_no_state_silently() {
    let server = server();
    let (project, other) = (project(&server, "a"), project(&server, "b"));
    let lineage = |project: &Project| project.ok(["state", "pull"]).json()["lineage"].clone();
    project.ok(APPLY);
    other.ok(APPLY);
    let (ours, theirs) = (lineage(&project), lineage(&other));
    project.edit("backend.tf", "/a\"", "/b\"");
    project.refuses(["plan"]).says("init -migrate-state").says("init -reconfigure");
    project.ok(["init", "-backend=false"]);
    project.refuses(["init", "-migrate-state", "-input=false"]).says("-force-copy");
    assert_eq!(lineage(&other), theirs);
    project.ok(["init", "-force-copy"]).says(".replaced");
    assert_eq!(lineage(&other), ours);
    project.write("backend.tf", "").refuses(APPLY).says("Backend configuration changed");
}

#[test]
fn a_migration_that_is_run_again_sets_aside_what_it_had_copied() {
    let server = server();
    let project = project(&server, "a");
    let backend = project.read("backend.tf");
    project.write("backend.tf", "").ok(APPLY);
    let state = project.read("terraform.tfstate");
    project.write("backend.tf", backend).ok(["init", "-migrate-state"]).says("copied");
    // As if it had been killed just after the copy.
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.write("terraform.tfstate", state).ok(["init", "-migrate-state"]).never_says("copied");
    assert!(!project.has("terraform.tfstate"));
}

#[test]
fn a_refusal_or_a_dropped_connection_is_never_read_as_no_state() {
    for (reply, expected) in [
        (Reply::new(403), "403"),
        (Reply::new(500), "500"),
        (Reply::new(302).header("location", "/login"), "302"),
        (Reply::hang_up(), "broke off"),
        (Reply::new(200).body("<html>"), "left as it is"),
    ] {
        let server = HttpServer::start(move |_| reply.clone());
        let project = Project::with_main(MAIN);
        project.write("backend.tf", block(&format!("address = {:?}\nretry_max = 0", server.url())));
        project.refuses(APPLY).says(expected).never_says("to add");
        assert!(server.requests().iter().all(|request| request.method == "GET"));
    }
}

#[test]
fn what_is_not_honoured_is_refused_with_a_way_forward() {
    let project = Project::with_main(MAIN);
    project.write("backend.tf", "terraform {\n cloud {}\n}").refuses(["init"]).says("state push");
    project
        .write("backend.tf", block("adress = \"x\""))
        .refuses(["init"])
        .says("nearest is \"address\"");
}

#[test]
fn s3_works_on_a_store_that_rejects_conditions_and_sends_its_encryption_settings() {
    let stored = Mutex::new(HashMap::<String, Vec<u8>>::new());
    let server = HttpServer::start(move |request| {
        let mut stored = stored.lock().unwrap();
        match (request.method.as_str(), stored.get(&request.target)) {
            _ if request.header("if-match").or(request.header("if-none-match")).is_some() => {
                return Reply::new(501);
            }
            ("GET", Some(bytes)) => {
                return Reply::new(200).header("etag", bytes.len().to_string()).body(bytes.clone());
            }
            ("GET", None) => return Reply::new(404).body("<Error><Code>NoSuchKey</Code></Error>"),
            ("PUT", _) => stored.insert(request.target.clone(), request.body.clone()),
            _ => stored.remove(&request.target),
        };
        Reply::new(200).header("etag", request.body.len().to_string())
    });
    let project = Project::with_main(MAIN);
    let settings = format!(
        "bucket = \"b\"\nkey = \"k\"\nregion = \"r\"\naccess_key = \"a\"\nsecret_key = \"s\"\n\
         skip_metadata_api_check = true\nendpoint = {:?}\nencrypt = true\nkms_key_id = \"key\"",
        server.url()
    );
    project.write("backend.tf", block(&settings).replace("\"http\"", "\"s3\""));
    project.ok(APPLY).says("1 added");
    project.ok(["destroy", "-auto-approve"]).says("1 destroyed");
    for write in server.requests().iter().filter(|request| request.method == "PUT") {
        assert_eq!(write.header("x-amz-server-side-encryption-aws-kms-key-id"), Some("key"));
    }
    project.edit("backend.tf", "encrypt =", "use_lockfile = true\nencrypt =");
    project.refuses(APPLY).says("needs a store with conditional writes");
}
