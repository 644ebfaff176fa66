//! The canonical style, the same as that of `terraform fmt` and `tofu fmt`.
//!
//! Formatting works on tokens. It changes the spaces between them, modernises a few old spellings,
//! and never adds or removes a line break between arguments.

mod layout;
mod modernize;

use crate::lexer::{Kind, Lexer};
use crate::parser::{Location, Parser};
use crate::{Diagnostics, Sources, source};

/// Formats a file in native syntax, which must have no errors.
pub fn format_file(sources: &Sources, name: &str, bytes: &[u8]) -> Result<String, Diagnostics> {
    let text = source::decode(sources, name, bytes)?;
    let location = Location::start_of(sources.add(name, text));
    let (body, errors) = Parser::code(text, location).file();
    if errors.has_errors() {
        return Err(errors);
    }
    let words = words(text);
    let render = |unwraps| {
        layout::render(&modernize::modernize(&words, &body, unwraps)) + &final_spaces(text, &words)
    };
    let formatted = render(true);
    // Out of its quotes, an interpolation with a line break in it may no longer be one expression.
    let is_sound = formatted == text || Parser::code(&formatted, location).file().1.is_empty();
    Ok(if is_sound { formatted } else { render(false) })
}

/// Formats generated text. The diagnostics have no spans, since there is no file for them to be in.
pub fn format(text: &str) -> Result<String, Diagnostics> {
    format_file(&Sources::default(), "the text", text.as_bytes()).map_err(|mut errors| {
        errors.iter_mut().for_each(|error| error.span = None);
        errors
    })
}

/// Indents, spaces and aligns any run of tokens, such as a lone expression.
pub fn lay_out(text: &str) -> String {
    layout::render(&words(text))
}

/// A token with its text. A line comment includes its line break.
#[derive(Clone, Copy)]
struct Word<'a> {
    kind: Kind,
    text: &'a str,
    /// Where in the source it is, or was put.
    start: usize,
}

impl Word<'_> {
    fn ends_line(&self) -> bool {
        matches!(self.kind, Kind::Newline | Kind::LineComment)
    }

    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

fn words(text: &str) -> Vec<Word<'_>> {
    let mut lexer = Lexer::code(text, 0);
    // Room that goes unused costs nothing, while each doubling touches fresh memory.
    let mut words = Vec::<Word>::with_capacity(text.len() / 3);
    loop {
        let token = lexer.token();
        match (token.kind, words.last_mut()) {
            (Kind::End, _) => return words,
            (Kind::Newline, Some(comment))
                if comment.kind == Kind::LineComment && !comment.text.ends_with('\n') =>
            {
                comment.text = &text[comment.start..token.end as usize];
            }
            (kind, _) => {
                words.push(Word { kind, text: token.text(text), start: token.start as usize })
            }
        }
    }
}

/// What follows the last token is kept, as spaces.
fn final_spaces(text: &str, words: &[Word<'_>]) -> String {
    " ".repeat(text.len() - words.last().map_or(0, Word::end))
}
