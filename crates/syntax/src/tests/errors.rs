use super::{body, errors};
use crate::{Diagnostics, MAX_NESTING, Sources, parse_file, suggest};

fn assert_errors(name: &str, text: impl AsRef<[u8]>, wanted: &[&str]) {
    let found = errors(name, text);
    let matches = found.len() == wanted.len()
        && found.iter().zip(wanted).all(|(found, start)| found.starts_with(start));
    assert!(matches, "wanted {wanted:?}, found {found:#?}");
}

#[test]
fn each_mistake_gets_one_error_at_its_place() {
    for (text, wanted) in [
        ("a = 'x'\n", "1:5 Invalid character: Write strings in double quotes"),
        ("é = 1\u{a0}\n", "1:6 Invalid character: The character \"\\u{a0}\" (U+00A0)"),
        ("a = \"x\nb = 1\n", "1:5 Unterminated string"),
        ("a = \"C:\\dir\"\n", "1:8 Invalid escape sequence"),
        ("a = <<EOT\nx\n", "1:5 Unterminated heredoc"),
        ("a = \"${b:-c}\"\n", "1:9 Extra characters after interpolation"),
        ("a = \"%{ if b }\"\n", "1:6 Unbalanced template directive"),
        ("a = 1 /* b\n", "1:7 Unterminated comment"),
        ("a = f(1,\n", "1:6 Unclosed bracket"),
        ("a =\nb = 1\n", "1:4 Invalid expression"),
        ("a = 1, b = 2\n", "1:6 Unexpected comma"),
        ("a = 1\na = 2\n", "2:1 Attribute redefined"),
        ("\"a\" = 1\n", "1:1 Invalid argument name"),
        ("a\n", "1:1 Argument or block definition required"),
        ("a \"${b}\" {\n}\n", "1:4 Invalid string literal"),
        ("a \"b\" = {\n}\n", "1:7 Invalid block definition"),
        ("a { b = 1\n}\n", "1:10 Invalid single-line block"),
        ("a {\n  b = 1 }\n", "2:9 Missing newline"),
        ("a {\n  b = 1\n", "1:3 Unclosed configuration block"),
        ("a {\n}\n}\n", "3:1 Unmatched brace"),
    ] {
        assert_errors("a.tf", text, &[wanted]);
        assert_errors("a.tf", format!("\u{feff}{}", text.replace('\n', "\r\n")), &[wanted]);
    }
}

#[test]
fn parsing_goes_on_after_an_error() {
    let text = "a {\n  b = [1 2,\n    \"}\"]\n  c = {\n    d\n  }\n  e = (1\n}\nf = ]\ngood = 1\n";
    assert_errors(
        "a.tf",
        text,
        &["2:10 Missing item", "5:6 Missing key/value", "8:1 Unbalanced", "9:5 Invalid expr"],
    );
    let (body, _) = parse_file(&Sources::default(), "a.tf", text.as_bytes());
    assert_eq!(body.attributes(&mut Diagnostics::default())[0].name, "good");

    let flood = errors("a.tf", "?\n".repeat(10_000));
    assert!(flood.len() == 101 && flood[100].contains("Too many errors"));
}

#[test]
fn an_encoding_other_than_utf8_is_named() {
    assert_errors(
        "a.tf",
        b"\xef\xbb\xbfa = 1\nb = \"\xe9\"\n",
        &["2:6 Invalid character encoding"],
    );
    for bytes in [&b"\xff\xfea\0"[..], b"\xfe\xff\0a", b"a\0 \0"] {
        assert!(errors("a.tf", bytes)[0].contains("UTF-16"));
    }
}

#[test]
fn lone_carriage_returns_do_not_make_a_file_one_comment() {
    assert!(errors("a.tf", b"# note\ra = 1\r")[0].contains("lone carriage return"));
}

#[test]
fn json_errors_have_a_place() {
    for (text, wanted) in [
        ("{\"a\": 1,\n}", "2:1 Invalid JSON: JSON allows no comma"),
        ("{a: 1}", "1:2 Invalid JSON: Expected the name"),
        ("{\"a\": 01}", "1:7 Invalid JSON"),
        ("{\"a\": \"\\x\"}", "1:8 Invalid JSON: This is not a JSON escape"),
        ("{\"a\": [1 2]}", "1:10 Invalid JSON: Expected a comma"),
        ("{} {}", "1:4 Invalid JSON: Nothing may follow"),
        ("1", "1:1 Invalid JSON: The file must hold an object"),
        ("[1]", "1:2 Incorrect JSON value type"),
        ("", "1:1 Invalid JSON: The file ends"),
    ] {
        assert_errors("a.tf.json", text, &[wanted]);
    }
}

#[test]
fn deep_nesting_is_refused_within_a_small_stack() {
    for (before, open, middle, close, after) in [
        ("a = ", "(", "1", ")", ""),
        ("a = ", "[", "1", "]", ""),
        ("a = ", "{ a = ", "1", " }", ""),
        ("a = ", "f(", "1", ")", ""),
        ("a = ", "a[", "1", "]", ""),
        ("a = ", "-", "1", "", ""),
        ("a = ", "a ? ", "1", " : 1", ""),
        ("a = ", "[for a in ", "1", " : 1]", ""),
        ("a = ", "\"${", "1", "}\"", ""),
        ("a = ", "\"%{ for a in ", "1", " }%{ endfor }\"", ""),
        ("a = a", "[*]", "", "", ""),
        ("a = \"", "%{ if a }", "", "%{ endif }", "\""),
        ("", "a {\n", "", "}\n", ""),
    ] {
        let nested = |levels| {
            format!("{before}{}{middle}{}{after}\n", open.repeat(levels), close.repeat(levels))
        };
        body("a.tf", &nested(MAX_NESTING - 1));
        let found = errors("a.tf", nested(20_000));
        assert!(
            matches!(&found[..], [only] if only.contains("Nesting too deep")),
            "{open}: {found:?}"
        );
    }
    assert!(errors("a.tf.json", "{\"a\":".repeat(20_000))[0].contains("Nesting too deep"));
}

#[test]
fn directives_and_the_strings_inside_them_share_one_limit() {
    let inside = |inner: &str, levels| {
        format!("\"{}${{{inner}}}{}\"", "%{ if a }".repeat(levels), "%{ endif }".repeat(levels))
    };
    let half = MAX_NESTING / 2;
    body("a.tf", &format!("a = [{0}, {0}]\n", inside(&inside("1", half - 2), half - 2)));
    let found = errors("a.tf", format!("a = {}\nb = [[1]]\n", inside(&inside("1", half), half)));
    assert!(matches!(&found[..], [only] if only.contains("Nesting too deep")), "{found:?}");
}

#[test]
fn suggestions_are_the_nearest_name_or_nothing() {
    assert_eq!(suggest("lenght", ["height", "length"]), " Did you mean \"length\"?");
    assert_eq!(suggest("id", ["arn", "to"]), "");
}
