//! Files, blocks and arguments, and the recovery that finds more than one error in a file.

use super::{Parsed, Parser, fail, normalized};
use crate::body::{Entry, drop_repeated_arguments};
use crate::lexer::{Kind, Lexer, Token};
use crate::{Attribute, Block, Body, Diagnostic, Diagnostics};

/// Past this many errors, a file is probably not HCL at all.
const MAX_ERRORS: usize = 100;

impl Parser<'_> {
    pub fn file(mut self) -> (Body, Diagnostics) {
        let mut errors = Diagnostics::default();
        let entries = self.entries(None, &mut errors);
        (Body::new(entries, self.span(0, 0)), errors)
    }

    /// The contents of the block that `open` began, or else of the file.
    fn entries(&mut self, open: Option<Token>, errors: &mut Diagnostics) -> Vec<Entry> {
        let mut entries = Vec::new();
        let errors_before = errors.len();
        loop {
            match (self.peek(), open) {
                (Kind::Newline, _) => _ = self.bump(),
                (Kind::CloseBrace, Some(_)) => {
                    self.bump();
                    break;
                }
                // An error inside the block has most likely swallowed its brace.
                (Kind::End, Some(open)) if errors.len() == errors_before => {
                    let detail =
                        "The file ends before this block is closed. Add the missing \"}\".";
                    errors.push(
                        Diagnostic::error("Unclosed configuration block", detail)
                            .at(self.span_of(open)),
                    );
                    break;
                }
                (Kind::End, _) => break,
                _ => {
                    let start = self.next.start;
                    match self.entry(errors) {
                        Ok(entry) => {
                            entries.push(entry);
                            self.end_of_line(open.is_some(), errors);
                        }
                        Err(error) => self.recover(*error, start, open.is_some(), errors),
                    }
                }
            }
        }
        drop_repeated_arguments(&mut entries, errors);
        entries
    }

    fn entry(&mut self, errors: &mut Diagnostics) -> Parsed<Entry> {
        let name = match self.peek() {
            Kind::Ident => self.bump(),
            Kind::OpenQuote => {
                return self.unexpected("Invalid argument name", "Write the name without quotes.");
            }
            Kind::CloseBrace => {
                return self
                    .unexpected("Unmatched brace", "There is no open block for this to close.");
            }
            _ => {
                return self.unexpected(
                    NEITHER,
                    "Expected an argument (name = value) or a block (name { ... }).",
                );
            }
        };
        if self.eat(Kind::Assign).is_some() {
            return self.argument(name);
        }
        let mut labels = Vec::new();
        loop {
            match self.peek() {
                Kind::OpenBrace => break,
                Kind::Ident => labels.push(normalized(self.bump().text(self.text))),
                Kind::OpenQuote => labels.push(self.label()?),
                _ if labels.is_empty() => {
                    let detail = "Follow this name with \"=\" and a value to set an argument, or with \"{\" on the \
                                  same line to start a block.";
                    return fail(NEITHER, detail, self.span_of(name));
                }
                Kind::Assign => {
                    return self.unexpected(
                        BAD_BLOCK,
                        "A block takes no \"=\": its \"{\" follows the labels directly.",
                    );
                }
                _ => {
                    return self.unexpected(
                        BAD_BLOCK,
                        "Expected another label, or \"{\" on the same line.",
                    );
                }
            }
        }
        let span = self.span_from(name.start);
        let body = self.nested(|parser| parser.block_body(errors))?;
        Ok(Entry::Block(Block { kind: normalized(name.text(self.text)), labels, span, body }))
    }

    fn argument(&mut self, name: Token) -> Parsed<Entry> {
        let expr = self.expression()?;
        Ok(Entry::Attribute(Attribute {
            name: normalized(name.text(self.text)),
            name_span: self.span_of(name),
            expr,
        }))
    }

    fn block_body(&mut self, errors: &mut Diagnostics) -> Parsed<Body> {
        const SUMMARY: &str = "Invalid single-line block";
        const DETAIL: &str = "A block on one line holds one argument at most and closes on that line. \
                              For anything more, break the line after \"{\".";
        let open = self.bump();
        let entries = if matches!(self.peek(), Kind::Newline | Kind::CloseBrace | Kind::End) {
            self.entries(Some(open), errors)
        } else {
            let name = self.expect(Kind::Ident, SUMMARY, DETAIL)?;
            self.expect(Kind::Assign, SUMMARY, DETAIL)?;
            let argument = self.argument(name)?;
            self.expect(Kind::CloseBrace, SUMMARY, DETAIL)?;
            vec![argument]
        };
        Ok(Body::new(entries, self.span_of(open)))
    }

    fn end_of_line(&mut self, in_block: bool, errors: &mut Diagnostics) {
        let ended = match self.peek() {
            Kind::Newline | Kind::End => Ok(()),
            Kind::Comma => self
                .unexpected("Unexpected comma", "Separate arguments and blocks with line breaks."),
            _ => self.unexpected(
                "Missing newline",
                "An argument or a block must be the last thing on its line.",
            ),
        };
        if let Err(error) = ended {
            self.recover(*error, self.next.start, in_block, errors);
        }
    }

    /// Reports `error`, and skips from `start` to the end of that entry by matching brackets.
    fn recover(&mut self, error: Diagnostic, start: u32, in_block: bool, errors: &mut Diagnostics) {
        errors.push(error);
        let gives_up = errors.len() >= MAX_ERRORS;
        if gives_up {
            let detail = format!("The rest of this file was not read after {MAX_ERRORS} errors.");
            errors.push(Diagnostic::error("Too many errors", detail).at(self.span(start, start)));
        }
        self.lexer =
            Lexer::code(self.text, if gives_up { self.text.len() } else { start as usize });
        let mut closers = Vec::new();
        loop {
            let in_template = self.lexer.in_template();
            self.next = self.lexer.token();
            match self.next.kind {
                Kind::End => return,
                _ if in_template => {}
                Kind::Newline if closers.is_empty() => return,
                kind if closers.last() == Some(&kind) => _ = closers.pop(),
                Kind::CloseBrace => {
                    match closers.iter().rposition(|closer| *closer == Kind::CloseBrace) {
                        Some(matching) => closers.truncate(matching),
                        None if in_block => return,
                        None => closers.clear(),
                    }
                }
                kind => closers.extend(kind.closer()),
            }
        }
    }
}

const NEITHER: &str = "Argument or block definition required";
const BAD_BLOCK: &str = "Invalid block definition";
