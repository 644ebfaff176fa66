//! Lists the functions that the common commands run on a small project, for the client's build script.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use wardian_tests::{Run, binary};

use crate::bench::commands::{COMMANDS, applied};
use crate::bench::engine::{WORKLOADS, workload};
use crate::bench::measure::Client;
use crate::{dist, toolchain};

/// What Linux maps around each fault.
const WINDOW_BYTES: u64 = 64 << 10;
const ATTEMPTS: usize = 20;
const STEPS: [&[&str]; 5] = [
    &["plan"],
    &["apply", "-auto-approve"],
    &["plan"],
    &["destroy", "-auto-approve"],
    &["apply", "-auto-approve"],
];

#[derive(clap::Args)]
pub struct Args {
    /// Trace this release build instead of building one
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
}

pub fn run(Args { bin_dir }: Args) -> Result<()> {
    wardian_tests::use_binaries_in(bin_dir.map_or_else(dist::build, Ok)?.canonicalize()?);
    let called = called()?;
    // A name's hash changes from build to build, so a line stands for every instance of a generic.
    let mut families = BTreeMap::<&str, (u64, u64)>::new();
    let symbols =
        Run::of(Command::new("nm").args(["--print-size", "--radix=d"]).arg(binary("wardian")));
    let symbols = symbols.exits(0).stdout;
    for line in symbols.lines() {
        let [_, size, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let Some(hash) = name.rfind("17h").filter(|_| name.starts_with("_ZN")) else { continue };
        let (bytes, hot) = families.entry(&name[..hash + 3]).or_default();
        *bytes += size.parse::<u64>()?;
        *hot += u64::from(called.contains(name));
    }
    // A large family with few hot members costs less where it is.
    families.retain(|_, (bytes, hot)| {
        *bytes < *hot * WINDOW_BYTES || (*hot > 0 && *bytes < 2 * WINDOW_BYTES)
    });
    let list = String::from_iter(families.keys().flat_map(|name| [name, "\n"]));
    Ok(fs::write(toolchain::repository()?.join("crates/cli/hot-functions.txt"), list)?)
}

fn called() -> Result<HashSet<String>> {
    let mut called = HashSet::new();
    let workloads = WORKLOADS.map(|name| (workload(name, 12), &STEPS[..]));
    let others = (applied(Client::Wardian, 12)?, &COMMANDS[..]);
    for (project, commands) in workloads.into_iter().chain([others]) {
        let trace = |args: &[&str]| {
            let mut valgrind = project.program("valgrind");
            valgrind.args(["--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
            valgrind.arg("--callgrind-out-file=../trace").arg(binary("wardian")).args(args);
            Run::of(&mut valgrind)
        };
        for args in commands {
            // Valgrind unmaps the vDSO, so a run crashes if the sandbox's clock ticks in a guest.
            let succeeds = (0..ATTEMPTS).any(|_| trace(args).code == Some(0));
            ensure!(succeeds, "`wardian {}` keeps failing under valgrind", args.join(" "));
            let functions = project.read("../trace");
            let functions = functions.lines().filter_map(|line| line.strip_prefix("fn="));
            called.extend(functions.filter_map(|name| name.split('\'').next()).map(String::from));
        }
    }
    Ok(called)
}
