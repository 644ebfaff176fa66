use serde_json::json;
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Paused, Project, Run, files_under};

use super::{APPLY_ALL, repository, root};

const SITE: &str = r#"resource "local_file" "page" {
  filename = "page.txt"
  content  = "hunter2"
}
resource "terraform_data" "follower" {
  input = local_file.page.id
}
"#;

#[test]
fn outside_changes_are_told_from_unapplied_ones_and_nothing_is_written() {
    let project =
        repository(&[("app", &root("\"old-value\"")), ("quiet", &root("1")), ("site", SITE)]);
    project.ok(APPLY_ALL);
    project.write("wardian.toml", "[[policies]]\nsource = \"./policy\"\n");
    project.write("policy/all.rego", "package p\n\ndeny contains \"no\" if true\n");
    project.ok(["drift"]).says("No drift. 3 roots checked");

    project.write("site/page.txt", "defaced").write("app/main.tf", root("\"new-value\""));
    project.write("site/more.tf", "resource \"terraform_data\" \"new\" {}");
    let before = files_under(&project.dir());
    let report = project.run(["drift", "--json"]).exits(2).never_says("-value").json();
    assert_eq!(before, files_under(&project.dir()));
    let roots = report["roots"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(roots.iter().map(|it| &it["status"])),
        ["not_applied", "clean", "drifted"]
    );
    let one = |action, address| json!({ "action": action, "address": address, "attributes": [] });
    assert_eq!(roots[0]["not_applied"][0]["attributes"], json!(["input", "output"]));
    assert_eq!(roots[2]["changed_outside"], json!([one("deleted", "local_file.page")]));
    assert_eq!(roots[2]["not_applied"], json!([one("create", "terraform_data.new")]));
    assert_eq!(roots[2]["repairs"][1]["address"], "terraform_data.follower");
    project.ok(["drift", "quiet"]).says("1 root checked");
}

#[test]
fn it_needs_no_lock() {
    let project = Project::with_main(root("1"));
    let _applying = Paused::at_prompt(&mut project.command(["apply"]));
    project.run(["drift"]).exits(2).says("create terraform_data.it");
}

#[test]
fn a_webhook_hears_of_drift_and_failures_but_of_no_value() {
    let project = repository(&[("site", SITE)]);
    let slack =
        HttpServer::start(|request| Reply::new(if request.target == "/gone" { 404 } else { 200 }));
    let drift = |path: &str| {
        let mut command = project.command(["drift", "--webhook-env", "HOOK"]);
        Run::of(command.env("HOOK", slack.url() + path)).never_says(path)
    };
    project.ok(APPLY_ALL);
    drift("/T0/key").exits(0);
    assert!(slack.requests().is_empty());
    project.write("site/page.txt", "defaced");
    drift("/gone").exits(1).says("deleted local_file.page").says("404");
    project.write("broken/main.tf", root("tonumber(\"hunter2\")"));
    drift("/T0/key").exits(1).says("[broken]").says("1 changed outside");
    let text = slack.requests()[1].text();
    assert!(
        text.contains("deleted local_file.page") && text.contains("broken: could not"),
        "{text}"
    );
    assert!(!text.contains("hunter2") && !text.contains("defaced"), "{text}");
    project.refuses(["drift", "--webhook-env", "HOOK"]).says("HOOK is not set");
}
