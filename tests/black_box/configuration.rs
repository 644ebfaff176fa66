//! Loading a configuration and its inputs, where the recorded scenarios do not reach.

use wardian_tests::Project;

#[test]
fn a_saved_plan_keeps_the_module_that_a_variable_chose() {
    let project = Project::with_main(
        r#"
variable "site" {}
module "site" { source = "./${var.site}" }
output "name" { value = module.site.name }"#,
    );
    project.write("east/main.tofu", r#"output "name" { value = "east" }"#);
    project.write("east/main.tf", "hidden by main.tofu");
    project.refuses(["plan", "-input=false"]).says("var.site").says("main.tf");
    project.ok(["plan", "-var", "site=east", "-out=saved"]);
    std::fs::remove_dir_all(project.path("east")).unwrap();
    project.ok(["apply", "saved"]);
    assert_eq!(project.ok(["output", "-json", "name"]).json(), "east");
}

#[test]
fn faults_in_every_file_and_module_are_reported_together() {
    let project =
        Project::with_main("variable \"a\" { defualt = 1 }\nmodule \"m\" { source = \"./m\" }");
    project.write("other.tf", "module \"gone\" { source = \"./gone\" }");
    project.write("m/main.tf", "terraform {\n  experiments = [a]\n}");
    project
        .refuses(["plan"])
        .says("Did you mean \"default\"?")
        .says("Unreadable module directory")
        .says("does not run language experiments");
}

#[test]
fn a_faulty_value_does_not_show_a_secret() {
    let project =
        Project::with_main("variable \"pins\" {\n  type = list(number)\n  sensitive = true\n}");
    for value in ["[hunter2]", "[\"hunter2\"", "[\"hunter2\"]"] {
        project.refuses(["plan", "-var", &format!("pins={value}")]).never_says("hunter2");
        project.write("pins.tfvars", format!("pins = {value}"));
        project.refuses(["plan", "-var-file=pins.tfvars"]).never_says("hunter2");
    }
}
