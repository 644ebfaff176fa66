//! `show --markdown`

use super::*;
use crate::bumps::assert_in_order;

#[test]
fn a_comment_has_risks_first_no_secrets_and_no_live_text() {
    let project = project("");
    project.write("old.tf", "resource \"terraform_data\" \"old\" {}").ok(APPLY_NOW);
    let hostile = r#"resource "terraform_data" "new" {
      for_each = toset(["@all `x` </details>"])
      input    = "```\n/merge\nfixes #1\n"
    }
    output "password" {
      value     = var.password
      sensitive = true
    }"#;
    let settings = Approver::new().entry("lead", "a") + &required("{ count = 1 }") + POLICIES;
    project.write("old.tf", hostile).write("wardian.toml", settings);
    project.fails(["plan", "-out=saved", "-var=round=1"]);
    let comment = project.ok(["show", "--markdown", "saved"]).stdout;
    assert_in_order(
        &comment,
        &[
            "1 to replace, 1 to delete, 1 to create",
            "**denied** by `main.deny`",
            "**replace** `terraform_data.db`: forced by `triggers_replace`",
            "**delete** `terraform_data.old`",
            "requires 1 approval, and has none",
            "<details><summary>To replace (1)",
            "(sensitive value)",
            "<details><summary>To create (1)",
            "<details><summary>Outputs",
        ],
    );
    for absent in [SECRET, "@all", "#1", "\n/merge"] {
        assert!(!comment.contains(absent), "{absent} in {comment}");
    }
    assert_eq!(comment.matches("```").count(), 8, "{comment}");
    project.fails(["show", "--markdown"]).says("needs a saved plan");
}

#[test]
fn a_comment_on_a_large_plan_fits_a_forge() {
    let project = Project::with_main("resource \"terraform_data\" \"many\" { count = 1000 }");
    project.ok(PLAN);
    let comment = project.ok(["show", "--markdown", "saved"]).says("more did not fit").stdout;
    assert!(comment.len() < 65_536 && comment.contains("1000 to create"), "{}", comment.len());
}
