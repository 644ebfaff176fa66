use wardian_package::Kind;

use super::{package, read, summary, try_package};
use crate::{Interface, STACK_BYTES};

#[test]
fn syntax_line_endings_and_overrides_do_not_change_an_interface() {
    let plain = package("variable a { default = 1 }; resource t_a b { count = var.a > 0 ? 1 : 0 }");
    let json = r#"{"variable": {"a": {"default": 1}}, "resource": {"t_a": {"b": {"count": "${var.a > 0 ? 1 : 0}"}}}}"#;
    let windows = "\u{feff}variable \"a\" {\r\n}\r\nresource \"t_a\" \"b\" {\r\ncount = 1\r\n}\r\n";
    let overridden = [("main.tf", windows), ("override.tf", "variable \"a\" { default = 1 }")];
    assert_eq!(read(Kind::Module, &[("main.tf.json", json)]).unwrap(), plain);
    assert_eq!(read(Kind::Module, &overridden).unwrap(), plain);
}

#[test]
fn a_module_may_be_for_a_release_that_wardian_does_not_run() {
    package("terraform { required_version = \"~> 0.12.6\" }");
    assert!(try_package("terraform { required_version = \"soon\" }").is_err());
}

#[test]
fn every_directory_of_a_collection_is_public() {
    let [old, new] =
        ["variable \"a\" {}", ""].map(|text| read(Kind::Module, &[("vpc/a.tf", text)]));
    assert_eq!(summary(&old.unwrap(), &new.unwrap()), "! //vpc: variable a was removed");
}

#[test]
fn secrets_stay_out_of_an_interface() {
    let json = package(
        "variable a { sensitive = true; default = {}; type = object({b = optional(string, \"hunter2\")}) }
         module m { source = \"git::https://me:hunter2/x\" }",
    )
    .to_json();
    assert!(!json.contains("hunter2"), "{json}");
    let newer = json.replace("\"format\":1", "\"format\":2");
    assert!(Interface::from_json(&newer).unwrap_err().to_string().contains("newer Wardian"));
}

#[test]
fn what_would_cost_too_much_is_refused() {
    let calls = |n: u32| {
        format!("module a {{ source = \"../d{n}\" }}; module b {{ source = \"../d{n}\" }}")
    };
    let doubling: String = (0..40).map(|n| format!("@d{n}: {}", calls(n + 1))).collect();
    let hundred = format!("[{}]", "0,".repeat(100));
    let loops = (0..3)
        .fold("0".to_owned(), |inner, n| format!("[for v{n} in {hundred} : [v{n}, {inner}]]"));
    let nested = |depth| {
        format!("variable a {{ type = {}any{} }}", "list(".repeat(depth), ")".repeat(depth))
    };
    let cases = [
        ("module a { source = \"./\" }".to_owned(), "calls itself"),
        ("@examples/a: module a { source = \"./\" }".to_owned(), "calls itself"),
        ("module a { source = \"../a\" }".to_owned(), "leaves the package"),
        ("module a { source = \"./a\" }".to_owned(), "has no configuration files"),
        (format!("module a {{ source = \"./d0\" }} {doubling} @d40:"), "resources and calls"),
        ((0..40).map(|n| format!("variable a{n} {{ default = {loops} }};")).collect(), "too large"),
        (" ".repeat(5 << 20), "limit of 4 MiB for one directory"),
        (nested(200), "nested too deeply to record"),
        (nested(5000), "nest"),
    ];
    let reading = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        for (text, reason) in cases {
            let error = try_package(&text).err().unwrap_or_default();
            assert!(error.contains(reason), "expected {reason:?}: {error:.500}");
        }
    });
    reading.unwrap().join().unwrap();
}
