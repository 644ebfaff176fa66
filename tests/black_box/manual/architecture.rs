//! The crates depend on each other as the table in `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use wardian_tests::repository;

/// What a row's last column rules out, where that is a matter of dependencies.
const FORBIDDEN: [(&str, &[&str]); 11] = [
    ("wasmtime", &["wasmtime"]),
    ("the engine", &["wardian-engine"]),
    ("network", &["reqwest", "hyper"]),
    ("HTTP", &["reqwest", "hyper"]),
    ("SQL", &["sqlx"]),
    ("syntax", &["wardian-syntax"]),
    ("the language", &["wardian-lang"]),
    ("values", &["wardian-value"]),
    ("providers", &["wardian-provider"]),
    ("packages", &["wardian-package"]),
    ("how a provider runs", &["wardian-sandbox", "wardian-native"]),
];

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Each crate's name and what it must not know, from the top.
fn rows() -> Vec<(String, String)> {
    let row = |line: &str| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        Some((name.to_owned(), rest.strip_suffix(" |")?.rsplit_once(" | ")?.1.to_owned()))
    };
    read("docs/architecture.md").lines().filter_map(row).collect()
}

/// The direct dependencies of the package in a directory, without those of its tests.
fn dependencies(dir: &str) -> Vec<String> {
    let manifest = read(&format!("{dir}/Cargo.toml"));
    let tables = manifest.split("\n[").filter_map(|table| table.split_once("]\n"));
    let tables = tables.filter(|(name, _)| name.rsplit('.').next() == Some("dependencies"));
    let lines = tables.flat_map(|(_, body)| body.lines());
    lines.filter_map(|line| Some(line.split_once(['.', ' '])?.0.to_owned())).collect()
}

#[test]
fn every_crate_has_a_row() {
    let dirs = fs::read_dir(repository().join("crates")).unwrap();
    let dirs = dirs.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let listed = BTreeSet::from_iter(rows().into_iter().map(|(name, _)| name));
    assert_eq!(BTreeSet::from_iter(dirs), listed);
}

#[test]
fn a_crate_uses_only_those_above_it_and_nothing_that_its_row_rules_out() {
    let crates = rows().into_iter().map(|(name, ruled_out)| (format!("crates/{name}"), ruled_out));
    let mut reached = BTreeMap::<String, BTreeSet<String>>::new();
    for (dir, ruled_out) in crates.chain([("registry".into(), "wasmtime, the engine".into())]) {
        let mut all = BTreeSet::from_iter(dependencies(&dir));
        for name in all.clone().iter().filter_map(|name| name.strip_prefix("wardian-")) {
            let theirs = reached.get(&format!("crates/{name}"));
            all.extend(theirs.unwrap_or_else(|| panic!("{name} is not above {dir}")).clone());
        }
        for (words, names) in FORBIDDEN {
            let found = names.iter().find(|name| all.contains(**name));
            let is_ruled_out = ruled_out.split(", ").any(|it| it == words);
            assert_eq!(found.filter(|_| is_ruled_out), None, "{dir} must not know {words}");
        }
        reached.insert(dir, all);
    }
}
