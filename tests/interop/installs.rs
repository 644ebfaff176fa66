//! What `get` and `vendor` leave for stock clients, and archives on a real S3 server.

use std::path::Path;
use std::{env, fs};

use rustix::process::Signal;
use wardian_tests::http_client::ask;
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::{Gitea, Moto, Project, Registry, Run};

fn stock(project: &Project, program: &str, args: &[&str]) -> Run {
    let mut command = project.program(program);
    Run::of(command.args(args).arg("-no-color").env("CHECKPOINT_DISABLE", "1")).exits(0)
}

#[test]
fn stock_clients_use_what_get_installed_with_no_request() {
    let (mut registry, site, repository) = (Registry::start(), Site::start(), Project::new());
    repository.write("sub/main.tf", calling("said", "../local", ""));
    repository.write("local/main.tf", saying("git")).commit(&["v1.0.0"]);
    let to_git = calling("said", &repository.git_source("//sub?ref=v1.0.0"), "");
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &to_git)]);
    let web = site.file("/a.tgz", tarball("top/main.tf", &saying("web")));
    let listed = site.list("acme/app/any", &[("1.0.0", "/a.tgz//top")]);
    let calls = calling("a", "$HOST/Acme/app/any", "version = \"~> 1.0\"")
        + &calling("b", &format!("{web}//top"), "")
        + &calling("c", &listed, "");
    let project = registry.project(&calls);
    let run = format!("run \"r\" {{\n  module {{ source = \"{listed}\" }}\n}}\n");
    project.write("tests/main.tftest.hcl", run);
    project.ok(["get"]);
    registry.stop(Signal::TERM);
    drop(repository);
    let requests = site.server.requests().len();
    for program in ["tofu", "terraform"] {
        stock(&project, program, &["init"]).never_says("Downloading");
        project.ok(["verify"]);
        stock(&project, program, &["plan"])
            .says("a = \"git\"")
            .says("b = \"web\"")
            .says("c = \"web\"");
    }
    assert_eq!(site.server.requests().len(), requests);
}

#[test]
fn a_vendored_project_serves_tofu_and_wardian_with_the_registry_stopped() {
    let mut registry = Registry::start();
    let module = saying("signed") + "resource \"null_resource\" \"a\" {}\n";
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &module)]);
    let project = registry.project(&calling("app", "$HOST/acme/app/any", ""));
    project.write("wardian.toml", "[providers.\"hashicorp/null\"]\nbuiltin = false\n");
    let mirror = env::var_os("TF_CLI_CONFIG_FILE").expect("source .ci/peers.sh first");
    Run::of(project.command(["vendor"]).env("TF_CLI_CONFIG_FILE", mirror)).exits(0);
    registry.stop(Signal::TERM);

    project.forget_packages().ok(["init", "--offline", "--locked"]);
    project.forget_packages();
    fs::create_dir_all(project.path(".terraform/modules")).unwrap();
    project.write(
        ".terraform/modules/modules.json",
        project.read("wardian-vendor/modules/modules.json"),
    );
    stock(&project, "tofu", &["init", "-plugin-dir=wardian-vendor/providers"]);
    stock(&project, "tofu", &["apply", "-auto-approve"]).says("app = \"signed\"");
}

#[test]
fn an_archive_comes_from_an_s3_bucket() {
    let moto = Moto::start();
    let host = moto.host();
    for (path, body) in [("", Vec::new()), ("/app/v1.tgz", tarball("main.tf", &saying("hello")))] {
        let kind = [("Content-Type", "application/octet-stream")];
        let answer = ask(&host, &format!("PUT /modules{path}"), &kind, &body).unwrap();
        assert_eq!(answer.status, 200, "{}", answer.text());
    }
    let source = format!("s3::http://{host}/modules/app/v1.tgz");
    let project = Project::with_main(calling("app", &source, ""));
    Run::of(project.command(["init"]).envs(moto.environment())).exits(0).says(&source);
    project.ok(["apply", "-auto-approve"]).says("app = \"hello\"");
    project.edit("main.tf", "v1.tgz", "v2.tgz");
    Run::of(project.command(["init"]).envs(moto.environment())).exits(1).says("NoSuchKey");
}

#[test]
fn a_private_repository_installs_over_http_and_over_ssh() {
    let (gitea, repository) = (Gitea::start(), Project::tagged(&["v1.0.0", "v1.1.0"]));
    assert_eq!(gitea.ask("POST /user/repos", r#"{"name": "net", "private": true}"#).0, 201);
    let anonymous = format!("{}/admin/net.git", gitea.url());
    let with_token = anonymous.replace("://", &format!("://admin:{}@", gitea.token()));
    repository.git(["push", "--tags", &with_token]);

    let project = Project::with_main(calling("a", &format!("git::{anonymous}?ref=v1.0.0"), ""));
    project.refuses(["init"]).says("net.git");
    let over_ssh = format!("git::ssh://git@forge.test{}?ref=v1.0.0", repository.dir().display());
    let calls = calling("a", &format!("git::{with_token}"), "version = \"~> 1.0\"");
    project.write("main.tf", calls + &calling("b", &over_ssh, ""));
    // Stands in for ssh by running the remote command here.
    let ssh = "f() { for last; do :; done; sh -c \"$last\"; }; f";
    Run::of(project.command(["init"]).env("GIT_SSH_COMMAND", ssh))
        .exits(0)
        .never_says(gitea.token());
    assert!(!project.read("wardian.lock").contains(gitea.token()));
    project.ok(["plan"]).says("a = \"v1.1.0\"").says("b = \"v1.0.0\"");
}

#[test]
fn the_sbom_of_every_kind_of_dependency_fits_the_cyclonedx_schema() {
    let (registry, site, repository) = (Registry::start(), Site::start(), Project::new());
    repository.write("main.tf", saying("git")).commit(&["vpc/v1.0.0+build.7"]);
    repository.git(["branch", "topic/é"]);
    registry.publish_module("acme/app/any", "1.0.0-rc.1", &[("main.tf", &saying("signed"))]);
    registry.publish_notes("1.0.0");
    let archive = || tarball("main.tf", &saying("web"));
    site.file("/odd%20[1]|%5E.tgz", archive());
    let sources = [
        repository.git_source("?ref=vpc/v1.0.0+build.7"),
        repository.git_source("?ref=topic/é"),
        site.file("/a@1.tgz", archive()),
        format!("http://{}/odd [1]|^.tgz", site.host()),
        site.list("acme/app/any", &[("1.0.0", "/a@1.tgz")]),
        repository.write("../é x/main.tf", saying("disk")).path("../é x").display().to_string(),
    ];
    let calls = sources.iter().enumerate().map(|(at, it)| calling(&format!("m{at}"), it, ""));
    let needs = "terraform {\nrequired_providers {\nnotes = { source = \"$HOST/acme/notes\" }\n}\n}\n\
                 resource \"null_resource\" \"a\" {}\nresource \"random_pet\" \"a\" {}\n";
    let signed = calling("signed", "$HOST/acme/app/any", "version = \"1.0.0-rc.1\"");
    let project = registry.project(&(String::from_iter(calls) + &signed + needs));
    project.write("wardian.toml", "[providers.\"hashicorp/null\"]\nbuiltin = false\n");
    let peers = env::var_os("TF_CLI_CONFIG_FILE").expect("source .ci/peers.sh first");
    let mirror = Path::new(&peers).with_file_name("plugins");
    project.ok(["grant", &registry.address("acme/notes"), "--requested"]);
    Run::of(project.command(["init", "-plugin-dir"]).arg(mirror)).exits(0).says("null 3.3.0");

    let validate = |sbom: &str| {
        let mut node = project.program("node");
        node.env("NODE_PATH", env::var_os("NODE_PATH").unwrap_or_default());
        Run::with_input(
            node.arg(wardian_tests::repository().join("tests/fixtures/validate-sbom.mjs")),
            sbom,
        )
    };
    let sbom = project.ok(["sbom"]);
    assert_eq!(sbom.json()["components"].as_array().unwrap().len(), 10);
    validate(&sbom.stdout).exits(0);
    validate(&sbom.stdout.replace("SHA-256", "SHA256")).exits(1);
    validate(&Project::with_main("").ok(["sbom"]).stdout).exits(0);
}
