//! Hands libFuzzer the target that `FUZZ_TARGET` names. `fuzz/run` builds and starts this.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, io};

use wardian_fuzz::{TARGETS, Target, words};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("a target from fuzz/src/lib.rs")
});

libfuzzer_sys::fuzz_target!(
    init: prepare().expect("a FUZZ_DIR that can be written"),
    |input: &[u8]| (TARGET.check)(input)
);

/// Writes the seeds and the dictionary, before libFuzzer looks for them.
fn prepare() -> io::Result<()> {
    let dir = PathBuf::from(env::var_os("FUZZ_DIR").ok_or(io::ErrorKind::NotFound)?);
    let seeds = (TARGET.seeds)();
    fs::create_dir_all(dir.join("corpus"))?;
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(dir.join(format!("corpus/seed-{number}")), seed)?;
    }
    let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    let lines = words().map(escaped).map(|word: String| format!("\"{word}\"\n"));
    fs::write(dir.join("words"), lines.collect::<String>())
}
