//! Rego comes in the syntax of OPA 1.0 and in the one before it. Each file may be in either.

use std::iter;
use std::num::NonZeroU32;

use anyhow::Result;
use regorus::unstable::{Lexer, Parser, Token, TokenKind};
use regorus::{Engine, PolicyLengthConfig, Source};

use crate::lower::lowered;

/// Tests often hold a whole plan on one line.
const MAX_COLUMNS: NonZeroU32 = NonZeroU32::new(1 << 20).expect("it is not zero");

pub(crate) fn add_policy(
    engine: &mut Engine,
    path: &str,
    text: &str,
    is_function: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let source = |text: &str| Source::from_contents(path.into(), text.into());
    let tokens = tokenize(&source(text)?);
    let mut text = text.to_owned();
    facts(&tokens).iter().rev().for_each(|end| text.insert_str(*end as usize, " := true"));
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col: MAX_COLUMNS,
        ..Default::default()
    });
    let mended = source(&text)?;
    let mut add = |is_old: bool| {
        let mut parser = Parser::new(&mended)?;
        parser.set_max_col(MAX_COLUMNS);
        if !is_old {
            parser.enable_rego_v1()?;
        }
        let text = lowered(&text, &parser.parse()?, is_old, is_function);
        // Lowering needs the tree, and the engine takes only text, which it parses again.
        engine.set_rego_v0(is_old);
        engine.add_policy(path.into(), text).map(drop)
    };
    match add(false) {
        Err(error) if may_be_old(&tokens) => add(true).map_err(|_| error),
        outcome => outcome,
    }
}

fn tokenize(source: &Source) -> Vec<Token> {
    let mut lexer = Lexer::new(source);
    lexer.set_max_col(MAX_COLUMNS);
    // What is wrong with the rest is for the parser to say.
    let tokens = iter::from_fn(|| lexer.next_token().ok());
    tokens.take_while(|token| token.0 != TokenKind::Eof).collect()
}

/// The old syntax would read a mistyped new file too, with `if` as the name of a rule, and its
/// gates would then hold or fail whatever the plan.
fn may_be_old(tokens: &[Token]) -> bool {
    let has = |test: fn(&str, &str) -> bool| {
        tokens.array_windows().any(|[a, b]| test(a.1.text(), b.1.text()))
    };
    has(|a, b| [a, b] == ["import", "future"]) || !has(|a, b| a != "." && b == "if")
}

/// OPA takes `is_open("*")` on a line of its own as a function's case that is true. Regorus wants
/// that value spelt out. This gives the end of each such line.
fn facts(tokens: &[Token]) -> Vec<u32> {
    let mut ends = Vec::new();
    let (mut depth, mut is_bare_head) = (0_usize, false);
    for (at, Token(kind, span)) in tokens.iter().enumerate() {
        let symbol = if *kind == TokenKind::Symbol { span.text() } else { "" };
        if depth == 0 {
            let follows_operator =
                at.checked_sub(1).is_some_and(|before| continues(&tokens[before]));
            is_bare_head = match kind {
                TokenKind::Ident if span.col == 1 => !follows_operator,
                _ => is_bare_head && symbol == "(",
            };
        }
        match symbol {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let starts_rule = |Token(kind, next): &Token| {
            *kind == TokenKind::Ident && next.col == 1 && !matches!(next.text(), "if" | "else")
        };
        if depth == 0 && is_bare_head && symbol == ")" && tokens.get(at + 1).is_none_or(starts_rule)
        {
            ends.push(span.end);
        }
    }
    ends
}

/// Whether an expression has to follow this token.
fn continues(Token(kind, span): &Token) -> bool {
    match kind {
        TokenKind::Symbol => !matches!(span.text(), ")" | "]" | "}"),
        TokenKind::Ident => matches!(span.text(), "if" | "in" | "not" | "contains" | "as" | "with"),
        _ => false,
    }
}
