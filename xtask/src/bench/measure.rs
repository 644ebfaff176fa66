//! Runs Wardian or a stock client, and says what that cost.

use std::env;
use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wardian_tests::Project;

/// A measurement is repeated this often, unless that takes longer than [`PATIENCE`].
const ROUNDS: usize = 7;
/// With fewer, one disturbed round would be the median.
const FEWEST_ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Wardian,
    Tofu,
    Terraform,
}

impl Client {
    pub const PEERS: [Self; 2] = [Self::Tofu, Self::Terraform];

    pub fn command(
        self,
        project: &Project,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        let mut command = match self {
            Self::Wardian => project.program(wardian_tests::binary("wardian")),
            Self::Tofu => project.program("tofu"),
            Self::Terraform => project.program("terraform"),
        };
        let inherited = ["TF_CLI_CONFIG_FILE", "CHECKPOINT_DISABLE", "AWS_EC2_METADATA_DISABLED"];
        command.envs(inherited.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.args(args);
        command
    }

    pub fn cost(
        self,
        project: &Project,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Cost> {
        Cost::of(&mut self.command(project, args))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub time: Duration,
    /// The peak of the largest process, which leaves out a peer's providers.
    pub megabytes: f64,
}

impl Cost {
    /// The command must succeed. What it prints goes to a file.
    pub fn of(command: &mut Command) -> Result<Self> {
        Self::of_status(command, 0)
    }

    #[allow(unsafe_code, reason = "the standard library does not give a child's peak memory")]
    pub fn of_status(command: &mut Command, expected: i32) -> Result<Self> {
        let mut log = tempfile::tempfile()?;
        command.stdout(log.try_clone()?).stderr(log.try_clone()?);
        let began = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let (process, mut status) = (i32::try_from(child.id())?, 0);
        // SAFETY: `rusage` holds only integers, and both pointers are to live values.
        let (waited, usage) = unsafe {
            let mut usage = std::mem::zeroed();
            (libc::wait4(process, &raw mut status, 0, &raw mut usage), usage)
        };
        let time = began.elapsed();
        ensure!(waited == process, "cannot wait for {command:?}");
        if !libc::WIFEXITED(status) || libc::WEXITSTATUS(status) != expected {
            let mut text = String::new();
            log.seek(std::io::SeekFrom::Start(log.metadata()?.len().saturating_sub(2000)))?;
            let _ = log.read_to_string(&mut text);
            bail!("{command:?} ended with status {status:#x}:\n{text}");
        }
        Ok(Self { time, megabytes: usage.ru_maxrss as f64 / 1024.0 })
    }

    /// The median time and the highest peak of one step.
    pub fn typical(mut round: impl FnMut() -> Result<Self>) -> Result<Self> {
        Self::typical_of_steps(|| Ok([round()?])).map(|[cost]| cost)
    }

    /// The same, for each of several steps that follow one another.
    pub fn typical_of_steps<const N: usize>(
        mut round: impl FnMut() -> Result<[Self; N]>,
    ) -> Result<[Self; N]> {
        let (began, mut rounds) = (Instant::now(), vec![round()?]);
        while rounds.len() < FEWEST_ROUNDS || rounds.len() < ROUNDS && began.elapsed() < PATIENCE {
            rounds.push(round()?);
        }
        Ok(std::array::from_fn(|step| {
            rounds.sort_by_key(|round| round[step].time);
            let megabytes = rounds.iter().map(|round| round[step].megabytes).fold(0.0, f64::max);
            Self { time: rounds[(rounds.len() - 1) / 2][step].time, megabytes }
        }))
    }
}

/// Wardian's time, and the faster peer's.
pub fn race(mut time: impl FnMut(Client) -> Result<Duration>) -> Result<(Duration, Duration)> {
    Ok((time(Client::Wardian)?, time(Client::Tofu)?.min(time(Client::Terraform)?)))
}
