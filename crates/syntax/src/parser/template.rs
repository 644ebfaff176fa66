//! Quoted strings, heredocs and template files.
//!
//! A template is first read as a flat list of pieces, because stripping whitespace and removing a
//! heredoc's indentation ignore how directives nest. Then the pieces are folded into a tree.

use std::borrow::Cow;

use wardian_value::{Str, Value};

use super::{Parsed, Parser, fail, normalized};
use crate::lexer::{Kind, Token};
use crate::{Diagnostic, Expr, ExprKind, Loop, Part, Span};

enum Piece<'a> {
    Text(Cow<'a, str>),
    Interpolation(Expr),
    Directive(Box<Directive>, Span),
}

enum Directive {
    If(Expr),
    For(Loop),
    /// `else`, `endif` or `endfor`.
    Boundary(&'static str),
}

impl<'a> Parser<'a> {
    pub fn whole_template(mut self) -> Result<Expr, Diagnostic> {
        let kind = self.pieces(false).and_then(fold).map_err(|error| *error)?;
        Ok(self.finish(kind, 0))
    }

    pub(super) fn string(&mut self) -> Parsed<Expr> {
        let open = self.bump();
        let mut pieces = self.pieces(open.kind == Kind::OpenQuote)?;
        self.close_string(open)?;
        if open.text(self.text).starts_with("<<-") {
            remove_indentation(&mut pieces);
        }
        fold(pieces).map(|kind| self.finish(kind, open.start))
    }

    pub(super) fn label(&mut self) -> Parsed<Str> {
        let open = self.bump();
        let text = self.eat(Kind::Text).map(|text| self.decode(text, true)).transpose()?;
        if matches!(self.next.kind, Kind::OpenInterpolation | Kind::OpenDirective) {
            let detail = "A block's label cannot hold a template. For the characters themselves, write $${ or %%{.";
            return self.unexpected("Invalid string literal", detail);
        }
        self.close_string(open)?;
        Ok(normalized(&text.unwrap_or_default()))
    }

    fn close_string(&mut self, open: Token) -> Parsed<()> {
        if self.eat(Kind::CloseQuote).or_else(|| self.eat(Kind::CloseHeredoc)).is_some() {
            return Ok(());
        }
        if open.kind == Kind::OpenQuote {
            let detail = "This string has no closing quote on its line. For several lines, use \\n or a heredoc.";
            return fail("Unterminated string", detail, self.span_from(open.start));
        }
        let opener = open.text(self.text).trim_end();
        let marker = opener.trim_start_matches(['<', '-']);
        let detail = format!(
            "End this heredoc with a line that holds only {marker}, and a line break after it."
        );
        fail(
            "Unterminated heredoc",
            detail,
            self.span(open.start, open.start + opener.len() as u32),
        )
    }

    fn pieces(&mut self, quoted: bool) -> Parsed<Vec<Piece<'a>>> {
        let (mut pieces, outer) = (Vec::new(), self.depth);
        loop {
            match self.next.kind {
                Kind::Text => pieces.push(self.text_piece(quoted)?),
                Kind::OpenInterpolation | Kind::OpenDirective => {
                    let open = self.bump();
                    if let (true, Some(Piece::Text(text))) =
                        (open.text(self.text).ends_with('~'), pieces.last_mut())
                    {
                        *text = text.trim_end().to_owned().into();
                    }
                    pieces.push(self.enclosed(open, |parser| parser.sequence(open))?);
                    if let Some(Piece::Directive(directive, _)) = pieces.last() {
                        self.follow(directive, outer);
                    }
                }
                _ => return Ok(pieces),
            }
        }
    }

    /// What a directive holds will be nested in it, so that counts toward the limit already.
    fn follow(&mut self, directive: &Directive, outer: usize) {
        match directive {
            Directive::If(_) | Directive::For(_) => self.depth += 1,
            Directive::Boundary("else") => {}
            Directive::Boundary(_) => self.depth -= usize::from(self.depth > outer),
        }
    }

    fn text_piece(&mut self, quoted: bool) -> Parsed<Piece<'a>> {
        // Text follows either a sequence or a whole line, so this can only be a strip marker.
        let strips = self.text[..self.next.start as usize].ends_with("~}");
        let token = self.bump();
        let text = self.decode(token, quoted)?;
        Ok(Piece::Text(if strips { text.trim_start().to_owned().into() } else { text }))
    }

    fn sequence(&mut self, open: Token) -> Parsed<Piece<'a>> {
        if open.kind == Kind::OpenInterpolation {
            let expr = self.expression()?;
            let detail = "Expected \"}\" to end the interpolation. If this \"${\" is meant for a shell or another \
                          language, write it as \"$${\".";
            self.expect(
                Kind::CloseSequence,
                "Extra characters after interpolation expression",
                detail,
            )?;
            return Ok(Piece::Interpolation(expr));
        }
        let directive = self.directive()?;
        self.expect(
            Kind::CloseSequence,
            "Extra characters in template directive",
            "Expected \"}\" here.",
        )?;
        Ok(Piece::Directive(directive, self.span_from(open.start)))
    }

    fn directive(&mut self) -> Parsed<Box<Directive>> {
        Ok(Box::new(if self.eat_keyword("if") {
            Directive::If(self.expression()?)
        } else if self.eat_keyword("for") {
            Directive::For(self.loop_head()?)
        } else if let Some(keyword) =
            ["else", "endif", "endfor"].into_iter().find(|word| self.eat_keyword(word))
        {
            Directive::Boundary(keyword)
        } else {
            let detail = "Expected if, else, endif, for or endfor. For the characters \"%{\" themselves, write \"%%{\".";
            return self.unexpected("Invalid template directive", detail);
        }))
    }

    /// Replaces the escapes in a token of text. Backslashes are special only between quotes.
    fn decode(&self, token: Token, quoted: bool) -> Parsed<Cow<'a, str>> {
        let mut rest = token.text(self.text);
        if memchr::memchr2(b'\\', b'{', rest.as_bytes()).is_none() {
            return Ok(rest.into());
        }
        let mut decoded = String::with_capacity(rest.len());
        while let Some(first) = rest.chars().next() {
            let (character, length) = match rest.as_bytes() {
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (first, 2),
                [b'\\', ..] if quoted => {
                    let start = token.end - rest.len() as u32;
                    let span = self.span(start, start + rest.ceil_char_boundary(2) as u32);
                    escape(&rest[1..])
                        .or_else(|detail| fail("Invalid escape sequence", detail, span))?
                }
                _ => (first, first.len_utf8()),
            };
            decoded.push(character);
            rest = &rest[length..];
        }
        Ok(decoded.into())
    }
}

fn fold(pieces: Vec<Piece<'_>>) -> Parsed<ExprKind> {
    match &pieces[..] {
        [Piece::Text(text)] => return Ok(ExprKind::Literal(Value::string(&**text))),
        [Piece::Interpolation(expr)] => return Ok(ExprKind::Group(expr.clone())),
        _ => {}
    }
    let (parts, boundary) = parts(&mut pieces.into_iter())?;
    if let Some((keyword, span)) = boundary {
        return fail(UNBALANCED, format!("There is no open directive for this {keyword}."), span);
    }
    Ok(match &parts[..] {
        [] => ExprKind::Literal(Value::string("")),
        [Part::Text(text)] => ExprKind::Literal(Value::string(text.clone())),
        _ => ExprKind::Template(parts),
    })
}

const UNBALANCED: &str = "Unbalanced template directive";

type Boundary = Option<(&'static str, Span)>;

/// The parts up to the next `else`, `endif` or `endfor` of this level, and which of those it was.
fn parts(pieces: &mut std::vec::IntoIter<Piece<'_>>) -> Parsed<(Box<[Part]>, Boundary)> {
    let mut found = Vec::new();
    let mut text = String::new();
    loop {
        let piece = pieces.next();
        if !matches!(piece, Some(Piece::Text(_))) && !text.is_empty() {
            found.push(Part::Text(normalized(&text)));
            text.clear();
        }
        match piece {
            None => return Ok((found.into(), None)),
            Some(Piece::Text(more)) => text += &more,
            Some(Piece::Interpolation(expr)) => found.push(Part::Interpolation(expr)),
            Some(Piece::Directive(directive, span)) => match *directive {
                Directive::Boundary(keyword) => return Ok((found.into(), Some((keyword, span)))),
                Directive::If(condition) => {
                    let (then, boundary) = parts(pieces)?;
                    let (otherwise, boundary) = match boundary {
                        Some(("else", _)) => parts(pieces)?,
                        other => (Box::default(), other),
                    };
                    closed_by("endif", boundary, span)?;
                    found.push(Part::If { condition, then, otherwise });
                }
                Directive::For(head) => {
                    let (body, boundary) = parts(pieces)?;
                    closed_by("endfor", boundary, span)?;
                    found.push(Part::For(head, body));
                }
            },
        }
    }
}

fn closed_by(wanted: &str, boundary: Boundary, open: Span) -> Parsed<()> {
    match boundary {
        Some((keyword, _)) if keyword == wanted => Ok(()),
        Some((keyword, span)) => {
            fail(UNBALANCED, format!("Expected {wanted} before this {keyword}."), span)
        }
        None => {
            fail(UNBALANCED, format!("This directive is never closed. Add %{{ {wanted} }}."), open)
        }
    }
}

/// The character that a backslash and the start of `after` stand for, and the length of the escape.
fn escape(after: &str) -> Result<(char, usize), &'static str> {
    let digits = match after.as_bytes().first() {
        Some(b'n') => return Ok(('\n', 2)),
        Some(b'r') => return Ok(('\r', 2)),
        Some(b't') => return Ok(('\t', 2)),
        Some(b'"') => return Ok(('"', 2)),
        Some(b'\\') => return Ok(('\\', 2)),
        Some(b'u') => 4,
        Some(b'U') => 8,
        _ => {
            return Err(
                r#"The escapes are \n, \r, \t, \", \uNNNN and \UNNNNNNNN. For a backslash itself, write \\."#,
            );
        }
    };
    let code = crate::json::hexadecimal(&after[1..], digits).ok_or(
        r"\u takes four hexadecimal digits and \U takes eight. For a backslash itself, write \\.",
    )?;
    Ok((char::from_u32(code).ok_or("There is no Unicode character with this number.")?, digits + 2))
}

/// Removes from the lines of a `<<-` heredoc the indentation that they share. Blank lines stay as they are.
fn remove_indentation(pieces: &mut [Piece<'_>]) {
    let mut lines = Vec::new();
    let mut starts_line = true;
    for piece in pieces {
        match piece {
            Piece::Text(text) => {
                let ends_line = text.ends_with('\n');
                if starts_line && !(ends_line && text.trim_start().is_empty()) {
                    lines.push(text);
                }
                starts_line = ends_line;
            }
            _ if starts_line => return,
            _ => {}
        }
    }
    let indentation =
        |line: &str| line.chars().take_while(|character| character.is_whitespace()).count();
    let shared = lines.iter().map(|line| indentation(line)).min().unwrap_or(0);
    for line in lines {
        *line = line.chars().skip(shared).collect();
    }
}
