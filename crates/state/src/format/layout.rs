//! Adds and removes the whitespace of JSON, a piece at a time.
//!
//! Most of an indented state is spaces. Working on the compact form keeps them out of memory.

use wardian_value::MAX_STORED_DEPTH;

/// The length of a string's remainder up to and including its closing quote, or else whether the
/// text ends in the middle of an escape.
fn string_end(text: &[u8]) -> Result<usize, bool> {
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if text[at - 1] == b'"' {
            return Ok(at);
        }
        at += 1;
    }
    Err(at > text.len())
}

/// Removes whitespace. Invalid JSON stays invalid.
#[derive(Default)]
pub struct Compactor {
    pub output: Vec<u8>,
    in_string: bool,
    escaped: bool,
    after_space: bool,
}

impl Compactor {
    /// The pieces may be cut anywhere.
    pub fn push(&mut self, mut text: &[u8]) {
        while let [byte, rest @ ..] = text {
            if self.in_string {
                let skip = usize::from(self.escaped);
                let end = string_end(&text[skip..]);
                (self.in_string, self.escaped) = (end.is_err(), end == Err(true));
                let (string, rest) = text.split_at(end.map_or(text.len(), |end| skip + end));
                self.output.extend_from_slice(string);
                text = rest;
                continue;
            }
            text = rest;
            if matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                self.after_space = true;
                while let Some(rest) = text.strip_prefix(b"    ") {
                    text = rest;
                }
                continue;
            }
            if self.after_space && in_word(byte) && self.output.last().is_some_and(in_word) {
                self.output.push(b' ');
            }
            self.output.push(*byte);
            (self.in_string, self.after_space) = (*byte == b'"', false);
        }
    }
}

fn in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-')
}

/// Lays out compact JSON with two spaces for each level, and `[]` and `{}` on one line.
#[derive(Default)]
pub struct Indenter {
    depth: usize,
    just_opened: bool,
}

impl Indenter {
    /// The pieces must not be cut inside a string.
    pub fn push(&mut self, mut text: &[u8], out: &mut Vec<u8>) {
        while let [byte, rest @ ..] = text {
            text = rest;
            let closes = matches!(byte, b']' | b'}');
            self.depth = self.depth.saturating_sub(usize::from(closes));
            if closes != std::mem::take(&mut self.just_opened) {
                self.new_line(out);
            }
            out.push(*byte);
            match byte {
                b'"' => {
                    let (string, rest) = text.split_at(string_end(text).unwrap_or(text.len()));
                    out.extend_from_slice(string);
                    text = rest;
                }
                b'[' | b'{' => (self.depth, self.just_opened) = (self.depth + 1, true),
                b',' => self.new_line(out),
                b':' => out.push(b' '),
                _ => {}
            }
        }
    }

    fn new_line(&self, out: &mut Vec<u8>) {
        out.push(b'\n');
        // Attributes pass through unread at any depth, and their spaces would grow as its square.
        out.resize(out.len() + 2 * self.depth.min(MAX_STORED_DEPTH), b' ');
    }
}
