//! One line of a journal.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Header, Unresolved};
use crate::format::{Encoder, Instance, Interner};
use crate::{Entry, ObjectAddr};

const CHECKSUM_PLACEHOLDER: &str = "00000000 ";

fn encode_line(encoder: &mut Encoder, content: impl FnOnce(&mut Encoder)) {
    let start = encoder.out.len();
    encoder.raw(CHECKSUM_PLACEHOLDER);
    content(encoder);
    let (digits, json) = encoder.out[start..].split_at_mut(CHECKSUM_PLACEHOLDER.len());
    digits[..8].copy_from_slice(format!("{:08x}", crc32fast::hash(json)).as_bytes());
    encoder.raw("\n");
}

pub fn encode_header(header: &Header, encoder: &mut Encoder) {
    encode_line(encoder, |encoder| encoder.field("", header));
}

pub fn encode_record(entries: &[Entry], encoder: &mut Encoder) {
    encode_line(encoder, |encoder| {
        encoder.raw("[");
        for (i, entry) in entries.iter().enumerate() {
            encoder.raw(if i == 0 { "{" } else { ",{" });
            encode_entry(entry, encoder);
            encoder.raw("}");
        }
        encoder.raw("]");
    });
}

fn encode_entry(entry: &Entry, encoder: &mut Encoder) {
    match entry {
        Entry::Intent { addr, operation, repeatable } => {
            encoder.field(r#""intent":{"addr":"#, addr);
            encoder.field(r#","operation":"#, operation);
            encoder.field(r#","repeatable":"#, repeatable);
            encoder.raw("}");
        }
        Entry::Settled(addr) => encoder.field(r#""settled":"#, addr),
        Entry::Remove(addr) => encoder.field(r#""remove":"#, addr),
        Entry::Put(addr, object) => {
            encoder.field(r#""put":{"addr":"#, addr);
            encoder.field(r#","provider":"#, &object.provider);
            encoder.raw(r#","object":{"#);
            encoder.object(object, None);
            encoder.raw("}");
        }
    }
}

/// The JSON of a line whose checksum holds.
pub fn verify(line: &[u8]) -> Option<&str> {
    let (digits, json) = str::from_utf8(line).ok()?.split_once(' ')?;
    (u32::from_str_radix(digits, 16).ok()? == crc32fast::hash(json.as_bytes())).then_some(json)
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredEntry<'a> {
    Intent(Unresolved),
    Settled(ObjectAddr),
    Remove(ObjectAddr),
    Put {
        addr: ObjectAddr,
        #[serde(borrow)]
        provider: &'a RawValue,
        #[serde(borrow)]
        object: Box<Instance<'a>>,
    },
}

pub fn decode_record<'a>(line: &'a [u8], interner: &mut Interner<'a>) -> Option<Vec<Entry>> {
    let entries: Vec<StoredEntry> = serde_json::from_str(verify(line)?).ok()?;
    let decode = |entry| {
        Some(match entry {
            StoredEntry::Intent(unresolved) => unresolved.into(),
            StoredEntry::Settled(addr) => Entry::Settled(addr),
            StoredEntry::Remove(addr) => Entry::Remove(addr),
            StoredEntry::Put { addr, provider, object } => {
                let provider = interner.provider(provider).ok()?;
                Entry::Put(addr, Arc::new(object.into_object(provider, interner).ok()?))
            }
        })
    };
    entries.into_iter().map(decode).collect()
}

impl From<Unresolved> for Entry {
    fn from(Unresolved { addr, operation, repeatable }: Unresolved) -> Self {
        Self::Intent { addr, operation, repeatable }
    }
}
