//! The tokens of JSON. Errors give a position and never quote the text, which may be secret.

use std::borrow::Cow;

use crate::{MAX_DEPTH, MAX_STORED_DEPTH, PathError};

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
    /// How many attributes the text has left out so far.
    pub gaps: usize,
}

type Scanned<T> = Result<T, PathError>;

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Scanner { text, position: 0, depth: 0, gaps: 0 }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> PathError {
        PathError::new(match self.position < self.text.len() {
            true => format!("expected {what} at byte {} of the JSON text", self.position + 1),
            false => format!("expected {what}, but the JSON text ends"),
        })
    }

    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.position).copied()
    }

    fn accept(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let found = self.byte().is_some_and(wanted);
        self.position += usize::from(found);
        found
    }

    fn accept_all(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let count =
            self.text.as_bytes()[self.position..].iter().take_while(|&&byte| wanted(byte)).count();
        self.position += count;
        count > 0
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        self.accept_all(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.byte()
    }

    pub fn eat(&mut self, token: u8) -> bool {
        self.peek();
        self.accept(|byte| byte == token)
    }

    pub fn expect(&mut self, token: u8) -> Scanned<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(token))))
        }
    }

    pub fn word(&mut self, word: &str) -> Scanned<()> {
        if !self.text[self.position..].starts_with(word) {
            return Err(self.expected("a value"));
        }
        self.position += word.len();
        Ok(())
    }

    pub fn end(&mut self) -> Scanned<()> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("nothing more")))
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Scanned<T>) -> Scanned<T> {
        if self.depth == MAX_STORED_DEPTH {
            return Err(PathError::new(format!(
                "the value is nested more than {MAX_DEPTH} levels deep"
            )));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn delimited(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Scanned<()>,
    ) -> Scanned<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// Calls `element` at the start of each element.
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        self.delimited(b'[', b']', element)
    }

    /// Calls `member` with each key, at the start of its value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Scanned<()>,
    ) -> Scanned<()> {
        self.delimited(b'{', b'}', |scanner| {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            member(scanner, &key)
        })
    }

    pub fn number(&mut self) -> Scanned<&'a str> {
        let start = self.position;
        let digits = |scanner: &mut Self| scanner.accept_all(|byte| byte.is_ascii_digit());
        self.accept(|byte| byte == b'-');
        let mut valid = self.accept(|byte| byte == b'0') || digits(self);
        if valid && self.accept(|byte| byte == b'.') {
            valid = digits(self);
        }
        if valid && self.accept(|byte| matches!(byte, b'e' | b'E')) {
            self.accept(|byte| matches!(byte, b'+' | b'-'));
            valid = digits(self);
        }
        if valid { Ok(&self.text[start..self.position]) } else { Err(self.expected("a value")) }
    }

    pub fn string(&mut self) -> Scanned<Cow<'a, str>> {
        self.expect(b'"')?;
        let mut text = Cow::Borrowed(self.literal_run());
        while self.accept(|byte| byte == b'\\') {
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(self.literal_run());
        }
        if self.accept(|byte| byte == b'"') {
            Ok(text)
        } else {
            Err(self.expected("the end of the string"))
        }
    }

    fn literal_run(&mut self) -> &'a str {
        let start = self.position;
        self.accept_all(|byte| byte >= 0x20 && byte != b'"' && byte != b'\\');
        &self.text[start..self.position]
    }

    fn escape(&mut self) -> Scanned<char> {
        let character = match self.byte() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0C',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.unicode_escape(),
        };
        self.position += 1;
        Ok(character)
    }

    /// Half a surrogate pair becomes U+FFFD, as in Terraform.
    fn unicode_escape(&mut self) -> Scanned<char> {
        let unit_at = |position: usize| {
            let digits = self.text.get(position..position + 6)?.strip_prefix("\\u")?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        let first =
            unit_at(self.position - 1).ok_or_else(|| self.expected("an escape sequence"))?;
        let units = [first].into_iter().chain(unit_at(self.position + 5));
        let character = char::decode_utf16(units)
            .next()
            .and_then(Result::ok)
            .unwrap_or(char::REPLACEMENT_CHARACTER);
        self.position += 6 * character.len_utf16() - 1;
        Ok(character)
    }

    /// Moves past one value, matching brackets and no more. Whoever reads it later checks the rest.
    pub fn skip_value(&mut self) -> Scanned<()> {
        let mut open = 0usize;
        loop {
            match self.peek() {
                Some(b'"') => drop(self.string()?),
                Some(b'[' | b'{') => (open, self.position) = (open + 1, self.position + 1),
                Some(b']' | b'}') if open > 0 => {
                    (open, self.position) = (open - 1, self.position + 1)
                }
                Some(b',' | b':') if open > 0 => self.position += 1,
                _ if self
                    .accept_all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) => {}
                _ => return Err(self.expected("a value")),
            }
            if open == 0 {
                return Ok(());
            }
        }
    }
}
