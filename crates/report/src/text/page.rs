//! A text buffer that knows colours, wrapping and what is safe to send to a terminal.

use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io;

use crate::{CHUNK, Style};

#[derive(Clone, Copy)]
pub(crate) enum Ink {
    Bold,
    Faint,
    Red,
    Green,
    Yellow,
    Cyan,
    BoldRed,
    BoldGreen,
    BoldCyan,
}

impl Ink {
    fn code(self) -> &'static str {
        match self {
            Self::Bold => "\x1b[1m",
            Self::Faint => "\x1b[90m",
            Self::Red => "\x1b[31m",
            Self::Green => "\x1b[32m",
            Self::Yellow => "\x1b[33m",
            Self::Cyan => "\x1b[36m",
            Self::BoldRed => "\x1b[1;31m",
            Self::BoldGreen => "\x1b[1;32m",
            Self::BoldCyan => "\x1b[1;36m",
        }
    }
}

fn is_unsafe(c: char) -> bool {
    wardian_text::is_unprintable(c) && c != '\n' && c != '\t'
}

fn push_escape(text: &mut String, c: char) {
    // Writing to a `String` cannot fail.
    let _ = match c {
        '\n' => text.write_str("\\n"),
        '\r' => text.write_str("\\r"),
        '\t' => text.write_str("\\t"),
        '"' | '\\' => write!(text, "\\{c}"),
        _ => write!(text, "\\u{:04x}", u32::from(c)),
    };
}

fn push_escaped(text: &mut String, mut rest: &str, escapes: impl Fn(char) -> bool) {
    while let Some((at, c)) = rest.char_indices().find(|&(_, c)| escapes(c)) {
        text.push_str(&rest[..at]);
        push_escape(text, c);
        rest = &rest[at + c.len_utf8()..];
    }
    text.push_str(rest);
}

/// Someone else's text, with anything that could control a terminal spelled as an escape.
/// Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    push_escaped(&mut safe, text, is_unsafe);
    Cow::Owned(safe)
}

pub(crate) struct Page {
    text: String,
    pub style: Style,
}

/// Formatted text may hold anything, so it is made printable.
impl fmt::Write for Page {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.foreign(text);
        Ok(())
    }
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self { text: String::new(), style }
    }

    /// Adds our own text, unchecked.
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Adds text from a user or a provider.
    pub fn foreign(&mut self, text: &str) {
        if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            self.text.push_str(text);
        } else {
            push_escaped(&mut self.text, text, is_unsafe);
        }
    }

    pub fn show(&mut self, item: impl fmt::Display) {
        // `write_str` cannot fail.
        let _ = write!(self, "{item}");
    }

    pub fn quoted(&mut self, text: &str) {
        self.text.push('"');
        push_escaped(&mut self.text, text, |c| {
            matches!(c, '"' | '\\' | '\n' | '\t') || is_unsafe(c)
        });
        self.text.push('"');
    }

    pub fn spaces(&mut self, mut count: usize) {
        const SPACES: &str = "                                ";
        while count > SPACES.len() {
            self.text.push_str(SPACES);
            count -= SPACES.len();
        }
        self.text.push_str(&SPACES[..count]);
    }

    pub fn inked(&mut self, ink: Ink, write: impl FnOnce(&mut Self)) {
        if self.style.color {
            self.text.push_str(ink.code());
        }
        write(self);
        if self.style.color {
            self.text.push_str("\x1b[0m");
        }
    }

    pub fn paint(&mut self, ink: Ink, text: &str) {
        self.inked(ink, |page| page.push(text));
    }

    /// Adds whole lines, wrapped to the terminal. Indented lines are code or lists, and stay whole.
    pub fn prose(&mut self, text: &str) {
        for line in text.lines() {
            match self.style.width.filter(|_| !line.starts_with([' ', '\t'])) {
                Some(width) => self.wrapped(line, width),
                None => self.foreign(line),
            }
            self.text.push('\n');
        }
    }

    fn wrapped(&mut self, line: &str, width: usize) {
        let mut column = 0;
        for word in line.split(' ') {
            let length = word.chars().count();
            if column > 0 && column + 1 + length >= width {
                self.text.push('\n');
                column = 0;
            } else if column > 0 {
                self.text.push(' ');
                column += 1;
            }
            self.foreign(word);
            column += length;
        }
    }

    pub fn rule(&mut self) {
        let line = "─".repeat(self.style.width.unwrap_or(78).saturating_sub(1));
        self.push("\n");
        self.paint(Ink::Faint, &line);
        self.push("\n");
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn clear(&mut self) {
        self.text.clear();
    }

    /// Writes what has gathered, if that is enough to be worth a system call.
    pub fn spill(&mut self, out: &mut dyn io::Write) -> io::Result<()> {
        if self.text.len() < CHUNK { Ok(()) } else { self.finish(out) }
    }

    pub fn finish(&mut self, out: &mut dyn io::Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}
