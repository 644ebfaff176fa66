//! Indentation, the spaces between tokens, and the alignment of `=` signs and trailing comments.

use unicode_segmentation::UnicodeSegmentation;

use super::Word;
use crate::lexer::Kind;

/// A line as up to three cells: `name`, `= value` and `# comment`. A heredoc is part of one line.
struct Line<'w, 'a> {
    /// What has been laid out so far.
    text: String,
    width: usize,
    assignment: &'w [Word<'a>],
    comment: &'w [Word<'a>],
}

pub(super) fn render(words: &[Word<'_>]) -> String {
    let mut indents = Indents::default();
    let mut lines = Vec::with_capacity(words.iter().filter(|word| word.ends_line()).count() + 1);
    lines.extend(words.split_inclusive(Word::ends_line).map(|it| Line::start(it, &mut indents)));
    align(&mut lines, |line| line.assignment);
    align(&mut lines, |line| line.comment);
    lines.into_iter().map(|line| line.text).collect()
}

/// Appends a cell to each line that has one, in one column for each run of such lines.
fn align<'w, 'a>(lines: &mut [Line<'w, 'a>], cell: impl Fn(&Line<'w, 'a>) -> &'w [Word<'a>]) {
    for run in lines.chunk_by_mut(|a, b| !cell(a).is_empty() && !cell(b).is_empty()) {
        let column = run.iter().map(|line| line.width).max().unwrap_or(0) + 1;
        for line in run.iter_mut().filter(|line| !cell(line).is_empty()) {
            line.pad(column - line.width);
            line.append(cell(line));
        }
    }
}

impl<'w, 'a> Line<'w, 'a> {
    /// Lays out the first cell.
    fn start(words: &'w [Word<'a>], indents: &mut Indents) -> Self {
        let has_comment =
            matches!(words, [_, .., Word { kind: Kind::LineComment | Kind::BlockComment, .. }]);
        let (code, comment) = words.split_at(words.len() - usize::from(has_comment));
        // A value that goes on over further lines is not aligned.
        let sign = (1..code.len())
            .find(|&at| code[at].kind == Kind::Assign)
            .filter(|&at| opened(&code[at..]) == 0);
        let (lead, assignment) = code.split_at(sign.unwrap_or(code.len()));

        let text = String::with_capacity(words.iter().map(|word| word.text.len() + 2).sum());
        let mut line = Line { text, width: 0, assignment, comment };
        if !matches!(lead, [Word { kind: Kind::Newline, .. }]) {
            let heredoc = lead.iter().position(|word| word.kind == Kind::OpenHeredoc);
            line.pad(2 * indents.level_of_line(opened(&lead[..heredoc.unwrap_or(lead.len())])));
        }
        line.append(lead);
        line
    }

    fn pad(&mut self, spaces: usize) {
        self.text.extend(std::iter::repeat_n(' ', spaces));
        self.width += spaces;
    }

    fn append(&mut self, cell: &[Word<'_>]) {
        for (at, word) in cell.iter().enumerate() {
            self.text.push_str(word.text);
            self.width += if word.text.is_ascii() {
                word.text.len()
            } else {
                word.text.graphemes(true).count()
            };
            let before = at.checked_sub(1).map(|before| cell[before].kind);
            if cell.get(at + 1).is_some_and(|next| wants_space(before, word, next.kind)) {
                self.pad(1);
            }
        }
    }
}

/// For each level of indentation, how many brackets its line left open.
#[derive(Default)]
struct Indents(Vec<isize>);

impl Indents {
    fn level_of_line(&mut self, mut opened: isize) -> usize {
        if opened > 0 {
            self.0.push(opened);
            return self.0.len() - 1;
        }
        while opened < 0
            && let Some(open) = self.0.pop()
        {
            opened += open;
            if opened > 0 {
                self.0.push(opened);
            }
        }
        self.0.len()
    }
}

fn is_closer(kind: Kind) -> bool {
    matches!(kind, Kind::CloseBrace | Kind::CloseBracket | Kind::CloseParen | Kind::CloseSequence)
}

/// Brackets opened, less brackets closed.
fn opened(words: &[Word<'_>]) -> isize {
    words
        .iter()
        .map(|word| isize::from(word.kind.closer().is_some()) - isize::from(is_closer(word.kind)))
        .sum()
}

/// Whether a space goes between `word` and `next`. The first rule that applies decides.
fn wants_space(before: Option<Kind>, word: &Word<'_>, next: Kind) -> bool {
    use Kind::*;
    match (word.kind, next) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Ident, OpenParen | DoubleColon) | (DoubleColon, Ident) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        (Ident, _) if word.text == "in" && before == Some(Ident) => true,
        (kind, OpenBracket) if matches!(kind, Ident | Number) || is_closer(kind) => false,
        (Bang, _) => false,
        (Minus, _) => !before.is_none_or(precedes_negation),
        (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (kind, next) => kind.closer().is_none() && !is_closer(next),
    }
}

/// Whether a minus sign after this token is written as a negation.
fn precedes_negation(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, OpenParen | OpenBrace | OpenBracket | Assign | Colon | Comma | Question)
        || matches!(kind, Plus | Minus | Star | Slash | Percent | And | Or | Bang)
        || matches!(kind, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}
