//! The `rest` provider manages a real Gitea.

use serde_json::json;
use wardian_tests::{Gitea, Project};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];
const EXPECT_NO_CHANGES: [&str; 2] = ["plan", "-detailed-exitcode"];

const MAIN: &str = r#"
resource "rest_object" "org" {
  path           = "/orgs"
  id_field       = "username"
  update_method  = "PATCH"
  merge_patch    = false
  replace_fields = ["username"]
  body           = { username = "acme", description = "First" }
}

resource "rest_object" "label" {
  for_each      = toset(["a", "b", "c", "d"])
  path          = "/orgs/${rest_object.org.id}/labels"
  update_method = "PATCH"
  body          = { name = each.key, color = "00aabb" }
}
"#;

const ADOPTING: &str = r#"
import {
  to = rest_object.repository
  id = "/repos/acme/site"
}

resource "rest_object" "repository" {
  path           = "/orgs/${rest_object.org.id}/repos"
  object_path    = "/repos/acme/{id}"
  id_field       = "name"
  update_method  = "PATCH"
  replace_fields = ["name"]
  body           = { name = "site", description = "Ours now", auto_init = false }
}
"#;

const LISTING: &str = r#"
data "rest_list" "by_page" {
  path = "/orgs/acme/labels"
  paging { style = "page" }
}

data "rest_list" "by_link" {
  path     = "/users/search"
  envelope = "data"
  query    = { limit = 2, page = 1 }
}

output "labels" { value = sort(data.rest_list.by_page.items[*].name) }
output "users" { value = sort(data.rest_list.by_link.items[*].login) }
"#;

#[test]
fn it_creates_repairs_updates_imports_lists_and_deletes() {
    let gitea = Gitea::start();
    let project = Project::with_rest(&gitea.url(), "/api/v1");
    let secret = format!("secrets.{:?} = {{ bearer = {{ file = \"token\" }} }}", gitea.url());
    project.write("wardian.toml", project.read("wardian.toml") + &secret);
    project.write("token", &gitea.token).write("main.tf", MAIN);
    project.ok(APPLY).says("5 added");
    project.ok(EXPECT_NO_CHANGES);

    let labels = gitea.ask("GET /orgs/acme/labels", "").1;
    let [changed, deleted] = [0, 1].map(|at| format!("/orgs/acme/labels/{}", labels[at]["id"]));
    assert_eq!(gitea.ask(&format!("PATCH {changed}"), r#"{"color":"ffffff"}"#).0, 200);
    assert_eq!(gitea.ask(&format!("DELETE {deleted}"), "").0, 204);
    project.edit("main.tf", "First", "Second").ok(APPLY).says("1 added, 2 changed, 0 destroyed");
    assert_eq!(gitea.ask(&format!("GET {changed}"), "").1["color"], "00aabb");
    assert_eq!(gitea.ask("GET /orgs/acme", "").1["description"], "Second");

    assert_eq!(gitea.ask("POST /orgs/acme/repos", r#"{"name":"site"}"#).0, 201);
    project.write("adopting.tf", ADOPTING).ok(APPLY).says("1 imported, 0 added, 1 changed");
    assert_eq!(gitea.ask("GET /repos/acme/site", "").1["description"], "Ours now");
    project.ok(EXPECT_NO_CHANGES);

    for name in ["u1", "u2"] {
        let email = format!("{name}@example.com");
        let user = json!({ "username": name, "email": email, "password": "test-password" });
        assert_eq!(gitea.ask("POST /admin/users", &user.to_string()).0, 201);
    }
    project.write("listing.tf", LISTING).ok(APPLY);
    let outputs = project.ok(["output", "-json"]).json();
    assert_eq!(outputs["labels"]["value"], json!(["a", "b", "c", "d"]));
    assert_eq!(outputs["users"]["value"], json!(["admin", "u1", "u2"]));

    project.ok(["destroy", "-auto-approve"]).says("6 destroyed");
    assert_eq!(gitea.ask("GET /orgs/acme", "").0, 404);
    assert!(!project.read("terraform.tfstate.backup").contains(&gitea.token));
}
