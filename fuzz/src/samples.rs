//! The project's own samples, from which seeds are made.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use wardian_value::Value;

use crate::Seeds;

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

pub fn text(relative: &str) -> String {
    fs::read_to_string(path(relative)).expect(relative)
}

pub fn seeds(texts: impl IntoIterator<Item: AsRef<[u8]>>) -> Seeds {
    texts.into_iter().map(|text| text.as_ref().to_vec()).collect()
}

/// The expressions whose results were recorded, with their unknown values under `var`.
pub fn expressions() -> impl Iterator<Item = String> {
    let cases = text("tests/conformance/expressions.jsonl");
    let cases = cases.replace("terraform_data.unknown.output", "var");
    let expression = |line| {
        let case: serde_json::Value = serde_json::from_str(line).ok()?;
        case["expr"].as_str().map(str::to_owned)
    };
    cases.lines().filter_map(expression).collect::<Vec<_>>().into_iter()
}

/// Among their results, one of each type and degree of being known.
pub fn values() -> impl Iterator<Item = Value> {
    let mut seen = HashSet::new();
    let values = expressions().filter_map(|text| crate::expressions::planned(&text));
    values.filter(move |value| seen.insert((value.ty(), value.is_wholly_known())))
}

/// The configuration files in the recorded scenarios.
pub fn configurations() -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(path("tests/conformance/scenarios")).expect("the scenarios") {
        let scenario = entry.and_then(|entry| fs::read_to_string(entry.path())).expect("a text");
        let sections = scenario.split("\n-- ").filter_map(|section| section.split_once(" --\n"));
        let sections = sections.filter(|(name, _)| name.contains(".tf"));
        files.extend(sections.filter_map(|(_, rest)| rest.split("\n$ ").next().map(str::to_owned)));
    }
    files
}
