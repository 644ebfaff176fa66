use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::lexer::{Kind, Lexer};
use crate::{Diagnostics, ExprKind, Sources, format, parse_expression, parse_file, parse_template};

/// Fragments of both syntaxes, and characters that belong to neither.
const FRAGMENTS: &str = "a|a = |for|in|if|endif|else|1|1e|.|...|*|,|:|::|?|=|=>|-|!|&&|(|)|[|]|{|}|\"|\"a\":|${|%{|~|$|\\|\\u00|\
                         <<X\n|<<-X\r\n|X\n|\n|\r| |#|/*|*/|é|\u{301}|🦀|\u{feff}";

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS.split('|').collect::<Vec<_>>()), 0..24)
        .prop_map(|parts| parts.concat())
}

/// A valid expression, with `·` wherever spaces are optional.
fn expression() -> impl Strategy<Value = String> {
    let leaf =
        select(&["1.5", "a·.·b", "\"é $${x}\"", "null", "a·[·*·]", "(<<-X\n  b ${·c·}\n X\n)"][..]);
    let forms = &[
        "A·+·B",
        "A - B",
        "-·A",
        "!·A·==·B",
        "A·?·B·:·A",
        "(·A·\n·)·[·B·]",
        "[·A·,·# note\n·B·]",
        "{·k·=·A·\n·\"long key\"·=·B·/* note */·\n}",
        "p·::·f·(·A·,·[B]·...·)",
        "[·for k·,·v in A·:·B·]",
        "\"x${·A·~}%{·if B·}y%{·endif·}\"",
    ][..];
    leaf.prop_map(str::to_owned).prop_recursive(3, 16, 2, move |inner| {
        (select(forms), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

fn file() -> impl Strategy<Value = String> {
    (expression(), expression())
        .prop_map(|(a, b)| format!("·a·=·{a}·\n·b \"c\"·{{·\n·long·=·{b}·// note\n·}}\n"))
}

fn spaced(text: &str, gaps: &[&str]) -> String {
    text.split('·')
        .zip(gaps.iter().cycle())
        .flat_map(|(part, gap)| [part, gap])
        .collect::<String>()
        .trim_end()
        .to_owned()
}

fn tokens(text: &str) -> Vec<&str> {
    let mut lexer = Lexer::code(text, 0);
    std::iter::repeat_with(|| lexer.token())
        .take_while(|token| token.kind != Kind::End)
        .map(|token| token.text(text))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_errors_that_can_be_quoted(text in soup()) {
        let sources = Sources::default();
        let mut errors = Diagnostics::default();
        errors.extend(parse_expression(&sources, "e", &text).err().unwrap_or_default());
        errors.extend(parse_template(&sources, "t", &text).err().unwrap_or_default());
        for (name, text) in [
            ("a.tf", text.clone()),
            ("a.tf", format!("a {{\nb = \"{text}\"\n}}")),
            ("a.tf.json", text.clone()),
            ("a.tf.json", format!("{{\"a\": \"{text}\"}}")),
        ] {
            let (body, more) = parse_file(&sources, name, text.as_bytes());
            errors.extend(more);
            for attribute in body.attributes(&mut errors) {
                if let ExprKind::JsonString(string) = attribute.expr.kind() {
                    errors.extend(string.template().err().cloned());
                }
            }
        }
        for span in errors.iter().map(|error| error.span.unwrap()) {
            prop_assert!(sources.text(span.file).get(span.range()).is_some());
        }
    }

    #[test]
    fn formatting_keeps_the_tokens_and_ignores_the_spaces(
        text in file(),
        gaps in prop::collection::vec(select(&["", " ", "\t  "][..]), 1..8),
    ) {
        let given = spaced(&text, &gaps);
        let formatted = format(&given).unwrap();
        prop_assert_eq!(tokens(&formatted), tokens(&given));
        prop_assert_eq!(&format(&formatted).unwrap(), &formatted);
        prop_assert_eq!(&format(&spaced(&text, &[""])).unwrap(), &formatted);
    }
}
