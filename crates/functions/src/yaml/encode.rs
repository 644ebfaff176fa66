//! Writes block-style YAML, laid out exactly as Terraform does it.

use wardian_value::{Kind, Value};

use crate::call::{Call, Outcome, check_string_size};

const INDENT: usize = 2;
/// A quoted string is folded at the first space past this column.
const FOLD_COLUMN: usize = 80;
/// A longer key, in bytes, must be introduced by `?`.
const MAX_SIMPLE_KEY: usize = 128;

pub fn yamlencode(call: &Call) -> Outcome {
    let value = &call.args[0];
    check_string_size(value.weight() as usize)?;
    let mut emitter = Emitter { out: String::new(), column: 0, only_indentation: true };
    emitter.node(value, None, false)?;
    emitter.start_line(0);
    let is_bare_word = matches!(value.kind(), Kind::Null(_) | Kind::Bool(_) | Kind::Number(_));
    if is_bare_word {
        emitter.out.push_str("...\n");
    }
    Ok(Value::string(emitter.out))
}

struct Emitter {
    out: String,
    column: usize,
    /// Whether the line holds nothing yet but spaces and `-`, `?` or `:` indicators.
    only_indentation: bool,
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// Whether `text` has several lines, and would survive as a `|` block.
fn suits_block(text: &str) -> bool {
    let space_before_break = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && !space_before_break && text.chars().all(is_printable)
}

impl Emitter {
    fn write(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        self.only_indentation = false;
    }

    /// Starts a token, after a space unless the line is empty or ends in one.
    fn token(&mut self, text: &str) {
        if self.column > 0 && !self.out.ends_with(' ') {
            self.write(" ");
        }
        self.write(text);
    }

    fn indicator(&mut self, indent: usize, text: &str) {
        self.start_line(indent);
        self.token(text);
        self.only_indentation = true;
    }

    fn start_line(&mut self, indent: usize) {
        if !self.only_indentation || self.column > indent {
            self.out.push('\n');
            self.column = 0;
        }
        self.out.extend(std::iter::repeat_n(' ', indent - self.column));
        (self.column, self.only_indentation) = (indent, true);
    }

    /// Writes a value inside a collection indented by `outer`.
    fn node(&mut self, value: &Value, outer: Option<usize>, follows_key: bool) -> Outcome<()> {
        let indent = outer.map_or(0, |outer| outer + INDENT);
        match value.kind() {
            Kind::Null(_) | Kind::Unknown(_) => self.token("null"),
            Kind::Bool(value) => self.token(&value.to_string()),
            Kind::Number(number) => self.token(&number.to_string()),
            Kind::String(text) => self.string(text, indent.max(INDENT))?,
            Kind::Map(fields) | Kind::Object(fields) if fields.is_empty() => self.token("{}"),
            Kind::Map(fields) | Kind::Object(fields) => {
                for (key, value) in fields.iter() {
                    self.entry(key, value, indent)?;
                }
            }
            _ if value.children().is_empty() => self.token("[]"),
            _ => {
                let indent = if follows_key { indent - INDENT } else { indent };
                for element in value.children() {
                    self.indicator(indent, "-");
                    self.node(element, Some(indent), false)?;
                }
            }
        }
        check_string_size(self.out.len())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Outcome<()> {
        let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.contains(is_break);
        if is_simple {
            self.start_line(indent);
            self.quoted(key, None)?;
            self.write(":");
        } else {
            self.indicator(indent, "?");
            self.string(key, indent + INDENT)?;
            self.indicator(indent, ":");
        }
        self.node(value, Some(indent), is_simple)
    }

    fn string(&mut self, text: &str, indent: usize) -> Outcome<()> {
        if suits_block(text) { self.block(text, indent) } else { self.quoted(text, Some(indent)) }
    }

    fn block(&mut self, text: &str, indent: usize) -> Outcome<()> {
        self.token(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        match text.strip_suffix(is_break) {
            None => self.write("-"),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.write("+"),
            Some(_) => {}
        }
        self.start_line(0);
        for line in text.split_inclusive(is_break) {
            if !line.starts_with(is_break) {
                self.start_line(indent);
            }
            self.write(line);
            if line.ends_with(is_break) {
                (self.column, self.only_indentation) = (0, true);
            }
            check_string_size(self.out.len())?;
        }
        Ok(())
    }

    /// Folds long lines to `indent`, if there is one.
    fn quoted(&mut self, text: &str, indent: Option<usize>) -> Outcome<()> {
        self.token("\"");
        // After a leading byte order mark, Terraform escapes every character.
        let escape_all = text.starts_with('\u{feff}');
        for (position, c) in text.char_indices() {
            let (before, after) = (&text[..position], &text[position + c.len_utf8()..]);
            let may_fold =
                c == ' ' && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match indent {
                _ if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' => {
                    self.write(&escape(c))
                }
                Some(indent) if may_fold && self.column > FOLD_COLUMN => {
                    self.start_line(indent);
                    self.write(if after.starts_with(' ') { "\\" } else { "" });
                    check_string_size(self.out.len())?;
                }
                _ => self.write(c.encode_utf8(&mut [0; 4])),
            }
        }
        self.write("\"");
        Ok(())
    }
}

fn escape(c: char) -> String {
    let letter = match c {
        '\0' => '0',
        '\x07'..='\r' => char::from(b"abtnvfr"[c as usize - 7]),
        '\x1b' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return format!("\\x{:02X}", c as u32),
        ..='\u{ffff}' => return format!("\\u{:04X}", c as u32),
        _ => return format!("\\U{:08X}", c as u32),
    };
    format!("\\{letter}")
}
