//! Files as other editors and systems save them, and projects in odd places, give the same result
//! as clean ones or a message that names the cause.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use wardian_tests::http_server::Authority;
use wardian_tests::{Backend, Project, Replica, Run};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// Each begins with a comment where it can, which must not swallow the rest.
const FILES: [(&str, &str); 9] = [
    (
        "main.tf",
        "# é\nterraform {\n  backend \"local\" {}\n}\nvariable \"a\" {}\nvariable \"b\" {}\n\
         output \"all\" { value = [var.a, var.b, local.c] }\n",
    ),
    ("more.tf.json", "{\n  \"locals\": {\"c\": \"日本\"}\n}\n"),
    ("terraform.tfvars", "# é\na = \"Zoë\"\n"),
    ("b.auto.tfvars.json", "{\n  \"b\": 1234.5\n}\n"),
    ("s.tfbackend", "# é\npath = \"état.tfstate\"\n"),
    ("a.tftest.hcl", "# é\nrun \"première\" {\n  command = plan\n}\n"),
    ("wardian.toml", "# é\n[[policies]]\nsource = \"./policy\"\n"),
    ("policy/a.rego", "# é\npackage main\nwarn contains \"café\" if true\n"),
    ("../ceiling.toml", "# é\n[project]\nread = [\".\"]\n"),
];

fn windows(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).into()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn project() -> Project {
    let project = Project::new();
    FILES.iter().for_each(|(path, text)| _ = project.write(path, text));
    project
}

fn run(project: &Project, args: &[&str]) -> Run {
    Run::of(project.command(args).env("WARDIAN_CEILING", project.path("../ceiling.toml")))
}

#[test]
fn every_file_may_have_a_byte_order_mark_and_crlf() {
    let project = project();
    FILES.iter().for_each(|(path, text)| _ = project.write(path, windows(text)));
    run(&project, &["init", "-backend-config=s.tfbackend"]).exits(0);
    run(&project, &APPLY).exits(0).says("café");
    run(&project, &["test"]).exits(0).says("première");
    let key = project.ok(["key", "generate"]).stdout;

    for path in ["état.tfstate", "../home/signing.key"] {
        project.write(path, windows(&project.read(path)));
    }
    assert_eq!(project.ok(["output", "-json", "all"]).json(), json!(["Zoë", 1234.5, "日本"]));
    run(&project, &["plan", "-detailed-exitcode"]).exits(0);
    project.ok(["key", "show"]).says(key);
}

#[test]
fn utf16_and_lone_carriage_returns_are_named() {
    let old_mac = |text: &str| text.replace('\n', "\r").into_bytes();
    for (path, text) in FILES {
        let refusal = |bytes: Vec<u8>| {
            let project = project();
            project.write(path, bytes);
            let steps = [&["init", "-backend-config=s.tfbackend"][..], &["plan"], &["test"]];
            steps.iter().map(|args| run(&project, args)).find(|run| run.code != Some(0))
        };
        let name = path.trim_start_matches("../");
        refusal(utf16(text)).unwrap().exits(1).says(name).says("UTF-8");
        let cause = if path.ends_with(".rego") { "\\r" } else { "carriage return" };
        if !path.ends_with(".json") {
            refusal(old_mac(text)).unwrap().exits(1).says(name).says(cause);
        }
    }

    let project = project();
    project.write("plan.json", utf16("{}")).fails(["policy", "check", "plan.json"]).says("UTF-16");
    project.write("more.tf.json", "// x\n{}").fails(["validate"]).says("JSON has no comments");
}

#[test]
fn the_registry_reads_a_certificate_and_a_key_from_windows() {
    let (operator, (chain, key)) = (Project::new(), Authority::new().issue());
    operator.write("chain.pem", windows(&chain)).write("key.pem", utf16(&key));
    let flags = ["--tls-cert=chain.pem", "--tls-key=key.pem"].map(str::to_owned);
    let mut serve = Backend::Local.command(&operator.dir());
    serve.args(["serve", "--listen=127.0.0.1:0"]).args(&flags);
    Run::of(&mut serve).exits(1).says("key.pem").says("UTF-8");

    operator.write("key.pem", windows(&key));
    let mut replica = Replica::start(&Backend::Local, &operator.dir(), "127.0.0.1:0", &flags);
    assert!(replica.stop(rustix::process::Signal::TERM).success());
}

/// Applies a root module in `dir`, which reads a file by its absolute path, and returns what it saw.
fn apply_in(project: &Project, dir: &OsStr) -> Result<Value, Run> {
    let write = |path, text| project.write(project.path(dir).join(path), text);
    write("a ü/d é.txt", "text");
    write("a ü/main.tf", r#"output "o" { value = fileset(path.module, "*.txt") }"#);
    write(
        "main.tf",
        r#"module "a" { source = "./a ü" }
           output "o" { value = [module.a.o, fileexists("${path.cwd}/main.tf")] }"#,
    );
    let run = |args: &[&str]| Run::of(project.command(args).current_dir(project.path(dir)));
    let planned = run(&["plan", "-out=a plan"]);
    if planned.code != Some(0) {
        return Err(planned);
    }
    run(&["apply", "a plan"]).exits(0);
    Ok(run(&["output", "-json", "o"]).exits(0).json())
}

#[test]
fn nothing_is_below_a_file() {
    let project =
        Project::with_main(r#"output "o" { value = length(fileset(".", "main.tf/a/*")) }"#);
    project.ok(["plan"]).says("o = 0");
}

#[test]
fn a_project_works_in_any_directory() {
    let project = Project::new();
    symlink("real", project.write("real/.keep", "").path("link")).unwrap();
    for dir in ["a b & $c \"d\" #?%41", "проект/日本語", "-[x]*", "link"] {
        let seen = apply_in(&project, dir.as_ref()).unwrap_or_else(|run| panic!("{run}"));
        assert_eq!(seen, json!([["d é.txt"], true]), "{dir}");
    }
}

/// Other systems have no such names.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_never_becomes_another_name() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::new();
    apply_in(&project, OsStr::from_bytes(b"caf\xe9")).unwrap_err().says("path.cwd is not UTF-8");

    project.write(OsStr::from_bytes(b"plain/a \xc3\xbc/caf\xe9.bin"), "");
    assert!(apply_in(&project, "plain".as_ref()).is_ok());
    project.write(OsStr::from_bytes(b"plain/a \xc3\xbc/caf\xe9.txt"), "");
    apply_in(&project, "plain".as_ref()).unwrap_err().says("a name that is not UTF-8");
}
