//! Rebuilds HTML from an allow-list. Nothing of the input is copied as markup: every tag and
//! attribute name that is written comes from this file, and all the rest is escaped.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use maud::Render;
use url::Url;

/// Begins every id, so that none can stand in for one of the page's own.
const ID_PREFIX: &str = "user-";
const DEEPEST: usize = 64;

/// Not `div`, `article` or any other element that a page has open around the text. A browser closes
/// some elements early, and an end tag that is then left over must find nothing of ours to close.
#[rustfmt::skip]
const ELEMENTS: &[&str] = &[
    "a", "b", "blockquote", "br", "code", "dd", "del", "details", "dl", "dt", "em", "h1",
    "h2", "h3", "h4", "h5", "h6", "hr", "i", "ins", "kbd", "li", "ol", "p", "pre", "s", "samp",
    "span", "strong", "sub", "summary", "sup", "table", "tbody", "td", "tfoot", "th", "thead", "tr",
    "ul",
];
const VOID: [&str; 2] = ["br", "hr"];
/// What is inside these is not text for a reader.
const SILENT: [&[u8]; 4] = [b"script", b"style", b"iframe", b"title"];

pub(super) fn rebuild(html: &str, locate: &dyn Fn(&str) -> Option<String>) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut writer = Writer { html: String::with_capacity(html.len()), open: Vec::new(), locate };
    let mut is_silent = false;
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => {
                is_silent = SILENT.contains(&tag.name.as_slice());
                writer.start(&tag);
            }
            Token::EndTag(tag) => {
                is_silent = false;
                writer.end(&tag.name);
            }
            Token::String(text) if !is_silent => writer.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    writer.close_to(0);
    writer.html
}

struct Writer<'a> {
    html: String,
    open: Vec<&'static str>,
    locate: &'a dyn Fn(&str) -> Option<String>,
}

impl Writer<'_> {
    fn text(&mut self, text: &str) {
        text.render_to(&mut self.html);
    }

    fn start(&mut self, tag: &StartTag<()>) {
        let given = |name: &str| {
            tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value))
        };
        if tag.name.as_slice() == b"img" {
            return self.image(given("alt").as_deref(), given("src").as_deref());
        }
        let name = ELEMENTS.iter().find(|name| name.as_bytes() == tag.name.as_slice());
        let Some(&name) = name.filter(|_| self.open.len() < DEEPEST) else { return };
        self.html.extend(["<", name]);
        if let Some(id) = given("id").or_else(|| given("name")) {
            self.attribute("id", &format!("{ID_PREFIX}{id}"));
        }
        if name == "a"
            && let Some(target) = given("href").and_then(|href| self.target(&href))
        {
            self.attribute("href", &target);
            self.attribute("rel", "nofollow noreferrer");
        }
        let numbers: &[_] = match name {
            "td" | "th" => &["colspan", "rowspan"],
            "ol" => &["start"],
            _ => &[],
        };
        for key in numbers {
            if let Some(number) = given(key).and_then(|text| text.parse::<u8>().ok()) {
                self.attribute(key, &number.to_string());
            }
        }
        if name == "details" && given("open").is_some() {
            self.attribute("open", "");
        }
        self.html.push('>');
        if !VOID.contains(&name) {
            self.open.push(name);
        }
    }

    /// Loading an image would tell its host who reads the page, so it becomes a link.
    fn image(&mut self, alt: Option<&str>, source: Option<&str>) {
        let target = source.filter(|_| !self.open.contains(&"a")).and_then(|it| self.target(it));
        let name = if target.is_some() { "a" } else { "span" };
        self.html.extend(["<", name]);
        self.attribute("class", "image");
        if let Some(target) = target {
            self.attribute("href", &target);
            self.attribute("rel", "nofollow noreferrer");
        }
        self.html.push('>');
        self.text(alt.filter(|alt| !alt.is_empty()).unwrap_or("image"));
        self.html.extend(["</", name, ">"]);
    }

    fn target(&self, link: &str) -> Option<String> {
        if let Some(fragment) = link.strip_prefix('#') {
            return Some(format!("#{ID_PREFIX}{fragment}"));
        }
        match Url::parse(link) {
            Ok(url) => matches!(url.scheme(), "https" | "http" | "mailto").then(|| url.into()),
            Err(_) => (self.locate)(link),
        }
    }

    fn attribute(&mut self, name: &'static str, value: &str) {
        self.html.extend([" ", name, "=\""]);
        self.text(value);
        self.html.push('"');
    }

    fn end(&mut self, name: &[u8]) {
        if let Some(depth) = self.open.iter().rposition(|open| open.as_bytes() == name) {
            self.close_to(depth);
        }
    }

    fn close_to(&mut self, depth: usize) {
        for name in self.open.drain(depth..).rev() {
            self.html.extend(["</", name, ">"]);
        }
    }
}
