use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wardian_syntax::{Sources, parse_expression};
use wardian_value::Constraint;

use super::{package, summary};
use crate::{Change, Interface, diff};

/// Each side goes where `frame` has `$`.
#[track_caller]
fn check(frame: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, expected) in cases {
        let [before, after] = [old, new].map(|text| package(&frame.replace('$', text)));
        assert_eq!(summary(&before, &after), *expected, "from {old:?} to {new:?}");
    }
}

#[test]
#[rustfmt::skip]
fn variables_and_outputs() {
    check("$", &[
        ("variable a {}", "", "! variable a was removed"),
        ("", "variable a {}", "! variable a is new and required"),
        ("", "variable a { default = null }", "+ variable a is new"),
        ("output a { value = 1 }", "", "! output a was removed"),
        ("", "output a { value = 1 }", "+ output a is new"),
        ("output a { value = 1 }", "output a { value = 2; description = \"x\" }", ""),
        ("output a { value = 1 }", "output a { value = 1; sensitive = true }", "! output a is now sensitive"),
        ("output a { value = 1 }", "output a { value = 1; ephemeral = true }", "! output a is now ephemeral"),
        ("output a { value = 1; sensitive = true }", "output a { value = 1 }", "~ output a is no longer sensitive"),
    ]);
    check("variable a { $ }", &[
        ("default = 1", "", "! variable a lost its default, and so is now required"),
        ("", "default = 1", "+ variable a is now optional"),
        ("default = 1", "default = 2", "~ variable a changed its default from 1 to 2"),
        ("default = {a = 1, b = 2}", "default = {b = 2.0, a = 1}", ""),
        ("default = 1; sensitive = true", "default = 2; sensitive = true", "~ variable a changed its default"),
        ("default = 1", "default = 1; sensitive = true", "~ variable a is now sensitive"),
        ("", "nullable = false", "! variable a no longer accepts null"),
        ("default = 1", "default = 1; nullable = false", "~ variable a now takes its default when given null"),
        ("ephemeral = true", "", "! variable a no longer accepts ephemeral values"),
        ("", "validation { condition = var.a > 0; error_message = \"x\" }", "~ variable a has more validation rules"),
        ("default = {}; type = object({a = optional(bool)})",
         "default = {}; type = object({a = optional(bool), b = optional(bool)})",
         "+ variable a has the new attribute b"),
    ]);
}

#[test]
#[rustfmt::skip]
fn types() {
    check("variable v { type = $ }", &[
        ("any", "string", "! variable v was narrowed from any to string"),
        ("string", "number", "! variable v was narrowed from string to number"),
        ("number", "bool", "! variable v was narrowed from number to bool"),
        ("string", "list(string)", "! variable v was narrowed from string to list(string)"),
        ("number", "string", "+ variable v was widened from number to string"),
        ("list(string)", "any", "+ variable v was widened from list(string) to any"),
        ("list", "list(any)", ""),
        ("list(string)", "set(string)", "~ variable v changed from list(string) to set(string)"),
        ("map(any)", "map(string)", "! variable v was narrowed from any to string at [*]"),
        ("tuple([string])", "list(string)", "~ variable v changed from tuple of 1 to list(string)"),
        ("list(string)", "tuple([string])", "! variable v was narrowed from list(string) to tuple of 1"),
        ("object({a = string})", "map(string)", "~ variable v changed from object to map(string)"),
        ("object({a = bool, b = list(bool)})", "map(any)", "! variable v was narrowed from object to map(any)"),
        ("map(string)", "object({a = optional(string)})", "! variable v was narrowed from map(string) to object"),
        ("object({})", "object({a = string})", "! variable v requires the new attribute a"),
        ("object({})", "object({a = optional(string)})", "+ variable v has the new attribute a"),
        ("object({a = string})", "object({})", "~ variable v now ignores the attribute a"),
        ("object({a = string})", "object({a = optional(string)})", "+ variable v no longer requires the attribute a"),
        ("list(object({a = object({b = optional(bool)})}))", "list(object({a = object({b = bool})}))",
         "! variable v now requires the attribute [*].a.b"),
        ("object({a = optional(number, 1)})", "object({a = optional(number, 2)})",
         "~ variable v changed its default at a from 1 to 2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn resources_and_moves() {
    let gone = "! resource terraform_data.a is gone, with no moved or removed block";
    let cases = [
        ("resource T a {}", "", gone),
        ("data T a {}", "", ""),
        ("resource T a {}", "resource T b {}", &*format!("{gone} | + resource terraform_data.b is new")),
        ("resource T a {}", "removed { from = T.a }", "~ resource T.a was removed, with a removed block"),
        ("resource T a {}", "resource T c {}; moved { from = T.b; to = T.c }; moved { from = T.a; to = T.b }",
         "~ resource T.a moved to T.c"),
        ("resource T a {}", "moved { from = T.a; to = T.b }", gone),
        ("resource T a {}", "moved { from = T.a; to = T.b }; moved { from = T.b; to = T.a }", gone),
        ("resource T a {}", "moved { from = T.a; to = T.b }; removed { from = T.b }",
         "~ resource T.a was removed, with a removed block"),
        ("resource T a {}", "resource T a { count = var.n }", ""),
        ("resource T a { count = var.on ? 1 : 0 }", "resource T a {}", ""),
        ("resource T a { count = 2 }", "resource T a {}", "! resource T.a went from count to one instance, with no moved block"),
        ("resource T a {}", "resource T a { for_each = var.m }", "! resource T.a went from one instance to for_each, with no moved block"),
        ("resource T a { count = 2 }", "resource T a { for_each = var.m }", "! resource T.a went from count to for_each, with no moved block"),
        ("resource T a { count = 2 }", "resource T a { for_each = var.m }; moved { from = T.a[0]; to = T.a[\"x\"] }",
         "~ resource T.a moved to other instance keys"),
        ("resource T a { for_each = var.m }", "resource T b { for_each = var.m }; moved { from = T.a; to = T.b }",
         "~ resource T.a moved to T.b"),
        ("resource T a { for_each = var.m }", "resource T b { count = 2 }; moved { from = T.a; to = T.b }",
         &format!("{gone} | + resource T.b is new")),
        ("resource T b {}; moved { from = T.a; to = T.b }", "resource T b {}",
         "~ the module no longer moves T.a to T.b, which matters to callers who skip releases"),

        // Through the package's other directories.
        ("resource T a {}", "module m { source = \"./m\" }; moved { from = T.a; to = module.m.T.a } @m: resource T a {}",
         "~ resource T.a moved to module.m.T.a"),
        ("module m { source = \"./m\" } @m: resource T a {}", "module m { source = \"./other\" } @other: resource T a {}", ""),
        ("module m { source = \"./m\" } @m: resource T a {}", "module m { source = \"./m\" } @m:",
         "! resource module.m.T.a is gone, with no moved or removed block"),
        ("module m { source = \"./m\" } @m: output a { value = 1 }", "", ""),
        ("module m { source = \"./m\" } @m: resource T a {}", "removed { from = module.m }",
         "~ resource module.m.T.a was removed, with a removed block"),
        ("module m { source = \"./m\" } @m: resource T a {}",
         "module n { source = \"./m\" }; moved { from = module.m; to = module.n } @m: resource T b {}; moved { from = T.a; to = T.b }",
         "~ resource module.m.T.a moved to module.n.T.b"),
        ("module m { source = \"./m\" } @m: resource T a {}", "module m { source = \"./m\"; count = 1 } @m: resource T a {}",
         "! resource module.m.T.a went from one instance to count at module.m, with no moved block"),
        ("module m { source = \"./m\" } @m: resource T a {}",
         "module m { source = \"./m\"; count = 1 }; moved { from = module.m; to = module.m[0] } @m: resource T a {}",
         "~ resource module.m.T.a moved to other instance keys"),
        ("resource T a {}", "module m { source = \"./m\" }; moved { from = T.a; to = module.m.T.a } @m:", gone),

        // Other packages cannot be seen into.
        ("module x { source = \"a/b/c\" }", "", "! call module.x is gone, with no moved or removed block"),
        ("module x { source = \"a/b/c\"; version = \"1.0\" }", "module x { source = \"a/b/c\"; version = \"2.0\" }",
         "~ call module.x asks for version \"2.0\", not \"1.0\""),
        ("module x { source = \"a/b/c\" }; resource T a {}", "module x { source = \"a/b/c\" }; moved { from = T.a; to = module.x.T.a }",
         "~ resource T.a moved to module.x.T.a"),
    ].map(|(old, new, expected)| [old, new, expected].map(|text| text.replace('T', "terraform_data")));
    check("$", &cases.each_ref().map(|[old, new, expected]| (&**old, &**new, &**expected)));
}

#[test]
#[rustfmt::skip]
fn submodules() {
    check("$", &[
        ("@modules/a:", "", "! //modules/a: the module was removed"),
        ("", "@modules/a: variable a {}", "+ //modules/a: the module is new"),
        ("@modules/a/b: variable a {}", "@modules/a/b:", "! //modules/a/b: variable a was removed"),
        ("@examples/a: variable a {} @modules/a/examples/b: @modules/_own: @internal:", "", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn required_providers() {
    let requiring = "terraform { required_providers { aws = { version = \"$\" } } }";
    let higher = |old: &str, new: &str| {
        format!("! provider hashicorp/aws needs a higher major version: \"{new}\", not \"{old}\"")
    };
    check(requiring, &[
        (">= 4.1", ">= 5.0", &higher(">= 4.1", ">= 5.0")),
        ("~> 4.0", "~> 5.0", &higher("~> 4.0", "~> 5.0")),
        ("~> 0.3.0", "~> 0.4.0", &higher("~> 0.3.0", "~> 0.4.0")),
        (">= 0.7", ">= 0.9", "~ provider hashicorp/aws is now constrained to \">= 0.9\", not \">= 0.7\""),
        (">= 4.1", ">= 4.60", "~ provider hashicorp/aws is now constrained to \">= 4.60\", not \">= 4.1\""),
        ("~> 4.0", ">= 4, < 6", "~ provider hashicorp/aws is now constrained to \">= 4, < 6\", not \"~> 4.0\""),
    ]);
    check(&format!("module m {{ source = \"./m\" }} @m: {requiring}"), &[("4.0", "5.0", &higher("4.0", "5.0"))]);
    check("terraform { required_providers { aws = { $ } } }", &[
        ("", "configuration_aliases = [aws.east]", "! provider hashicorp/aws must now be passed as aws.east"),
    ]);
}

/// A type, and a value that has it.
fn typed() -> impl Strategy<Value = (String, String)> {
    let leaves = [("string", "\"x\""), ("number", "7"), ("bool", "true"), ("any", "[[], 1]")];
    let leaf =
        prop::sample::select(leaves.to_vec()).prop_map(|(ty, value)| (ty.into(), value.into()));
    leaf.prop_recursive(2, 4, 1, |inner| {
        (inner, 0..7).prop_map(|((ty, value), kind)| match kind {
            0 => (format!("list({ty})"), format!("[{value}, {value}]")),
            1 => (format!("set({ty})"), format!("[{value}, {value}]")),
            2 => (format!("tuple([{ty}])"), format!("[{value}]")),
            3 => (format!("map({ty})"), format!("{{b = {value}}}")),
            4 => (format!("object({{a = {ty}}})"), format!("{{a = {value}}}")),
            5 => (format!("object({{a = optional({ty})}})"), format!("{{a = {value}}}")),
            _ => (format!("object({{a = optional({ty})}})"), "{}".into()),
        })
    })
}

fn of_type(ty: &str) -> Interface {
    package(&format!("variable v {{ type = {ty} }}"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn a_type_that_is_not_called_narrower_takes_the_old_values((old, value) in typed(), (new, _) in typed()) {
        let parse = |text: &str| parse_expression(&Sources::default(), "test", text).unwrap();
        let constraint: Constraint = wardian_lang::type_constraint(&parse(&new)).unwrap();
        let takes = constraint.apply(&wardian_lang::eval_constant(&parse(&value)).unwrap()).is_ok();
        prop_assert!(takes || diff(&of_type(&old), &of_type(&new)).iter().any(Change::is_breaking));
    }

    #[test]
    fn an_interface_survives_storage_and_equals_itself((ty, value) in typed()) {
        let interface = package(&format!("variable v {{ type = {ty}; default = {value} }}"));
        let stored = Interface::from_json(&interface.to_json())?;
        prop_assert_eq!(diff(&interface, &stored), []);
        prop_assert_eq!(interface, stored);
    }
}
