//! `wardian reconcile`

use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, thread};

use jiff::Timestamp;
use wardian_fleet::reconcile::hold::{self, FRESH, HELD, Standing};
use wardian_fleet::reconcile::{Checkout, Monitor, REPOSITORY_VARIABLE, pause};
use wardian_fleet::{Links, Outcome};
use wardian_grants::CEILING_VARIABLE;
use wardian_roots::real_path;

use super::CHANGES_PRESENT;
use crate::failure::{Failure, OrFail};
use crate::fleet::{self, Fleet};
use crate::project;
use crate::ui::Ui;

const INTERRUPT_CHECK: Duration = Duration::from_millis(100);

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
    ui.catch_interrupts()?;
    let dir = path::absolute(&args.dir).or_fail("Invalid --dir")?;
    let checkout = Checkout::open(&dir, &args.repository, &args.branch)?;
    let follower = Follower { ceiling: ceiling(&args, &checkout, ui)?, checkout, args: &args, ui };
    if args.once {
        let outcomes = follower.round()?;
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
        let outcomes = follower.round();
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

fn ceiling(args: &Args, checkout: &Checkout, ui: &Ui) -> Result<Option<PathBuf>, Failure> {
    let Some(path) = args.ceiling.clone().or(project::ceiling(ui)?) else {
        let detail = "Whoever can push to the branch can change its policies and approvers, and run \
                      commands here. Give --ceiling a file with those that they must not change.";
        ui.warn("There is no ceiling", detail);
        return Ok(None);
    };
    let summary = format!("Cannot use the ceiling {}", path.display());
    let path = path::absolute(path).or_fail(&summary)?;
    if checkout.holds(&path.canonicalize().or_fail(&summary)?) {
        return Err(Failure::new(
            summary,
            "A commit could change it. Keep it outside the checkout.",
        ));
    }
    Ok(Some(path))
}

struct Follower<'a> {
    args: &'a Args,
    checkout: Checkout,
    ceiling: Option<PathBuf>,
    ui: &'a Ui,
}

impl Follower<'_> {
    fn round(&self) -> Result<Vec<Outcome>, Failure> {
        let Self { args, checkout, ui, .. } = self;
        let commit = checkout.update(ui.interrupt_flag())?;
        let top = real_path(&checkout.tree().join(&args.path));
        let within = top.strip_prefix(checkout.tree()).map_err(|_| {
            Failure::new(
                "Invalid --path",
                "It leads out of the repository. Name a directory in it.",
            )
        })?;
        let survey = fleet::survey(&top, ui)?;
        let mut fleet = Fleet::new(ui, &survey, survey.deployed().collect(), &args.fleet)?;
        fleet.environment.extend(self.ceiling.iter().map(|it| (CEILING_VARIABLE, it.into())));
        let prepared = fleet.each(&|root| {
            let (code, _, said) = fleet.capture(fleet.command(root, &["init", "--locked"]));
            ((code != Some(0)).then_some(said), fleet.links(root, "plan"))
        })?;
        let (uninstalled, links): (Vec<_>, Vec<_>) = prepared.into_iter().unzip();
        let order = fleet.order(&links);
        let outcomes = fleet.schedule(&order.forwards(), &|root| {
            let fault = uninstalled[root].clone().or_else(|| order.faults[root].clone());
            let plans = checkout.plans_of(&within.join(fleet.roots[root].dir()));
            let outcome = match fault.or_else(|| self.unsafe_state(&links[root])) {
                Some(fault) => Err(fault),
                None => self.settle(&fleet, root, &plans),
            };
            outcome.inspect_err(|said| fleet.say(root, said)).unwrap_or(Outcome::Failed)
        });
        if outcomes.iter().all(|outcome| *outcome == Outcome::Done) {
            log(format_args!("{} at {commit}: in sync.", args.branch), ui);
        } else {
            let summary = fleet.summary(&outcomes, ["in sync", "applied"]);
            log(format_args!("{} at {commit}:\n{summary}", args.branch), ui);
        }
        Ok(outcomes)
    }

    fn unsafe_state(&self, links: &Links) -> Option<String> {
        let Some(home) = &links.home else { return links.errors.clone() };
        self.checkout.holds(Path::new(&home.location)).then(|| {
            "Error: this root's state would be a file in the checkout, and lost with it. Give it a \
             remote backend, or a local one with an absolute path on a disk that lasts."
                .into()
        })
    }

    /// Plans a root, and applies the plan if it may. An error is what there is to say of it.
    fn settle(&self, fleet: &Fleet<'_>, root: usize, plans: &Path) -> Result<Outcome, String> {
        let cannot_keep = |error| format!("Error: cannot use {}: {error}.", plans.display());
        fs::create_dir_all(plans).map_err(cannot_keep)?;
        let (fresh, held) = (plans.join(FRESH), plans.join(HELD));
        let mut plan = fleet.command(root, &["plan", "--detailed-exitcode", "--concise"]);
        plan.arg("--out").arg(&fresh);
        let (code, shown, said) = fleet.capture(plan);
        if code != Some(CHANGES_PRESENT.into()) {
            hold::discard(&fresh).map_err(cannot_keep)?;
            if code != Some(0) {
                return Err(shown + &said);
            }
            return hold::discard(&held).map(|()| Outcome::Done).map_err(cannot_keep);
        }
        let mut weigh = fleet.command(root, &["step", "hold"]);
        weigh.arg(plans).args(self.args.allow_deletions.then_some("--allow-deletions"));
        let Standing { is_new, missing } = fleet.ask(weigh)?;
        if is_new {
            let actions = shown.split("\nSaved the plan to:").next().unwrap_or_default();
            fleet.say(root, &[actions, &said].concat());
        }
        if !missing.is_empty() {
            let (missing, dir) = (missing.join("\n  "), fleet.dir(root));
            let advice = format!("To approve it: wardian -chdir={dir:?} approve {held:?}");
            fleet.say(root, &format!("The plan is held.\n  {missing}\n{advice}"));
            return Ok(Outcome::AwaitsApproval);
        }
        if self.ui.is_interrupted() {
            return Ok(Outcome::NotStarted);
        }
        let mut apply = fleet.command(root, &["apply"]);
        apply.arg(&held);
        if fleet.relay(root, apply, false) != Some(0) {
            return Ok(Outcome::Failed);
        }
        hold::discard(&held).map(|()| Outcome::Changed).map_err(cannot_keep)
    }
}
