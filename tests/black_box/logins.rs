//! How `wardian` gets a token: through the browser, or by trading a CI job's identity.

use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Login, Platform, Project, Registry, Run, Visitor, files_under};

use crate::api::support::member;

const ROOT: &str = r#"module "app" { source = "$HOST/acme/app/any" }"#;

#[test]
fn login_goes_through_the_browser() {
    let registry = Registry::start();
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", "")]);
    let ada = member(&registry, "ada", "acme", "publisher");
    let project = Project::with_main(registry.fill(ROOT));
    let log_in = |decision| {
        let login = Login::start(project.command(["login", &registry.host]));
        let mut browser = Visitor::default();
        let page = browser.open(login.page.as_str());
        let page =
            browser.submit(&page, "password", &[("token", &ada)]).shows(200, "wardian login");
        let back = browser.post(&page, "Allow", &[("decision", decision), ("role", "publisher")]);
        let stray = back.location().unwrap().as_str().replace("state=", "state=other");
        browser.open(&stray).shows(400, "not the login");
        browser.follow(back).shows(200, "Close this tab");
        login.finish()
    };
    log_in("deny").exits(1).says("denied in the browser");
    project.fails(["init"]).says("Not logged in");
    log_in("allow").exits(0).says("as ada (role: publisher)").never_says("wardian_");
    project.ok(["init"]);
    project.fails(["login", &registry.host, "-input=false"]).says("--token-stdin");
}

#[test]
fn login_takes_a_url_and_logout_forgets_the_token() {
    let registry = Registry::start();
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", "")]);
    let project = Project::with_main(registry.fill(ROOT));
    let url = format!("http://{}/", registry.host);
    Run::with_input(&mut project.command(["login", &url, "--token-stdin"]), &registry.token)
        .exits(0);
    project.ok(["init"]);
    project.ok(["logout", &registry.host]).says("Logged out");
    project.fails(["init", "--upgrade"]).says("Not logged in");
    project.ok(["logout", &url]).says("no token");
}

/// A registry whose namespace `acme` lets the tags of `acme/modules` publish.
fn trusting(name: &str, platform: &Platform) -> Registry {
    let registry = Registry::start_with(&[&format!("--ci-issuer={name}={}", platform.url())]);
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", "")]);
    let jobs = ["--issuer", name, "--repository=acme/modules", "--ref=refs/tags/*"];
    let namespace = registry.address("acme");
    let add = ["identity", "add", &namespace, "release", "--role=publisher"];
    registry.publisher.ok(add.into_iter().chain(jobs));
    registry
}

fn publish(registry: &Registry, job: &Project) -> Command {
    job.write("module/main.tf", "# New\n");
    let address = registry.address("acme/app/any");
    let mut command = job.command(["publish", "module", &address, "--version=1.0.1"]);
    let key = std::fs::read_to_string(registry.publisher.home().join("signing.key")).unwrap();
    command.env("WARDIAN_SIGNING_KEY", key);
    command
}

#[test]
fn a_github_job_publishes_and_installs_with_no_stored_token() {
    let github = Platform::start();
    let registry = trusting("github", &github);
    let (job, namespace) = (Project::with_main(registry.fill(ROOT)), registry.address("acme"));
    let in_job = |mut command: Command| Run::of(command.envs(github.github_variables()));
    let asked =
        || github.server.requests().iter().filter(|it| it.target.starts_with("/token")).count();

    Run::of(job.command(["init"]).env("GITHUB_ACTIONS", "true")).exits(1).says("id-token: write");
    in_job(publish(&registry, &job)).exits(0);
    in_job(job.command(["init"])).exits(0).says("1.0.1");
    assert_eq!(asked(), 2);
    assert!(!job.home().join("credentials").exists());

    let printed = in_job(job.command(["identity", "token", &registry.host])).exits(0).stdout;
    let (status, _) = registry.replica(0).call(printed.trim(), "GET /api/v1/whoami", Value::Null);
    assert_eq!(status, 200);

    registry.publisher.ok(["identity", "list", &namespace]).says("repository id 42");
    registry.publisher.ok(["identity", "remove", &namespace, "release"]);
    in_job(job.command(["init"])).exits(1).says("no namespace trusts acme/modules (id 42)");

    // Neither a stored token nor a public namespace has any use for the job's identity.
    let before = asked();
    in_job(registry.project(ROOT).command(["init"])).exits(0);
    registry.publisher.ok(["namespace", "make-public", &namespace]);
    in_job(job.command(["init"])).exits(0);
    assert_eq!(asked(), before);
}

#[test]
fn a_gitlab_job_runs_many_commands_on_its_one_identity_token() {
    let gitlab = Platform::start();
    let registry = trusting("gitlab", &gitlab);
    let identity = gitlab.token(&format!("https://{}", registry.host), json!({}));
    let in_job = |mut command: Command| Run::of(command.env("WARDIAN_ID_TOKEN", &identity));
    let job = Project::with_main(registry.fill(ROOT));

    let print = || in_job(job.command(["identity", "token", &registry.host])).exits(0).stdout;
    let tokens =
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(print)).map(|it| it.join().unwrap()));
    assert!(tokens.iter().all(|token| *token == tokens[0]));
    in_job(publish(&registry, &job)).exits(0);
    in_job(job.command(["init"])).exits(0).says("1.0.1");

    // The next job on this runner finds nothing that it can use.
    for bytes in files_under(&job.home()).values() {
        let text = String::from_utf8_lossy(bytes);
        assert!(!text.contains(tokens[0].trim()) && !text.contains(&identity));
    }
    job.fails(["init"]).says("Not logged in");
    let elsewhere = Project::with_main(registry.fill(ROOT));
    in_job(elsewhere.command(["init"])).exits(1).says("used already").never_says(&identity);

    let other = HttpServer::start(|request| match request.target.as_str() {
        "/.well-known/terraform.json" => Reply::new(200).body(r#"{"wardian.v1": "/api/v1/"}"#),
        _ => Reply::new(401),
    });
    let lured = Project::with_main(ROOT.replace("$HOST", &other.address().to_string()));
    in_job(lured.command(["init"])).exits(1).says(format!("audience https://{}", other.address()));
    for request in other.requests() {
        assert!(request.method == "GET" && request.header("authorization").is_none());
    }
}

#[test]
fn a_job_shows_its_identity_to_a_mirror_only_if_that_is_a_wardian_registry() {
    let github = Platform::start();
    let registry = trusting("github", &github);
    let stock = HttpServer::start(|request| match request.target.as_str() {
        "/.well-known/terraform.json" => Reply::new(200).body("{}"),
        _ => Reply::new(401),
    });
    let source = format!("{}/acme/dns", stock.address());
    let job = Project::with_main(format!(
        "terraform {{\n required_providers {{\n dns = {{ source = {source:?} }}\n }}\n}}"
    ));
    let init_through = |mirror: &str| {
        let mirror = format!("network_mirror {{ url = \"http://{mirror}/v1/mirror/providers/\" }}");
        job.write("cli.tfrc", format!("provider_installation {{ {mirror} }}"));
        let mut init = job.command(["init"]);
        Run::of(init.env("TF_CLI_CONFIG_FILE", "cli.tfrc").envs(github.github_variables()))
    };
    init_through(&stock.address().to_string()).exits(1).says("Not logged in");
    assert_eq!(github.server.connections(), 0);
    // The mirror lets the job in, and has no such provider.
    init_through(&registry.host).exits(1).never_says("Not logged in");
    registry.publisher.ok(["audit", &registry.host]).says("identity.use");
}

#[test]
fn a_chosen_cli_configuration_that_does_not_exist_is_empty() {
    let registry = Registry::start();
    let project = Project::with_main(registry.fill(ROOT));
    let init = |file| Run::of(project.command(["init"]).env("TF_CLI_CONFIG_FILE", file));
    project.write("broken.tfrc", "credentials {");
    init("broken.tfrc").exits(1).says("Invalid CLI configuration");
    init("absent.tfrc").exits(1).says("Not logged in").never_says("absent.tfrc");
}
