//! Puts other people's text in a pull request, where it must stay text: no mention, link, markup,
//! closing keyword or slash command.

use wardian_text::is_unprintable;

/// GitHub refuses a body or a comment of more than 65,536 characters. GitLab takes more.
pub const BODY_BYTES: usize = 60_000;
const INLINE_CHARS: usize = 300;
const BLOCK_BYTES: usize = 6000;
/// Invisible, and part of no name or number.
const BREAK: char = '\u{200b}';

/// One line, as a code span that also fits in a table's cell.
pub fn code(text: impl ToString) -> String {
    let text = text.to_string();
    let mut line: String = text.chars().take(INLINE_CHARS).collect();
    if line.len() < text.len() {
        line.push('…');
    }
    format!("`{}`", defused(&line).replace('`', "'").replace('|', "¦"))
}

/// A fenced block. Each line is indented, since a slash command must start its line.
pub fn block(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(BLOCK_BYTES)];
    let line = |line: &str| format!(" {}\n", defused(line).replace("```", "'''"));
    let lines: String = kept.lines().map(line).collect();
    let cut = if kept.len() < text.len() { " …\n" } else { "" };
    format!("```text\n{lines}{cut}```\n")
}

/// Forges and bots also scan the raw text, code and all, for `@name` and for `fixes #1`.
pub(crate) fn defused(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in line.chars() {
        let numbers_an_issue = c.is_ascii_digit()
            && ["#", "GH-", "issues/", "work_items/"].iter().any(|mark| text.ends_with(mark));
        let names_someone = text.strip_suffix('@').is_some_and(|before| !before.ends_with("git"));
        if numbers_an_issue || names_someone || text.ends_with("<!") {
            text.push(BREAK);
        }
        text.push(if is_unprintable(c) { ' ' } else { c });
    }
    text
}

/// A bulleted list of at most `limit` lines, which are Markdown already.
pub fn list(lines: impl IntoIterator<Item = String>, limit: usize) -> String {
    let mut lines = lines.into_iter();
    let shown: String = lines.by_ref().take(limit).map(|line| format!("- {line}\n")).collect();
    match lines.count() {
        0 => shown,
        more => format!("{shown}- and {more} more\n"),
    }
}

/// The first of these pieces that fit in about `bytes`, and how many are left out.
pub(crate) fn fitted(mut pieces: impl ExactSizeIterator<Item = String>, bytes: usize) -> String {
    let mut text = String::new();
    while let Some(piece) = pieces.next() {
        if text.len() + piece.len() > bytes {
            return format!("{text}\n**{} more did not fit.**\n", pieces.len() + 1);
        }
        text += &piece;
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_cannot_leave_its_code(text in "(`|```|\n|\r|\u{2028}|/merge|@all|#1|<!--|\\|| |é){0,12}") {
            let (code, block) = (code(&text), block(&text));
            prop_assert!(code.matches('`').count() == 2 && !code.contains(['\n', '\r', '|']));
            prop_assert_eq!(block.matches("```").count(), 2);
            prop_assert!(block.split(['\n', '\r']).all(|line| !line.starts_with('/')));
            for live in ["@all", "#1", "<!--"] {
                prop_assert!(!code.contains(live) && !block.contains(live));
            }
        }
    }
}
