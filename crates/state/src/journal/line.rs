//! One line of a journal.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Header;
use crate::format::{Encoder, Instance, Interner};
use crate::{Cipher, Content, Entry, Error, ObjectAddr, Unresolved, cipher};

const CHECKSUM_PLACEHOLDER: &str = "00000000 ";

/// Ends the line that began at `start`.
fn end_line(encoder: &mut Encoder, start: usize) {
    let (digits, json) = encoder.out[start..].split_at_mut(CHECKSUM_PLACEHOLDER.len());
    digits[..8].copy_from_slice(format!("{:08x}", crc32fast::hash(json)).as_bytes());
    encoder.raw("\n");
}

pub fn encode_header(header: &Header, encoder: &mut Encoder) {
    let start = encoder.out.len();
    encoder.field(CHECKSUM_PLACEHOLDER, header);
    end_line(encoder, start);
}

pub fn encode_record<'e>(
    entries: impl IntoIterator<Item = &'e Entry>,
    cipher: Option<&dyn Cipher>,
    encoder: &mut Encoder,
) -> Result<(), Error> {
    let start = encoder.out.len();
    encoder.raw(CHECKSUM_PLACEHOLDER);
    encoder.raw("[");
    for (i, entry) in entries.into_iter().enumerate() {
        encoder.raw(if i == 0 { "{" } else { ",{" });
        encode_entry(entry, encoder);
        encoder.raw("}");
    }
    encoder.raw("]");
    if cipher.is_some() {
        let plain = encoder.out.split_off(start + CHECKSUM_PLACEHOLDER.len());
        encoder.out.extend(cipher::seal(cipher, plain, Content::Record)?.trim_ascii_end());
    }
    end_line(encoder, start);
    Ok(())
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

pub fn decode_record<'a>(json: &'a [u8], interner: &mut Interner<'a>) -> Option<Vec<Entry>> {
    let entries: Vec<StoredEntry> = serde_json::from_slice(json).ok()?;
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
    fn from(Unresolved { addr, operation, repeatable, .. }: Unresolved) -> Self {
        Self::Intent { addr, operation, repeatable }
    }
}
