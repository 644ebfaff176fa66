//! Packs a release archive for this platform.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::toolchain::{self, repository};

const BINARIES: [&str; 2] = ["wardian", "wardian-registry"];
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "wardian.bash"), ("zsh", "_wardian"), ("fish", "wardian.fish")];
/// The components that are not built in come too, ready to publish to a registry of one's own.
const CONTENTS: [&str; 10] = [
    "README.md",
    "LICENSE-*",
    "SECURITY.md",
    "deploy",
    "docs",
    "examples",
    "wit",
    "plugins/rest/rest.wasm",
    "plugins/kubernetes/kubernetes.wasm",
    "policies",
];

#[derive(clap::Args)]
pub struct Args {
    /// Pack these binaries instead of building them
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// Where the archive and its checksum go
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
}

pub fn run(Args { bin_dir, out }: Args) -> Result<()> {
    let repository = repository()?;
    let bin_dir = bin_dir.map_or_else(build, Ok)?;
    let name = format!("wardian-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let path = out.join(format!("{name}.tar.gz"));
    fs::create_dir_all(&out)?;

    let mut archive =
        tar::Builder::new(GzEncoder::new(File::create(&path)?, Compression::default()));
    archive.mode(tar::HeaderMode::Deterministic);
    let top = Path::new(&name);
    for binary in BINARIES {
        (archive.append_path_with_name(bin_dir.join(binary), top.join("bin").join(binary)))
            .with_context(|| format!("cannot pack {binary} from {}", bin_dir.display()))?;
    }
    let scratch = tempfile::tempdir()?;
    for (shell, file) in COMPLETIONS {
        let script = output(Command::new(bin_dir.join("wardian")).args(["completions", shell]))?;
        fs::write(scratch.path().join(file), script)?;
        archive
            .append_path_with_name(scratch.path().join(file), top.join("completions").join(file))?;
    }
    let listing = output(
        Command::new("git").current_dir(&repository).args(["ls-files", "-z"]).args(CONTENTS),
    )?;
    for file in listing.split_terminator('\0') {
        archive.append_path_with_name(repository.join(file), top.join(file))?;
    }
    archive.into_inner()?.finish()?;

    let checksum = hex::encode(Sha256::digest(fs::read(&path)?));
    fs::write(path.with_added_extension("sha256"), format!("{checksum}  {name}.tar.gz\n"))?;
    println!("{}", path.display());
    Ok(())
}

/// One at a time, so that neither gets the features that only the other needs.
pub fn build() -> Result<PathBuf> {
    let repository = &repository()?;
    let target = std::env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| repository.join("target"), PathBuf::from);
    let target = std::path::absolute(target)?;
    for package in BINARIES {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(repository).args([
            "build",
            "--release",
            "--locked",
            "--package",
            package,
        ]);
        toolchain::run(cargo.arg("--target-dir").arg(&target))?;
    }
    Ok(target.join("release"))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
