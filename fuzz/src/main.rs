//! Hands libFuzzer the target that `FUZZ_TARGET` names. `fuzz/run` builds and starts this.

#![no_main]

use std::env;
use std::sync::LazyLock;

use wardian_fuzz::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    Target::named(&name).expect("a target from fuzz/src/lib.rs")
});

libfuzzer_sys::fuzz_target!(
    init: {
        let dir = env::var_os("FUZZ_DIR").expect("a FUZZ_DIR");
        TARGET.prepare(dir.as_ref()).expect("a FUZZ_DIR that can be written");
    },
    |input: &[u8]| (TARGET.check)(input)
);
