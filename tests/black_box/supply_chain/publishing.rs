use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use wardian_package::SigningKey;
use wardian_tests::{Project, Registry, Run, files_under};

use super::fixtures::{APP, calling_app, publish_app, saying};

fn publish(project: &Project, registry: &Registry, path: &str, name: &str) -> Run {
    project.run(["publish", path, &registry.address(name), "--version", "1.0.0"])
}

#[test]
fn secrets_and_ignored_files_are_left_out() {
    let registry = Registry::start();
    let author = &registry.publisher;
    let sent = [".gitignore", "files/run.sh", "main.tf", "modules/a/main.tf", "résumé 1.txt"];
    let left_out = [
        ".env",
        ".env.production",
        ".git/config",
        ".terraform/modules/x/main.tf",
        "build/output",
        "modules/a/secret.auto.tfvars",
        "prod.tfvars.json",
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "states/main.json.history/1.tfstate",
        "terraform.tfstate.d/dev/terraform.tfstate",
        "x.tfplan",
    ];
    for path in sent.iter().chain(&left_out) {
        author.write(path, "");
    }
    author.write("main.tf", saying("hello")).write(".gitignore", "build/\n");
    author.write("copied", registry.key().to_secret_text());
    fs::set_permissions(author.path("files/run.sh"), fs::Permissions::from_mode(0o700)).unwrap();
    let planner = Project::with_main(saying("secret"));
    planner.ok(["plan", &format!("-out={}", author.path("any-name").display())]);

    let run = publish(author, &registry, ".", APP).exits(0).says("\"any-name\" (a saved plan)");
    sent.iter().fold(run, Run::says);

    let project = registry.project(&calling_app("1.0.0"));
    project.ok(["init"]);
    let installed = project.path(".terraform/modules/app");
    let names: Vec<_> = files_under(&installed).into_keys().collect();
    assert_eq!(names, sent.map(std::path::PathBuf::from));
    assert_ne!(installed.join("files/run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn a_repositorys_ignore_rules_reach_its_modules_but_not_from_above_it() {
    let registry = Registry::start();
    let author = &registry.publisher;
    author.write(".gitignore", "*.txt\n").write("repo/.git/HEAD", "");
    author.write("repo/.gitignore", "*.log\n");
    for name in ["main.tf", "kept.txt", "debug.log"] {
        author.write(format!("repo/modules/app/{name}"), "");
    }
    let run = publish(author, &registry, "repo/modules/app", APP).exits(0);
    run.says("kept.txt").never_says("debug.log");
}

#[test]
fn a_version_can_be_repeated_but_not_changed() {
    let registry = Registry::start();
    let author = &registry.publisher;
    author.write("main.tf", saying("first"));
    publish(author, &registry, ".", APP).exits(0).says("Published");
    author.write("main.tf", saying("first"));
    publish(author, &registry, ".", "ACME/App/any").exits(0).says("already published");

    author.write("main.tf", saying("second"));
    publish(author, &registry, ".", APP).exits(1).says("acme/app/any 1.0.0 already exists");
    assert_eq!(registry.archives().len(), 1);
    let project = registry.project(&calling_app("1.0.0"));
    project.ok(["init"]);
    project.ok(["plan"]).says("first");
}

#[test]
fn a_module_that_could_not_be_used_is_refused() {
    let registry = Registry::start();
    let author = &registry.publisher;
    let call = |source| format!("module \"m\" {{\n  source = \"{source}\"\n}}\n");
    author.write("syntax/main.tf", "").write("syntax/sub/bad.tf", "\nlocals { a = }\n");
    author.write("escape/main.tf", call("../syntax"));
    author.write("missing/main.tf", call("./ignored")).write("missing/ignored/main.tf", "");
    author.write("missing/.gitignore", "ignored");
    author.write("empty/README.md", "").write("link/main.tf", "").write("sound/a.tf", "");
    author.write("large/main.tf", "");
    fs::File::create(author.path("large/big")).unwrap().set_len(257 << 20).unwrap();
    symlink("../syntax/main.tf", author.path("link/other.tf")).unwrap();
    for (dir, reason) in [
        ("syntax", "syntax/sub/bad.tf"),
        ("escape", "leaves the published directory"),
        ("missing", "\"./ignored\" has no configuration files"),
        ("empty", "no configuration files"),
        ("link", "\"other.tf\" is a link"),
        ("large", "\"big\" takes the files past the size limit of 256 MiB"),
        ("nowhere", "Cannot read nowhere"),
        ("sound/a.tf", "a module is a directory"),
    ] {
        publish(author, &registry, dir, APP).exits(1).says(reason);
    }
    for version in ["v1.0.0", "1.0", "1.0.0+build"] {
        let args = ["publish", "sound", &registry.address(APP), "--version", version];
        author.fails(args).says("not a release version");
    }
    assert!(registry.archives().is_empty());
}

#[test]
fn a_file_that_is_not_a_provider_component_is_refused() {
    let registry = Registry::start();
    for (name, bytes) in [
        ("text.wasm", &b"hello"[..]),
        ("core-module.wasm", b"\0asm\x01\0\0\0"),
        ("other-component.wasm", b"\0asm\x0d\0\x01\0"),
        ("broken-component.wasm", b"\0asm\x0d\0\x01\0\xff\xff"),
    ] {
        registry.publisher.write(name, bytes);
        let run = publish(&registry.publisher, &registry, name, "acme/notes");
        run.exits(1).says("Not a provider component").says(name);
    }
    assert!(registry.archives().is_empty());
}

#[test]
fn a_namespace_takes_only_its_own_keys() {
    let registry = Registry::start();
    publish_app(&registry, &["0.1.0"]);
    let colleague = registry.project(&saying("hello"));
    publish(&colleague, &registry, ".", APP).exits(1).says("wardian key generate");
    let key = colleague.ok(["key", "generate"]).stdout.trim().to_owned();
    publish(&colleague, &registry, ".", APP).exits(1).says(format!("{key} is not a signer"));
    assert_eq!(registry.archives().len(), 1);

    let acme = registry.address("acme");
    registry.publisher.ok(["key", "endorse", &acme, &key, "--name", "colleague"]);
    publish(&colleague, &registry, ".", APP).exits(0);
    registry.publisher.ok(["key", "retire", &acme, &key, "--reason", "Left"]);
    publish(&colleague, &registry, ".", "acme/other/any").exits(1).says("is retired");
}

#[test]
fn a_signing_key_is_private_and_never_replaced() {
    let project = Project::new();
    let public = project.ok(["key", "generate"]).stdout;
    project.fails(["key", "generate"]).says("already exists");
    assert_eq!(project.ok(["key", "show"]).stdout, public);
    let mode = project.home().join("signing.key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    let show_with =
        |text: &str| Run::of(project.command(["key", "show"]).env("WARDIAN_SIGNING_KEY", text));
    let ci = SigningKey::generate().unwrap();
    show_with(&ci.to_secret_text()).exits(0).says(ci.public().to_string());
    show_with("hunter2").exits(1).says("WARDIAN_SIGNING_KEY").never_says("hunter2");
}
