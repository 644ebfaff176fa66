//! A recursive-descent parser for the native syntax.

mod expression;
mod structure;
mod template;

pub(crate) use expression::{keyword_value, number};

use wardian_value::{Str, normalize};

use crate::lexer::{Kind, Lexer, Token};
use crate::{Diagnostic, FileId, MAX_NESTING, Span};

/// The error is boxed to keep the frames of the recursion small.
pub(crate) type Parsed<T> = Result<T, Box<Diagnostic>>;

pub(crate) fn fail<T>(summary: &str, detail: impl Into<String>, span: Span) -> Parsed<T> {
    Err(Box::new(Diagnostic::error(summary, detail).at(span)))
}

pub(crate) fn too_deep<T>(span: Span) -> Parsed<T> {
    let detail = format!(
        "This is nested more than {MAX_NESTING} levels deep. Move inner parts into local values."
    );
    fail("Nesting too deep", detail, span)
}

pub(crate) fn normalized(text: &str) -> Str {
    normalize(text.into())
}

/// Where the text being parsed lies in its file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Location {
    Offset(FileId, u32),
    /// The text was decoded from this span, so its offsets say nothing about the file.
    Pinned(Span),
}

impl Location {
    pub fn start_of(file: FileId) -> Self {
        Self::Offset(file, 0)
    }
}

pub(crate) struct Parser<'a> {
    text: &'a str,
    location: Location,
    lexer: Lexer<'a>,
    /// The first token not yet consumed.
    next: Token,
    /// Where the last consumed token ends.
    consumed: u32,
    /// Line breaks end things in bodies and objects, and mean nothing in other brackets.
    skips_newlines: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn code(text: &'a str, location: Location) -> Self {
        Self::new(text, location, Lexer::code(text, 0))
    }

    pub fn template(text: &'a str, location: Location) -> Self {
        Self::new(text, location, Lexer::template(text))
    }

    fn new(text: &'a str, location: Location, mut lexer: Lexer<'a>) -> Self {
        let next = lexer.token();
        Self { text, location, lexer, next, consumed: 0, skips_newlines: false, depth: 0 }
    }

    fn peek(&mut self) -> Kind {
        loop {
            match self.next.kind {
                Kind::LineComment | Kind::BlockComment => {}
                Kind::Newline if self.skips_newlines => {}
                kind => return kind,
            }
            self.next = self.lexer.token();
        }
    }

    /// Consumes the token that `peek` has just found.
    fn bump(&mut self) -> Token {
        self.consumed = self.next.end;
        std::mem::replace(&mut self.next, self.lexer.token())
    }

    fn eat(&mut self, kind: Kind) -> Option<Token> {
        (self.peek() == kind).then(|| self.bump())
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek() == Kind::Ident
            && self.next.text(self.text) == keyword
            && self.eat(Kind::Ident).is_some()
    }

    fn expect(&mut self, kind: Kind, summary: &str, detail: &str) -> Parsed<Token> {
        self.eat(kind).map_or_else(|| self.unexpected(summary, detail), Ok)
    }

    fn name(&mut self, summary: &str, detail: &str) -> Parsed<Str> {
        Ok(normalized(self.expect(Kind::Ident, summary, detail)?.text(self.text)))
    }

    /// Rejects the next token. One that is wrong wherever it stands is explained instead.
    fn unexpected<T>(&self, summary: &str, detail: &str) -> Parsed<T> {
        let Token { kind, start, end } = self.next;
        match kind {
            Kind::Invalid => {
                fail("Invalid character", advice(self.next.text(self.text)), self.span(start, end))
            }
            Kind::UnclosedComment => fail(
                "Unterminated comment",
                "End this comment with \"*/\".",
                self.span(start, start + 2),
            ),
            Kind::Newline => fail(summary, detail, self.span(start, start)),
            _ => fail(summary, detail, self.span(start, end)),
        }
    }

    fn span(&self, start: u32, end: u32) -> Span {
        match self.location {
            Location::Offset(file, offset) => {
                Span { file, start: offset + start, end: offset + end }
            }
            Location::Pinned(span) => span,
        }
    }

    fn span_of(&self, token: Token) -> Span {
        self.span(token.start, token.end)
    }

    /// From `start` to the end of the last consumed token.
    fn span_from(&self, start: u32) -> Span {
        self.span(start, self.consumed)
    }

    fn next_start(&mut self) -> u32 {
        self.peek();
        self.next.start
    }

    /// Every cycle of the recursion passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return too_deep(self.span_of(self.next));
        }
        let outer = self.depth;
        self.depth += 1;
        let parsed = parse(self);
        self.depth = outer;
        parsed
    }

    /// Parses what follows the bracket `open`, up to and including its closer.
    fn enclosed<T>(
        &mut self,
        open: Token,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.skips_newlines, true);
        let parsed = parse(self);
        self.skips_newlines = outer;
        if parsed.is_err() && self.next.kind == Kind::End {
            return self.unclosed(open);
        }
        parsed
    }

    fn unclosed<T>(&self, open: Token) -> Parsed<T> {
        let detail = format!("The input ends before this {:?} is closed.", open.text(self.text));
        fail("Unclosed bracket", detail, self.span_of(open))
    }
}

fn advice(invalid: &str) -> String {
    let advice = match invalid {
        "'" | "`" => "Write strings in double quotes, or as a heredoc if they have several lines.",
        "“" | "”" | "‘" | "’" => {
            "This is a typographic quote. Write strings in straight double quotes (\")."
        }
        ";" => "Separate arguments with line breaks, and the items of a collection with commas.",
        "&" => "There are no bitwise operators. For a logical \"and\", write \"&&\".",
        "|" => "There are no bitwise operators. For a logical \"or\", write \"||\".",
        "$" => "\"${\" works only inside a string. Out here, write the expression by itself.",
        "<<" => "A heredoc starts with <<NAME or <<-NAME, and nothing may follow on that line.",
        "\r" => {
            "This line ends in a lone carriage return. Save the file with LF or CRLF line ends."
        }
        "~}" => "\"~}\" can only end an interpolation or a directive in a template.",
        _ => {
            let code = invalid.chars().next().map_or(0, u32::from);
            return format!(
                "The character {invalid:?} (U+{code:04X}) can appear only in a string or a comment."
            );
        }
    };
    advice.to_owned()
}
