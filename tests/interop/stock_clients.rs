//! `tofu`, `terraform` and Renovate use the registry, over HTTPS.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use wardian_tests::{Project, Registry, Replica, Run, binary, files_under, repository};

use crate::api::support::{as_admin, eventually, member};

const MAIN: &str = r#"
terraform {
  required_providers {
    null = { source = "$PROVIDERS/acme/null", version = "$PROVIDER" }
  }
}
module "app" {
  source  = "$MODULES/acme/app/any"
  version = "$MODULE"
}
resource "null_resource" "a" { triggers = { said = module.app.said } }
output "said" { value = null_resource.a.triggers.said }
"#;

/// A registry with one more replica, which speaks TLS, and a token that may only read `acme`.
struct Site {
    secure: Replica,
    registry: Registry,
    certificate: PathBuf,
    reader: String,
}

impl Site {
    fn new(registry: Registry) -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = registry.dir().join("cert.pem");
        fs::write(&certificate, issued.cert.pem()).unwrap();
        fs::write(registry.dir().join("key.pem"), issued.signing_key.serialize_pem()).unwrap();
        let flags = ["--tls-cert=cert.pem".to_owned(), "--tls-key=key.pem".to_owned()];
        let secure = Replica::start(&registry.backend, registry.dir(), "127.0.0.1:0", &flags);
        for version in ["1.0.0", "1.1.0", "1.2.0"] {
            let main = format!("output \"said\" {{ value = \"{version}\" }}");
            registry.publish_module("acme/app/any", version, &[("main.tf", &main)]);
        }
        let yank = ["yank", &registry.address("acme/app/any"), "--version=1.2.0", "--reason=Bad"];
        registry.publisher.ok(yank);
        let reader = member(&registry, "ci", "acme", "reader");
        Self { secure, registry, certificate, reader }
    }

    fn project(&self, providers: &str, module: &str, provider: &str) -> Project {
        let main = MAIN.replace("$MODULES", &self.secure.host).replace("$PROVIDERS", providers);
        Project::with_main(main.replace("$MODULE", module).replace("$PROVIDER", provider))
    }

    /// A stock client that trusts the certificate, and has no mirror and no token.
    fn client(&self, project: &Project, program: &str, args: &[&str]) -> Command {
        let mut command = project.program(program);
        command.args(args).arg("-no-color").env("SSL_CERT_FILE", &self.certificate);
        command.env("CHECKPOINT_DISABLE", "1");
        command
    }

    fn as_reader(&self, project: &Project, program: &str, args: &[&str]) -> Run {
        let variable = format!("TF_TOKEN_{}", self.secure.host.replace('.', "_"));
        Run::of(self.client(project, program, args).env(variable, &self.reader))
    }
}

/// This machine's `OS_ARCH`, and the stock `null` provider for it.
pub fn stock_provider() -> (String, Vec<u8>) {
    let settings = env::var_os("TF_CLI_CONFIG_FILE").expect("source .ci/peers.sh first");
    let dir = Path::new(&settings).with_file_name("plugins/registry.terraform.io/hashicorp/null");
    let (path, program) = files_under(&dir).pop_first().unwrap();
    (path.parent().unwrap().file_name().unwrap().to_str().unwrap().to_owned(), program)
}

#[test]
fn tofu_and_terraform_install_a_private_module_and_a_native_provider() {
    let site = Site::new(Registry::cluster());
    let (host, publisher) = (&site.secure.host, &site.registry.publisher);
    let (platform, program) = stock_provider();
    let programs = [(&*platform, &*program), ("plan9_arm", b"other")];
    let dist = publisher.write_native("null", "3.3.0", &programs);
    let wardian = |args: &[&str]| {
        let mut command = publisher.command(args);
        Run::with_input(command.env("SSL_CERT_FILE", &site.certificate), &site.registry.token)
    };
    wardian(&["login", host, "--token-stdin"]).exits(0);
    let address = format!("{host}/acme/null");
    let published = wardian(&["publish", dist.to_str().unwrap(), &address, "--version=3.3.0"]);
    let published = published.exits(0).stdout;
    let key_id = published.split_once("key ID ").unwrap().1[..16].to_owned();

    for client in ["tofu", "terraform"] {
        let project = site.project(host, "~> 1.0", "~> 3.0");
        Run::of(&mut site.client(&project, client, &["init"])).exits(1).says("401");
        site.as_reader(&project, client, &["init"]).exits(0).says(format!("key ID {key_id}"));
        assert_eq!(project.read(".terraform.lock.hcl").matches("\"zh:").count(), 2);
        let applied = site.as_reader(&project, client, &["apply", "-auto-approve"]);
        applied.exits(0).says("said = \"1.1.0\"");
    }
}

/// `PATH` without any `wardian`, and with the one under test.
fn paths() -> [OsString; 2] {
    let (path, wardian) = (env::var_os("PATH").unwrap(), binary("wardian"));
    let others = || env::split_paths(&path).filter(|dir| !dir.join("wardian").exists());
    let own = wardian.parent().map(Path::to_owned);
    [env::join_paths(others()).unwrap(), env::join_paths(others().chain(own)).unwrap()]
}

#[test]
fn stock_clients_reach_the_functions_data_and_ephemeral_resources_of_components() {
    let site = Site::new(Registry::start());
    let sources = ["time", "random", "null"].map(|name| {
        let component = repository().join(format!("plugins/{name}/{name}.wasm"));
        site.registry.publish(&component, &format!("acme/{name}"), "1.0.0");
        format!("{name} = {{ source = \"{}/acme/{name}\" }}\n", site.secure.host)
    });
    let blocks = r#"
      data "null_data_source" "a" { inputs = { said = "read" } }
      ephemeral "random_password" "a" {
        length = 9
        lifecycle {
          postcondition {
            condition     = length(self.result) == 9
            error_message = "It was not opened."
          }
        }
      }
      resource "random_id" "a" { byte_length = 4 }
      output "said" { value = data.null_data_source.a.outputs.said }
      output "year" { value = provider::time::rfc3339_parse("2031-01-01T00:00:00Z").year }
    "#;
    let main = format!("terraform {{\nrequired_providers {{\n{}}}\n}}\n{blocks}", sources.concat());
    let [_, path] = paths();
    for client in ["tofu", "terraform"] {
        let project = Project::with_main(&main);
        let stock = |args: &[&str]| Run::of(site.client(&project, client, args).env("PATH", &path));
        site.as_reader(&project, client, &["init"]).exits(0);
        stock(&["apply", "-auto-approve"]).exits(0).says("year = 2031").says("said = \"read\"");
        project.edit("main.tf", "byte_length = 4", "byte_length = 5");
        stock(&["plan"]).exits(0).says("forces replacement");
    }
}

#[test]
fn tofu_and_terraform_apply_a_component_in_the_sandbox_and_wardian_carries_on() {
    let site = Site::new(Registry::start());
    site.registry.publish_notes("1.0.0");
    let address = format!("{}/acme/notes", site.secure.host);
    let main = format!(
        "terraform {{\nrequired_providers {{ notes = {{ source = {address:?} }} }}\n}}\n\
         resource \"notes_note\" \"a\" {{\nname = \"a\"\ncontent = \"one\"\n}}\n"
    );
    let (wardian, [without, with]) = (binary("wardian"), paths());
    for client in ["tofu", "terraform"] {
        let project = Project::with_main(&main);
        let stock = |args: &[&str]| Run::of(site.client(&project, client, args).env("PATH", &with));
        let apply = || stock(&["apply", "-auto-approve"]);
        let ours = |args: &[&str]| site.as_reader(&project, wardian.to_str().unwrap(), args);
        site.as_reader(&project, client, &["init"]).exits(0).says("key ID");
        let mut alone = site.client(&project, client, &["plan"]);
        Run::of(alone.env("PATH", &without)).exits(1).says("WebAssembly");
        apply().exits(1).says("Missing grant");
        ours(&["grant", &address, "--requested"]).exits(0);
        project.write("outside.tf", "provider \"notes\" { directory = \"elsewhere\" }");
        apply().exits(1).says("elsewhere");
        assert!(!project.has("elsewhere"));
        project.write("outside.tf", "");
        apply().exits(0);
        assert_eq!(project.read("notes/a"), "one");

        let theirs = project.read(".terraform.lock.hcl");
        ours(&["init"]).exits(0);
        assert_eq!(project.read(".terraform.lock.hcl"), theirs);
        project.ok(["plan", "-detailed-exitcode"]);
        project.edit("main.tf", "one", "two").ok(["apply", "-auto-approve"]);
        project.write(".terraform.lock.hcl", theirs.split_once("\nprovider").unwrap().0);
        ours(&["init"]).exits(0);
        assert_eq!(project.read(".terraform.lock.hcl"), theirs);

        project.write("notes/b", "found").edit("main.tf", "two", "three");
        let imported = "import {\nto = notes_note.b\nid = \"b\"\n}\n\
                        resource \"notes_note\" \"b\" {\nname = \"b\"\ncontent = \"found\"\n}\n";
        project.write("outside.tf", imported);
        apply().exits(0).says("1 imported, 0 added, 1 changed");
        stock(&["destroy", "-auto-approve"]).exits(0);
        assert!(!project.has("notes/a"));
    }
}

#[test]
fn tofu_and_terraform_use_a_module_that_was_bundled_with_its_sibling() {
    let site = Site::new(Registry::start());
    let calling = |source: &str| {
        format!("module \"m\" {{\n{source}\n}}\noutput \"said\" {{ value = module.m.said }}\n")
    };
    let sibling = calling("source = \"../words\"");
    (site.registry.publisher)
        .write("modules/app/main.tf", &sibling)
        .write("modules/app/main.tofu", &sibling)
        .write("modules/words/main.tf", "output \"said\" { value = \"bundled\" }")
        .commit(&["app/v2.0.0"])
        .ok(["publish", "modules/app", &site.registry.address("acme/app/any")]);
    let source = format!("source = \"{}/acme/app/any\"\nversion = \"2.0.0\"", site.secure.host);
    for client in ["tofu", "terraform"] {
        let project = Project::with_main(calling(&source));
        eventually(|| site.as_reader(&project, client, &["init"]).code == Some(0));
        site.as_reader(&project, client, &["plan"]).exits(0).says("bundled");
    }
}

#[test]
fn tofu_and_terraform_notice_an_altered_archive() {
    let site = Site::new(Registry::start());
    let archives = site.registry.archives();
    // Each is still a sound module, so only the checksum can tell.
    let other = fs::read(&archives[0]).unwrap();
    fs::copy(&archives[1], &archives[0]).unwrap();
    archives[1..].iter().for_each(|archive| fs::write(archive, &other).unwrap());
    for client in ["tofu", "terraform"] {
        let project = site.project(&site.secure.host, "1.0.0", "3.3.0");
        site.as_reader(&project, client, &["get"]).exits(1).says("Checksums did not match");
    }
}

#[test]
fn renovate_finds_the_updates() {
    let site = Site::new(Registry::start());
    for version in ["3.3.0", "3.4.0"] {
        site.registry.publish_native("null", version, &[("linux_amd64", version.as_bytes())]);
    }
    eventually(|| {
        let listed = as_admin(&site.registry, "GET /v1/providers/acme/null/versions", Value::Null);
        listed["versions"][1].is_object()
    });
    // Renovate does not know a provider's host by its port, so a rule sends it to the registry.
    let project = site.project("registry.example.test", "1.0.0", "3.3.0");
    let url = format!("https://{}", site.secure.host);
    let settings = json!({
        "onboarding": false,
        "requireConfig": "optional",
        "enabledManagers": ["terraform"],
        "hostRules": [{"enabled": false}, {"matchHost": url, "token": site.reader, "enabled": true}],
        "packageRules": [{"matchDatasources": ["terraform-provider"], "registryUrls": [url]}],
    });
    project.write("config.json", settings.to_string());
    let mut renovate = project.program("renovate");
    renovate.args(["--platform=local", "--report-type=file", "--report-path=report.json"]);
    renovate.env("NODE_EXTRA_CA_CERTS", &site.certificate).env("RENOVATE_BASE_DIR", project.home());
    let run = Run::of(renovate.env("RENOVATE_CONFIG_FILE", project.path("config.json"))).exits(0);

    let report: Value = serde_json::from_str(&project.read("report.json")).unwrap();
    let found = &report["repositories"]["local"]["packageFiles"]["terraform"][0]["deps"];
    let update = |found: &Value| {
        (found["datasource"].as_str().unwrap().to_owned(), found["updates"][0]["newValue"].clone())
    };
    let updates: BTreeMap<_, _> = found.as_array().unwrap().iter().map(update).collect();
    let expected = json!({"terraform-module": "1.1.0", "terraform-provider": "3.4.0"});
    assert_eq!(json!(updates), expected, "{found}\n{run}");
}
