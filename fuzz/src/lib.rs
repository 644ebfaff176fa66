//! A check for each reader of outside bytes. It takes any input, and panics if the reader breaks
//! a promise. `fuzz/run` searches for such input, and `cargo test` replays the seeds.

mod archives;
mod expressions;
mod grammar;
mod names;
mod samples;
mod states;
mod stored;
mod syntax;
mod values;

// The sandbox's own source, so that it is fuzzed without wasmtime. The SDK has the same bindings.
#[allow(dead_code)]
#[path = "../../crates/sandbox/src/decode.rs"]
mod decode;
#[allow(dead_code)]
#[path = "../../crates/sandbox/src/encode.rs"]
mod encode;
mod wit {
    pub use wardian_sdk::bindings::exports::wardian::provider::lifecycle;
    pub use wardian_sdk::bindings::wardian::provider::values;
}

use std::path::Path;
use std::{fs, io};

type Seeds = Vec<Vec<u8>>;

pub struct Target {
    name: &'static str,
    pub check: fn(&[u8]),
    seeds: fn() -> Seeds,
}

const TARGETS: &[Target] = &[
    Target { name: "address", check: names::address, seeds: names::addresses },
    Target { name: "archive", check: archives::package, seeds: archives::tars },
    Target { name: "checksums", check: archives::checksums, seeds: archives::signed_checksums },
    Target { name: "constraint", check: names::constraint, seeds: names::constraints },
    Target { name: "envelope", check: states::envelope, seeds: states::envelopes },
    Target { name: "expression", check: expressions::expression, seeds: expressions::expressions },
    Target { name: "function", check: expressions::function, seeds: expressions::arguments },
    Target { name: "grammar", check: grammar::expression, seeds: grammar::calls },
    Target { name: "journal", check: states::journal, seeds: states::journals },
    Target { name: "lock", check: stored::lock, seeds: stored::locks },
    Target { name: "lock-merge", check: stored::lock_merge, seeds: stored::lock_merges },
    Target { name: "msgpack", check: values::msgpack, seeds: values::msgpacks },
    Target { name: "plan", check: stored::plan, seeds: stored::plans },
    Target { name: "source", check: names::source, seeds: names::sources },
    Target { name: "state", check: states::state, seeds: states::states },
    Target { name: "stock-archive", check: archives::stock, seeds: archives::tars_and_zip },
    Target { name: "syntax", check: syntax::file, seeds: syntax::files },
    Target { name: "wit", check: values::wit, seeds: values::wits },
];

impl Target {
    pub fn named(name: &str) -> Option<&'static Target> {
        TARGETS.iter().find(|target| target.name == name)
    }

    /// Writes the seeds, and a dictionary of what mutation would seldom arrive at by itself.
    pub fn prepare(&self, dir: &Path) -> io::Result<()> {
        fs::create_dir_all(dir.join("corpus"))?;
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(dir.join(format!("corpus/seed-{number}")), seed)?;
        }
        let words = include_str!("../seeds/words.txt").split_ascii_whitespace();
        let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        let words = words.chain(wardian_functions::names()).map(escaped);
        let lines: String = words.map(|word: String| format!("\"{word}\"\n")).collect();
        fs::write(dir.join("words"), lines)
    }
}

#[test]
fn every_target_passes_on_its_seeds() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{} has no seeds", target.name);
        for seed in seeds {
            println!("{}: {}", target.name, seed.escape_ascii());
            (target.check)(&seed);
        }
    }
}

#[test]
fn a_target_prepares_the_files_that_the_script_names() {
    let dir = tempfile::tempdir().unwrap();
    Target::named("source").unwrap().prepare(dir.path()).unwrap();
    assert_eq!(fs::read(dir.path().join("corpus/seed-0")).unwrap(), names::sources()[0]);
    assert!(
        fs::read_to_string(dir.path().join("words")).unwrap().contains("\"\\x61\\x62\\x73\"\n")
    );
}
