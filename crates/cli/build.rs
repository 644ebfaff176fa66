//! Lays a release build out for a quick start.
//!
//! A small run's time and memory are mostly pages of the binary. It runs about a tenth of the code,
//! scattered among compilers, TLS and cloud clients, so those functions are linked side by side.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

/// Written by `cargo xtask hot-functions`. A stale list costs only speed.
const HOT_FUNCTIONS: &str = "hot-functions.txt";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let is = |name, expected: &str| env::var(name).is_ok_and(|value| value == expected);
    // Whoever chooses flags or a linker chooses the layout too. Mold, for one, reads no scripts.
    let is_usual = is("CARGO_ENCODED_RUSTFLAGS", "") && env::var_os("RUSTC_LINKER").is_none();
    let is_linux = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu");
    if !(is("PROFILE", "release") && is_linux && is_usual) {
        return Ok(());
    }
    let names = fs::read_to_string(HOT_FUNCTIONS)?;
    let names = names.lines().chain(["_R", "main"]);
    let sections = String::from_iter(names.map(|it| format!(".text.{it}* .text.unlikely.{it}*\n")));
    let script = Path::new(&env::var("OUT_DIR")?).join("layout.ld");
    fs::write(
        &script,
        format!(
            "SECTIONS {{ .text.hot : {{ *({sections}) *mimalloc*:*(.text .text.*) }} }}\n\
             INSERT BEFORE .text;\n"
        ),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    // Relocating the libraries' tables would take a quarter of a small plan. See docs/security.md.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    Ok(())
}
