//! Many roots, drift, following a branch, and the Ansible inventory.

mod drift;
mod inventory;
mod reconcile;
mod run;
mod whole_way;

use wardian_tests::Project;

const APPLY_ALL: [&str; 4] = ["run", "--all", "apply", "-auto-approve"];

/// A root with one object, and the output `name`.
fn root(input: &str) -> String {
    format!(
        "resource \"terraform_data\" \"it\" {{\n  input = {input}\n}}\n\
         output \"name\" {{\n  value = terraform_data.it.output\n}}\n"
    )
}

/// A root that passes on the output of the one beside it.
fn reader_of(other: &str) -> String {
    root("data.terraform_remote_state.other.outputs.name")
        + &format!(
            "data \"terraform_remote_state\" \"other\" {{\n  backend = \"local\"\n  \
             config = {{ path = \"../{other}/terraform.tfstate\" }}\n}}\n"
        )
}

fn repository(roots: &[(&str, &str)]) -> Project {
    let project = Project::new();
    for (dir, text) in roots {
        project.write(format!("{dir}/main.tf"), text);
    }
    project
}
