//! One change, from its publication to its repair.

use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Registry, Run};

use super::reconcile::Followed;
use crate::approvals::Approver;

const PACKAGE: &str = "acme/server/any";
const MAIN: &str = r#"variable "page" {}
module "server" {
  source  = "$HOST/acme/server/any"
  version = "1.0.0"
}
resource "local_file" "page" {
  filename = var.page
  content  = "size ${module.server.size}"
}
"#;
const POLICY: &str = r#"package sizes

deny contains sprintf("%s is too large.", [it.address]) if {
  some it in input.resource_changes
  it.change.after.input > 5
}
"#;
const GATES: &str = "approvals.required = [{ count = 2 }]\n[[policies]]\nsource = \"./policy\"\n";
const EXCEPTION: &str = r#"[[exceptions]]
rule = "sizes"
address = "module.server"
owner = "web"
ticket = "OPS-1"
expires = 2999-01-01
"#;

#[test]
fn publish_bump_policy_exception_approvals_apply_drift_and_reconcile() {
    let registry = Registry::start();
    let publish = |version, size| {
        let main = format!(
            "resource \"terraform_data\" \"it\" {{ input = {size} }}\noutput \"size\" {{ value = {size} }}\n"
        );
        registry.publish_module(PACKAGE, version, &[("main.tf", &main)]).exits(0);
    };
    publish("1.0.0", 2);
    let (followed, approvers) =
        (Followed::new(Default::default()), [Approver::new(), Approver::new()]);
    let (project, page) = (&followed.0, "../page.txt");
    let people = approvers[0].entry("first", "web") + &approvers[1].entry("second", "security");
    registry.login(project);
    followed.write("app", &registry.fill(MAIN)).write("policy/sizes.rego", POLICY);
    project.write(
        "app/terraform.tfvars",
        format!("page = {:?}", project.home().with_file_name("page.txt")),
    );
    project.write("wardian.toml", people + GATES);
    let (plan, apply) =
        (["-chdir=app", "plan", "-out=../../saved"], ["-chdir=app", "apply", "../../saved"]);
    project.ok(["run", "--all", "init"]);
    project.commit(&[]).ok(plan);

    publish("1.1.0", 9);
    project.ok(["bump"]).says("1.1.0");
    project.ok(["run", "--all", "init", "--locked"]);
    project.fails(plan).says("module.server.terraform_data.it is too large.");
    project.write("wardian.toml", project.read("wardian.toml") + EXCEPTION);
    project.commit(&[]).ok(plan).says("OPS-1");

    for approver in &approvers {
        project.fails(apply).says("lacks approvals");
        let mut approve = project.command(["-chdir=app", "approve", "../../saved"]);
        Run::with_input(approve.env("WARDIAN_HOME", approver.user.home()), "yes\n").exits(0);
    }
    project.ok(apply);
    assert_eq!(project.read(page), "size 9");
    followed.once(&[]).exits(0).says("in sync.");

    project.write(page, "defaced");
    let slack = HttpServer::start(|_| Reply::new(200));
    let drift =
        || Run::of(project.command(["drift", "--webhook-env=HOOK"]).env("HOOK", slack.url()));
    drift().exits(2);
    assert!(slack.requests()[0].text().contains("deleted local_file.page"));

    for approver in &approvers {
        followed.once(&[]).exits(2).says("requires 2 approvals");
        followed.approve(approver, None);
    }
    followed.once(&[]).exits(0).says("app: applied");
    assert_eq!(project.read(page), "size 9");
    drift().exits(0);
    let history = project.ok(["-chdir=app", "history"]);
    assert_eq!(history.stdout.matches("first, second").count(), 2, "{history}");
}
