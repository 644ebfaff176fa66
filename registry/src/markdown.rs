//! A publisher's Markdown, as HTML that is safe to put in a page, and as a one-line summary.

mod sanitise;

use std::collections::HashMap;

use maud::{Markup, PreEscaped};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use wardian_text::one_line;

const SUMMARY_CHARS: usize = 200;
/// A summary is looked for this far into a text.
const SUMMARY_SOURCE_BYTES: usize = 16 * 1024;

fn parse(text: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    Parser::new_ext(text, options)
}

/// `locate` gives the page that a relative link stands for, if there is one.
pub fn render(text: &str, locate: &dyn Fn(&str) -> Option<String>) -> Markup {
    let mut events = Vec::from_iter(parse(text));
    name_headings(&mut events);
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    PreEscaped(sanitise::rebuild(&html, locate))
}

/// Gives headings the ids that GitHub gives them, which tables of contents rely on.
fn name_headings(events: &mut [Event<'_>]) {
    let (mut uses, mut words) = (HashMap::<String, usize>::new(), String::new());
    let mut headings = Vec::new();
    for (position, event) in events.iter().enumerate() {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                words.clear();
                headings.push((position, String::new()));
            }
            Event::Text(text) | Event::Code(text) => words += text,
            Event::End(TagEnd::Heading(_)) => {
                let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
                let words = words.to_lowercase().replace(' ', "-");
                headings
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.1.extend(words.chars().filter(is_kept)));
            }
            _ => {}
        }
    }
    for (position, slug) in headings {
        let earlier = uses.entry(slug.clone()).and_modify(|count| *count += 1).or_default();
        if let Event::Start(Tag::Heading { id, .. }) = &mut events[position] {
            *id = Some(if *earlier == 0 { slug } else { format!("{slug}-{earlier}") }.into());
        }
    }
}

/// The first paragraph that has words of its own, unlike a row of badges, as plain text.
pub fn summary(text: &str) -> String {
    let (mut words, mut images, mut depth) = (String::new(), 0, 0);
    for event in parse(&text[..text.floor_char_boundary(SUMMARY_SOURCE_BYTES)]) {
        match event {
            Event::Start(Tag::Image { .. }) => images += 1,
            Event::End(TagEnd::Image) => images -= 1,
            Event::Start(_) if depth == 0 => (words, depth) = (String::new(), 1),
            Event::Start(_) => depth += 1,
            Event::End(TagEnd::Paragraph) if depth == 1 && words.contains(char::is_alphabetic) => {
                let line = Vec::from_iter(words.split_whitespace()).join(" ");
                return match line.char_indices().nth(SUMMARY_CHARS) {
                    Some((end, _)) => format!("{}…", &line[..end]),
                    None => line,
                };
            }
            Event::End(_) => depth -= 1,
            Event::Text(text) | Event::Code(text) if images == 0 => {
                words += &one_line(&text);
            }
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    String::new()
}

#[cfg(test)]
mod tests;
