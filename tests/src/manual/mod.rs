//! The README and the pages under `docs/`, as data for tests.

mod reader;

use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub use self::reader::Reader;
use crate::{files_under, repository};

/// The shell blocks that the tests of their pages leave out: the page, words from the block, and
/// why. Their `wardian` and `wardian-registry` lines still go through the argument parsers.
pub const ONLY_PARSED: &[(&str, &str, &str)] = &[
    ("README.md", "cargo test", "it runs these tests, one of which runs the quickstart"),
    ("README.md", "cargo install", "it builds two releases"),
    ("README.md", "provider new", "it needs the WebAssembly target, so `interop` runs it"),
    ("docs/installing-providers.md", "providers lock", "it asks the public registry"),
    ("docs/mirror.md", "--mirror registry", "it opens the way to public hosts"),
    ("docs/performance.md", "cargo xtask bench", "it builds a release and measures it"),
    ("docs/sign-in.md", "tofu login", "it waits for a person at a browser"),
    ("docs/state.md", "state dismiss", "its lines are alternatives, and each needs a crash first"),
    ("docs/state.md", "WARDIAN_FAULT_APPLIES", "it is a long run of these tests"),
    ("docs/stock-clients.md", "TF_TOKEN_registry", "no shell variable can name a host's port"),
];

#[derive(Default)]
pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    pub blocks: Vec<Block>,
    /// Code within a line of text.
    pub spans: Vec<String>,
    pub links: Vec<String>,
    /// Its headings, as GitHub names them in a link.
    pub anchors: Vec<String>,
}

#[derive(Clone)]
pub struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let docs = files_under(&repository().join("docs")).into_keys();
        let docs = docs.map(|name| format!("docs/{}", name.display()));
        let paths = ["README.md".to_owned()].into_iter().chain(docs);
        paths.filter(|path| path.ends_with(".md")).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &str) -> Self {
        let source = fs::read_to_string(repository().join(path)).unwrap();
        let (mut page, mut text) = (Self { path: path.into(), ..Self::default() }, String::new());
        let mut language = String::new();
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(name) => name.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                Event::End(TagEnd::Heading(_)) => {
                    text.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                    page.anchors.push(text.to_lowercase().replace(' ', "-"));
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { language: language.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }

    pub fn scripts(&self) -> Vec<String> {
        self.blocks.iter().filter_map(Block::script).collect()
    }

    /// The scripts that the page's test must run.
    pub fn scripts_to_run(&self) -> Vec<String> {
        let is_excused = |script: &String| {
            ONLY_PARSED.iter().any(|(path, words, _)| *path == self.path && script.contains(words))
        };
        self.scripts().into_iter().filter(|script| !is_excused(script)).collect()
    }
}

impl Block {
    /// What a reader would type: all of an `sh` block, or the prompted lines of a `console` one.
    fn script(&self) -> Option<String> {
        let prompted = self.text.split_inclusive('\n').filter_map(|line| line.strip_prefix("$ "));
        match self.language.as_str() {
            "sh" => Some(self.text.clone()),
            "console" => Some(prompted.collect()),
            _ => None,
        }
    }
}
