//! Configuration files in both syntaxes, and `fmt`.

use wardian_addr::Origin;
use wardian_lang::{Module, ModuleFiles, with_constant_allowance};
use wardian_syntax::{Diagnostics, Sources, format, parse_file};

use crate::{Seeds, samples};

pub fn module(name: &str, bytes: &[u8]) -> ModuleFiles {
    let files = vec![(name.to_owned(), bytes.to_vec())];
    ModuleFiles { dir: ".".into(), origin: Origin::Project, version: None, files }
}

pub fn assert_quotable(errors: &Diagnostics, sources: &Sources) {
    for span in errors.iter().filter_map(|error| error.span) {
        assert!(sources.text(span.file).get(span.range()).is_some(), "{errors:?} points nowhere");
    }
}

pub fn file(input: &[u8]) {
    let name = if input.starts_with(b"{") { "main.tf.json" } else { "main.tf" };
    let sources = Sources::default();
    let parse = || Module::parse(&sources, &module(name, input));
    assert_quotable(&with_constant_allowance(1 << 20, parse).1, &sources);

    let Ok(text) = str::from_utf8(input) else { return };
    let Ok(formatted) = format(text) else { return };
    let again = format(&formatted).expect("a formatted file");
    // As in the stock clients, each run takes off one pair of needless quotes.
    if !formatted.contains("\"${") {
        assert_eq!(again, formatted);
    }
    // A variable's type may be respelled.
    if !text.contains("variable") {
        assert_eq!(meaning(&formatted), meaning(text));
    }
}

/// The tree, without positions and without the nodes that only group.
fn meaning(text: &str) -> String {
    let (body, _) = parse_file(&Sources::default(), "main.tf", text.as_bytes());
    let tree = format!("{body:?}");
    let parts =
        tree.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    parts.collect::<String>().replace("Expr((, Group(", "").replace(')', "")
}

pub fn files() -> Seeds {
    samples::seeds(samples::configurations())
}
