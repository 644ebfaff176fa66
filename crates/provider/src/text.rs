//! Making a provider's text safe to print.

use std::str::Chars;

const MAX_BYTES: usize = 16 << 10;

/// Drops terminal escapes, control characters and direction overrides, and cuts long text short.
pub fn clean(text: &str) -> String {
    if text.len() <= MAX_BYTES && text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')) {
        return text.into();
    }
    let (mut cleaned, mut rest) = (String::new(), text.chars());
    while let Some(character) = rest.next() {
        match character {
            _ if cleaned.len() >= MAX_BYTES => return cleaned + "...",
            '\x1b' => skip_escape(&mut rest),
            '\n' | '\t' => cleaned.push(character),
            _ if wardian_text::is_unprintable(character) => {}
            _ => cleaned.push(character),
        }
    }
    cleaned
}

fn skip_escape(rest: &mut Chars<'_>) {
    match rest.next() {
        Some('[') => drop(rest.find(|character| ('@'..='~').contains(character))),
        // These carry a string, which ends with a bell or with ESC and a backslash.
        Some(']' | 'P' | 'X' | '^' | '_') => {
            let end = rest.find(|character| matches!(character, '\x07' | '\x1b'));
            if end == Some('\x1b') {
                rest.next();
            }
        }
        _ => {}
    }
}
