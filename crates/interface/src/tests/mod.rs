mod guard;
mod modules;
mod providers;
mod reading;

use std::path::Path;

use wardian_package::{Entry, FilePath, Kind};
use wardian_syntax::Sources;

use crate::{Files, Impact, Interface, diff};

fn read(kind: Kind, files: &[(&str, &str)]) -> Result<Interface, String> {
    let mut kept = Files::new(kind);
    for (name, text) in files {
        let (path, size) = (&FilePath::new(name.as_bytes()).unwrap(), text.len() as u64);
        let entry = Entry { path, executable: false, size, content: &mut text.as_bytes() };
        kept.keep(entry).map_err(|error| error.to_string())?;
    }
    let interface = kept.interface(Path::new("."), &Sources::default());
    interface.map(Option::unwrap).map_err(|errors| errors.iter().map(ToString::to_string).collect())
}

/// A package on one line: `;` ends a line, and `@DIR:` starts the files of another directory.
fn try_package(text: &str) -> Result<Interface, String> {
    let text = text.replace(';', "\n").replace("{ ", "{\n").replace(" }", "\n}");
    let file = |(index, part): (usize, &str)| match part.split_once(':').filter(|_| index > 0) {
        Some((dir, body)) => (format!("{dir}/main.tf"), body.to_owned()),
        None => ("main.tf".to_owned(), part.to_owned()),
    };
    let files: Vec<_> = text.split('@').enumerate().map(file).collect();
    read(Kind::Module, &Vec::from_iter(files.iter().map(|(name, body)| (&**name, &**body))))
}

#[track_caller]
fn package(text: &str) -> Interface {
    try_package(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Each change after a mark for its impact, with ` | ` between them.
fn summary(old: &Interface, new: &Interface) -> String {
    let mark = |impact| match impact {
        Impact::Breaking => '!',
        Impact::Changed => '~',
        Impact::Added => '+',
    };
    let lines = diff(old, new).into_iter().map(|it| format!("{} {it}", mark(it.impact)));
    lines.collect::<Vec<_>>().join(" | ")
}
