//! Each case is a set of files, written as the text of `main.tf` and then `-- PATH` sections. In
//! them, ` ; ` stands for a line break.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_addr::{ModulePath, Origin};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use super::*;
use crate::{InputValue, Inputs, eval_constant};

struct Disk(BTreeMap<PathBuf, String>);

impl Disk {
    fn new(case: &str) -> Self {
        let case = format!("main.tf\n{}", case.replace(" ; ", "\n"));
        let files = case.split("\n-- ").map(|file| file.split_once('\n').unwrap_or((file, "")));
        Self(files.map(|(path, text)| (path.into(), text.to_owned())).collect())
    }

    fn module(&self, dir: PathBuf) -> Arc<ModuleFiles> {
        let inside = dir.strip_prefix(".").unwrap_or(&dir);
        let own = self.0.iter().filter(|(path, _)| path.parent() == Some(inside));
        let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        let files = own.map(|(path, text)| (name(path), text.clone().into_bytes())).collect();
        Arc::new(ModuleFiles { dir, origin: Origin::Project, version: None, files })
    }
}

impl ModuleReader for Disk {
    fn read(
        &mut self,
        _: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>, Diagnostic> {
        Ok(self.module(parent.local_dir(&call.source)))
    }
}

fn load_with(case: &str, sources: &Sources, options: LoadOptions) -> (Config, Diagnostics) {
    let mut disk = Disk::new(case);
    Config::load_with(sources, disk.module(".".into()), &mut disk, options)
}

/// Expects these diagnostics, each as `FILE:LINE SUMMARY`, with `warning` first if it is one.
#[track_caller]
fn check(case: &str, expected: &[&str]) -> Config {
    let sources = Sources::default();
    let (config, diagnostics) = load_with(case, &sources, LoadOptions::default());
    let show = |diagnostic: &Diagnostic| {
        let span = diagnostic.span.unwrap();
        let line = sources.position(span.file, span.start).line;
        let severity = if diagnostic.is_error() { "" } else { "warning " };
        format!("{severity}{}:{line} {}", sources.name(span.file), diagnostic.summary)
    };
    assert_eq!(diagnostics.iter().map(show).collect::<Vec<_>>(), expected, "{case}");
    config
}

/// Expects one error for each case.
#[track_caller]
fn refuse(cases: &[(&str, &str)]) {
    for (case, error) in cases {
        check(case, &[error]);
    }
}

fn resource<'a>(config: &'a Config, address: &str) -> &'a ResourceBlock {
    config.module.resources.values().find(|it| it.resource.to_string() == address).unwrap()
}

fn constants(body: &wardian_syntax::Body) -> String {
    let mut attributes = body.attributes(&mut Diagnostics::default());
    attributes.sort_by(|a, b| a.name.cmp(&b.name));
    attributes.iter().fold(String::new(), |mut text, it| {
        write!(text, "{}={} ", it.name, eval_constant(&it.expr).unwrap().as_str().unwrap())
            .unwrap();
        text
    })
}

mod blocks;
mod tree;
