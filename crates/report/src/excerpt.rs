//! The piece of source that a diagnostic points at, with secrets taken out.

use std::collections::HashMap;
use std::ops::Range;

use wardian_syntax::{Block, Diagnostics, FileId, Item, Sources, Span};

use crate::credentials::{self, MASK};
use crate::passphrases::Passphrases;

/// How much of a very long line is shown on each side of the place.
const MARGIN: usize = 240;
/// A longer place is cut short.
const LONGEST: usize = 2000;

/// Sources that hold code. Any other, such as a `.tfvars` file or the text of `-var`, holds values.
const CODE_SUFFIXES: [&str; 13] = [
    ".tf",
    ".tofu",
    ".tf.json",
    ".tofu.json",
    ".tftest.hcl",
    ".tofutest.hcl",
    ".tftpl",
    ".tpl",
    ".tmpl",
    ".sh",
    ".yaml",
    ".yml",
    "<console-input>",
];

pub(crate) struct Excerpt {
    /// Whole lines, unless they are very long.
    pub code: String,
    pub highlight: Range<usize>,
    /// The enclosing block, such as `resource "a" "b"`.
    pub context: Option<String>,
}

/// Cuts excerpts, studying each file once.
pub(crate) struct Excerpts<'a> {
    pub sources: &'a Sources,
    outlines: HashMap<FileId, Outline>,
}

impl<'a> Excerpts<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, outlines: HashMap::new() }
    }

    pub fn at(&mut self, span: Span) -> Option<Excerpt> {
        let (name, text) = (self.sources.name(span.file), self.sources.text(span.file));
        let start = text.floor_char_boundary(span.start as usize);
        let end = text.floor_char_boundary((span.end as usize).clamp(start, start + LONGEST));
        let end = start + text[start..end].trim_end_matches(['\r', '\n']).len();
        let window = lines_around(&text, start..end);
        if !CODE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            return name_only(&name, &text, window.start);
        }
        let outline = self.outlines.entry(span.file).or_insert_with(|| Outline::of(&name, &text));
        let mut excerpt = Excerpt {
            code: text[window.clone()].to_owned(),
            highlight: start - window.start..end - window.start,
            context: outline.context(start),
        };
        let secrets = outline.secrets.iter().rev();
        for secret in secrets.filter(|s| s.start < window.end && window.start < s.end) {
            let within = |at: usize| at.clamp(window.start, window.end) - window.start;
            excerpt.mask(within(secret.start)..within(secret.end));
        }
        Some(excerpt)
    }
}

impl Excerpt {
    /// Keeps the lines, so that those after it have their true numbers.
    fn mask(&mut self, secret: Range<usize>) {
        let mask = MASK.to_owned() + &"\n".repeat(self.code[secret.clone()].matches('\n').count());
        let moved = |at: usize, inside: usize| match at {
            _ if at <= secret.start => at,
            _ if at >= secret.end => at - secret.len() + mask.len(),
            _ => inside,
        };
        self.highlight = moved(self.highlight.start, secret.start)
            ..moved(self.highlight.end, secret.start + MASK.len());
        self.code.replace_range(secret, &mask);
    }
}

fn lines_around(text: &str, place: Range<usize>) -> Range<usize> {
    let from = text.floor_char_boundary(place.start.saturating_sub(MARGIN));
    let to = text.floor_char_boundary(place.end + MARGIN);
    let start = text[from..place.start].rfind('\n').map_or(from, |at| from + at + 1);
    let end = text[place.end..to].find(['\r', '\n']).map_or(to, |at| place.end + at);
    start..end
}

/// For a line of a variables file that starts an assignment: the name, without the value.
fn name_only(file: &str, text: &str, line_start: usize) -> Option<Excerpt> {
    let (before, line) = text.split_at(line_start);
    // Inside a heredoc or an unclosed string, what looks like a name is part of a value.
    let in_value = before.contains("<<") || before.matches('"').count() % 2 == 1;
    let starts_line = before.is_empty() || before.ends_with('\n');
    if !file.ends_with(".tfvars") || in_value || !starts_line {
        return None;
    }
    let (name, value) = line.lines().next()?.split_once('=')?;
    let is_assignment = name.ends_with(' ') && value.starts_with(' ');
    let name = name.trim_end();
    (is_assignment && wardian_syntax::is_identifier(name)).then(|| {
        let code = format!("{name} = {MASK}");
        Excerpt { highlight: 0..code.len(), code, context: None }
    })
}

/// A configuration file's top-level blocks, and where it spells out secrets. Both are in order.
struct Outline {
    blocks: Vec<(Range<usize>, String)>,
    secrets: Vec<Range<usize>>,
}

impl Outline {
    fn of(name: &str, text: &str) -> Self {
        let (body, problems) =
            wardian_syntax::parse_file(&Sources::default(), name, text.as_bytes());
        let shape = |kind: &str| {
            let labels = match kind {
                "resource" | "data" | "ephemeral" => 2,
                "variable" | "output" | "module" | "provider" | "check" | "run" => 1,
                "locals" | "terraform" | "moved" | "removed" | "import" => 0,
                _ => return None,
            };
            Some(Item::Block { labels })
        };
        let blocks = body.split(&shape, &mut Diagnostics::default()).blocks;
        let is_override = name.contains("override.");
        let passphrases = Passphrases::in_file(text);
        let is_secret = |block: &Block| {
            is_override || block.labels.iter().any(|name| passphrases.is_held_by(name))
        };
        let mut secrets: Vec<_> =
            blocks.iter().filter_map(|block| secret_default(block, is_secret(block))).collect();
        secrets.extend(sensitive_literals(text));
        secrets.extend(passphrases.literals());
        secrets.extend(credentials::in_file(text));
        if problems.has_errors() && (text.contains("sensitive") || text.contains("ephemeral")) {
            secrets.extend(every_default(text));
        }
        secrets.sort_by_key(|secret| secret.start);
        secrets.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        let next_starts = blocks.iter().skip(1).map(|next| next.span.range().start);
        let blocks = blocks.iter().zip(next_starts.chain([text.len()])).map(|(block, limit)| {
            let labels: String = block.labels.iter().map(|label| format!(" {label:?}")).collect();
            (extent(text, block.span.range().start..limit), format!("{}{labels}", block.kind))
        });
        Self { blocks: blocks.collect(), secrets }
    }

    fn context(&self, at: usize) -> Option<String> {
        let before = self.blocks.partition_point(|(range, _)| range.start <= at);
        let (range, header) = self.blocks[..before].last()?;
        range.contains(&at).then(|| header.clone())
    }
}

/// How much of the text before the next block a block takes up, going by its layout.
fn extent(text: &str, room: Range<usize>) -> Range<usize> {
    let text = text.get(room.clone()).unwrap_or_default();
    let one_line = text.lines().next().filter(|line| line.trim_end().ends_with('}'));
    let length = one_line.map(str::len).or_else(|| text.find("\n}")).unwrap_or(text.len());
    room.start..room.start + length
}

/// `is_secret` is for where the block itself need not say so: in an override file, the `sensitive`
/// argument may be in the block that is overridden.
fn secret_default(block: &Block, is_secret: bool) -> Option<Range<usize>> {
    if block.kind != "variable" {
        return None;
    }
    let shape = |name: &str| {
        matches!(name, "default" | "sensitive" | "ephemeral").then_some(Item::Attribute)
    };
    let attributes = block.body.split(&shape, &mut Diagnostics::default()).attributes;
    let (default, flags): (Vec<_>, Vec<_>) = attributes.iter().partition(|a| a.name == "default");
    let is_off = |flag: &&wardian_syntax::Attribute| {
        wardian_lang::eval_constant(&flag.expr).is_ok_and(|value| value.as_bool() == Some(false))
    };
    default
        .first()
        .filter(|_| is_secret || !flags.iter().all(is_off))
        .map(|default| default.expr.span().range())
}

/// The text of the string in each `sensitive("...")`.
fn sensitive_literals(text: &str) -> impl Iterator<Item = Range<usize>> {
    const OPENING: &str = "sensitive(\"";
    text.match_indices(OPENING).filter(|&(at, _)| !text[..at].ends_with("non")).map(|(at, _)| {
        let start = at + OPENING.len();
        let mut escaped = false;
        let length = text[start..].find(|c| {
            let ends = c == '\n' || (c == '"' && !escaped);
            escaped = c == '\\' && !escaped;
            ends
        });
        start..length.map_or(text.len(), |length| start + length)
    })
}

/// In a file that does not parse, any `default` may belong to a sensitive variable. Each is taken
/// to run until the next argument or the end of its block.
fn every_default(text: &str) -> Vec<Range<usize>> {
    const NEXT: [&str; 7] =
        ["sensitive", "ephemeral", "type", "description", "nullable", "validation", "variable"];
    let mut found: Vec<Range<usize>> = Vec::new();
    for (at, word) in text.match_indices("default") {
        if found.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let after = text[at + word.len()..].trim_start_matches(['"', ' ', '\t']);
        let Some(value) = after.strip_prefix(['=', ':']) else { continue };
        let value = value.trim_start_matches([' ', '\t']);
        let ends_value = |&(newline, _): &(usize, &str)| {
            let line = &value[newline + 1..];
            let word = line.trim_start_matches([' ', '\t', '"']);
            line.starts_with('}') || NEXT.iter().any(|next| word.starts_with(next))
        };
        let length = value.match_indices('\n').find(ends_value).map_or(value.len(), |end| end.0);
        let start = text.len() - value.len();
        found.push(start..start + length);
    }
    found
}
