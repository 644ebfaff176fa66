//! Lists the files of the SDK, so that a new provider gets the one that matches this build.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    let crates = Path::new("..");
    let mut table = String::from("&[\n");
    for package in ["sdk", "sdk-derive"].map(|name| crates.join(name)) {
        println!("cargo::rerun-if-changed={}", package.display());
        // The interface and the licences are links, which `cargo package` follows too.
        for entry in WalkDir::new(package).follow_links(true).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                let (name, text) = (path.strip_prefix(crates)?, fs::read_to_string(&path)?);
                table += &format!("({name:?}, {text:?}),\n");
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), table + "]")?)
}
