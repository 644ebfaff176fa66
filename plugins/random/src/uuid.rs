//! UUIDs.

use plugin_common::{Triggers, triggered};
use wardian_sdk::{Context, Resource, Result, Schema, clock, random};

use crate::{Random, bad_import};

/// A UUID. Every bit of a `random_uuid` is random; the others follow versions 4 and 7 of RFC 9562.
#[derive(Schema)]
pub struct Uuid<const VERSION: u8> {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// The UUID.
    #[wardian(computed, stable)]
    result: String,
    /// The same as `result`.
    #[wardian(computed, stable)]
    id: String,
}

impl<const VERSION: u8> Resource for Uuid<VERSION> {
    type Provider = Random;
    const TYPE_NAME: &str = match VERSION {
        4 => "random_uuid4",
        7 => "random_uuid7",
        _ => "random_uuid",
    };
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        self.result = hyphenated(generate(VERSION));
        self.id = self.result.clone();
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let result = parse(id, VERSION != 0).ok_or_else(|| bad_import("a UUID"))?;
        Ok(Self { keepers: None, id: result.clone(), result })
    }
}

fn generate(version: u8) -> [u8; 16] {
    let mut bytes: [u8; 16] = random::bytes();
    if version == 7 {
        bytes[..6].copy_from_slice(&clock::now().as_millis().to_be_bytes()[10..]);
    }
    if version != 0 {
        bytes[6] = (bytes[6] & 0x0f) | (version << 4);
        bytes[8] = (bytes[8] & 0x3f) | 0x80;
    }
    bytes
}

/// Gives the usual spelling. `any_form` also takes a URN, braces, or no hyphens.
fn parse(text: &str, any_form: bool) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let wrapped =
        text.strip_prefix("urn:uuid:").or(text.strip_prefix('{').and_then(|t| t.strip_suffix('}')));
    let text = wrapped.filter(|_| any_form).unwrap_or(&text);
    let usual = hyphenated(hex::decode(text.replace('-', "")).ok()?.try_into().ok()?);
    (usual == text || (any_form && !text.contains('-'))).then_some(usual)
}

fn hyphenated(bytes: [u8; 16]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}
