//! Moves the expressions in a rule's head to the end of its body, as OPA's compiler does.
//!
//! Where a head is undefined for one solution of the body, OPA skips that solution. Regorus throws
//! away the results so far, so one deleted resource could silence a rule for all the others.

use std::ops::Range;

use regorus::unstable::{Module, Rule, RuleHead, Span, Token, TokenKind};

/// `tokens` and `module` are those of `text`. Each rule stays on its line.
pub(crate) fn lowered(text: &str, tokens: &[Token], module: &Module, needs_if: bool) -> String {
    let indices = |span: &Span| {
        tokens.partition_point(|token| token.1.start < span.start)
            ..tokens.partition_point(|token| token.1.end <= span.end)
    };
    let before = |span: &Span| extent(&tokens[indices(span).start]).start;
    let after = |span: &Span| extent(&tokens[indices(span).end - 1]).end;
    let mut edits = Vec::new();
    for rule in &module.policy {
        let Rule::Spec {
            head: RuleHead::Compr { span, .. } | RuleHead::Set { span, .. },
            bodies,
            ..
        } = &**rule
        else {
            continue;
        };
        let (expressions, is_partial) = expressions(&tokens[indices(span)]);
        let point = |offset| offset..offset;
        let mut moved = Vec::new();
        let mut own = Vec::from_iter(expressions.into_iter().enumerate().map(|(index, range)| {
            let name = format!("wardian_head_{index}");
            moved.push(format!("{name} := {}", &text[range.clone()]));
            (range, name)
        }));
        let moved = moved.join("; ");
        match &bodies[..] {
            _ if own.is_empty() => continue,
            [] if is_partial => {
                let keyword = if needs_if { " if" } else { "" };
                own.push((point(after(span)), format!("{keyword} {{ {moved} }}")));
            }
            [body] if !body.is_else => {
                let statements = &body.query.stmts;
                let Some((first, last)) = statements.first().zip(statements.last()) else {
                    continue;
                };
                let next = tokens.get(indices(&last.span).end).map(|token| token.1.text());
                let (open, close) = if next == Some("}") { ("", "") } else { ("{ ", " }") };
                own.push((point(before(&first.span)), open.into()));
                own.push((point(after(&last.span)), format!("; {moved}{close}")));
            }
            _ => continue,
        }
        edits.extend(own);
    }
    let (mut lowered, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        lowered += &text[done..range.start];
        lowered += &replacement;
        done = range.end;
    }
    lowered + &text[done..]
}

/// Where a head has a key or a value of more than one token, and whether it has a key at all.
fn expressions(head: &[Token]) -> (Vec<Range<usize>>, bool) {
    let (mut found, mut is_partial) = (Vec::new(), false);
    let (mut depth, mut opened) = (0_usize, 0);
    for (at, Token(kind, span)) in head.iter().enumerate().skip(1) {
        let word =
            if matches!(kind, TokenKind::Symbol | TokenKind::Ident) { span.text() } else { "" };
        match (word, depth) {
            ("contains" | ":=" | "=", 0) if head[at - 1].1.text() != "." => {
                is_partial |= word == "contains";
                found.push(at + 1..head.len());
                break;
            }
            ("[", 0) => (depth, opened, is_partial) = (1, at + 1, true),
            ("]", 1) => {
                found.push(opened..at);
                depth = 0;
            }
            ("(" | "[" | "{", _) => depth += 1,
            (")" | "]" | "}", _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let place = |inner: Range<usize>| match &head[inner] {
        [first, .., last] => Some(extent(first).start..extent(last).end),
        _ => None,
    };
    (found.into_iter().filter_map(place).collect(), is_partial)
}

/// The span of a string leaves out its quotes.
fn extent(Token(kind, span): &Token) -> Range<usize> {
    let quote = usize::from(matches!(kind, TokenKind::String | TokenKind::RawString));
    (span.start as usize).saturating_sub(quote)..span.end as usize + quote
}
