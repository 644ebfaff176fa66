use serde_json::json;
use wardian_tests::http_client::ask;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, Registry};

use super::{APP, NET, call, publish, repository};

#[test]
fn it_shows_locked_allowed_newest_and_marks_at_any_depth_despite_a_broken_root() {
    let registry = Registry::start();
    publish(&registry, NET, &["1.0.0"]);
    registry.publish_module(APP, "1.0.0", &[("main.tf", &call("net", NET, "~> 1.0.0"))]);
    let project = repository(&registry, &[("envs/dev/main.tf", &call("app", APP, "~> 1.0"))]);
    project.ok(["outdated", "--detailed-exitcode"]).says("Everything is up to date");

    publish(&registry, NET, &["1.0.1", "1.1.0", "2.0.0", "3.0.0-rc.1"]);
    let (app, net) = (registry.address(APP), registry.address(NET));
    registry.publisher.ok(["yank", &net, "--version=2.0.0", "--reason=Broken"]);
    registry.publisher.ok(["revoke", &app, "--version=1.0.0", "--reason=Leaks"]);
    registry.publisher.ok(["deprecate", &net, "--version=1.0.0", "--reason=Old"]);
    project.write("envs/bad/main.tf", "module {").write(".gitignore", "ignored\n");
    project.write("ignored/main.tf", "module {");
    (project.refuses(["outdated"]).says("In the root module envs/bad").never_says("ignored"))
        .says(format!("module.app.module.net {net} 1.0.0 1.0.1 1.1.0 1.0.0 is deprecated: Old"))
        .says("1.0.0 is revoked: Leaks");

    let run =
        project.run(["-chdir=envs/dev", "outdated", "--json", "--detailed-exitcode"]).exits(2);
    let expected = json!({
        "used_by": "module.app.module.net", "address": net, "locked": "1.0.0", "outdated": true,
        "newest_allowed": "1.0.1", "newest": "1.1.0", "deprecated": { "reason": "Old" },
    });
    assert_eq!(run.json()["roots"][0]["packages"][1], expected);
    Project::new().refuses(["outdated"]).says("No root module");
}

#[test]
fn two_hundred_roots_ask_once_for_each_package() {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0", "1.1.0"]);
    publish(&registry, NET, &["1.0.0"]);
    let (host, token) = (registry.host.clone(), registry.token.clone());
    let proxy = HttpServer::start(move |request| {
        let login = [("Authorization", &*format!("Bearer {token}"))];
        let answer = ask(&host, &format!("GET {}", request.target), &login, b"").unwrap();
        Reply::new(answer.status).header("content-type", "application/json").body(answer.body)
    });
    let main = call("app", APP, "1.0.0") + &call("net", NET, "1.0.0");
    let main = main.replace("$HOST", &proxy.address().to_string());
    let project = repository(&registry, &[("envs/0/main.tf", &main)]);
    for root in 1..200 {
        project.write(format!("envs/{root}/main.tf"), &main);
        project.write(format!("envs/{root}/wardian.lock"), project.read("envs/0/wardian.lock"));
    }
    let before = proxy.requests().len();
    assert_eq!(project.ok(["outdated"]).stdout.matches("1.1.0").count(), 200);
    let asked = Vec::from_iter(proxy.requests().drain(before..).map(|request| request.target));
    for package in [APP, NET] {
        assert_eq!(asked.iter().filter(|it| it.contains(package)).count(), 1, "{asked:?}");
    }
    assert!(asked.len() <= 4, "{asked:?}");
}
