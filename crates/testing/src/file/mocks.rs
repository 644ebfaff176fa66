//! `mock_provider` and `override_*` blocks, and the files that a mock takes its data from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wardian_addr::{Mode, Resource};
use wardian_lang::decoder::{Decoder, Parts, Shape};
use wardian_syntax::{Block, Span};

use super::decode::{body, choice, label};
use super::{Mock, Override, Timing, Values};

const DATA: Shape = Shape {
    attributes: &[],
    blocks: &[
        ("mock_resource", 1),
        ("mock_data", 1),
        ("override_resource", 0),
        ("override_data", 0),
    ],
};
const PROVIDER: Shape = Shape { attributes: &["alias", "source", "override_during"], ..DATA };
const DEFAULTS: Shape = Shape { attributes: &["defaults", "override_during"], blocks: &[] };
const OBJECT: Shape = Shape { attributes: &["target", "values", "override_during"], blocks: &[] };
const MODULE: Shape = Shape { attributes: &["target", "outputs", "override_during"], blocks: &[] };

pub(super) fn mock_provider(decoder: &mut Decoder, block: &Block) -> Mock {
    let parts = decoder.closed_body(&block.body, block.span, &PROVIDER);
    let mut mock = Mock { timing: timing(decoder, &parts), ..Mock::default() };
    mock.add(decoder, &parts);
    if let Some((source, expr)) = decoder.text(&parts, "source").zip(parts.expr("source")) {
        mock.add_source(decoder, Path::new(&source), expr.span());
    }
    mock
}

impl Mock {
    /// What was added earlier wins.
    fn add(&mut self, decoder: &mut Decoder, parts: &Parts) {
        let mut seen = BTreeMap::new();
        for (kind, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
            for block in parts.blocks(kind) {
                let (key, span) = ((mode, label(block)), block.span);
                if let Some(first) = seen.insert(key.clone(), span) {
                    decoder.duplicate(&format!("{kind} block"), &key.1, span, first);
                }
                let parts = decoder.closed_body(&block.body, span, &DEFAULTS);
                self.defaults.entry(key).or_insert(values(decoder, &parts, "defaults"));
            }
        }
        self.overrides.extend(overrides(decoder, parts));
    }

    fn add_source(&mut self, decoder: &mut Decoder, source: &Path, span: Span) {
        let files = mock_files(source).unwrap_or_else(|error| {
            let detail = format!(
                "{} could not be read: {error}. The source is relative to the root module.",
                source.display()
            );
            decoder.error(span, "Unreadable mock data", detail);
            Vec::new()
        });
        for (path, bytes) in files {
            let name = path.strip_prefix(".").unwrap_or(&path).display().to_string();
            if let Some(body) = body(decoder, &name, &bytes) {
                let parts = decoder.closed_body(&body, body.span(), &DATA);
                self.add(decoder, &parts);
            }
        }
    }
}

fn mock_files(source: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut paths = vec![source.to_owned()];
    if source.is_dir() {
        paths = fs::read_dir(source)?.map(|it| Ok(it?.path())).collect::<io::Result<_>>()?;
        paths.retain(|path| {
            let name = path.to_string_lossy();
            name.ends_with(".tfmock.hcl") || name.ends_with(".tfmock.json")
        });
        paths.sort_unstable();
    }
    paths.into_iter().map(|path| fs::read(&path).map(|bytes| (path, bytes))).collect()
}

pub(super) fn overrides(decoder: &mut Decoder, parts: &Parts) -> Vec<Override> {
    let kinds = [
        ("override_resource", Some(Mode::Managed), "a resource"),
        ("override_data", Some(Mode::Data), "a data source"),
        ("override_module", None, "a module"),
    ];
    let (mut all, mut seen) = (Vec::new(), BTreeMap::new());
    for (kind, mode, wanted) in kinds {
        let (shape, argument) =
            if mode.is_some() { (&OBJECT, "values") } else { (&MODULE, "outputs") };
        for block in parts.blocks(kind) {
            let parts = decoder.closed_body(&block.body, block.span, shape);
            let Some(expr) = decoder.required(&parts, "target") else { continue };
            let Some(target) = decoder.target(expr) else { continue };
            if target.resource().map(Resource::mode) != mode {
                let detail = format!("The target of {kind} must be {wanted}.");
                decoder.error(expr.span(), "Invalid override target", detail);
            } else if let Some(first) = seen.insert(target.clone(), block.span) {
                decoder.duplicate(
                    "override",
                    &format!("An override of {target}"),
                    block.span,
                    first,
                );
            }
            all.push(Override { target, values: values(decoder, &parts, argument) });
        }
    }
    all
}

fn values(decoder: &mut Decoder, parts: &Parts, argument: &str) -> Values {
    Values { expr: parts.expr(argument).cloned(), timing: timing(decoder, parts), span: parts.span }
}

fn timing(decoder: &mut Decoder, parts: &Parts) -> Option<Timing> {
    choice(decoder, parts, "override_during", [("plan", Timing::Plan), ("apply", Timing::Apply)])
}
