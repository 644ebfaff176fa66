//! PEM, read as loosely as the stock provider does: any line length, and any text around it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wardian_sdk::{Problem, Result, Value};

pub const CERTIFICATE: &str = "CERTIFICATE";
pub const REQUEST: &str = "CERTIFICATE REQUEST";

const BEGIN: &str = "-----BEGIN ";
const BYTES_PER_LINE: usize = 48;

pub fn encode(label: &str, der: &[u8]) -> String {
    let lines: String =
        der.chunks(BYTES_PER_LINE).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("{BEGIN}{label}-----\n{lines}-----END {label}-----\n")
}

/// The label and the bytes of the first block.
pub fn decode(text: &str) -> Result<(&str, Vec<u8>)> {
    let block = || {
        let (label, rest) = text.split_once(BEGIN)?.1.split_once("-----")?;
        let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
        let body: String = body.split_ascii_whitespace().collect();
        Some((label, BASE64_STANDARD.decode(body).ok()?))
    };
    block().ok_or_else(|| {
        Problem::invalid(
            "must be in PEM form, from a -----BEGIN line to an -----END line, and not encrypted",
        )
    })
}

pub fn decode_as(expected: &str, text: &str) -> Result<Vec<u8>> {
    match decode(text)? {
        (label, der) if label == expected => Ok(der),
        _ => Err(Problem::invalid(format!("must start with {BEGIN}{expected}-----"))),
    }
}

/// Early stock providers stored a hash in place of the PEM text. Writing the text over that is not
/// a change of key.
pub fn was_stored(prior: &Value, _planned: &Value) -> bool {
    matches!(prior, Value::String(text) if text.contains(BEGIN))
}
