use wardian_value::Value;

use super::*;

#[test]
fn every_duplicate_is_reported_at_its_second_place() {
    let file = r#"variable "v" {} ; output "o" { value = 1 } ; locals { l = 1 } ; data "a_b" "c" {}
        provider "a" {} ; provider "a" { alias = "x" }"#;
    check(
        &format!("{file}\n-- z.tf\n{file}"),
        &[
            "z.tf:1 Duplicate variable block",
            "z.tf:2 Duplicate output block",
            "z.tf:3 Duplicate local value",
            "z.tf:4 Duplicate data block",
            "z.tf:5 Duplicate provider block",
            "z.tf:6 Duplicate provider block",
        ],
    );
}

#[test]
fn a_tofu_file_hides_only_the_file_of_the_same_name_and_syntax() {
    let case = r#"locals { a = 1 }
-- main.tofu
locals { b = 1 }
-- main.tf.json
{"locals": {"c": 1}}
-- x.tf.json
{"locals": {"d": 1}}
-- x.tofu.json
{"locals": {"e": 1}}"#;
    assert_eq!(check(case, &[]).module.locals.keys().collect::<Vec<_>>(), ["b", "c", "e"]);
    for name in [".#main.tf", "main.tf~", "a.tfvars", "a.json", "a.tftest.hcl"] {
        assert!(!ModuleFiles::is_configuration(name), "{name}");
    }
}

#[test]
fn overrides_merge_one_argument_at_a_time() {
    let case = r#"variable "n" { ; type = number ; default = 1 ; }
        resource "a_b" "c" { ; x = "base" ; y = "base"
          lifecycle { ; prevent_destroy = true ; create_before_destroy = false ; }
          provisioner "local-exec" { command = "one" } ; provisioner "local-exec" { command = "two" } ; }
        terraform { ; required_version = "0.12" ; backend "s3" {} ; required_providers { ; a = "1" ; b = "1" ; } ; }
-- override.tf
resource "a_b" "c" { ; y = "last" ; lifecycle { create_before_destroy = true } ; }
provider "a" {}
-- a_override.tf
variable "n" { default = "7" }
resource "a_b" "c" { ; y = "first" ; provisioner "local-exec" { command = "new" } ; }
terraform { ; required_version = ">= 1" ; backend "local" {} ; required_providers { b = "2" } ; }"#;
    let config = check(case, &[]);
    let (module, block) = (&config.module, resource(&config, "a_b.c"));
    assert_eq!(module.variables["n"].default, Some(Value::number(7)));
    assert_eq!(constants(&block.body), "x=base y=last ");
    assert!(block.lifecycle.prevent_destroy);
    assert_eq!(block.lifecycle.create_before_destroy, Some(true));
    let commands: Vec<_> = block.provisioners.iter().map(|it| constants(&it.body)).collect();
    assert_eq!(commands, ["command=new "]);
    assert_eq!(module.backend.as_ref().unwrap().kind, "local");
    let versions = module.required_providers.values().map(|it| it.version.as_deref().unwrap());
    assert_eq!(versions.collect::<Vec<_>>(), ["1", "2"]);
}

#[test]
fn some_things_cannot_be_overridden() {
    let case = r#"resource "a_b" "c" {}
-- override.tf
resource "a_b" "d" {} ; locals { l = 1 } ; moved {} ; resource "a_b" "c" { depends_on = [a_b.d] }"#;
    check(
        case,
        &[
            "override.tf:1 Nothing to override",
            "override.tf:2 Nothing to override",
            "override.tf:3 Cannot override moved blocks",
            "override.tf:4 Unsupported override",
        ],
    );
}

#[test]
fn variables_and_outputs_are_checked() {
    const DEFAULT: &str = "main.tf:3 Invalid default value for variable";
    refuse(&[
        (r#"variable "count" {}"#, "main.tf:1 Invalid variable name"),
        (r#"variable "a b" {}"#, "main.tf:1 Invalid variable name"),
        (r#"variable "a" { defualt = 1 }"#, "main.tf:1 Unsupported argument"),
        (r#"variable "a" { sensitive = 2 }"#, "main.tf:1 Unsuitable value"),
        (r#"variable "a" { ; type = number ; default = "x" ; }"#, DEFAULT),
        (r#"variable "a" { ; type = list ; default = {} ; }"#, DEFAULT),
        (r#"variable "a" { ; nullable = false ; default = null ; }"#, DEFAULT),
        (
            r#"variable "a" { ; type = number ; default = "secret" ; sensitive = true ; }"#,
            "main.tf:1 Invalid default value for variable",
        ),
        (
            r#"variable "a" { ; validation { ; condition = var.b ; error_message = "x" ; } ; }"#,
            "main.tf:3 Invalid variable validation condition",
        ),
        (r#"output "a" {}"#, "main.tf:1 Missing required argument"),
        (
            r#"output "a" { ; value = 1 ; ephemeral = true ; }"#,
            "main.tf:1 Ephemeral output not allowed",
        ),
        (
            r#"output "a" { ; value = 1 ; precondition { ; condition = true ; error_message = "" ; } ; }"#,
            "main.tf:4 Invalid precondition expression",
        ),
    ]);
}

#[test]
fn meta_arguments_are_checked() {
    const TRIGGER: &str = "Invalid reference in replace_triggered_by";
    const DESTROY: &str = "Invalid reference from destroy provisioner";
    for (body, line, summary) in [
        ("count = 1 ; for_each = {}", 3, r#"Invalid combination of "count" and "for_each""#),
        (
            "count = 1 ; lifecycle { enabled = true }",
            3,
            r#"Invalid combination of "count" and "enabled""#,
        ),
        ("lifecycle {} ; lifecycle {}", 3, "Duplicate lifecycle block"),
        ("locals {}", 2, "Reserved name"),
        ("depends_on = a_b.d", 2, "Invalid expression"),
        ("depends_on = [a_b.d[var.i]]", 2, "Invalid expression"),
        ("depends_on = [a_b.d.id, a_b.d[0], module.m.out]", 2, "Invalid depends_on reference"),
        ("provider = a.b.c", 2, "Invalid provider configuration reference"),
        ("provider = a.b", 2, "Provider configuration not present"),
        (r#"lifecycle { ignore_changes = ["*"] }"#, 2, "Invalid expression"),
        ("lifecycle { ignore_changes = [a[0.5]] }", 2, "Invalid key"),
        ("lifecycle { replace_triggered_by = [var.a] }", 2, TRIGGER),
        ("lifecycle { replace_triggered_by = [data.a_b.d] }", 2, TRIGGER),
        ("lifecycle { replace_triggered_by = [count.index] }", 2, TRIGGER),
        ("lifecycle { replace_triggered_by = [a_b.d[a_b.e.id]] }", 2, TRIGGER),
        (
            "lifecycle { replace_triggered_by = [a_b.d[*].id] }",
            2,
            "Invalid replace_triggered_by expression",
        ),
        (r#"provisioner "chef" {}"#, 2, "Unknown provisioner"),
        (r#"provisioner "local-exec" { when = never }"#, 2, "Invalid when keyword"),
        (r#"provisioner "local-exec" { ; when = destroy ; command = each.value ; }"#, 4, DESTROY),
        (
            r#"connection { host = var.h } ; provisioner "local-exec" { when = destroy }"#,
            2,
            DESTROY,
        ),
    ] {
        check(
            &format!("resource \"a_b\" \"c\" {{\n{body}\n}}"),
            &[&format!("main.tf:{line} {summary}")],
        );
    }
    refuse(&[
        (
            r#"data "a_b" "c" { ; lifecycle { prevent_destroy = true } ; }"#,
            "main.tf:2 Unsupported argument",
        ),
        (r#"check "c" {}"#, "main.tf:1 Empty check block"),
        (r#"provider "a" { count = 1 }"#, "main.tf:1 Reserved name"),
        (r#"provider "A_b" {}"#, "main.tf:1 Invalid provider local name"),
    ]);
}

#[test]
fn references_may_be_quoted_in_json_and_with_a_warning_elsewhere() {
    let native = r#"provider "a" { alias = "x" }
        resource "a_b" "c" { ; provider = "a.x" ; depends_on = ["a_b.d"]
        lifecycle { ; ignore_changes = ["tags[\"k\"]"] ; replace_triggered_by = [a_b.d[each.key].id] ; } ; }"#;
    let json = r#"
-- main.tf.json
{"provider": {"a": {"alias": "x"}}, "resource": {"a_b": {"c": {"provider": "a.x", "depends_on": ["a_b.d"],
 "lifecycle": {"ignore_changes": ["tags[\"k\"]"], "replace_triggered_by": ["a_b.d[each.key].id"]}}}}}"#;
    let warnings =
        [3, 4, 6].map(|line| format!("warning main.tf:{line} Quoted references are deprecated"));
    for config in [check(native, &warnings.each_ref().map(String::as_str)), check(json, &[])] {
        let block = resource(&config, "a_b.c");
        assert_eq!(block.provider.to_string(), "a.x");
        assert_eq!(block.depends_on[0].to_string(), "a_b.d");
        let IgnoreChanges::Paths(paths) = &block.lifecycle.ignore_changes else { panic!() };
        assert_eq!(paths[0].0.to_string(), r#"tags["k"]"#);
        assert_eq!(block.lifecycle.replace_triggered_by.len(), 1);
    }
}

#[test]
fn a_default_in_json_is_not_a_template() {
    let config = check("\n-- main.tf.json\n{\"variable\": {\"a\": {\"default\": \"${b}\"}}}", &[]);
    assert_eq!(config.module.variables["a"].default, Some(Value::string("${b}")));
}

#[test]
fn the_escape_block_passes_reserved_names_on() {
    let config =
        check(r#"resource "a_b" "c" { ; count = 1 ; x = "x" ; _ { count = "many" } ; }"#, &[]);
    assert_eq!(constants(&resource(&config, "a_b.c").body), "count=many x=x ");
}

#[test]
fn a_check_scopes_its_data_source() {
    let case = r#"check "up" { ; data "a_b" "c" {} ; assert { ; condition = data.a_b.c.ok ; error_message = "" ; } ; }"#;
    assert_eq!(resource(&check(case, &[]), "data.a_b.c").check.as_deref(), Some("up"));
    check(&format!(r#"data "a_b" "c" {{}} ; {case}"#), &["main.tf:3 Duplicate data block"]);
}

#[test]
fn required_version_holds_if_any_release_meets_it() {
    let case = |constraint| format!("terraform {{ required_version = \"{constraint}\" }}");
    for constraint in ["~> 1.13.0", "= 1.5.7", "< 1.0.1", ">= 0.12", "1.15.5", "> 1.3.2, < 1.3.4"] {
        check(&case(constraint), &[]);
    }
    check("terraform { required_version = null }", &[]);
    for constraint in ["< 1.0.0", ">= 1.16", "~> 0.15.0", "> 1.5, < 1.4"] {
        let with_new_syntax = case(constraint) + "\nfuture {}";
        check(&with_new_syntax, &["main.tf:1 Unsupported language version"]);
    }
    for constraint in ["newest", ">= 1.6.0-beta1"] {
        check(&case(constraint), &["main.tf:1 Invalid version constraint"]);
    }
}

#[test]
fn required_providers_are_checked() {
    for (entry, summary) in [
        (r#"{ source = "a/b/c/d" }"#, "Invalid provider source"),
        (r#"{ source = "x/terraform-provider-a" }"#, "Invalid provider source"),
        (r#"{ version = "latest" }"#, "Invalid version constraint"),
        (r#"{ sorce = "x/a" }"#, "Invalid required_providers entry"),
        ("{ configuration_aliases = [b.x] }", "Invalid configuration_aliases"),
    ] {
        let case = format!("terraform {{ ; required_providers {{ a = {entry} }} ; }}");
        check(&case, &[&format!("main.tf:2 {summary}")]);
    }
    check(r#"terraform { ; backend "s3" {} ; cloud {} ; }"#, &["main.tf:3 Duplicate backend"]);
}

#[test]
fn refactoring_blocks_have_their_shapes() {
    let case = r#"moved { ; from = module.a["k"].a_b.c[0] ; to = resource.a_b.d ; }
        removed { ; from = module.a.module.b ; lifecycle { destroy = true } ; }
        import { ; for_each = {} ; to = module.a[each.key].a_b.c[0] ; id = each.value ; }"#;
    let module = check(case, &[]).module;
    let Moved { from, to, .. } = &module.moved[0];
    assert_eq!(format!("{from} {to}"), r#"module.a["k"].a_b.c[0] a_b.d"#);
    assert_eq!(module.removed[0].from.to_string(), "module.a.module.b");
    let target = &module.imports[0].to;
    assert!(module.removed[0].destroy && target.module[0].1.is_some() && target.key.is_some());

    let unsaid = check(
        "removed { from = a_b.c }",
        &["warning main.tf:1 Missing lifecycle in removed block"],
    );
    assert!(!unsaid.module.removed[0].destroy);
    let removed =
        |rest| format!("removed {{ ; lifecycle {{ destroy = true }} ; from = {rest} ; }}");
    refuse(&[
        ("moved { ; from = a_b.c ; to = module.m ; }", "main.tf:1 Invalid moved addresses"),
        ("moved { ; from = a_b.c.id ; to = a_b.d ; }", "main.tf:2 Invalid address"),
        ("moved { ; from = a_b.c[var.i] ; to = a_b.d ; }", "main.tf:2 Invalid address"),
        (r#"moved { ; from = "a_b.c" ; to = a_b.d ; }"#, "main.tf:2 Invalid address"),
        (&removed("a_b.c[0]"), "main.tf:3 Invalid removed address"),
        (&removed("data.a_b.c"), "main.tf:3 Invalid removed address"),
        (
            &removed(r#"a_b.c ; provisioner "local-exec" {}"#),
            "main.tf:4 Invalid provisioner in removed block",
        ),
        (
            &(removed("a_b.c") + r#" ; resource "a_b" "c" {}"#),
            "main.tf:1 Removed object still exists",
        ),
        ("import { to = a_b.c }", "main.tf:1 Invalid import block"),
        ("import { ; to = data.a_b.c ; id = 1 ; }", "main.tf:2 Invalid import address"),
        (
            "import { ; to = module.m.a_b.c ; id = 1 ; provider = a ; }",
            "main.tf:4 Invalid import provider argument",
        ),
    ]);
}

#[test]
fn what_wardian_does_not_run_is_refused_but_can_be_installed() {
    for (case, line) in [
        (r#"action "a_b" "c" {}"#, 1),
        (r#"provider "a" { ; alias = "x" ; for_each = {} ; }"#, 3),
        ("terraform { experiments = [x] }", 1),
        (r#"resource "a_b" "c" { ; provisioner "remote-exec" {} ; }"#, 2),
        (r#"resource "a_b" "c" { ; lifecycle { ; action_trigger {} ; } ; }"#, 3),
    ] {
        check(case, &[&format!("main.tf:{line} Unsupported feature")]);
        let options = LoadOptions { install_only: true, ..LoadOptions::default() };
        assert_eq!(load_with(case, &Sources::default(), options).1, Diagnostics::default());
    }
}

#[test]
fn an_escape_block_adds_to_the_body_around_it() {
    let config = check(r#"resource "a_b" "c" { ; rule {} ; _ { ; rule {} ; } ; }"#, &[]);
    let shape = |_: &str| Some(wardian_syntax::Item::Block { labels: 0 });
    let content = resource(&config, "a_b.c").body.split(&shape, &mut Diagnostics::default());
    assert_eq!(content.blocks.len(), 2);
    check(r#"resource "a_b" "c" { ; x = 1 ; _ { x = 2 } ; }"#, &["main.tf:3 Attribute redefined"]);
}

#[test]
fn a_provider_has_one_meta_block_unless_it_is_overridden() {
    let block = r#"terraform { ; provider_meta "a" {} ; }"#;
    check(&format!("{block}\n-- override.tf\n{block}"), &[]);
    check(&format!("{block}\n{block}"), &["main.tf:5 Duplicate provider_meta block"]);
    check(&block.replace("\"a\"", "\"A\""), &["main.tf:2 Invalid provider local name"]);
}

#[test]
fn all_that_defaults_build_is_taken_from_the_allowance() {
    let nested = (0..40).fold("any".to_owned(), |inner, _| {
        format!("list(object({{ a = optional({inner}, [{{}}, {{}}]) }}))")
    });
    let doubling = format!(r#"variable "v" {{ type = {nested} }}"#);
    let refused = ["main.tf:1 Invalid default value for optional attribute"];
    check(&doubling, &refused);

    let (long, many) = ("x".repeat(2000), "{},".repeat(1000));
    let repeated =
        |item: &str| format!(r#"variable "v" {{ default = [for it in [{many}] : {item}] }}"#);
    let filled = format!(
        r#"variable "v" {{ ; type = list(object({{ a = optional(string, "{long}") }})) ; default = [{many}] ; }}"#
    );
    for (case, error) in [
        (filled, "main.tf:3 Invalid default value for variable"),
        (repeated(&format!("{{ {long} = 1 }}")), "main.tf:1 Expression exceeds a limit"),
        (repeated("1e9000"), "main.tf:1 Expression exceeds a limit"),
    ] {
        check(&case, &[]);
        crate::with_constant_allowance(1 << 20, || check(&case, &[error]));
    }
}
