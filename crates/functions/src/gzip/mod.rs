//! `base64gzip` and `base64gunzip`.
//!
//! Compressors may encode the same text differently, and a different result would replace every machine
//! whose user data it is. So this one makes the same choices as Terraform's, bit for bit.

mod block;
mod huffman;
mod matcher;

use std::io::Read;

use crate::MAX_STRING_BYTES;
use crate::call::{Call, Fault, Outcome, check_string_size};
use crate::encoding::{decoded_text, from_base64, to_base64};

/// Deflate, with no name, no time and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub fn base64gzip(call: &Call) -> Outcome {
    to_base64(compress(call.str(0)?.as_bytes()))
}

pub fn base64gunzip(call: &Call) -> Outcome {
    let compressed = from_base64(0, call.str(0)?)?;
    let mut bytes = Vec::new();
    let mut decoder =
        flate2::read::MultiGzDecoder::new(&*compressed).take(MAX_STRING_BYTES as u64 + 1);
    decoder
        .read_to_end(&mut bytes)
        .map_err(|error| Fault::at(0, "the bytes are not valid gzip").because(error))?;
    check_string_size(bytes.len())?;
    decoded_text(bytes)
}

fn compress(input: &[u8]) -> Vec<u8> {
    let mut writer = block::Writer::new(HEADER.to_vec());
    matcher::tokenize(input, |tokens, raw| writer.block(tokens, raw));
    let mut out = writer.finish();
    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    out.extend(checksum.sum().to_le_bytes());
    out.extend(checksum.amount().to_le_bytes());
    out
}
