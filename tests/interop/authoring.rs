//! Writing a provider as `docs/providers.md` says, with real toolchains, outside the workspace.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use wardian_tests::manual::Reader;
use wardian_tests::{Project, Registry, Run, binary, files_under, kept, repository};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// The pinned Rust, which has the WebAssembly target.
fn guest_toolchain() -> PathBuf {
    let version = fs::read_to_string(repository().join("plugins/rust-version")).unwrap();
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let bin = cache.join(format!("wardian/guest-rust-{}/bin", version.trim()));
    assert!(bin.exists(), "install the guest toolchain with `cargo xtask guest version`");
    bin
}

/// A shell with `wardian`, that Rust, and the user's settings for cargo.
fn shell(author: &Project, script: &str) -> Command {
    let (wardian, path) = (binary("wardian"), env::var_os("PATH").unwrap());
    let first = [guest_toolchain(), wardian.parent().unwrap().into()];
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let mut shell = author.program("sh");
    shell.args(["-ec", script]);
    shell.envs(env::vars().filter(|(name, _)| {
        let prefixes = ["CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTRIES_", "SSL_CERT_"];
        prefixes.iter().any(|prefix| name.starts_with(prefix))
    }));
    shell.env("PATH", env::join_paths(first.into_iter().chain(env::split_paths(&path))).unwrap());
    shell.env("CARGO_HOME", cargo_home.unwrap_or_else(|| env::home_dir().unwrap().join(".cargo")));
    shell.env("CARGO_TARGET_DIR", kept("wardian-guide-target"));
    shell
}

#[test]
fn the_guide_leads_from_nothing_to_an_applied_provider() {
    let (registry, author) = (Registry::start(), Project::new());
    let mut reader = Reader::of("docs/providers.md", &author).using(&registry);
    reader
        .set_like(&shell(&author, ""))
        .run("provider new")
        .says("1 passed")
        .never_says("warning:");

    let readme = author.read("provider-diary/README.md");
    let usage = readme.split_once("```hcl\n").unwrap().1.split_once("```").unwrap().0;
    let user = registry.project(&usage.replace("HOST/NAMESPACE", "$HOST/acme"));
    user.fails(["init"]).says("--read notes --write notes");
    user.ok(["grant", &registry.address("acme/diary"), "--requested"]);
    user.ok(["init"]);
    user.ok(APPLY);
    assert_eq!(user.read("notes/first.txt"), "Hello");
    user.ok(["plan", "-detailed-exitcode"]);
    user.ok(["destroy", "-auto-approve"]);
    assert!(!user.has("notes/first.txt"));
}

#[test]
fn the_readme_leads_to_a_published_provider() {
    let registry = Registry::start();
    let mut reader = Reader::of("README.md", &registry.publisher).skimming();
    // The guide's test builds a `diary` in the same target directory.
    reader.swap("127.0.0.1:8420", &registry.host).swap("diary", "journal");
    reader.set_like(&shell(&registry.publisher, "")).run("provider new").says("Published");
}

#[test]
fn the_packaged_sdk_builds_a_provider_outside_the_workspace() {
    let author = Project::new();
    let script = r#"
        cargo package --manifest-path "$CHECKOUT/Cargo.toml" --target-dir . --locked --no-verify \
          --allow-dirty -p wardian-sdk -p wardian-sdk-derive
        for archive in package/*.crate; do tar -xf "$archive"; done
        wardian provider new ledger
        rm -r provider-ledger/wardian-sdk"#;
    Run::of(shell(&author, script).env("CHECKOUT", repository())).exits(0);

    let version = env!("CARGO_PKG_VERSION");
    for file in ["wit/provider.wit", "LICENSE-MIT", "LICENSE-APACHE", "README.md"] {
        assert!(
            author
                .path(format!("wardian-sdk-{version}/{file}"))
                .symlink_metadata()
                .unwrap()
                .is_file()
        );
    }
    let from_packages = format!(
        r#""{version}"
        [patch.crates-io]
        wardian-sdk.path = "../wardian-sdk-{version}"
        wardian-sdk-derive.path = "../wardian-sdk-derive-{version}""#
    );
    author.edit("provider-ledger/Cargo.toml", r#"{ path = "wardian-sdk/sdk" }"#, &from_packages);
    Run::of(&mut shell(&author, "wardian -chdir=provider-ledger provider build")).exits(0);
    Registry::start().publish(&author.path("provider-ledger/ledger.wasm"), "acme/ledger", "1.0.0");
}

#[test]
fn a_toolchain_without_the_target_is_named_as_the_cause() {
    let author = Project::new();
    author.ok(["provider", "new", "diary"]);
    let bare =
        "#!/bin/sh\ncase $1 in --print=target-libdir) echo absent ;; *) rustc \"$@\" ;; esac";
    author.write("rustc", bare);
    fs::set_permissions(author.path("rustc"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut build = shell(&author, "wardian -chdir=provider-diary provider build");
    let run = Run::of(build.env("RUSTC", author.path("rustc")));
    run.exits(1).says("rustup target add wasm32-unknown-unknown");
}

/// No two builds have the same bytes, so one is kept for the compile cache to recognise.
fn python_component() -> PathBuf {
    let (example, wit) = (repository().join("examples/provider-python"), repository().join("wit"));
    let mut sources = files_under(&example);
    sources.retain(|path, _| path.extension().is_some_and(|it| it == "py" || it == "txt"));
    let mut key = DefaultHasher::new();
    (&sources, files_under(&wit)).hash(&mut key);
    let component = kept(&format!("memo-{:016x}.wasm", key.finish()));
    if !component.exists() {
        let author = Project::new();
        for (path, text) in &sources {
            author.write(path, text);
        }
        let mut build = author.program("componentize-py");
        build.arg("-d").arg(wit).args(["-w", "provider", "componentize", "provider", "-o"]);
        let aside = component.with_extension("part");
        Run::of(build.arg(&aside)).exits(0);
        fs::rename(aside, &component).unwrap();
    }
    component
}

#[test]
fn a_provider_in_python_needs_only_the_wit() {
    let registry = Registry::start();
    registry.publish(&python_component(), "acme/memo", "1.0.0");
    let project = registry.project(
        r#"terraform {
             required_providers {
               memo = { source = "$HOST/acme/memo" }
             }
           }
           resource "terraform_data" "later" { input = "Zoë" }
           resource "memo_file" "a" {
             name = "a.txt"
             text = "Hello, ${terraform_data.later.output}"
           }
           output "author" { value = memo_file.a.author }"#,
    );
    project.ok(["grant", &registry.address("acme/memo"), "--requested"]);
    project.ok(["init"]);
    Run::of(project.command(APPLY).env("MEMO_AUTHOR", "Ops")).exits(0).says(r#"author = "Ops""#);
    assert_eq!(project.read("memos/a.txt"), "Hello, Zoë");

    project.write("memos/a.txt", "Drifted").ok(APPLY).says("0 added, 1 changed");
    project.edit("main.tf", "a.txt", "b.txt").ok(APPLY).says("1 added, 0 changed, 1 destroyed");
    assert_eq!(
        (project.has("memos/a.txt"), project.read("memos/b.txt")),
        (false, "Hello, Zoë".into())
    );
    project
        .edit("main.tf", "b.txt", "b.tf")
        .fails(APPLY)
        .says("no write grant covers configuration");
}

/// Runs `wardian` on a terminal, at which `typed` is typed.
fn on_terminal(project: &Project, argument: &str, typed: &str) -> Run {
    let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut python = project.program("python3");
    python.args(["-c", spawn]).arg(binary("wardian")).args([argument, "-no-color"]);
    Run::with_input(&mut python, typed)
}

#[test]
fn on_a_terminal_init_shows_the_request_and_asks() {
    let registry = Registry::start();
    registry.publish_notes("1.0.0");
    let project = registry.project(
        r#"terraform {
             required_providers {
               notes = { source = "$HOST/acme/notes" }
             }
           }"#,
    );
    on_terminal(&project, "init", "y\n").exits(1).says(r#"- write "notes""#).says("wardian grant");
    assert!(!project.has("wardian.toml") && !project.has("wardian.lock"));
    on_terminal(&project, "init", "yes\n").exits(0).says("successfully initialized");
    project.ok(["init", "--locked"]);
}
