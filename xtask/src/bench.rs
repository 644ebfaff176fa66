//! Measures each speed target beside its peer, in one run.

mod backend;
pub mod commands;
mod drift;
pub mod engine;
mod growth;
mod init;
pub mod measure;
mod policy;
mod providers;
mod registry;
mod score;
mod stock;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::ValueEnum;

use self::score::Scores;
use crate::dist;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these
    suites: Vec<Suite>,
    /// Measure these release builds of wardian and wardian-registry instead of building them
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// Draw the results in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Plan, apply and destroy of 12 resources
    Small,
    /// The same, of 1,000
    Large,
    /// What ten times the input costs
    Growth,
    /// validate, fmt, show, output, state list, console, test, and a first run
    Commands,
    /// `init` of 50 modules, from a cold store and a warm one
    Init,
    /// A component's start, and 1,000 `rest` resources on a slow API
    Providers,
    /// 1,000 resources with their state on an S3 server
    Backend,
    /// Plans with stock providers: `examples/aws`, and the workloads at 1,000
    Stock,
    /// The starter policies on 1,000 resources, beside opa
    Policy,
    /// `drift` over 100 small roots, beside a loop of `tofu plan`
    Drift,
    /// The registry beside nginx, at 100,000 versions
    Registry,
}

pub fn run(Args { suites, bin_dir, chart }: Args) -> Result<ExitCode> {
    env::var_os("TF_CLI_CONFIG_FILE").context("run `source .ci/peers.sh` first")?;
    wardian_tests::use_binaries_in(bin_dir.map_or_else(dist::build, Ok)?.canonicalize()?);
    let mut scores = Scores::default();
    for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
        match suite {
            Suite::Small => engine::run(&mut scores, 12, 30.0),
            Suite::Large => engine::run(&mut scores, 1000, 100.0),
            Suite::Growth => growth::run(&mut scores),
            Suite::Commands => commands::run(&mut scores),
            Suite::Init => init::run(&mut scores),
            Suite::Providers => providers::run(&mut scores),
            Suite::Backend => backend::run(&mut scores),
            Suite::Stock => stock::run(&mut scores),
            Suite::Policy => policy::run(&mut scores),
            Suite::Drift => drift::run(&mut scores),
            Suite::Registry => registry::run(&mut scores),
        }?;
    }
    if let Some(path) = chart {
        fs::write(path, scores.chart()?)?;
    }
    Ok(if scores.misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
