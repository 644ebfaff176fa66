//! `wardian test`, where the stock clients differ or the recorded scenarios cannot look.

use rustix::process::Signal;
use wardian_tests::{Paused, Project, Registry};

use crate::sandbox::with_unruly;

const PET: &str = r#"
resource "random_pet" "p" {}
output "id" { value = random_pet.p.id }
"#;

const MARKER: &str = r#"
resource "local_file" "marker" {
  filename = "marker.txt"
  content  = "x"
}
"#;

const ECHO: &str = r#"
variable "a" { default = "default" }
variable "b" { default = "default" }
output "a" { value = var.a }
"#;

fn suite(main: &str, tests: &str) -> Project {
    let project = Project::with_main(main);
    project.write("main.tftest.hcl", tests);
    project
}

fn run(name: &str, body: &str, condition: &str) -> String {
    let assert = format!("assert {{\ncondition = {condition}\nerror_message = \"Not so.\"\n}}");
    format!("run \"{name}\" {{\n{body}\n{assert}\n}}\n")
}

#[test]
fn a_failure_shows_its_values_in_text_and_junit() {
    let tests = [
        run("right", "", "var.a == output.a"),
        run("wrong", "variables { a = \"<&>\" }", "output.a == \"b\""),
        run("broken", "", "output.c == 1"),
        run("never", "", "var.a == 1"),
    ];
    let project = suite(ECHO, &tests.concat());
    let failed = project.fails(["test", "-junit-xml=out.xml"]).says("output.a is \"<&>\"");
    failed.says("no output \"c\"").says("Failure! 1 passed, 2 failed, 1 skipped.");
    let xml = project.read("out.xml");
    assert!(xml.contains(r#"tests="4" skipped="1" failures="1" errors="1""#), "{xml}");
    assert!(xml.contains("output.a is &quot;&lt;&amp;&gt;&quot;"), "{xml}");
}

#[test]
fn secrets_stay_out_of_every_report() {
    let main = r#"
        variable "secret" { sensitive = true }
        variable "plain" { default = "" }
        resource "terraform_data" "a" { input = [var.secret, var.plain] }
        output "plain" { value = var.plain }
        output "secret" {
          value     = var.secret
          sensitive = true
        }"#;
    let tests = [
        "variables { secret = \"hunter2\" }\n".to_owned(),
        run("made", "", "output.secret == terraform_data.a.output[1]"),
        run("passed", "variables { plain = run.made.secret }", "output.plain == var.secret"),
        run("copied", "command = plan\nvariables { plain = var.secret }", "var.plain == \"\""),
        run("broken", "variables { secret = \"hunter2\" + 1 }", "var.plain == \"\""),
    ];
    let project = suite(main, &tests.concat());
    for format in ["-no-color", "-json"] {
        let run = project.fails(["test", "-verbose", "-junit-xml=out.xml", format]);
        run.says("1 passed, 3 failed").never_says("hunter2");
        assert!(!project.read("out.xml").contains("hunter2"));
    }
}

#[test]
fn variables_follow_either_stock_client() {
    let tests = [
        "variable \"size\" {\ntype = list(number)\ndefault = [1]\n}\n".to_owned(),
        "variables {\nid = uuid()\na = \"file-${var.size[0]}-${var.extra}\"\n}\n".to_owned(),
        run("shadow", "command = plan\nvariables { a = \"${var.a}!\" }", "var.a == \"file-2-e!\""),
        run("planned", "variables { b = run.shadow.a }", "var.b == \"file-2-e!\""),
        run("sibling", "variables {\nc = var.id\na = var.c\n}", "var.a == var.id"),
        run("stable", "", "run.sibling.a == var.id"),
    ];
    let project = suite(ECHO, &tests.concat());
    project.ok(["test", "-var=size=[2]", "-var=extra=e"]).says("4 passed");
    project
        .write("main.tftest.hcl", "variables {\na = var.c\nc = var.d\nd = var.c\n}\nrun \"a\" {}");
    project.fails(["test"]).says("var.c has no value here");
}

#[test]
fn mocked_values_are_planned_unless_the_file_says_otherwise() {
    let mock = "mock_provider \"random\" {\nsource = \"./mocks\"\n#timing\n}\n";
    let project =
        suite(PET, &(mock.to_owned() + &run("p", "command = plan", "output.id == \"cat\"")));
    let data = "mock_resource \"random_pet\" {\ndefaults = { id = \"cat\" }\n}";
    project.write("mocks/pets.tfmock.hcl", data).ok(["test"]);
    project.edit("main.tftest.hcl", "#timing", "override_during = plan").ok(["test"]);
    project.edit("main.tftest.hcl", "during = plan", "during = apply");
    project.fails(["test"]).says("Unknown condition value");
    project.edit("main.tftest.hcl", "\"random\"", "\"randm\"");
    project.fails(["test"]).says("Did you mean \"random\"?");
}

#[test]
fn a_value_planned_by_a_mock_survives_the_apply() {
    let main = "resource \"terraform_data\" \"a\" {}\nresource \"random_pet\" \"p\" {\n\
                prefix = terraform_data.a.id\n}\noutput \"id\" { value = random_pet.p.id }";
    let tests = [
        "mock_provider \"random\" { override_during = plan }\n".to_owned(),
        run("made", "", "random_pet.p.prefix == terraform_data.a.id"),
        run("kept", "", "output.id == run.made.id"),
        run("replaced", "plan_options { replace = [random_pet.p] }", "output.id != run.made.id"),
    ];
    suite(main, &tests.concat()).ok(["test"]).says("3 passed");
}

#[test]
fn an_override_can_name_one_instance() {
    let main = "module \"m\" {\nsource = \"./m\"\ncount = 3\n}\n\
                data \"terraform_remote_state\" \"s\" { backend = \"local\" }";
    let overrides = r#"
        override_module {
          target  = module.m[0]
          outputs = { id = "module" }
        }
        override_resource {
          target = module.m.random_pet.p
          values = { id = "all" }
        }
        override_resource {
          target = module.m[2].random_pet.p
          values = { id = "one" }
        }
        override_data {
          target = data.terraform_remote_state.s
          values = { outputs = { zone = "east" } }
        }"#;
    let condition = r#"join(" ", module.m[*].id, [data.terraform_remote_state.s.outputs.zone]) == "module all one east""#;
    suite(main, &run("a", overrides, condition)).write("m/main.tf", PET).ok(["test"]);
}

#[test]
fn a_state_key_shares_or_separates_states() {
    let tests = [
        "test { parallel = true }\nrun \"root\" {}\n".to_owned(),
        run("apart", "state_key = \"other\"", "output.id != run.root.id"),
        run(
            "shared",
            "state_key = \"other\"\nmodule { source = \"./m\" }",
            "output.id == run.apart.id",
        ),
    ];
    let main =
        "resource \"terraform_data\" \"a\" {}\noutput \"id\" { value = terraform_data.a.id }";
    suite(main, &tests.concat()).write("m/main.tf", main).ok(["test"]).says("3 passed");
}

#[test]
fn a_real_object_is_destroyed_even_if_the_last_run_mocked_it() {
    let tests = "mock_provider \"local\" { alias = \"fake\" }\nrun \"real\" {}\n\
                 run \"mocked\" { providers = { local = local.fake } }";
    let project =
        suite(&MARKER.replace("\"x\"", "\"x\"\nlifecycle { prevent_destroy = true }"), tests);
    project.ok(["test"]).says("2 passed");
    assert!(!project.has("marker.txt"));
}

#[test]
fn a_real_object_is_destroyed_with_the_configuration_that_made_it() {
    let registry = Registry::start();
    let (project, _) = with_unruly(&registry);
    // The provider puts its label in front of the id that it reads.
    let main = r#"provider "unruly" { label = "module-" }
                  resource "unruly_tidy" "a" {
                    name = "a"
                    provisioner "local-exec" {
                      when    = destroy
                      command = "echo ${self.id} > destroyed"
                    }
                  }"#;
    let runs = "mock_provider \"unruly\" { alias = \"fake\" }\nrun \"real\" {}\n\
                run \"mocked\" { providers = { unruly = unruly.fake } }\n";
    project.write("a.tf", main);
    for (block, id) in [("", "module-a"), (r#"provider "unruly" { label = "test-" }"#, "test-a")] {
        project.write("a.tftest.hcl", [runs, block].concat()).ok(["test"]).says("2 passed");
        assert_eq!(project.read("destroyed").trim(), id);
    }
}

#[test]
fn a_failed_cleanup_names_what_is_left_and_saves_its_state() {
    let stuck = r#"resource "terraform_data" "stuck" {
      provisioner "local-exec" {
        when    = destroy
        command = "test -e released"
      }
    }"#;
    let project = suite(&[MARKER, stuck].concat(), "run \"a\" {}");
    let run = project.fails(["test"]).says("- terraform_data.stuck").says("errored_test.tfstate");
    run.never_says("- local_file.marker").says("Failure! 1 passed");
    project.fails(["test", "-json"]).says("errored_test.2.tfstate").says("test_cleanup");
    project.write("released", "");
    project.ok(["destroy", "-auto-approve", "-state=errored_test.tfstate"]).says("1 destroyed");
}

#[test]
fn an_interrupt_skips_the_rest_and_still_cleans_up() {
    let slow = r#"variable "slow" { default = 0 }
    resource "time_sleep" "slow" {
      count           = var.slow
      create_duration = "30s"
    }"#;
    let tests = "run \"first\" {}\nrun \"slow\" {\nvariables { slow = 1 }\n}\nrun \"last\" {}";
    let project = suite(&[MARKER, slow].concat(), tests);
    let paused = Paused::at(&mut project.command(["test"]), "\"first\"... pass");
    assert!(project.has("marker.txt"));
    paused.signal(Signal::INT);
    paused.finish().exits(1).says("\"last\"... skip").says("Interrupted");
    assert!(!project.has("marker.txt"));
}

#[test]
fn a_tofutest_file_hides_its_twin_and_bad_files_run_nothing() {
    let project = suite(MARKER, "not even HCL");
    project
        .write("main.tofutest.hcl", "\u{feff}run \"a\" {\r\n}\r\n")
        .ok(["test"])
        .says("1 passed");
    project.write("z.tftest.hcl", "run \"a\" { comand = plan }\nrun \"a\" { command = destroy }");
    let run = project.refuses(["test"]).says("Did you mean \"command\"?").says("Duplicate run");
    run.says("Write apply or plan").never_says("in progress");
    project.ok(["test", "-filter=./main.tofutest.hcl"]);
    project.fails(["test", "-test-directory=.."]).says("Invalid test directory");
}

#[test]
fn init_locks_the_modules_that_tests_use() {
    let registry = Registry::start();
    registry.publish_module("acme/pet/random", "1.0.0", &[("main.tf", PET)]);
    let project = registry.project(ECHO);
    let tests = run("seed", "module { source = \"$HOST/acme/pet/random\" }", "output.id != \"\"");
    project.write("tests/a.tftest.hcl", registry.fill(&tests));
    project.fails(["test"]).says("wardian init");
    project.ok(["init"]).says("1.0.0 (installed)");
    assert!(project.read("wardian.lock").contains("hashicorp/random"));
    project.ok(["init", "-locked"]);
    project.ok(["test"]).says("1 passed");
}

#[test]
fn validate_checks_test_files_and_the_modules_that_they_name() {
    let project = Project::with_main(MARKER);
    project.write("tests/a.tftest.hcl", "run \"a\" {\nmodule { source = \"./setup\" }\n}");
    project.write("setup/main.tf", "resource \"random_pet\" \"a\" { length = 1 }").ok(["validate"]);
    project.edit("setup/main.tf", "length", "lenght").fails(["validate"]).says("lenght");
    project.write("tests/a.tftest.hcl", "run \"a\" { command = build }");
    project.fails(["validate", "-json"]).says("tests/a.tftest.hcl");
    project.ok(["validate", "-no-tests"]);
    project.ok(["validate", "-test-directory=other"]);
}
