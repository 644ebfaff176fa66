use wardian_syntax::{Diagnostic, Diagnostics, Sources, Span};

use crate::testing::captured;
use crate::{Style, json, text};

/// The text and the JSON of an error at the first `place` in a file.
fn error_at(file: &str, source: &str, place: &str) -> (String, String) {
    let sources = Sources::default();
    let start = source.find(place).unwrap() as u32;
    let span = Span { file: sources.add(file, source), start, end: start + place.len() as u32 };
    let diagnostics = Diagnostic::error("Wrong", "Fix it.").at(span).into();
    (
        captured(|out| text::diagnostics(out, &diagnostics, &sources, Style::default())),
        captured(|out| json::validation(out, &diagnostics, &sources)),
    )
}

#[test]
fn an_error_names_its_place_and_block_whatever_the_line_endings() {
    let source = "resource \"a\" \"b\" {\n  né = var.x\n}\n";
    let expected = r#"
Error: Wrong
 --> main.tf:2:8
  |
2 |   né = var.x
  |        ^^^^^
  |
  = in resource "a" "b"

Fix it.
"#;
    assert_eq!(error_at("main.tf", source, "var.x").0, expected);
    assert_eq!(error_at("main.tf", &source.replace('\n', "\r\n"), "var.x").0, expected);
}

#[test]
fn no_excerpt_reveals_a_secret() {
    for (file, source, place) in [
        ("a.tfvars", "token = \"hunter2\"\n", "\"hunter2\""),
        ("a.tfvars", "token = <<X\nhunter2 = 1\nX\n", "hunter2"),
        ("a.tfvars.json", r#"{"token": "hunter2"}"#, "token"),
        ("<value for var.token>", "[hunter2", "["),
        ("a.tf", "variable \"v\" {\n sensitive = true\n default = [\n\"hunter2\"]\n}", "hunter2"),
        ("a.tf", "variable \"v\" {\n default = \"hunter2\n sensitive = true\n}", "default"),
        ("a.tf.json", r#"{"variable":{"v":{"default":"hunter2","sensitive":true}}}"#, "\"v\""),
        ("a_override.tf", "variable \"v\" { default = \"hunter2\" }", "default"),
        ("a.tf", "locals { a = [sensitive(\"hunter2\"), b] }", "b]"),
    ] {
        let (text, json) = error_at(file, source, place);
        assert!(text.contains(file) && !(text.clone() + &json).contains("hunter2"), "{text}{json}");
    }
    let public = error_at("a.tf", "variable \"v\" {\n default = \"shown\"\n}", "default");
    assert!(public.0.contains("shown"));
}

#[test]
fn a_span_at_the_end_of_a_file_or_on_a_huge_line_has_a_short_excerpt() {
    let long = format!("locals {{ a = [{}oops] }}", "\"é\", ".repeat(50_000));
    assert!(error_at("a.tf", &long, "oops").1.len() < 2000);
    assert!(error_at("a.tf", "", "").0.contains("a.tf:1:1"));
}

#[test]
fn a_problem_of_many_instances_is_counted_and_kept_printable() {
    let errors: Diagnostics = (0..1000)
        .map(|index| Diagnostic::error("Bad\x1b[2J", "No\x07.").about(format!("a.b[{index}]")))
        .collect();
    let text =
        captured(|out| text::diagnostics(out, &errors, &Sources::default(), Style::default()));
    assert_eq!(text.matches("Error: Bad\\u001b[2J").count(), 3);
    assert!(text.ends_with("No\\u0007.\n\n(and 997 more like this, for other instances)\n"));
}
