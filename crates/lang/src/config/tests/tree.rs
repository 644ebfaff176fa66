use wardian_value::Value;

use super::*;

#[test]
fn a_call_is_checked_against_the_variables_of_its_module() {
    let case = r#"module "m" { ; source = "./m" ; nmae = 1 ; }
-- m/main.tf
variable "name" {} ; variable "size" { default = 1 }"#;
    check(case, &["main.tf:3 Unsupported argument", "main.tf:1 Missing required argument"]);
    let (_, diagnostics) = load_with(case, &Sources::default(), LoadOptions::default());
    assert!(diagnostics.iter().any(|it| it.detail.ends_with(r#"Did you mean "name"?"#)));
}

#[test]
fn a_directory_is_parsed_and_reported_once() {
    let case = r#"module "a" { source = "./m" } ; module "b" { source = "./x/../m/" }
-- m/main.tf
module "n" { ; source = "../n" ; extra = 1 ; }"#;
    let config = check(case, &["m/main.tf:3 Unsupported argument"]);
    assert!(Arc::ptr_eq(&config.children["a"].module, &config.children["b"].module));
    let walked = config.walk().map(|it| format!("{}={}", it.path.key(), it.files.dir.display()));
    assert_eq!(walked.collect::<Vec<_>>(), ["=.", "a=m", "a.n=n", "b=m", "b.n=n"]);
}

#[test]
fn providers_are_checked_across_calls() {
    const NEEDS_ALIAS: &str =
        "terraform { ; required_providers { a = { configuration_aliases = [a.x] } } ; }";
    const CONFIGURES: &str = r#"provider "a" { region = 1 }"#;
    const OWN: &str = "main.tf:1 Module has its own provider configuration";
    let calls_one_that_configures =
        format!("module \"n\" {{ source = \"../n\" }}\n-- n/main.tf\n{CONFIGURES}");
    let cases: &[(&str, &str, &[&str])] = &[
        ("providers = { a.x = a }", NEEDS_ALIAS, &[]),
        ("", NEEDS_ALIAS, &["main.tf:1 Missing required provider configuration"]),
        (
            "providers = { a.x = a.y }",
            NEEDS_ALIAS,
            &["main.tf:3 Provider configuration not present"],
        ),
        ("providers = { a.x = b }", NEEDS_ALIAS, &["main.tf:3 Provider type mismatch"]),
        (
            "providers = { a.x = a, a.x = a }",
            NEEDS_ALIAS,
            &["main.tf:3 Duplicate provider address"],
        ),
        ("providers = { a = a }", "", &["warning main.tf:3 Reference to undefined provider"]),
        ("", CONFIGURES, &[]),
        (
            "providers = { a = a }",
            CONFIGURES,
            &["main.tf:3 Cannot override provider configuration"],
        ),
        ("count = 1", CONFIGURES, &[OWN]),
        ("depends_on = [a_b.c]", &calls_one_that_configures, &[OWN]),
        (
            "count = 1",
            r#"provider "a" {}"#,
            &["warning m/main.tf:1 Redundant empty provider block"],
        ),
        (
            "",
            "import { ; to = a_b.c ; id = 1 ; }",
            &["m/main.tf:1 Import block outside the root module"],
        ),
        (r#"version = "1.0.0""#, "", &["main.tf:3 Invalid module version"]),
    ];
    for (arguments, child, expected) in cases {
        let call = format!("module \"m\" {{\nsource = \"./m\"\n{arguments}\n}}");
        check(&format!("{call}\n-- m/main.tf\n{child}"), expected);
    }
}

#[test]
fn requirements_include_implied_providers() {
    let case = r#"terraform { ; required_providers { a = { source = "x/y", version = "~> 1" } } ; }
        resource "a_b" "c" {} ; resource "terraform_data" "d" {} ; module "m" { source = "./m" }
        import { ; to = time_static.t ; id = 1 ; }
-- m/main.tf
data "a_b" "c" {} ; data "a_b" "d" {} ; provider "b" { ; version = "2.0" ; x = 1 ; }"#;
    let warning = "warning m/main.tf:4 Version constraints inside provider blocks are deprecated";
    let mut found = Vec::new();
    for (provider, needs) in check(case, &[warning]).required_providers() {
        let name = format!("{}/{}", provider.namespace(), provider.type_name());
        found.extend(
            needs.iter().map(|it| format!("{name} [{}] {:?}", it.module.key(), it.version)),
        );
    }
    let expected = [
        "hashicorp/a [m] None",
        r#"hashicorp/b [m] Some("2.0")"#,
        "hashicorp/time [] None",
        r#"x/y [] Some("~> 1")"#,
    ];
    assert_eq!(found, expected);
}

#[test]
fn calls_cannot_go_on_for_ever() {
    let case =
        "module \"m\" { source = \"./m\" }\n-- m/main.tf\nmodule \"up\" { source = \"../\" }";
    check(case, &["m/main.tf:1 Module calls itself"]);

    let chain = |length: usize, calls: &[&str]| {
        let module = |level| {
            let source = if level == 0 { "./1".to_owned() } else { format!("../{}", level + 1) };
            let call = |name| format!("module \"{name}\" {{ source = \"{source}\" }}\n");
            calls.iter().map(call).collect::<String>() + &format!("\n-- {}/main.tf\n", level + 1)
        };
        (0..length).map(module).collect::<String>()
    };
    check(&chain(MAX_CALL_DEPTH, &["a"]), &[]);
    check(&chain(MAX_CALL_DEPTH + 1, &["a"]), &["64/main.tf:1 Too many module calls"]);
    let doubling = chain(17, &["a", "b"]);
    let (_, diagnostics) = load_with(&doubling, &Sources::default(), LoadOptions::default());
    assert_eq!(
        diagnostics.iter().map(|it| &it.summary).collect::<Vec<_>>(),
        ["Too many module calls"]
    );
}

const COMPUTED: &str = r#"variable "kind" { const = true }
    resource "a_b" "c" {}
    module "one" { ; source = "./pick" ; name = var.kind ; late = a_b.c.id ; }
    module "two" { ; source = "./pick" ; name = "fixed" ; late = 1 ; }
-- pick/main.tf
variable "name" {} ; variable "late" {} ; locals { dir = "../${lower(var.name)}" }
module "inner" { source = local.dir }"#;

#[test]
fn a_source_can_use_variables_and_locals_and_a_snapshot_replays_it() {
    let kind = InputValue { value: Value::string("GIVEN"), span: None };
    let inputs = |_: &Module| Inputs::from([("kind".into(), kind.clone())]);
    let options = LoadOptions { inputs: Some(&inputs), ..LoadOptions::default() };
    let (loaded, diagnostics) = load_with(COMPUTED, &Sources::default(), options);
    assert_eq!(diagnostics, Diagnostics::default());

    let saved = serde_json::to_string(&loaded.snapshot()).unwrap();
    let (replayed, diagnostics) =
        serde_json::from_str::<Snapshot>(&saved).unwrap().load(&Sources::default());
    assert_eq!(diagnostics, Diagnostics::default());
    assert_eq!(replayed.snapshot(), loaded.snapshot());
    for (call, dir) in [("one", "given"), ("two", "fixed")] {
        let picker = &replayed.children[call];
        assert_eq!(picker.module.calls["inner"].source, format!("../{dir}"));
        assert_eq!(picker.children["inner"].files.dir, Path::new(dir));
    }
}

#[test]
fn a_source_cannot_wait_for_a_plan_or_hold_a_secret() {
    let case = |rest| format!("module \"m\" {{ source = local.s }}\n{rest}");
    refuse(&[
        (COMPUTED, "main.tf:5 No value for required variable"),
        (&case("locals { s = a_b.c.id }"), "main.tf:2 Value not available yet"),
        (&case("locals { s = local.s }"), "main.tf:2 Value cannot be worked out"),
        (&case("locals { s = uuid() }"), "main.tf:1 Invalid module source"),
        (&case("locals { s = sensitive(\"./m\") }"), "main.tf:1 Invalid module source"),
        (&case(""), "main.tf:1 Reference to undeclared local value"),
    ]);
}
