//! The text of every parsed file, kept so that diagnostics can quote it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;

use crate::{Diagnostic, Expr};

/// The largest file that is parsed. It also keeps every offset within a `u32`.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// A file within one [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A range of bytes in a file. Both ends are on character boundaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(crate) fn start_of(file: FileId) -> Self {
        Self { file, start: 0, end: 0 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A line, and a column in characters. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

struct File {
    name: Arc<str>,
    text: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
}

type TemplatesByText = HashMap<Arc<str>, Result<Expr, Diagnostic>>;

/// All the files of a run. Looking up a [`FileId`] that another `Sources` issued is a bug.
#[derive(Default)]
pub struct Sources {
    files: RwLock<Vec<Arc<File>>>,
    templates: RwLock<HashMap<String, TemplatesByText>>,
}

impl Sources {
    pub fn add(&self, name: impl Into<String>, text: impl Into<Arc<str>>) -> FileId {
        let file =
            File { name: name.into().into(), text: text.into(), line_starts: OnceLock::new() };
        let mut files = self.files.write();
        files.push(Arc::new(file));
        FileId(files.len() as u32 - 1)
    }

    pub fn name(&self, file: FileId) -> Arc<str> {
        self.file(file).name.clone()
    }

    pub fn text(&self, file: FileId) -> Arc<str> {
        self.file(file).text.clone()
    }

    pub fn position(&self, file: FileId, byte: u32) -> Position {
        let file = self.file(file);
        let starts = file.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', file.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at + 1)).collect()
        });
        let byte = file.text.floor_char_boundary(byte as usize);
        let line = starts.partition_point(|&start| start <= byte);
        Position { line, column: file.text[starts[line - 1]..byte].chars().count() + 1 }
    }

    fn file(&self, file: FileId) -> Arc<File> {
        self.files.read()[file.0 as usize].clone()
    }

    /// Stores and parses a template once, however many instances render it.
    pub(crate) fn template(
        &self,
        name: &str,
        text: &str,
        parse: impl FnOnce(FileId) -> Result<Expr, Diagnostic>,
    ) -> Result<Expr, Diagnostic> {
        if let Some(parsed) = self.templates.read().get(name).and_then(|texts| texts.get(text)) {
            return parsed.clone();
        }
        let text = Arc::<str>::from(text);
        let parsed = parse(self.add(name, text.clone()));
        self.templates.write().entry(name.to_owned()).or_default().insert(text, parsed.clone());
        parsed
    }
}

/// The text of a file, or why its bytes are not text.
pub(crate) fn decode<'a>(
    sources: &Sources,
    name: &str,
    bytes: &'a [u8],
) -> Result<&'a str, Diagnostic> {
    const SUMMARY: &str = "Invalid character encoding";
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, ..] | [0, 1..=0x7f, ..])
    {
        let detail = format!("{name} is encoded as UTF-16. Save it as UTF-8.");
        return Err(Diagnostic::error(SUMMARY, detail));
    }
    match std::str::from_utf8(bytes) {
        Ok(text) => accept(name, text),
        Err(error) => {
            let file = sources.add(name, accept(name, &String::from_utf8_lossy(bytes))?);
            let bom = if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 };
            let start = (error.valid_up_to() - bom) as u32;
            let end = start + char::REPLACEMENT_CHARACTER.len_utf8() as u32;
            let detail = format!("{name} holds bytes that are not valid UTF-8. Save it as UTF-8.");
            Err(Diagnostic::error(SUMMARY, detail).at(Span { file, start, end }))
        }
    }
}

const BOM: &str = "\u{feff}";

/// Checks the size of a text, and drops its byte order mark.
pub(crate) fn accept<'a>(name: &str, text: &'a str) -> Result<&'a str, Diagnostic> {
    if text.len() > MAX_FILE_BYTES {
        let detail =
            format!("{name} is over the limit of {} MiB. Split it up.", MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::error("File too large", detail));
    }
    Ok(text.strip_prefix(BOM).unwrap_or(text))
}
