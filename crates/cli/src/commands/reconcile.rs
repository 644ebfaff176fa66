//! `wardian reconcile`

use std::net::SocketAddr;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use wardian_fleet::Outcome;
use wardian_fleet::reconcile::{Checkout, Follower, Monitor, REPOSITORY_VARIABLE, pause};
use wardian_grants::CEILING_VARIABLE;

use super::CHANGES_PRESENT;
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;
use crate::{fleet, project};

const INTERRUPT_CHECK: Duration = Duration::from_millis(100);
const NO_CEILING: &str = "Whoever can push to the branch can change its policies and approvers, and \
                          run commands here. Give --ceiling a file with those that they must not change.";

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian reconcile https://git.example.com/acme/infra.git --dir /var/lib/wardian \\
    --ceiling /etc/wardian/ceiling.toml --path envs/prod")]
pub struct Args {
    /// A git URL or path; put one that holds credentials in the variable
    #[arg(env = REPOSITORY_VARIABLE, hide_env_values = true)]
    repository: String,
    /// The branch to follow
    #[arg(long, value_name = "NAME", default_value = "main")]
    branch: String,
    /// Keep the checkout and the held plans here
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// Follow only the roots in this directory of the repository, and below it
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// The gates that no commit can change [default: WARDIAN_CEILING]
    #[arg(long, value_name = "FILE")]
    ceiling: Option<PathBuf>,
    /// Wait this long between rounds, and twice as long after each failure in a row
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = interval)]
    interval: Duration,
    /// Serve /healthz, /livez and /metrics here
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8421")]
    listen: SocketAddr,
    /// Run one round, serve nothing, and exit with 0, with 1 on a failure, or with 2 if a plan is held
    #[arg(long)]
    once: bool,
    /// Apply deletions and replacements without an approval, unless a rule requires one
    #[arg(long)]
    allow_deletions: bool,
    #[command(flatten)]
    fleet: fleet::Options,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(wardian_text::duration(text)?).filter(|it| !it.is_zero()).ok_or("it must be more than 0")
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let mut launcher = args.fleet.launcher(ui)?;
    let dir = path::absolute(&args.dir).or_fail("Invalid --dir")?;
    let checkout = Checkout::open(&dir, &args.repository, &args.branch)?;
    match args.ceiling.or(project::ceiling(ui)?) {
        Some(path) => {
            launcher.environment.push((CEILING_VARIABLE, checkout.ceiling(&path)?.into()))
        }
        None => ui.warn("There is no ceiling", NO_CEILING),
    }
    let follower =
        Follower { launcher, checkout, path: args.path, allow_deletions: args.allow_deletions };
    let round = || {
        let round = follower.round()?;
        let (branch, commit) = (&args.branch, round.commit);
        match round.outcomes.iter().all(|outcome| *outcome == Outcome::Done) {
            true => log(format_args!("{branch} at {commit}: in sync."), ui),
            false => log(format_args!("{branch} at {commit}:\n{}", round.summary), ui),
        }
        Ok::<_, Failure>(round.outcomes)
    };
    if args.once {
        let outcomes = round()?;
        ui.check_interrupt()?;
        return Ok(
            match (outcomes.contains(&Outcome::Failed), outcomes.contains(&Outcome::AwaitsApproval))
            {
                (true, _) => ExitCode::FAILURE,
                (false, true) => CHANGES_PRESENT.into(),
                (false, false) => ExitCode::SUCCESS,
            },
        );
    }
    let monitor = Monitor::default();
    let address =
        monitor.serve(args.listen).or_fail(format_args!("Cannot listen on {}", args.listen))?;
    log(format_args!("Health and metrics are at http://{address}"), ui);
    while !ui.is_interrupted() {
        let began = Instant::now();
        let outcomes = round();
        if ui.is_interrupted() {
            break;
        }
        let outcomes = outcomes.inspect_err(|failure| ui.report(&failure.0)).ok();
        let failures = monitor.record(outcomes.as_deref(), began.elapsed());
        let (ended, pause) = (Instant::now(), pause(args.interval, failures));
        if failures > 0 {
            log(format_args!("The round failed. The next is in {pause:?}."), ui);
        }
        while ended.elapsed() < pause && !ui.is_interrupted() {
            thread::sleep(INTERRUPT_CHECK);
        }
    }
    log("Stopped.", ui);
    Ok(ExitCode::SUCCESS)
}

fn log(line: impl std::fmt::Display, ui: &Ui) {
    ui.say(format_args!("{:.0} {line}", Timestamp::now()));
    ui.flush();
}
