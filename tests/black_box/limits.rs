//! Input just past each limit is refused by name, in little memory.
//!
//! The sandbox's limits are in `sandbox`, and the registry's in `serving` and `supply_chain`.

use std::fs::File;

use wardian_tests::modules::calling;
use wardian_tests::{Project, Registry};

/// Enough to reach any limit here, and far less than passing one would take.
const MEMORY_MIB: u64 = 512;
const MIB: u64 = 1 << 20;

#[track_caller]
fn refuses(project: &Project, args: &[&str], limit: &str) {
    project.run_within(MEMORY_MIB, args).exits(1).says(limit);
}

fn output(value: &str) -> String {
    format!("output \"o\" {{ value = {value} }}\n")
}

fn resource(name: &str, argument: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{ {argument} }}\n")
}

/// `local.a0` is `first`, and each up to `local.aN` is `step` with the one before in place of `X`.
fn chain(length: usize, first: &str, step: &str) -> String {
    let link = |i| format!("a{} = {}\n", i + 1, step.replace('X', &format!("local.a{i}")));
    format!("locals {{\na0 = {first}\n{}}}\n", String::from_iter((0..length).map(link)))
}

/// `depth` modules, of which each calls the next `width` times. The last holds `leaf`.
fn modules(depth: usize, width: usize, leaf: &str) -> Project {
    let project = Project::with_main("module \"top\" { source = \"./m1\" }");
    for level in 1..depth {
        let call = |i| format!("module \"c{i}\" {{ source = \"../m{}\" }}\n", level + 1);
        project.write(format!("m{level}/main.tf"), String::from_iter((0..width).map(call)));
    }
    project.write(format!("m{depth}/main.tf"), leaf);
    project
}

/// A file of zeros that takes no room on the disk.
fn hollow(project: &Project, path: &str, size: u64) {
    File::create(project.write(path, "").path(path)).unwrap().set_len(size).unwrap();
}

#[test]
fn too_many_instances_are_refused_before_they_are_planned() {
    for count in ["1000001", "1e18"] {
        let project = Project::with_main(resource("a", &format!("count = {count}")));
        refuses(&project, &["plan"], "1000000 instances");
    }
    let repeated = |count: u32, inner: &str| {
        let project =
            Project::with_main(format!("module \"m\" {{\nsource = \"./m\"\ncount = {count}\n}}"));
        project.write("m/main.tf", inner);
        project
    };
    refuses(&repeated(1001, &resource("a", "count = 1000")), &["plan"], "1000000 instances");
    refuses(&repeated(20_001, &chain(999, "1", "X")), &["plan"], "20000000 variables");
}

#[test]
fn trees_of_modules_are_bounded() {
    modules(64, 1, "").run_within(MEMORY_MIB, ["plan"]).exits(0);
    refuses(&modules(65, 1, ""), &["plan"], "nested 64 deep");
    refuses(&modules(3, 317, ""), &["validate"], "100000 module calls");
    refuses(&modules(12, 2, &chain(999, "1", "X")), &["plan"], "2000000 variables");
}

#[test]
fn expressions_that_blow_up_are_refused() {
    let doubled = |times| chain(times, "[1]", "[X, X]");
    for (main, limit) in [
        (output(&format!("{}1{}", "(".repeat(257), ")".repeat(257))), "256 levels"),
        (chain(257, "1", "[X]"), "256 levels"),
        (doubled(24), "32000000 elements"),
        (doubled(21) + &output("local.a21"), "4000000 elements"),
        (doubled(21) + &resource("a", "input = local.a21"), "4000000 elements"),
        (chain(11, "format(\"%1000000d\", 1)", "[X, X]"), "1024 MiB"),
        (chain(4, "\"aaaa\"", "replace(X, \"a\", X)"), "256 MiB"),
        (output("indent(2000000000, \"a\\nb\")"), "256 MiB"),
        (output("format(\"%1000001d\", 1)"), "at most 1000000"),
        (output("setproduct(range(1024), range(1024), range(5))"), "4194304 elements"),
    ] {
        refuses(&Project::with_main(main), &["plan"], limit);
    }

    let project = Project::with_main(output("yamldecode(file(\"a.yaml\"))"));
    let alias = |i| format!("a{0}: &a{0} [*a{i}, *a{i}]\n", i + 1);
    project.write("a.yaml", format!("a0: &a0 [1]\n{}", String::from_iter((0..60).map(alias))));
    refuses(&project, &["plan"], "aliases add more than");
}

#[test]
fn loops_and_the_elements_that_functions_make_count_as_steps() {
    let many = "locals { n = flatten([for i in range(10) : range(1001)]) }\n";
    let main = many.to_owned() + &output("[for i in local.n : length(range(i, i + 1024))]");
    refuses(&Project::with_main(main), &["validate"], "10000000 steps");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    for (name, args) in [
        ("big.tf", &["plan"][..]),
        ("big.tf", &["fmt"]),
        ("terraform.tfvars", &["plan"]),
        ("s.tfbackend", &["init", "-backend-config=s.tfbackend"]),
        ("data", &["plan"]),
    ] {
        let main = output("file(\"data\")");
        let project = Project::with_main(main + "terraform {\nbackend \"local\" {}\n}");
        hollow(&project, name, 256 * MIB + 1);
        let run = project.run_within(MEMORY_MIB / 2, args).says(name).says("limit of 256 MiB");
        assert!(matches!(run.code, Some(1 | 2)), "{run}");
    }
}

#[test]
fn a_file_of_any_size_can_be_hashed() {
    let project = Project::with_main(output("filesha256(\"image\")"));
    hollow(&project, "image", 256 * MIB + 1);
    project
        .run_within(MEMORY_MIB / 2, ["plan"])
        .exits(0)
        .says("da6ce8755151acd05195db67ebce3ee0fb5f4012e71e821cc5750f3304eaf41e");
}

#[test]
fn archives_on_the_disk_are_held_to_the_limits_of_downloads() {
    let project = Project::new();
    let source = format!("file://{}", project.path("a.tar").display());
    hollow(project.write("main.tf", calling("a", &source, "")), "a.tar", 64 * MIB + 1);
    refuses(&project, &["init"], "limit of 64 MiB");

    let required = "terraform {\nrequired_providers { x = { source = \"a.test/acme/x\" } }\n}";
    let zip = format!("terraform-provider-x_1.0.0_{}.zip", wardian_tests::platform());
    project.write("main.tf", required);
    hollow(&project, &format!("terraform.d/plugins/a.test/acme/x/{zip}"), 2048 * MIB + 1);
    refuses(&project, &["init", "--offline"], "limit of 2048 MiB");
}

#[test]
fn a_module_past_a_limit_is_refused_before_it_is_sent() {
    let registry = Registry::start();
    let (publisher, address) = (&registry.publisher, registry.address("acme/app/any"));
    let publish = ["publish", "m", &address, "--version=1.0.0"];
    let ones = format!("[{}]", "1,".repeat(200));
    let loops = format!("[for a in {ones} : [for b in {ones} : [for c in {ones} : [a, b, c]]]]");
    let deep = "object({a=".repeat(45) + "string" + &"})".repeat(45);
    for (main, limit) in [
        (format!("variable \"v\" {{ default = {loops} }}"), "too large to work out"),
        (format!("variable \"v\" {{ type = {deep} }}"), "nested too deeply"),
        ("#".repeat(4 * MIB as usize + 1), "4 MiB for one directory"),
    ] {
        refuses(publisher.write("m/main.tf", main), &publish, limit);
    }
}

#[test]
fn a_policy_cannot_pass_by_asking_for_too_much() {
    let project = Project::with_main(output("1"));
    let plan = ["plan", "--policy=p"];
    let denying = |what: &str| format!("package p\ndeny contains json.marshal({what})\n");
    refuses(project.write("p/a.rego", denying("numbers.range(0, 4000000)")), &plan, "of 4000000");
    let ranges = "[numbers.range(2, -1), numbers.range(1, 1), numbers.range_step(1, 8, 3)]";
    refuses(project.write("p/a.rego", denying(ranges)), &plan, "[[2,1,0,-1],[1],[1,4,7]]");
    refuses(project.write("p/a.rego", "#".repeat(MIB as usize + 1)), &plan, "1048576 bytes");
    hollow(&project, "p/a.rego", 64 * MIB + 1);
    refuses(&project, &plan, "64 MiB");
}
