//! Lists the files of the SDK, so that a new provider gets the one that matches this build.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

const PARTS: [&str; 5] =
    ["crates/sdk", "crates/sdk-derive", "wit", "LICENSE-APACHE", "LICENSE-MIT"];

fn main() -> Result<(), Box<dyn Error>> {
    let repository = Path::new("../..");
    let mut table = String::from("&[\n");
    for part in PARTS.map(|part| repository.join(part)) {
        println!("cargo::rerun-if-changed={}", part.display());
        for entry in WalkDir::new(part).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                let (name, text) = (path.strip_prefix(repository)?, fs::read_to_string(&path)?);
                table += &format!("({name:?}, {text:?}),\n");
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), table + "]")?)
}
