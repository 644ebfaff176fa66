//! The pages about publishing and installing.

use std::os::unix::fs::symlink;

use wardian_package::SigningKey;
use wardian_tests::forge::{Flavour, Forge};
use wardian_tests::manual::Reader;
use wardian_tests::{Project, Registry, Run, repository};

const VPC: &str = "acme/vpc/aws";
const CALL: &str =
    "module \"vpc\" {\n  source  = \"$HOST/acme/vpc/aws\"\n  version = \"~> 1.2\"\n}\n";

fn publish(registry: &Registry, versions: &[&str]) {
    for version in versions {
        registry.publish_module(VPC, version, &[("main.tf", &format!("# {version}\n"))]);
    }
}

#[test]
fn readme() {
    let project = Project::new();
    let mut reader = Reader::of("README.md", &project);
    let registry = reader.swap("127.0.0.1:8420", "127.0.0.1:0").serve("wardian-registry serve");
    reader.swap("127.0.0.1:8420", &registry.host).run("key generate").says("Published");

    project.write("infra/main.tf", reader.file("hcl", "module"));
    reader.run("cd infra").says(r#"cidr = "10.0.0.0/16""#);

    let token = project.ok(["token", "create", &registry.host, "ci"]).stdout;
    let job = Project::with_main(project.read("infra/main.tf"));
    job.write("wardian.lock", project.read("infra/wardian.lock"));
    reader.set_like(&job.command([""; 0])).set("REGISTRY_TOKEN", token.trim());
    reader.change_to(job.dir().to_str().unwrap()).run("--locked").says("1.2.0 (installed)");
    assert!(job.has("changes.plan"));

    reader.set_like(&project.command([""; 0])).change_to("infra");
    let forge =
        Forge::hosting(project.write(".gitignore", "/registry\n.terraform"), Flavour::GitHub);
    reader.run("wardian outdated").says("1.2.0 -> 1.3.0");
    reader.set_like(&forge.command(&project, &[])).run("bump --pr").says("Would open");
    assert_eq!(forge.titles(), ["Bump acme/vpc/aws to 1.3.0"]);

    reader.run("your last plan").says("No changes");
}

#[test]
fn publishing() {
    let (registry, project) = (Registry::start(), Project::new());
    let mut reader = Reader::of("docs/publishing.md", &project).using(&registry);
    let notes = std::fs::read(repository().join("examples/provider-notes/notes.wasm")).unwrap();
    for name in ["dns.wasm", "old.wasm", "new.wasm"] {
        project.write(name, &notes);
    }
    project.write("modules/vpc/main.tf", r#"output "password" { value = "a" }"#).commit(&[]);
    reader.run("key generate").says("acme/dns 0.3.0.");
    reader.run("--changed");
    project
        .write("modules/vpc/main.tf", "output \"password\" {\nvalue = \"a\"\nsensitive = true\n}");
    reader.run("--allow-breaking").says("acme/vpc/aws 1.2.1.");
    reader.run("wardian diff").says("output password").says(r#""breaking""#);
}

#[test]
fn packages() {
    let registry = Registry::start();
    publish(&registry, &["1.2.0", "1.2.1", "1.2.2"]);
    let project = registry.project(CALL);
    project.ok(["init"]);
    let mut reader = Reader::of("docs/packages.md", &project).using(&registry);
    reader.run("wardian deprecate");
    project.fails(["init"]).says("Opens port 22");
    reader.run("--allow-revoked").says("Migrating to 2.0");
}

#[test]
fn bumps() {
    let registry = Registry::start();
    publish(&registry, &["1.2.0"]);
    let project = registry.project(CALL);
    let mut reader = Reader::of("docs/bumps.md", &project).using(&registry);
    project.write(".gitignore", ".terraform").ok(["init"]);
    let forge = Forge::hosting(&project, Flavour::GitLab);
    publish(&registry, &["1.4.2", "1.5.0"]);
    reader.set_like(&forge.command(&project, &[])).run("wardian outdated");
    assert_eq!(forge.titles(), ["Bump acme/vpc/aws to 1.5.0", "Bump acme/vpc/aws to 1.4.2"]);
    project.write("wardian.toml", reader.file("toml", "[bump]")).ok(["bump", "--dry-run"]);
}

#[test]
fn keys() {
    let (registry, project) = (Registry::start(), Project::with_main(""));
    let mut reader = Reader::of("docs/keys.md", &project).using(&registry);
    let [first, owner, new_owner, ci, ada] = [(); 5].map(|()| SigningKey::generate().unwrap());
    let sign_with = |reader: &mut Reader, key: &SigningKey| {
        reader.set("WARDIAN_SIGNING_KEY", key.to_secret_text());
    };
    for (name, key) in [("OWNER", &first), ("NEW_OWNER", &new_owner), ("CI", &ci), ("ADA", &ada)] {
        reader.set(name, key.public().to_string());
    }
    sign_with(&mut reader, &first);
    reader.run("namespace create");
    reader.set("FIRST", first.public().to_string()).set("OWNER", owner.public().to_string());
    reader.run("--name safe");
    sign_with(&mut reader, &owner);
    reader.run("--name ada");
    reader.run("Left the team");
    sign_with(&mut reader, &new_owner);
    reader.run("Lost");

    let digests = ["1.0.0", "1.1.0"].map(|version| {
        let mut publish =
            project.command(["publish", ".", &registry.address(VPC), "--version", version]);
        let run = Run::of(publish.env("WARDIAN_SIGNING_KEY", ci.to_secret_text())).exits(0);
        run.stdout.split_whitespace().find(|word| word.starts_with("sha256:")).unwrap().to_owned()
    });
    reader.run("key compromise").says("1.0.0").says("1.1.0");
    reader.swap("sha256:a95c...", &digests[0]).run("wardian countersign");
    let user = registry.project(r#"module "vpc" { source = "$HOST/acme/vpc/aws" }"#);
    user.ok(["init"]).says("1.0.0 (installed)");
}

#[test]
fn installing_providers() {
    let project = Project::new();
    let mut reader = Reader::of("docs/installing-providers.md", &project);
    let fingerprint = "AB".repeat(20);
    // The registry's name only labels the key, and nothing is asked of it.
    reader.swap("registry.terraform.io", "localhost").swap("FINGERPRINT", &fingerprint);
    reader.run("wardian trust");
    assert!(project.read("wardian.toml").to_uppercase().contains(&fingerprint));
}

#[test]
fn mirror() {
    let (old, new) = (Registry::start(), Registry::start());
    publish(&old, &["1.0.0", "1.1.0"]);
    old.login(&new.publisher);
    let mut reader = Reader::of("docs/mirror.md", &new.publisher).using(&new);
    reader.swap("app.terraform.io", &old.host).run("wardian copy").says("Copied: 2.");
}

#[test]
fn rest() {
    let registry = Registry::start();
    let project = &registry.publisher;
    let mut reader = Reader::of("docs/rest.md", project).using(&registry);
    symlink(repository().join("plugins"), project.path("plugins")).unwrap();
    reader.run("wardian publish");
    project.write("main.tf", reader.file("hcl", "required_providers"));
    project.write("list.tf", reader.file("hcl", "rest_list"));
    project.write("wardian.toml", reader.file("toml", "secrets")).ok(["init"]);
    project.ok(["validate"]);
}

#[test]
fn web() {
    let (registry, project) = (Registry::start(), Project::new());
    publish(&registry, &["1.2.0"]);
    Reader::of("docs/web.md", &project).using(&registry).run("wardian search").says("Versions:");
}
