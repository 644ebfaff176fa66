use std::fs;

use wardian_package::{Manifest, Packed, Packer, SigningKey};
use wardian_tests::{Project, Registry};

use super::fixtures::{APP, Impostor, flip_a_byte, requiring_notes, signed};

const NOTE: &str = "resource \"notes_note\" \"a\" {\n  name = \"a\"\n  content = \"text\"\n}\n";

fn installed_notes() -> (Registry, Project) {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let project = registry.project(&(requiring_notes("~> 1.0") + NOTE));
    project.ok(["grant", &registry.address("acme/notes"), "--read=notes", "--write=notes"]);
    project.ok(["init"]);
    (registry, project)
}

fn installed_file(registry: &Registry, project: &Project, name: &str) -> std::path::PathBuf {
    project.path(format!(".terraform/components/{}/acme/notes/{name}", registry.host))
}

#[test]
fn a_missing_grant_prints_a_command_that_works() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0").says("Requests: read \"notes\", write \"notes\"");
    let project = registry.project(&(requiring_notes("~> 1.0") + NOTE));
    let refusal = project.refuses(["init"]).says("Missing grant").says("main.tf").stderr;
    let commands = refusal.lines().filter_map(|line| line.split_once("  wardian grant "));
    let commands: Vec<_> = commands.map(|(_, arguments)| format!("grant {arguments}")).collect();
    assert_eq!(commands.len(), 2, "{refusal}");
    for command in commands {
        project.ok(command.split(' '));
        project.ok(["init"]);
        project.ok(["plan"]).says("1 to add");
        // A grant that is taken away is missed at once.
        fs::remove_file(project.path("wardian.toml")).unwrap();
        project.refuses(["plan"]).says("wardian grant");
    }
    project.refuses(["grant", &registry.address(APP), "--requested"]).says("requests nothing");
    project.refuses(["grant", &registry.address("acme/notes")]).says("--requested");
}

#[test]
fn a_grant_takes_the_name_that_the_root_module_uses() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let project = registry.project(&requiring_notes("~> 1.0"));
    project.refuses(["grant", "nots", "--requested"]).says("does not use");
    project.ok(["grant", "notes", "--requested"]).says(registry.address("acme/notes"));
    project.ok(["init"]);
}

#[test]
fn requested_means_the_version_that_an_upgrade_stopped_at() {
    let (registry, project) = installed_notes();
    registry.publish_notes("1.1.0");
    fs::remove_file(project.path("wardian.toml")).unwrap();
    project.refuses(["init", "--upgrade"]).says("1.1.0 requests");
    project.ok(["grant", &registry.address("acme/notes"), "--requested"]).says("1.1.0 requests");
    project.ok(["init", "--upgrade"]).says("1.0.0 -> 1.1.0");
}

#[test]
fn one_version_must_meet_every_constraint() {
    let registry = Registry::start();
    for version in ["1.0.0", "1.5.0", "2.0.0"] {
        registry.publish_notes(version);
    }
    registry.publish_module(APP, "1.0.0", &[("main.tf", &requiring_notes("~> 1"))]);
    let call = "module \"app\" { source = \"$HOST/acme/app/any\" }\n";
    let project = registry.project(&(requiring_notes(">= 2.0") + call));
    let run = project.refuses(["init"]).says("No matching version");
    run.says("\">= 2.0\" from the root module").says("\"~> 1\" from module.app");

    project.edit("main.tf", ">= 2.0", ">= 1.0");
    project.ok(["grant", &registry.address("acme/notes"), "--requested"]);
    project.ok(["init"]).says("acme/notes 1.5.0");
}

#[test]
fn a_changed_byte_in_an_installed_provider_stops_plan_and_apply() {
    let (registry, project) = installed_notes();
    project.ok(["plan", "-out=saved"]);
    for name in ["provider.wasm", "manifest.json"] {
        flip_a_byte(&installed_file(&registry, &project, name), |length| length / 2);
        project.refuses(["plan"]).says(format!("{name} was changed"));
        project.refuses(["apply", "saved"]).says(format!("{name} was changed"));
        project.ok(["init"]).says("installed again");
    }
    project.ok(["apply", "saved"]);
}

#[test]
fn a_provider_stays_until_its_last_object_is_deleted() {
    let (registry, project) = installed_notes();
    project.ok(["apply", "-auto-approve"]);
    registry.publish_notes("2.0.0");
    project.write("main.tf", "");
    project.forget_packages();
    project.ok(["init", "--locked"]);
    project.ok(["init", "-backend=false"]).says("acme/notes 1.0.0");
    project.ok(["init", "--upgrade"]).says("acme/notes 1.0.0");
    project.ok(["apply", "-auto-approve"]).says("1 destroyed");
    assert!(!project.has("notes/a"));

    project.ok(["init"]);
    assert!(!project.read("wardian.lock").contains("notes"));
    assert!(!installed_file(&registry, &project, "provider.wasm").exists());
}

#[test]
fn a_manifest_must_say_what_its_component_says() {
    let (registry, honest) = installed_notes();
    let read = |name| fs::read(installed_file(&registry, &honest, name)).unwrap();
    let (manifest, component) =
        (Manifest::from_json(&read(Manifest::FILE)).unwrap(), read("provider.wasm"));
    assert_eq!(manifest.forces_replacement, ["notes_note.name"]);
    assert!(manifest.schema["resource_schemas"]["notes_note"].is_object());

    let (mut modest, mut schemaless) = (manifest.clone(), manifest.clone());
    modest.capabilities.write.clear();
    schemaless.schema.take();
    let impostor = Impostor::start();
    let project = impostor.project(&requiring_notes("1.0.0"));
    for (manifest, component, reason) in [
        (modest, &component[..], "but its component requests"),
        (schemaless, &component[..], "does not match its component's schema"),
        (manifest, &b"text"[..], "Invalid provider package"),
    ] {
        let files = [(Manifest::FILE, &*manifest.to_json()), (Manifest::COMPONENT_FILE, component)];
        let Packed { tree, archive } = Packer::pack_files(&files).unwrap();
        let envelope =
            signed("acme/notes", "1.0.0", tree.digest(), &SigningKey::generate().unwrap());
        impostor.offer("providers/acme/notes", "1.0.0", envelope, &archive);
        project.refuses(["init"]).says(reason);
    }
}

#[test]
fn a_stock_provider_that_is_nowhere_to_be_had_is_named_where_it_is_used() {
    let project = Project::with_main("resource \"unheard_thing\" \"a\" {}");
    project.write("../user/.tofurc", "provider_installation {}");
    project.refuses(["init"]).says("covers").says("hashicorp/unheard").says("main.tf");
    project.refuses(["plan"]).says("hashicorp/unheard is not locked").says("main.tf");
}
