//! The real AWS provider, confined, against moto.

use serde_json::Value;
use wardian_tests::AwsProject;

use crate::show_json::differences;

/// Saves a plan as `CLIENT.plan`, and gives its changes.
fn plan(aws: &AwsProject, client: &str) -> Value {
    let file = format!("{client}.plan");
    aws.ok(client, &["plan", "-out", &file]);
    let shown = aws.ok(client, &["show", "-json", &file]).stdout;
    let shown = shown.replace("registry.opentofu.org", "registry.terraform.io");
    let mut shown: Value = serde_json::from_str(&shown).unwrap();
    for change in shown["resource_changes"].as_array_mut().unwrap() {
        // The provider lists these in a random order.
        if let Some(Value::Array(paths)) = change["change"].get_mut("replace_paths") {
            paths.sort_by_key(Value::to_string);
        }
    }
    ["resource_changes", "output_changes"].map(|key| (key, shown[key].take())).into_iter().collect()
}

/// Both clients plan the same from the state as it is. Gives the addresses that would change.
#[track_caller]
fn plan_with_both(aws: &AwsProject) -> Vec<String> {
    let (mut ours, mut found) = (plan(aws, "wardian"), Vec::new());
    let changes = ours["resource_changes"].as_array_mut().unwrap();
    // OpenTofu does not know of identities.
    for change in changes.iter_mut().map(|it| it["change"].as_object_mut().unwrap()) {
        change.retain(|key, _| !key.ends_with("_identity"));
    }
    let changing = changes.iter().filter(|it| it["change"]["actions"][0] != "no-op");
    let changing = changing.map(|it| it["address"].as_str().unwrap().to_owned()).collect();
    differences(&ours, &plan(aws, "tofu"), "", &mut found);
    assert!(found.is_empty(), "{}", found.join("\n"));
    changing
}

fn is_only_eks(addresses: &[String]) -> bool {
    addresses.iter().all(|address| address.starts_with("module.cluster."))
}

#[test]
fn the_example_is_planned_as_by_tofu_and_each_carries_on_from_the_other() {
    let aws = AwsProject::example();
    aws.ok("tofu", &["init"]);
    assert_eq!(plan_with_both(&aws).len(), 27);
    aws.ok("wardian", &["apply", "wardian.plan"])
        .says("26 added")
        .says(r#"bucket = "wardian-example-artifacts""#);

    // Moto reads some of a cluster's fields back wrongly.
    let leftovers = plan_with_both(&aws);
    assert!(is_only_eks(&leftovers), "{leftovers:?}");

    aws.project.edit("main.tf", "port = 443", "port = 6443");
    aws.ok("tofu", &["apply", "-auto-approve", "-target=module.api_access"]).says("1 changed");
    aws.ok("wardian", &["plan", "-detailed-exitcode", "-exclude=module.cluster"]);
    aws.ok("wardian", &["destroy", "-auto-approve"]).says("26 destroyed");
    assert_eq!(aws.ok("wardian", &["state", "list"]).stdout, "");

    aws.project.write("main.tf", FEATURES);
    exercise_newer_features(&aws);
}

const FEATURES: &str = r#"
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
ephemeral "aws_secretsmanager_random_password" "new" {
  password_length = 21
}
resource "aws_ssm_parameter" "password" {
  name             = "password"
  type             = "SecureString"
  value_wo         = ephemeral.aws_secretsmanager_random_password.new.random_password
  value_wo_version = 1
}
data "aws_ssm_parameter" "password" {
  name       = aws_ssm_parameter.password.name
  depends_on = [aws_ssm_parameter.password]
}
resource "aws_cloudwatch_log_group" "logs" {
  name = "logs"
}
output "length" {
  value = nonsensitive(length(data.aws_ssm_parameter.password.value))
}
"#;

/// In the same project, since installing the provider takes seconds.
fn exercise_newer_features(aws: &AwsProject) {
    aws.ok("wardian", &["init"]);
    aws.ok("wardian", &["apply", "-auto-approve"]).says("length = 21");
    let mut state = aws.project.state();
    let resources = state["resources"].as_array_mut().unwrap();
    let parameter = resources.last().map(|it| &it["instances"][0]).unwrap();
    assert_eq!(parameter["attributes"].get("value_wo"), Some(&Value::Null));
    assert_eq!(parameter["identity"]["name"], "password");

    aws.ok("wardian", &["state", "rm", "aws_cloudwatch_log_group.logs"]);
    let import =
        "import {\n to = aws_cloudwatch_log_group.logs\n identity = { name = \"logs\" }\n}";
    aws.project.write("import.tf", import);
    aws.ok("wardian", &["apply", "-auto-approve"]).says("1 imported, 0 added, 0 changed");

    // No blocks leave the group's rules alone, where an empty list would remove them.
    let rules = "dynamic \"ingress\" {\n for_each = []\n content {}\n}";
    aws.project.write("group.tf", format!("resource \"aws_security_group\" \"a\" {{\n{rules}\n}}"));
    aws.ok("wardian", &["plan"]).says("ingress = (known after apply)");

    aws.project.write("old.tf", "resource \"aws_s3_bucket\" \"old\" { acl = \"private\" }");
    aws.ok("wardian", &["validate"]).says("Warning: Argument is deprecated").says("old.tf");
}
