use proptest::prelude::*;
use wardian_plan::{Action, Change, OutputChange, Plan};
use wardian_value::{Fields, Marks, Path, Step, Type, Value};

use crate::testing::{captured, change, config, object, schemas};
use crate::{Style, text};

fn render(plan: &Plan, source: &str) -> String {
    captured(|out| text::plan(out, plan, &config(source), &schemas(), Style::default()))
}

/// The lines between the resource's braces.
fn body(change: Change) -> String {
    let text = render(&Plan { changes: vec![change], ..Plan::default() }, "");
    let start = text.find("\"c\" {").unwrap() + 5;
    text[start..text.rfind("\n    }\n").unwrap()].to_owned()
}

fn update(before: &str, after: &str) -> Change {
    change(Action::Update, object(before), object(after))
}

fn path(steps: &[&str]) -> Path {
    let step = |step: &&str| step.parse().map_or(Step::Attr((*step).into()), Step::Index);
    Path(steps.iter().map(step).collect())
}

#[test]
fn empty_strings_are_left_out_only_of_a_body_that_comes_or_goes() {
    let change = update(
        r#"{"member":[{"host":"a","port":""}]}"#,
        r#"{"text":"","member":[{"host":"b","port":""}]}"#,
    );
    let text = body(change);
    assert!(text.contains(r#"+ text = """#) && !text.contains("port"), "{text}");
}

#[test]
fn blocks_of_every_nesting_show_what_changed() {
    let mut change = update(
        r#"{"id":"1","single":{"host":"a"},"listed":[{"host":"a"},{"host":"b","port":"1"}],
            "member":[{"host":"a"},{"host":"b"}],"labelled":{"x":{"host":"a"}}}"#,
        r#"{"id":"1","listed":[{"host":"a"},{"host":"b","port":"2"}],
            "member":[{"host":"a"},{"host":"c"}],"labelled":{"x":{"host":"a"},"y":{}}}"#,
    );
    change.replace_paths = vec![path(&["listed", "1", "port"]), path(&["member"])];
    let expected = r#"
        id = "1"

      + labelled "y" {}

      ~ listed {
          ~ port = "1" -> "2" # forces replacement
            # (1 unchanged attribute hidden)
        }

      - member { # forces replacement
          - host = "b" -> null
        }
      + member { # forces replacement
          + host = "c"
        }

      - single {
          - host = "a" -> null
        }

        # (3 unchanged blocks hidden)"#;
    assert_eq!(body(change), expected);
}

#[test]
fn collections_and_nested_attributes_hide_what_stayed() {
    let change = update(
        r#"{"set":["a","b"],"map":{"a":"1","b":"2"},"one":{"host":"a","port":"1"},
            "many":[{"host":"a"},{"host":"b"}],"named":{"x":{"host":"a"}}}"#,
        r#"{"set":["a","c"],"map":{"a":"1"},"one":{"host":"a"},
            "many":[{"host":"a"},{"host":"c"}],"named":{"x":{"host":"b"}}}"#,
    );
    let expected = r#"
      ~ many  = [
          ~ {
              ~ host = "b" -> "c"
            },
            # (1 unchanged element hidden)
        ]
      ~ map   = {
          - "b" = "2" -> null
            # (1 unchanged element hidden)
        }
      ~ named = {
          ~ "x" = {
              ~ host = "a" -> "b"
            }
        }
      ~ one   = {
          - port = "1" -> null
            # (1 unchanged attribute hidden)
        }
      ~ set   = [
          - "b",
          + "c",
            # (1 unchanged element hidden)
        ]"#;
    assert_eq!(body(change), expected);
}

#[test]
fn a_change_to_only_the_last_line_feed_is_visible() {
    let expected =
        "\n      ~ text = <<-EOT\n            a\n            b\n          + \n        EOT";
    assert_eq!(body(update(r#"{"text":"a\nb"}"#, r#"{"text":"a\nb\n"}"#)), expected);
}

#[test]
fn control_characters_are_spelled_out() {
    let after = r#"{"id":"\u001b[2J","text":"a\r\n\u009b\u202e","map":{"\u0007":"x"}}"#;
    let text = body(change(Action::Create, object("null"), object(after)));
    assert!(text.chars().all(|c| c == '\n' || c.is_ascii_graphic() || c == ' '), "{text:?}");
    assert!(text.contains(r#""\u001b[2J""#));
}

#[test]
fn a_write_only_attribute_is_named_without_a_value() {
    let after = [("id".into(), Value::string("1")), ("token".into(), Value::null(Type::String))];
    let mut change =
        change(Action::Create, object("null"), Value::object(Fields::from_iter(after)));
    change.addr.instance = "a_secret.c".parse().unwrap();
    assert_eq!(body(change), "\n      + id    = \"1\"\n      + token = (write-only attribute)");
}

#[test]
fn drift_is_shown_only_where_a_change_depends_on_it() {
    let drift = update(r#"{"text":"old","list":["p"]}"#, r#"{"text":"new","list":["q"]}"#);
    let output = OutputChange {
        action: Action::Update,
        before: Value::bool(true),
        after: Value::bool(false),
    };
    let plan =
        Plan { drift: vec![drift], outputs: [("o".into(), output)].into(), ..Plan::default() };
    let using = |attribute: &str| {
        let local = format!("locals {{ l = a_b.c.{attribute} }}");
        render(
            &plan,
            &format!("resource \"a_b\" \"c\" {{}}\n{local}\noutput \"o\" {{ value = local.l }}"),
        )
    };
    assert!(using("text").contains("~ text = \"old\" -> \"new\"\n        # (1 unchanged"));
    assert!(!using("id").contains("a_b.c"));
}

/// Values in which "secret" appears only under a mark.
fn secretive() -> impl Strategy<Value = Value> {
    let marks = prop::sample::select(vec![Marks::SENSITIVE, Marks::CONCEALED, Marks::EPHEMERAL]);
    let secret = prop::sample::select(vec![
        Value::string("secret"),
        Value::string("secret\nlines"),
        Value::string(r#"{"secret":1}"#),
        Value::object([("secret".into(), Value::string("secret"))].into_iter().collect()),
    ]);
    let leaf = prop_oneof![
        (secret, marks).prop_map(|(value, marks)| value.marked(marks)),
        "[ab]".prop_map(Value::string),
        Just(Value::null(Type::Dynamic)),
        Just(Value::dynamic()),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec(("[a-c]".prop_map(Into::into), inner), 0..4)
                .prop_map(|fields| Value::object(fields.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_secret_on_either_side_is_never_shown(before in secretive(), after in secretive()) {
        let holding = |value: &Value| Value::object([("any".into(), value.clone())].into_iter().collect());
        let pairs = [(&before, &after), (&before.plain(), &before), (&after, &after.plain())];
        for (before, after) in pairs {
            let change = change(Action::Update, holding(before), holding(after));
            let text = render(&Plan { changes: vec![change], ..Plan::default() }, "");
            prop_assert!(!text.contains("secret"), "{text}");
        }
        prop_assert!(!captured(|out| text::value(out, &before)).contains("secret"));
    }
}
