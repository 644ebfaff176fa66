//! The JSON syntax. A file is parsed as one expression; which parts of it are blocks is only known
//! once a schema is applied to its body.

use wardian_value::Str;

use crate::parser::{Location, Parsed, fail, keyword_value, normalized, number, too_deep};
use crate::{Body, Diagnostics, Expr, ExprKind, FileId, JsonString, MAX_NESTING, Span};

const INVALID: &str = "Invalid JSON";

pub(crate) fn parse_file(file: FileId, text: &str) -> (Body, Diagnostics) {
    let mut diagnostics = Diagnostics::default();
    let body = match (Reader { file, text, at: 0 }).document() {
        Ok(root) => Body::from_json(&root, &mut diagnostics),
        Err(error) => {
            diagnostics.push(*error);
            Body::empty(Span::start_of(file))
        }
    };
    (body, diagnostics)
}

/// The number that the first `digits` characters of `text` spell.
pub(crate) fn hexadecimal(text: &str, digits: usize) -> Option<u32> {
    text.get(..digits)?.chars().try_fold(0, |code, digit| Some(code << 4 | digit.to_digit(16)?))
}

struct Reader<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Parsed<Expr> {
        let root = self.value(0)?;
        match (self.peek(), root.kind()) {
            (Some(_), _) => self.unexpected("Nothing may follow the file's one top-level value."),
            (None, ExprKind::Object(_) | ExprKind::Tuple(_)) => Ok(root),
            (None, _) => {
                fail(INVALID, "The file must hold an object, or an array of objects.", root.span())
            }
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&mut self) -> Option<u8> {
        self.at += self
            .rest()
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))
            .count();
        self.rest().bytes().next()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn span_from(&self, start: usize) -> Span {
        Span { file: self.file, start: start as u32, end: self.at as u32 }
    }

    fn unexpected<T>(&self, detail: &str) -> Parsed<T> {
        let is_comment = ["//", "/*", "#"].iter().any(|start| self.rest().starts_with(start));
        let detail = if is_comment { "JSON has no comments. Remove this one." } else { detail };
        let end = self.text.ceil_char_boundary(self.at + 1) as u32;
        fail(INVALID, detail, Span { end, ..self.span_from(self.at) })
    }

    fn value(&mut self, depth: usize) -> Parsed<Expr> {
        let first = self.peek();
        let start = self.at;
        let kind = match first {
            Some(b'[' | b'{') if depth >= MAX_NESTING => return too_deep(self.span_from(start)),
            Some(b'[') => ExprKind::Tuple(self.items(b']', |reader| reader.value(depth + 1))?),
            Some(b'{') => ExprKind::Object(
                self.items(b'}', |reader| Ok((reader.key()?, reader.value(depth + 1)?)))?,
            ),
            Some(b'"') => return self.string(),
            Some(_) => return self.word(),
            None => return self.unexpected("The file ends where a value should be."),
        };
        Ok(Expr::new(kind, self.span_from(start)))
    }

    fn items<T>(
        &mut self,
        closer: u8,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Box<[T]>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(closer) {
            if !items.is_empty() && !self.eat(b',') {
                return self
                    .unexpected(&format!("Expected a comma or \"{}\" here.", char::from(closer)));
            }
            if self.peek() == Some(closer) {
                return self.unexpected("JSON allows no comma after the last item. Remove it.");
            }
            items.push(item(self)?);
        }
        Ok(items.into())
    }

    fn key(&mut self) -> Parsed<Expr> {
        if self.peek() != Some(b'"') {
            return self.unexpected("Expected the name of a property, in double quotes.");
        }
        let key = self.string()?;
        if self.eat(b':') {
            Ok(key)
        } else {
            self.unexpected("A colon must follow the name of a property.")
        }
    }

    /// A number or a keyword.
    fn word(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let length = self
            .rest()
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
        let word = &self.rest()[..length.count()];
        let keyword = keyword_value(word);
        if keyword.is_none() && !is_number(word) {
            return self.unexpected(
                "Expected an object, an array, a quoted string, a number, true, false or null.",
            );
        }
        self.at += word.len();
        let span = self.span_from(start);
        keyword.map_or_else(
            || number(word, span),
            |value| Ok(Expr::new(ExprKind::Literal(value), span)),
        )
    }

    fn string(&mut self) -> Parsed<Expr> {
        let start = self.at;
        self.at += 1;
        let mut decoded = String::new();
        loop {
            let rest = self.rest();
            let plain =
                rest.bytes().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count();
            decoded += &rest[..plain];
            self.at += plain;
            match rest.as_bytes().get(plain) {
                Some(b'"') => break,
                Some(b'\\') => decoded.push(self.escape()?),
                None | Some(b'\r' | b'\n') => {
                    return fail(
                        INVALID,
                        "This string has no closing quote on its line.",
                        self.span_from(start),
                    );
                }
                Some(_) => {
                    return self.unexpected(
                        r"Write a control character in a string as an escape, such as \t.",
                    );
                }
            }
        }
        self.at += 1;
        let span = self.span_from(start);
        let text: Str = normalized(&decoded);
        let verbatim = text == self.text[start + 1..self.at - 1];
        let location = if verbatim {
            Location::Offset(self.file, span.start + 1)
        } else {
            Location::Pinned(span)
        };
        Ok(Expr::new(ExprKind::JsonString(JsonString::new(text, location)), span))
    }

    fn escape(&mut self) -> Parsed<char> {
        if let Some(first) = self.code_unit(0) {
            let units = std::iter::once(first).chain(self.code_unit(6));
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            self.at += 6 * character.len_utf16();
            return Ok(character);
        }
        let character = match self.rest().as_bytes().get(1) {
            Some(&same @ (b'"' | b'\\' | b'/')) => char::from(same),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => {
                return self
                    .unexpected(r"This is not a JSON escape. For a backslash itself, write \\.");
            }
        };
        self.at += 2;
        Ok(character)
    }

    /// The `\uNNNN` that starts `offset` bytes ahead.
    fn code_unit(&self, offset: usize) -> Option<u16> {
        hexadecimal(self.rest().get(offset..)?.strip_prefix("\\u")?, 4)?.try_into().ok()
    }
}

fn is_number(word: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}
