//! A module's files, in which the expressions that can hold a secret may be replaced.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use wardian_lang::{ModuleFiles, eval_constant};
use wardian_syntax::{Block, Body, Diagnostics, Expr, Item, Sources, parse_file};
use wardian_value::{Str, Value};

/// Each has the name of its setting, call, local value or variable.
pub enum Place {
    Backend(Str),
    Source(Str),
    Local(Str),
    Default(Str),
}

pub struct Written<'a> {
    pub text: &'a str,
    expr: &'a Expr,
}

impl Written<'_> {
    pub fn constant_or_text(&self) -> Value {
        eval_constant(self.expr).unwrap_or_else(|_| Value::string(self.text))
    }
}

pub struct Text {
    original: Arc<ModuleFiles>,
    files: Vec<File>,
}

/// One at a time, since an override hides the block that it replaces.
struct File {
    name: String,
    text: Arc<str>,
    /// In the order of the text.
    arguments: Vec<Argument>,
}

struct Argument {
    place: Place,
    expr: Expr,
    replacement: Option<String>,
}

impl Text {
    pub fn of(original: &Arc<ModuleFiles>) -> Self {
        let files = original.files.iter().map(|(name, bytes)| File::parse(name, bytes));
        Self { files: files.collect(), original: original.clone() }
    }

    /// Returns the text of what `replacement` had one for.
    pub fn replace(
        &mut self,
        replacement: impl Fn(&Place, &Written<'_>) -> Option<String>,
    ) -> Vec<String> {
        let mut removed = Vec::new();
        for File { text, arguments, .. } in &mut self.files {
            for argument in arguments.iter_mut().filter(|it| it.replacement.is_none()) {
                let written = Written { text: &text[argument.range()], expr: &argument.expr };
                argument.replacement = replacement(&argument.place, &written);
                removed.extend(argument.replacement.is_some().then(|| written.text.to_owned()));
            }
        }
        removed
    }

    /// The variables that these expressions draw on, also through local values.
    pub fn variables_behind(&self, expressions: &[String]) -> BTreeSet<Str> {
        let mut pending = Vec::from_iter(expressions.iter().map(String::as_str));
        let (mut variables, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some(text) = pending.pop() {
            variables.extend(referred(text, "var.").map(Str::from));
            for name in referred(text, "local.").filter(|name| seen.insert(*name)) {
                pending.extend(self.files.iter().flat_map(|file| file.local(name)));
            }
        }
        variables
    }

    /// Empties the local values that only these expressions used.
    pub fn drop_locals_of(&mut self, mut removed: Vec<String>) {
        while !removed.is_empty() {
            let names = removed.iter().flat_map(|text| referred(text, "local."));
            let unused = BTreeSet::from_iter(names.filter(|name| !self.uses("local", name)));
            removed = self.replace(|place, _| {
                matches!(place, Place::Local(name) if unused.contains(name.as_str()))
                    .then(|| "null".into())
            });
        }
    }

    pub fn uses_variable(&self, name: &str) -> bool {
        self.uses("var", name)
    }

    /// Goes by the text, and so errs towards yes.
    fn uses(&self, kind: &str, name: &str) -> bool {
        self.files.iter().map(File::render).any(|text| {
            text.contains(&format!("{kind}["))
                || referred(&text, &format!("{kind}.")).any(|it| it == name)
        })
    }

    /// The original itself if nothing was replaced, so that calls go on sharing it.
    pub fn into_files(self) -> Arc<ModuleFiles> {
        let mut files = self.original;
        for (at, file) in self.files.iter().enumerate() {
            if file.arguments.iter().any(|it| it.replacement.is_some()) {
                Arc::make_mut(&mut files).files[at].1 = file.render().into_bytes();
            }
        }
        files
    }
}

impl Argument {
    fn range(&self) -> Range<usize> {
        self.expr.span().range()
    }
}

impl File {
    fn parse(name: &str, bytes: &[u8]) -> Self {
        let sources = Sources::default();
        let (body, _) = parse_file(&sources, name, bytes);
        let mut arguments = Vec::new();
        let mut add = |block: &Block, place: &dyn Fn(Str) -> Option<Place>| {
            let attributes = block.body.attributes(&mut Diagnostics::default()).into_iter();
            arguments.extend(attributes.filter_map(|it| {
                Some(Argument { place: place(it.name)?, expr: it.expr, replacement: None })
            }));
        };
        for block in blocks(&body, "terraform", 0) {
            for backend in blocks(&block.body, "backend", 1) {
                add(&backend, &|name| Some(Place::Backend(name)));
            }
        }
        for block in blocks(&body, "locals", 0) {
            add(&block, &|name| Some(Place::Local(name)));
        }
        for block in blocks(&body, "module", 1) {
            add(&block, &|name| (name == "source").then(|| Place::Source(block.labels[0].clone())));
        }
        for block in blocks(&body, "variable", 1) {
            let label = || block.labels[0].clone();
            add(&block, &|name| (name == "default").then(|| Place::Default(label())));
        }
        arguments.sort_by_key(|argument| argument.range().start);
        // Spans count from after any byte-order mark.
        let text = match arguments.first() {
            Some(argument) => sources.text(argument.expr.span().file),
            None => String::from_utf8_lossy(bytes).into(),
        };
        Self { name: name.into(), text, arguments }
    }

    fn local<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let is_it = move |it: &&Argument| matches!(&it.place, Place::Local(own) if own == name);
        self.arguments.iter().filter(is_it).map(|argument| &self.text[argument.range()])
    }

    /// Lines keep their numbers, for messages.
    fn render(&self) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for argument in &self.arguments {
            let (Some(new), range) = (&argument.replacement, argument.range()) else { continue };
            // A heredoc's span takes in the end of its last line.
            let old = self.text[range.clone()].trim_end();
            let lines = "\n".repeat(old.matches('\n').count());
            text += &self.text[done..range.start];
            text += &match lines.is_empty() || self.name.ends_with(".json") {
                true => format!("{new}{lines}"),
                false => format!("({new}{lines})"),
            };
            done = range.start + old.len();
        }
        text + &self.text[done..]
    }
}

fn blocks(body: &Body, kind: &str, labels: usize) -> Vec<Block> {
    let shape = |name: &str| (name == kind).then_some(Item::Block { labels });
    body.split(&shape, &mut Diagnostics::default()).blocks
}

/// The name after each `prefix` in `text`.
fn referred<'a>(text: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> {
    let is_end = |c: char| !c.is_alphanumeric() && !"_-".contains(c);
    text.split(prefix).skip(1).filter_map(move |rest| rest.split(is_end).next())
}
