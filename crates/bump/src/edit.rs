//! Changes string literals in place, and no other byte of their files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_syntax::{Sources, Span};

const BOM: &str = "\u{feff}";

/// A quoted string in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Literal {
    /// From the top, with links resolved, since roots often share a file through one.
    pub(crate) file: PathBuf,
    /// Just after the opening quote, not counting a byte order mark.
    start: usize,
    pub(crate) value: String,
    /// What is between the quotes.
    spelling: String,
}

/// The new value of each literal that changes.
#[derive(Clone, Default)]
pub(crate) struct Edits(pub(crate) BTreeMap<Arc<Literal>, String>);

impl Literal {
    /// `None` unless the span is one quoted string that spells `value`.
    pub(crate) fn at(file: PathBuf, sources: &Sources, span: Span, value: &str) -> Option<Self> {
        let text = sources.text(span.file);
        let spelling = text.get(span.range())?.strip_prefix('"')?.strip_suffix('"')?;
        let is_spelt = characters(spelling)?.into_iter().map(|(c, _)| c).eq(value.chars());
        let (value, spelling) = (value.to_owned(), spelling.to_owned());
        is_spelt.then_some(Self { file, start: span.range().start + 1, value, spelling })
    }

    /// Keeps the spelling of what stays, such as the `\u003e` that JSON generators write for `>`.
    fn spell(&self, value: &str) -> String {
        let old = characters(&self.spelling).unwrap_or_default();
        let mut old_parts = old.split(|(c, _)| *c == ',');
        let part = |new: &str| {
            let (old, new) = (old_parts.next().unwrap_or_default(), Vec::from_iter(new.chars()));
            let same = |((old, _), new): &(&(char, &str), &char)| old == *new;
            let head = old.iter().zip(&new).take_while(same).count();
            let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
            let tail = ends.take_while(same).count();
            let spelt = |kept: &[(char, &str)]| String::from_iter(kept.iter().map(|(_, raw)| *raw));
            let middle = String::from_iter(&new[head..new.len() - tail]);
            [spelt(&old[..head]), middle, spelt(&old[old.len() - tail..])].concat()
        };
        value.split(',').map(part).collect::<Vec<_>>().join(",")
    }
}

/// Each character of a quoted string, with the text that spells it.
fn characters(mut spelling: &str) -> Option<Vec<(char, &str)>> {
    let mut characters = Vec::new();
    while let Some(first) = spelling.chars().next() {
        let code = |end| Some(u32::from_str_radix(spelling.get(2..end)?, 16).ok()?.try_into());
        let (character, length) = match (first, spelling.as_bytes().get(1)) {
            ('\\', Some(b'u')) => (code(6)?.ok()?, 6),
            ('\\', Some(b't')) => ('\t', 2),
            ('\\', Some(&plain @ (b'/' | b'\\' | b'"'))) => (char::from(plain), 2),
            ('\\', _) => return None,
            _ => (first, first.len_utf8()),
        };
        characters.push((character, &spelling[..length]));
        spelling = &spelling[length..];
    }
    Some(characters)
}

impl Edits {
    pub(crate) fn value<'a>(&'a self, literal: &'a Literal) -> &'a str {
        self.0.get(literal).unwrap_or(&literal.value)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(|literal| literal.file.as_path())
    }

    /// `None` if the file is no longer what was read.
    pub(crate) fn apply(&self, file: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        let offset = if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 };
        let (mut edited, mut copied) = (Vec::new(), 0);
        for (literal, value) in self.0.iter().filter(|(literal, _)| literal.file == file) {
            let start = offset + literal.start;
            edited.extend(bytes.get(copied..start)?);
            edited.extend(literal.spell(value).bytes());
            copied = start + literal.spelling.len();
            (bytes.get(start..copied)? == literal.spelling.as_bytes()).then_some(())?;
        }
        edited.extend(&bytes[copied..]);
        Some(edited)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use wardian_addr::Origin;
    use wardian_addr::version::Version;
    use wardian_lang::{Module, ModuleFiles};
    use wardian_package::Kind;

    use super::*;
    use crate::constraint;

    /// Files in which `OLD` must stay, and `NEW` is the version of the call `b`.
    const LAYOUTS: [(&str, &str); 3] = [
        (
            "main.tf",
            "# é \"OLD\"\nmodule \"a\" {\n source = \"h.io/a/a/a\"\n version = \"OLD\"\n}\n\
             module \"b\" {\n\tversion=  \"NEW\" # OLD\n source = \"h.io/a/a/a\"\n}",
        ),
        (
            "main.tf",
            "\u{feff}module \"b\" {\r\n source = \"h.io/a/a/a\"\r\n version = \"NEW\"\r\n}\r\n\
             locals { v = \"OLD\" }\r\n",
        ),
        (
            "main.tf.json",
            "\u{feff}{\"//\": \"OLD\",\r\n\"module\": {\"b\": \
             {\"source\": \"h.io/a/a/a\", \"version\" :\"NEW\"}}}",
        ),
    ];
    const TERM: &str = " ?(~>|>=|<=|!=|>|<|=|) ?v?[0-3](\\.[0-3]){0,2} ?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_allows_the_version_and_keeps_every_other_byte(
            terms in prop::collection::vec(TERM, 1..4),
            (major, minor, patch) in (0..5u64, 0..5u64, 0..5u64),
            (name, layout) in prop::sample::select(&LAYOUTS[..]),
            escaped: bool,
        ) {
            let (old, to) = (terms.join(","), Version::new(major, minor, patch));
            let allows = |text: &str| constraint::allows(text, Kind::Module, &to);
            let Some(new) = constraint::admit(&old, Kind::Module, &to) else {
                prop_assert!(terms.iter().any(|term| term.contains("!=") && !allows(term)));
                return Ok(());
            };
            prop_assert!(allows(&new));
            for (old, new) in terms.iter().zip(new.split(',')) {
                let style = |term: &str| term.replace(|c| "0123456789.=".contains(c), "");
                prop_assert_eq!(style(old), style(new));
                prop_assert!(old == new || !allows(old));
            }

            let spelt = |text: &str| text.replace('>', if escaped { "\\u003e" } else { ">" });
            let file = |b: &str| layout.replace("OLD", &spelt(&old)).replace("NEW", &spelt(b));
            let files = vec![(name.to_owned(), file(&old).into_bytes())];
            let files = ModuleFiles { dir: ".".into(), origin: Origin::Project, version: None, files };
            let sources = Sources::default();
            let span = Module::parse(&sources, &files).0.calls["b"].version_span.unwrap();
            let literal = Literal::at(name.into(), &sources, span, &old).unwrap();
            let edits = Edits([(literal.into(), new.clone())].into());
            let edited = edits.apply(name.as_ref(), file(&old).as_bytes()).unwrap();
            prop_assert_eq!(String::from_utf8(edited)?, file(&new));
        }
    }
}
