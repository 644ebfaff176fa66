use proptest::prelude::*;
use wardian_value::Value;

use super::layout::Compactor;
use super::*;
use crate::State;
use crate::testing::*;

/// Written by Terraform 1.15, but for the version.
const FROM_TERRAFORM: &str = include_str!("terraform.tfstate.json");

fn text(state: &State) -> String {
    let mut bytes = Vec::new();
    state.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn refusal(text: &str) -> String {
    State::parse(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_state_from_terraform_is_written_back_byte_for_byte() {
    assert_eq!(text(&State::parse(FROM_TERRAFORM.as_bytes()).unwrap()), FROM_TERRAFORM);
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let windows = format!("\u{feff}{}", FROM_TERRAFORM.replace('\n', "\r\n"));
    assert_eq!(text(&State::parse(windows.as_bytes()).unwrap()), FROM_TERRAFORM);
}

#[test]
fn what_cannot_be_kept_is_refused_with_its_place() {
    let cases = [
        (r#""version": 4"#, r#""version": 5, "more": 1"#, "format 5"),
        (r#""version": 4"#, r#""version": 3"#, "before Terraform 0.13"),
        (r#""version": 4"#, r#""encryption_version": "v0""#, "is encrypted"),
        (r#""serial": 3"#, r#""serial": 3 3"#, "line 4 column"),
        (r#""serial""#, r#""novelty": 1, "serial""#, "unknown field `novelty` at line 4"),
        (r#""index_key": "k""#, r#""index_key": -1"#, "in terraform_data.b, an index_key"),
        (r#""index_key": "k""#, r#""private": "?""#, "in terraform_data.b, \"private\""),
        (r#""index_key": "k""#, r#""attributes_flat": {}"#, "before Terraform 0.13"),
        (r#""a": "number""#, r#""a": ["list", "bool"]"#, "in output \"o\""),
    ];
    for (old, new, expected) in cases {
        let message = refusal(&FROM_TERRAFORM.replacen(old, new, 1));
        assert!(message.contains(expected), "{new}: {message}");
    }
}

#[test]
fn an_address_may_appear_only_once() {
    let twice = text(&state_of(&["x_a.r[0]", "x_a.r[1]"])).replace("key\": 1", "key\": 0");
    assert!(refusal(&twice).contains("x_a.r[0] is in it twice"));
}

fn with_blocks(blocks: &[(&str, &str, &str)]) -> String {
    let block = |(name, provider, instance): &(&str, &str, &str)| {
        format!(
            r#"{{"mode": "managed", "type": "x_a", "name": "{name}",
                "provider": "provider.{provider}", "instances": [{{{instance}}}]}}"#
        )
    };
    let blocks: Vec<_> = blocks.iter().map(block).collect();
    format!(r#"{{"version": 4, "resources": [{}]}}"#, blocks.join(","))
}

#[test]
fn a_name_that_no_address_can_hold_is_refused() {
    for name in ["", "a b", "a.b", "1a"] {
        let message = refusal(&with_blocks(&[(name, "x", r#""attributes": {}"#)]));
        assert!(message.contains(&format!("{name:?} cannot name a resource")), "{message}");
    }
}

#[test]
fn the_parts_of_a_resource_must_agree_on_its_provider() {
    let first = ("r", "x", r#""index_key": 0, "attributes": {}"#);
    let with = |provider| with_blocks(&[first, ("r", provider, &first.2.replace('0', "1"))]);
    assert_eq!(State::parse(with("x").as_bytes()).unwrap().objects.len(), 2);
    assert!(refusal(&with("y")).contains("x_a.r[0] and x_a.r[1] have different providers"));
}

#[test]
fn deep_attributes_are_written_in_linear_space() {
    let length = |depth| {
        let deep = format!(r#""attributes": {{"a": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        text(&State::parse(with_blocks(&[("r", "x", &deep)]).as_bytes()).unwrap()).len()
    };
    assert!(length(4000) < 3 * length(2000));
}

#[test]
fn a_deeply_nested_output_can_be_read_back() {
    let nested = (0..200).fold(Value::bool(true), |inner, _| Value::tuple(vec![inner]));
    let state = State { outputs: [("o".into(), nested)].into(), ..State::default() };
    assert!(State::parse(text(&state).as_bytes()).unwrap().same_content(&state));
}

#[test]
fn every_truncation_is_refused() {
    for end in (0..FROM_TERRAFORM.trim_end().len()).step_by(7) {
        let result = State::parse(&FROM_TERRAFORM.as_bytes()[..end]);
        assert!(matches!(result, Err(FormatError::Truncated(_))), "{end}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_state_survives_writing(state in any_state()) {
        let written = text(&state);
        let read = State::parse(written.as_bytes()).unwrap();
        prop_assert!(read.same_content(&state));
        prop_assert_eq!(read.serial, state.serial);
        prop_assert_eq!(text(&read), written);
    }

    #[test]
    fn compacting_undoes_indenting_wherever_the_text_is_cut(state in any_state(), size in 1..9usize) {
        let (mut compact, mut compactor) = (Vec::new(), Compactor::default());
        state.write_compact(&mut compact).unwrap();
        text(&state).as_bytes().chunks(size).for_each(|piece| compactor.push(piece));
        prop_assert_eq!(compactor.output, compact);
    }

    #[test]
    fn damaged_json_is_never_accepted(at in 0..FROM_TERRAFORM.len(), byte in any::<u8>()) {
        let mut bytes = FROM_TERRAFORM.as_bytes().to_vec();
        bytes[at] = byte;
        let is_json = serde_json::from_slice::<serde_json::Value>(&bytes).is_ok();
        prop_assert!(State::parse(&bytes).is_err() || is_json);
    }
}
