//! `key_provider` blocks.

use std::num::NonZeroU32;
use std::sync::Arc;

use wardian_lang::decoder::{Parts, Shape};
use wardian_lang::traversals;
use wardian_syntax::{Block, Body, Expr};
use wardian_value::{Str, Value};

use super::ENVIRONMENT_VARIABLE;
use super::evaluate::{Evaluator, bytes, integer, text};
use crate::keys::{Hash, KeyProvider, Kms, MAX_KEY_LENGTH, MAX_SALT_LENGTH, Pbkdf2, Source, key};

const ALIAS: &str = "encrypted_metadata_alias";
const PBKDF2: Shape = Shape {
    attributes: &[
        ALIAS,
        "passphrase",
        "chain",
        "key_length",
        "iterations",
        "salt_length",
        "hash_function",
    ],
    blocks: &[],
};
/// The rest are the settings that every AWS client has.
const AWS_KMS: Shape = Shape {
    attributes: &[ALIAS, "kms_key_id", "key_spec", "encryption_context"],
    blocks: &[("endpoints", 0)],
};

const MIN_PASSPHRASE_BYTES: usize = 16;
const MIN_ITERATIONS: u32 = 200_000;
const DEFAULT_ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).expect("it is not zero");
const DEFAULT_LENGTH: usize = 32;
const MAX_CHAINED: usize = 16;

impl Evaluator<'_> {
    /// What a method's `keys` or a provider's `chain` names.
    pub(super) fn keys(&mut self, expr: &Expr) -> Option<Arc<KeyProvider>> {
        let value = self.value(expr)?;
        if let Some(writing) = value.get("encryption_key").and_then(bytes) {
            self.note_secret(expr);
            let reading = value.get("decryption_key").and_then(bytes).unwrap_or(writing.clone());
            let source = Source::Given(key(writing), key(reading));
            return Some(Arc::new(KeyProvider::new(String::new(), source)));
        }
        let address = value.as_str().unwrap_or_default().to_owned();
        let block = self.declared("key_provider", &address, expr.span())?;
        if self.waiting.contains(&address) || self.waiting.len() >= MAX_CHAINED {
            let detail = format!(
                "Key providers are chained in a cycle, or more than {MAX_CHAINED} deep: {}.",
                self.waiting.join(" -> ")
            );
            self.decoder.error(expr.span(), "Invalid chain of key providers", detail);
            return None;
        }
        if let Some(known) = self.providers.get(&address) {
            return known.clone();
        }
        self.waiting.push(address.clone());
        let provider = self.provider(&address, block).map(Arc::new);
        self.waiting.pop();
        self.providers.insert(address, provider.clone());
        provider
    }

    fn provider(&mut self, address: &str, block: &Block) -> Option<KeyProvider> {
        let (source, parts);
        if block.labels[0] == "pbkdf2" {
            parts = self.decoder.closed_body(&block.body, block.span, &PBKDF2);
            source = self.pbkdf2(&parts)?;
        } else {
            parts = self.decoder.open(&block.clone().into(), &AWS_KMS);
            source = self.aws_kms(&parts)?;
        }
        let alias = self.setting(&parts, ALIAS, "a string", text).filter(|it| !it.is_empty());
        let provider = KeyProvider::new(alias.unwrap_or_else(|| address.to_owned()), source);
        if provider.lineage().skip(1).any(|upstream| upstream.alias == provider.alias) {
            let detail =
                format!("Key providers that are chained need different values of {ALIAS}.");
            self.decoder.error(block.span, "Duplicate metadata key", detail);
        }
        Some(provider)
    }

    fn pbkdf2(&mut self, parts: &Parts) -> Option<Source> {
        let mut length = |name, most: usize| {
            let read = |value: &Value| integer(value).filter(|length| (1..=most).contains(length));
            self.setting(parts, name, &format!("from 1 to {most}"), read).unwrap_or(DEFAULT_LENGTH)
        };
        let (key_length, salt_length) =
            (length("key_length", MAX_KEY_LENGTH), length("salt_length", MAX_SALT_LENGTH));
        let enough = format!("a whole number, at least {MIN_ITERATIONS}");
        let iterations = self.setting(parts, "iterations", &enough, |value| {
            NonZeroU32::new(integer(value).filter(|count| *count >= MIN_ITERATIONS)?)
        });
        let hash = self.setting(parts, "hash_function", "\"sha256\" or \"sha512\"", |value| {
            match value.as_str()? {
                "sha256" => Some(Hash::Sha256),
                "sha512" => Some(Hash::Sha512),
                _ => None,
            }
        });
        let settings = Pbkdf2 {
            iterations: iterations.unwrap_or(DEFAULT_ITERATIONS),
            hash: hash.unwrap_or(Hash::Sha512),
            key_length,
            salt_length,
        };
        let (source, length, expr) = match (parts.expr("passphrase"), parts.expr("chain")) {
            (Some(expr), None) => {
                self.note_secret(expr);
                let passphrase = text(&self.value(expr)?).unwrap_or_default().into_bytes();
                let length = passphrase.len();
                (Source::Passphrase(settings, key(passphrase)), length, expr)
            }
            (None, Some(expr)) => {
                let upstream = self.keys(expr)?;
                let length = upstream.key_length();
                (Source::Chained(settings, upstream), length, expr)
            }
            _ => {
                let detail = "A pbkdf2 key provider needs either passphrase or chain.";
                self.decoder.error(parts.span, "Invalid key provider", detail);
                return None;
            }
        };
        if length < MIN_PASSPHRASE_BYTES {
            let detail = format!(
                "A passphrase, or the key that stands for one, needs at least \
                 {MIN_PASSPHRASE_BYTES} characters."
            );
            self.decoder.error(expr.span(), "Passphrase is too short", detail);
        }
        Some(source)
    }

    fn aws_kms(&mut self, parts: &Parts) -> Option<Source> {
        let key_id = self.setting(parts, "kms_key_id", "a string", text);
        let key_length = self.setting(parts, "key_spec", "AES_256 or AES_128", |value| match value
            .as_str(
        )? {
            "AES_256" => Some(32),
            "AES_128" => Some(16),
            _ => None,
        });
        let context = self.setting(parts, "encryption_context", "a map of strings", |value| {
            value.fields()?.iter().map(|(name, it)| Some((name.to_string(), text(it)?))).collect()
        });
        let mut client = self.arguments(&parts.rest);
        if let Some(endpoints) = self.decoder.single_block(parts, "endpoints") {
            let endpoints = self.arguments(&endpoints.block.body);
            client.push(("endpoints".into(), Value::object(endpoints.into_iter().collect())));
        }
        let client = Value::object(client.into_iter().collect());
        let kms = match key_id.filter(|id| !id.is_empty()).zip(key_length) {
            Some((id, length)) => Kms::new(id, length, context.unwrap_or_default(), &client),
            None => Err("It needs a kms_key_id and a key_spec.".to_owned()),
        };
        let invalid = |detail| self.decoder.error(parts.span, "Invalid key provider", detail);
        kms.map_err(invalid).ok().map(|kms| Source::Kms(Box::new(kms)))
    }

    fn arguments(&mut self, body: &Body) -> Vec<(Str, Value)> {
        let attributes = body.attributes(&mut self.decoder.diagnostics).into_iter();
        attributes.filter_map(|it| Some((it.name, self.value(&it.expr)?))).collect()
    }

    /// Only a secret that is wholly spelled out in the environment stays out of a plan.
    fn note_secret(&mut self, expr: &Expr) {
        let file = self.decoder.sources.name(expr.span().file);
        self.plan_holds_secret |= file.trim_end_matches(".json") != ENVIRONMENT_VARIABLE;
        traversals(expr, &mut |_| self.plan_holds_secret = true);
    }
}
