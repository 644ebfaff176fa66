//! Splits native syntax into tokens. Only spaces and tabs between tokens are left out.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Ident,
    Number,
    Newline,
    /// `#` or `//`, up to but without the line break.
    LineComment,
    BlockComment,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenQuote,
    CloseQuote,
    /// `<<MARKER` or `<<-MARKER`, with its line break.
    OpenHeredoc,
    CloseHeredoc,
    /// `${` or `${~`.
    OpenInterpolation,
    /// `%{` or `%{~`.
    OpenDirective,
    /// The `}` or `~}` of an interpolation or a directive.
    CloseSequence,
    /// Literal text in a template: a line at most, with its escapes not yet decoded.
    Text,
    Assign,
    Arrow,
    Comma,
    Dot,
    Ellipsis,
    Colon,
    DoubleColon,
    Question,
    Bang,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    /// Stands in for the closing quote of a string that reaches the end of its line.
    MissingQuote,
    UnclosedComment,
    Invalid,
    End,
}

impl Kind {
    /// The token that ends what this one opens.
    pub fn closer(self) -> Option<Kind> {
        match self {
            Self::OpenBrace => Some(Self::CloseBrace),
            Self::OpenBracket => Some(Self::CloseBracket),
            Self::OpenParen => Some(Self::CloseParen),
            Self::OpenInterpolation | Self::OpenDirective => Some(Self::CloseSequence),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    Quoted,
    Heredoc {
        marker: &'a str,
    },
    /// A template that is the whole input.
    Bare,
    /// Code inside a template, and how many braces are open in it.
    Sequence {
        braces: u32,
    },
}

pub(crate) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// Empty in code outside of any template.
    modes: Vec<Mode<'a>>,
}

impl<'a> Lexer<'a> {
    pub fn code(text: &'a str, at: usize) -> Self {
        Self { text, at, modes: Vec::new() }
    }

    pub fn template(text: &'a str) -> Self {
        Self { text, at: 0, modes: vec![Mode::Bare] }
    }

    pub fn in_template(&self) -> bool {
        !self.modes.is_empty()
    }

    /// The next token; [`Kind::End`] for ever once the text runs out.
    pub fn token(&mut self) -> Token {
        let (kind, length) = match self.modes.last().copied() {
            None | Some(Mode::Sequence { .. }) => {
                self.at +=
                    self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                self.in_code()
            }
            Some(Mode::Quoted) => self.in_quotes(),
            Some(Mode::Heredoc { marker }) => {
                self.heredoc_end(marker).unwrap_or_else(|| self.in_text(false))
            }
            Some(Mode::Bare) => self.in_text(false),
        };
        let start = self.at;
        self.at += length;
        Token { kind, start: start as u32, end: self.at as u32 }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn in_code(&mut self) -> (Kind, usize) {
        let rest = self.rest();
        match rest {
            [] => (Kind::End, 0),
            [b'\n', ..] => (Kind::Newline, 1),
            [b'\r', b'\n', ..] => (Kind::Newline, 2),
            [b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
            [b'#', ..] | [b'/', b'/', ..] => {
                // A lone CR ends it too, or a file with those line ends would be one comment.
                (Kind::LineComment, memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
            }
            [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                Some(length) => (Kind::BlockComment, length + 4),
                None => (Kind::UnclosedComment, rest.len()),
            },
            [b'"', ..] => {
                self.modes.push(Mode::Quoted);
                (Kind::OpenQuote, 1)
            }
            [b'<', b'<', ..] => self.heredoc_start().unwrap_or((Kind::Invalid, 2)),
            [b'{', ..] => {
                if let Some(Mode::Sequence { braces }) = self.modes.last_mut() {
                    *braces += 1;
                }
                (Kind::OpenBrace, 1)
            }
            [b'}', ..] => (self.close_brace(), 1),
            [b'~', b'}', ..] => match self.close_brace() {
                Kind::CloseSequence => (Kind::CloseSequence, 2),
                _ => (Kind::Invalid, 2),
            },
            _ => punctuation(rest).unwrap_or_else(|| {
                match identifier_length(&self.text[self.at..]) {
                    0 => (Kind::Invalid, self.text.ceil_char_boundary(self.at + 1) - self.at),
                    length => (Kind::Ident, length),
                }
            }),
        }
    }

    fn close_brace(&mut self) -> Kind {
        match self.modes.last_mut() {
            Some(Mode::Sequence { braces: 0 }) => {
                self.modes.pop();
                return Kind::CloseSequence;
            }
            Some(Mode::Sequence { braces }) => *braces -= 1,
            _ => {}
        }
        Kind::CloseBrace
    }

    fn heredoc_start(&mut self) -> Option<(Kind, usize)> {
        let after = &self.text[self.at + 2..];
        let after = after.strip_prefix('-').unwrap_or(after);
        let (marker, after) = after.split_at(identifier_length(after));
        let body = after
            .strip_prefix('\n')
            .or_else(|| after.strip_prefix("\r\n"))
            .filter(|_| !marker.is_empty())?;
        self.modes.push(Mode::Heredoc { marker });
        Some((Kind::OpenHeredoc, self.text.len() - body.len() - self.at))
    }

    fn heredoc_end(&mut self, marker: &str) -> Option<(Kind, usize)> {
        if !self.text[..self.at].ends_with('\n') {
            return None;
        }
        let length = line_length(self.rest())?;
        (self.text[self.at..self.at + length].trim() == marker).then(|| {
            self.modes.pop();
            (Kind::CloseHeredoc, length)
        })
    }

    fn in_quotes(&mut self) -> (Kind, usize) {
        let closer = match self.rest() {
            [b'"', ..] => (Kind::CloseQuote, 1),
            [] | [b'\r' | b'\n', ..] => (Kind::MissingQuote, 0),
            _ => return self.in_text(true),
        };
        self.modes.pop();
        closer
    }

    fn in_text(&mut self, quoted: bool) -> (Kind, usize) {
        let rest = self.rest();
        if let [sigil @ (b'$' | b'%'), b'{', after @ ..] = rest {
            self.modes.push(Mode::Sequence { braces: 0 });
            let kind = if *sigil == b'$' { Kind::OpenInterpolation } else { Kind::OpenDirective };
            return (kind, if after.starts_with(b"~") { 3 } else { 2 });
        }
        let mut length = 0;
        loop {
            length += match &rest[length..] {
                [] if length == 0 => return (Kind::End, 0),
                [] | [b'$' | b'%', b'{', ..] => return (Kind::Text, length),
                [b'"' | b'\r' | b'\n', ..] if quoted => return (Kind::Text, length),
                [b'\n', ..] => return (Kind::Text, length + 1),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
                [b'\\', b'"' | b'\\', ..] if quoted => 2,
                _ => 1,
            };
        }
    }
}

fn punctuation(rest: &[u8]) -> Option<(Kind, usize)> {
    Some(match rest {
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        [b'=', b'=', ..] => (Kind::Equal, 2),
        [b'=', b'>', ..] => (Kind::Arrow, 2),
        [b'!', b'=', ..] => (Kind::NotEqual, 2),
        [b'<', b'=', ..] => (Kind::LessOrEqual, 2),
        [b'>', b'=', ..] => (Kind::GreaterOrEqual, 2),
        [b'&', b'&', ..] => (Kind::And, 2),
        [b'|', b'|', ..] => (Kind::Or, 2),
        [b':', b':', ..] => (Kind::DoubleColon, 2),
        [b'[', ..] => (Kind::OpenBracket, 1),
        [b']', ..] => (Kind::CloseBracket, 1),
        [b'(', ..] => (Kind::OpenParen, 1),
        [b')', ..] => (Kind::CloseParen, 1),
        [b'=', ..] => (Kind::Assign, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b'.', ..] => (Kind::Dot, 1),
        [b':', ..] => (Kind::Colon, 1),
        [b'?', ..] => (Kind::Question, 1),
        [b'!', ..] => (Kind::Bang, 1),
        [b'+', ..] => (Kind::Plus, 1),
        [b'-', ..] => (Kind::Minus, 1),
        [b'*', ..] => (Kind::Star, 1),
        [b'/', ..] => (Kind::Slash, 1),
        [b'%', ..] => (Kind::Percent, 1),
        [b'<', ..] => (Kind::Less, 1),
        [b'>', ..] => (Kind::Greater, 1),
        _ => return None,
    })
}

/// The length of the first line without its line break, if it has one.
fn line_length(rest: &[u8]) -> Option<usize> {
    let end = memchr::memchr(b'\n', rest)?;
    Some(end - usize::from(rest[..end].ends_with(b"\r")))
}

/// Takes every digit, dot and exponent, so that `1.2.3` is one bad number rather than an access.
fn number_length(rest: &[u8]) -> usize {
    let (mut length, mut at) = (0, 0);
    loop {
        at += match &rest[at..] {
            [b'0'..=b'9' | b'.', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        if rest[at - 1] != b'.' {
            length = at;
        }
    }
}

fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first)) {
        return 0;
    }
    text.find(|next| next != '-' && !unicode_ident::is_xid_continue(next)).unwrap_or(text.len())
}

/// Whether `text` can be written as a bare name.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}
