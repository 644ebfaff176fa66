//! A publisher's Markdown, as HTML that is safe to put in a page, and as a one-line summary.

mod sanitise;

use std::collections::{HashMap, VecDeque};
use std::iter;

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
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, name_headings(parse(text)));
    PreEscaped(sanitise::rebuild(&html, locate))
}

/// Gives headings the ids that GitHub gives them, which tables of contents rely on.
fn name_headings(mut events: Parser<'_>) -> impl Iterator<Item = Event<'_>> {
    let (mut uses, mut read_ahead) = (HashMap::<String, usize>::new(), VecDeque::new());
    iter::from_fn(move || {
        let mut event = read_ahead.pop_front().or_else(|| events.next())?;
        if let Event::Start(Tag::Heading { id, level, .. }) = &mut event {
            let end = Event::End(TagEnd::Heading(*level));
            read_ahead.extend(events.by_ref().take_while(|inner| *inner != end));
            read_ahead.push_back(end);
            let slug = slug(read_ahead.iter());
            let earlier = uses.entry(slug.clone()).and_modify(|count| *count += 1).or_default();
            *id = Some(if *earlier == 0 { slug } else { format!("{slug}-{earlier}") }.into());
        }
        Some(event)
    })
}

fn slug<'a>(heading: impl Iterator<Item = &'a Event<'a>>) -> String {
    let words = heading.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    let mut slug = String::from_iter(words).to_lowercase().replace(' ', "-");
    slug.retain(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    slug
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
