use html5gum::{Token, Tokenizer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn html(text: &str) -> String {
    render(text, &|link| (link == "modules/a").then(|| "/a".to_owned())).into_string()
}

#[test]
fn what_terraform_docs_writes_is_kept() {
    let page = html(
        "## Inputs\n## Inputs\n\n| Name | Type |\n|---|:-:|\n\
         | <a name=\"input_a\"></a> [a](#input\\_a) | <pre>object({<br/>  b = string<br>})</pre> |\n\n\
         <details open><summary>More</summary>\n\n[sub](modules/a) [gone](other)\n</details>",
    );
    for part in [
        "<h2 id=\"user-inputs\">",
        "<h2 id=\"user-inputs-1\">",
        "<a id=\"user-input_a\"></a> <a href=\"#user-input_a\"",
        "<td><pre>object({<br>  b = string<br>})</pre></td>",
        "<details open=\"\"><summary>More</summary>",
        "<a href=\"/a\"",
        "<a>gone</a>",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}

#[test]
fn script_and_style_vanish_and_an_image_becomes_a_link() {
    assert_eq!(html("<script>a()</script><style>p{}</style></article></div>").trim(), "");
    assert_eq!(
        html("![plan](https://example.com/a.png)").trim(),
        "<p><a class=\"image\" href=\"https://example.com/a.png\" rel=\"nofollow noreferrer\">plan</a></p>"
    );
    assert_eq!(html(&"> ".repeat(10_000)).matches("<blockquote>").count(), 64);
}

#[test]
fn a_summary_is_the_first_paragraph_with_words() {
    let readme = "# Title\r\n\r\n[![CI](a.svg)](b)\r\n\r\n> Note\r\n\r\nMakes a *VPC*\r\nwith `nat`.\r\n\r\nMore";
    assert_eq!(summary(readme), "Makes a VPC with nat.");
    assert_eq!(summary("# Only a title"), "");
    assert_eq!(summary(&"é".repeat(300)).chars().count(), SUMMARY_CHARS + 1);
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<", ">", "</", "\"", "'", "=", " ", "\n", "\n\n", "`", "[a](", "![a](", ")", "&lt;", "&quot;",
    "<a ", "<img ", "<p ", "<td ", "</a>", "</p>", "</div>", "</main>", "<table>", "<svg>", "<form>",
    "<script>", "</script>", "<style>", "<textarea>", "<!--", "-->", "<link ", "<base ", "# ",
    "href=", "src=", "id=", "name=", "class=", "style=", "onclick=", "content", "#content",
    "javascript:a()", "JaVa&#9;script:a()", "data:text/html,a", "//example.com", "https://example.com",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_balanced_and_harmless_html(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..40),
    ) {
        let (page, mut open) = (html(&pieces.concat()), Vec::new());
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        for token in Tokenizer::new(&page).flatten() {
            match token {
                Token::StartTag(tag) => {
                    let name = text(&tag.name);
                    let harmless = "a p td table span code pre h1 h2 br hr em blockquote";
                    prop_assert!(harmless.split(' ').any(|it| it == name), "{page}");
                    for (key, value) in &tag.attributes {
                        let starts: &[_] = match text(key).as_str() {
                            "id" => &["user-"],
                            "href" => &["#user-", "https://"],
                            "class" => &["image"],
                            "rel" => &["nofollow"],
                            _ => &[],
                        };
                        prop_assert!(starts.iter().any(|it| text(value).starts_with(it)), "{page}");
                    }
                    open.extend(Some(name).filter(|name| name != "br" && name != "hr"));
                }
                Token::EndTag(tag) => prop_assert_eq!(open.pop(), Some(text(&tag.name))),
                Token::String(_) | Token::Error(_) => {}
                other => prop_assert!(false, "{other:?} in {page}"),
            }
        }
        prop_assert!(open.is_empty(), "{page}");
    }
}
