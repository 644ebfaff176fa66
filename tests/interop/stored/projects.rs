//! Projects as their users keep them: states, journals, locks and a saved plan.

use std::fs;

use rustix::process::Signal;
use wardian_tests::http_server::Reply;
use wardian_tests::modules::{calling, saying, tarball};
use wardian_tests::stored::{ANSWERS, Stored, ask, copy, placeholders, replace};
use wardian_tests::{Paused, Project, Run, encryption, zip_of};

use super::answers_text;
use super::registry::{PLATFORMS, Site};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const INSTALL: [&str; 3] = ["init --locked --offline", "verify", "sbom"];

const VARIED: &str = r#"
variable "round" { default = 3 }
resource "terraform_data" "counted" {
  count = 2
  input = { text = "Größe\n日本", exact = 12345678901234567890.5, set = toset([var.round]), none = null }
}
resource "terraform_data" "secret" { input = sensitive("not a real secret") }
resource "terraform_data" "deposed" {
  triggers_replace = var.round > 2
  depends_on       = [terraform_data.secret]
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test ${var.round} != 3" }
}
module "inner" {
  source   = "./inner"
  for_each = toset(["a \"b\""])
}
check "round" {
  assert {
    condition     = var.round > 0
    error_message = "Too early."
  }
}
output "round" { value = var.round }
output "secret" {
  value     = terraform_data.secret.output
  sensitive = true
}
"#;

/// `second` waits for as long as the file `hold` exists.
const HELD: &str = r#"
resource "terraform_data" "first" { input = "finished" }
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" { command = "echo HOLD''ING; while [ -e hold ]; do sleep 0.02; done" }
}
"#;

pub fn make(stored: &Stored, site: &Site) {
    let keep = |name, project: Project, lines: &[&str]| keep(stored, site, name, &project, lines);
    let state =
        ["state pull", "show -json", "output -json", "state history -json", "history --json"];
    let plan = ["plan -out=next.plan", "show -json next.plan"];
    let other = ["workspace select other", "state pull", "workspace select default"];
    keep("state", with_history(), &[&state[..], &plan, &other].concat());
    let recovered = [&plan[..], &state].concat();
    keep("crashed", crashed(""), &recovered);
    keep(
        "crashed-encrypted",
        crashed(&encryption::block(encryption::with_passphrase())),
        &recovered,
    );
    let apply = ["apply changes.plan", "output -json"];
    keep("planned", planned(site), &[&["show -json changes.plan"][..], &apply].concat());
    let applied = [&INSTALL[..], &["apply -auto-approve", "output -json"]].concat();
    keep("lock-signed", signed(site), &applied);
    keep("lock-unsigned", unsigned(site), &applied);
    keep("lock-native", native(site), &INSTALL);
}

/// Keeps what a user would commit or back up, and then what a copy of it answers.
fn keep(stored: &Stored, site: &Site, name: &str, project: &Project, lines: &[&str]) {
    if project.has("wardian-vendor") {
        project.forget_packages();
    }
    let mut general = placeholders(project, &[&site.registry.host, &site.web.host()]);
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    general.push((format!("@{machine}\""), "@machine\"".into()));
    let dir = stored.dir.join(name);
    copy(&project.dir(), &dir, &general);

    let opened = stored.project(name);
    let answers = answers_text(lines.iter().map(|line| ((*line).to_owned(), ask(&opened, line))));
    let general = placeholders(&opened, &[&stored.host()]);
    fs::write(dir.join(ANSWERS), replace(&answers, &general)).unwrap();
}

fn with_history() -> Project {
    let project = Project::with_main(VARIED);
    project.write("inner/main.tf", "resource \"terraform_data\" \"it\" {}\n");
    project.write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
    project.ok(["init", "-backend-config=workspace_dir=workspaces"]);
    for (workspace, round) in [("other", 1), ("default", 1), ("default", 2)] {
        project.ok(["workspace", "select", "-or-create", workspace]);
        project.ok(["apply", "-auto-approve", &format!("-var=round={round}")]);
    }
    project.fails(APPLY);
    project.ok(["state", "pull"]).says("\"deposed\": \"").says("tainted");
    project
}

fn crashed(settings: &str) -> Project {
    let project = Project::with_main(format!("{settings}{}", encryption::RESOURCES));
    project.ok(APPLY);
    project.write("held.tf", HELD).write("hold", "");
    let apply = Paused::at(&mut project.command(APPLY), "HOLDING");
    apply.signal(Signal::KILL);
    fs::remove_file(project.path("hold")).unwrap();
    apply.finish();
    // It names this machine, and the lock itself has ended with the process.
    fs::remove_file(project.path(".terraform.tfstate.lock.info")).unwrap();
    assert!(project.has("terraform.tfstate.journal"));
    project
}

fn planned(site: &Site) -> Project {
    let project = Project::with_main(encryption::RESOURCES);
    project.ok(APPLY);
    let (key, rule) = (site.ada.ok(["key", "show"]).stdout, "required = [{ count = 1 }]");
    let approvers = format!("[approvers]\nada = {{ keys = [{:?}] }}\n", key.trim());
    project.write("wardian.toml", format!("{approvers}\n[approvals]\n{rule}\n"));
    project.ok(["plan", "-var=round=1", "-out=changes.plan"]);
    let mut approve = project.command(["approve", "--valid-for=876000h", "changes.plan"]);
    Run::with_input(approve.env("WARDIAN_HOME", site.ada.home()), "yes\n").exits(0);
    project
}

fn requiring(sources: &[&str]) -> String {
    let entry = |source: &&str| {
        format!("    {} = {{ source = {source:?} }}\n", source.rsplit('/').next().unwrap())
    };
    let entries = String::from_iter(sources.iter().map(entry));
    format!("terraform {{\n  required_providers {{\n{entries}  }}\n}}\n")
}

/// Modules, a component and policies from a Wardian registry, and a built-in provider.
fn signed(site: &Site) -> Project {
    let note = "resource \"notes_note\" \"a\" {\n  name    = \"a\"\n  content = \"Größe\"\n}\n\
                output \"note\" { value = notes_note.a }\n";
    let main = requiring(&["$HOST/acme/notes", "hashicorp/null"]) + note;
    let project = site.registry.project(&(main + &calling("app", "$HOST/acme/app/any", "")));
    let settings = "[usage]\nreport_as = \"acme/infra\"\n\n\
                    [[policies]]\nsource = \"$HOST/acme/rules/policy\"\nlevel = \"advisory\"\n";
    project.write("wardian.toml", site.registry.fill(settings));
    project.ok(["grant", &site.registry.address("acme/notes"), "--read=notes", "--write=notes"]);
    project.ok(["init"]);
    project.ok(["vendor"]);
    assert_locks(&project, &["endorsed_by", "builtin", "[compromised]", "rules/policy"]);
    project
}

fn unsigned(site: &Site) -> Project {
    let (project, repository, web) = (Project::new(), Project::tagged(&["v1.0.0"]), &site.web);
    let archive = |path, said| web.file(path, tarball("main.tf", &saying(said)));
    let (zip, git) = (
        web.file("/a.zip", zip_of("main.tf", saying("zip").as_bytes())),
        "git::https://git.test/app.git",
    );
    let local = project.write("a.tgz", tarball("main.tf", &saying("file"))).dir().canonicalize();
    let local = local.unwrap().display().to_string();
    let (named, commit) = (archive("/named.tgz", "page"), repository.git(["rev-parse", "HEAD"]));
    archive("/bucket/a.tgz", "s3");
    archive("/storage/v1/b/bucket/o/a.tgz", "gcs");
    let calls = [
        ("stock", web.list("stock/app/any", &[("1.0.0", &archive("/stock.tgz", "stock"))]), ""),
        ("tag", format!("{git}?ref=v1.0.0"), ""),
        ("version", git.to_owned(), "version = \"~> 1.0\""),
        ("branch", format!("{git}?ref=main"), ""),
        ("commit", format!("{git}?ref={commit}"), ""),
        ("zip", zip + "?release=1", ""),
        ("page", web.page("/page", move || Reply::new(200).header("X-Terraform-Get", &named)), ""),
        ("s3", format!("s3::http://{}/bucket/a.tgz", web.host()), ""),
        ("gcs", "gcs::https://www.googleapis.com/storage/v1/bucket/a.tgz".to_owned(), ""),
        ("file", format!("file://{local}/a.tgz"), ""),
        ("directory", format!("{local}/library"), ""),
    ];
    let main = calls.iter().map(|(name, source, more)| calling(name, source, more));
    project.write("main.tf", String::from_iter(main)).write("library/main.tf", saying("directory"));
    let detour = format!(
        "[url \"file://{}\"]\ninsteadOf = https://git.test/app.git\n",
        repository.dir().display()
    );
    project.write("../user/.gitconfig", detour);
    let mut vendor = project.command(["vendor"]);
    vendor.env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", format!("http://{}/storage/v1/", web.host()));
    for name in ["GOOGLE_OAUTH_ACCESS_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        vendor.env(name, "test");
    }
    Run::of(vendor.env("AWS_EC2_METADATA_DISABLED", "true")).exits(0);
    project
}

/// Stock providers from a Wardian registry, a stock registry and a mirror. None can be run.
fn native(site: &Site) -> Project {
    let Site { registry, .. } = site;
    let sources = ["$HOST/acme/dns", "stock.test/acme/mail", "mirror.test/acme/disk"];
    let project = registry.project(&requiring(&sources));
    let services = format!("\"providers.v1\" = \"http://{}/v1/providers/\"", registry.host);
    let settings = format!(
        "host \"stock.test\" {{ services = {{ {services} }} }}\n\
         credentials \"stock.test\" {{ token = {:?} }}\n",
        registry.token
    );
    project.write("../user/.terraformrc", settings);
    for platform in PLATFORMS {
        let zip = format!("mirror.test/acme/disk/terraform-provider-disk_1.0.0_{platform}.zip");
        let program = zip_of("terraform-provider-disk", platform.as_bytes());
        project.write(format!("../user/.terraform.d/plugins/{zip}"), program);
    }
    project.ok(["vendor".to_owned()]
        .into_iter()
        .chain(PLATFORMS.map(|it| format!("--platform={it}"))));
    assert_locks(&project, &["signer = \"ed25519:", "signer = \"openpgp:", "unsigned = true"]);
    project
}

fn assert_locks(project: &Project, parts: &[&str]) {
    let lock = project.read("wardian.lock");
    parts.iter().for_each(|part| assert!(lock.contains(part), "{part} is not in:\n{lock}"));
}
