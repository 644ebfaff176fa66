//! `wardian bump`

use std::cell::Cell;
use std::env;
use std::path::Path;
use std::process::ExitCode;

use wardian_bump::pr::{self, Event, Outcome, Rehearsal};
use wardian_bump::{Bump, Inventory, Packages, Proposal, Request};
use wardian_forge::{Kind, Overrides, Text};
use wardian_package::Version;
use wardian_syntax::Diagnostics;
use wardian_text::one_line;

use crate::failure::{Failure, OrFail};
use crate::packages::Inspector;
use crate::storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian bump                   # edit constraints and locks, at or under this directory
  wardian bump --pr --dry-run    # print the pull requests that --pr would open
  wardian bump registry.example.com/acme/vpc/aws --to 1.4.2 --pr")]
pub struct Args {
    /// Move only this package
    address: Option<String>,
    /// Move it to this version, whatever the rules in wardian.toml say
    #[arg(long, value_name = "VERSION", requires = "address", value_parser = version)]
    to: Option<Version>,
    /// Take new major versions too
    #[arg(long, conflicts_with_all = ["to", "pr"])]
    major: bool,
    /// Move nothing, but make every lock fit its configuration
    #[arg(long, conflicts_with_all = ["address", "major", "pr"])]
    lock_only: bool,
    /// Print the pull requests, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Open, update and close pull requests, and leave the working tree alone
    #[arg(long)]
    pr: bool,
    /// Plan each root, and sum the plans up in the pull request
    #[arg(long, requires = "pr")]
    plan: bool,
    /// The branch to start from and merge into; by default the remote's own
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<String>,
    /// The git remote
    #[arg(long, value_name = "NAME", default_value = "origin", requires = "pr")]
    remote: String,
    /// github or gitlab, for a self-hosted forge outside its own CI
    #[arg(long, value_name = "KIND", requires = "pr")]
    forge: Option<Kind>,
    /// The forge's API, such as https://git.example.com/api/v4
    #[arg(long, value_name = "URL", requires = "pr")]
    api_url: Option<String>,
    /// The repository on the forge
    #[arg(long, value_name = "OWNER/NAME", requires = "pr")]
    repository: Option<String>,
}

fn version(text: &str) -> Result<Version, String> {
    let version = text.strip_prefix('v').unwrap_or(text).parse();
    version.map_err(|_| "write a whole version, such as 1.4.2".to_owned())
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let request = Request { address: args.address.clone(), to: args.to.clone() };
    with_packages(ui, |packages, dir| match args.pr {
        true => propose(args, &request, (packages, dir), ui),
        false => edit(&args, &request, &Inventory::around(packages, dir), ui),
    })
}

/// Gives `work` the packages, and the working directory.
pub fn with_packages<T>(
    ui: &Ui,
    work: impl FnOnce(&Packages, &Path) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let dir = env::current_dir().or_fail("Cannot find the working directory")?;
    let (inspector, ceiling) = (Inspector::new(ui)?, crate::project::ceiling(ui)?);
    work(&Packages::new(ui.sources(), ui.home()?, &inspector, ceiling)?, &dir)
}

fn edit(
    args: &Args,
    request: &Request,
    inventory: &Inventory,
    ui: &Ui,
) -> Result<ExitCode, Failure> {
    inventory.require_roots()?;
    let (mut errors, mut proposals) = (Diagnostics::default(), vec![inventory.locks_only()]);
    if !args.lock_only {
        let choice = inventory.choose(request)?;
        choice.held.iter().for_each(|reason| say_held(reason, ui));
        let (taken, left): (Vec<_>, Vec<_>) =
            choice.proposals.into_iter().partition(|it| args.major || !it.is_major());
        if !left.is_empty() {
            ui.say("Held: new major versions. See `wardian outdated`, and pass --major.");
        }
        errors = choice.errors;
        proposals = if args.dry_run { taken } else { vec![Proposal::merged(taken)] };
    }
    let (mut ready, mut waiting): (Vec<Bump>, Vec<Bump>) = Default::default();
    for proposal in proposals {
        let prepared = inventory.prepare(proposal)?;
        errors.extend(prepared.errors);
        ready.extend(prepared.ready);
        waiting.extend(prepared.for_review);
    }
    errors.extend(waiting.iter().flat_map(|bump| inventory.objections(bump)));
    errors.extend(inventory.faults(ready.iter().chain(&waiting)));
    for bump in &ready {
        if !args.dry_run {
            inventory.write(bump)?;
            inventory.moves(bump).iter().for_each(|line| ui.say(one_line(line)));
            errors.extend(inventory.install(bump, &storage::data_dir()));
            ui.report(&inventory.warnings(bump));
        } else if !args.lock_only {
            say_draft(&inventory.draft(bump), ui);
        }
        let verb = if args.dry_run { "Would write" } else { "Wrote" };
        bump.files().iter().for_each(|file| ui.say(format_args!("{verb} {}", file.display())));
    }
    if ready.is_empty() && errors.is_empty() {
        ui.say("Nothing to bump.");
    }
    ui.check(errors).map(|()| ExitCode::SUCCESS)
}

fn propose(
    args: Args,
    request: &Request,
    (packages, dir): (&Packages, &Path),
    ui: &Ui,
) -> Result<ExitCode, Failure> {
    let rehearsal = Rehearsal {
        program: env::current_exe().or_fail("Cannot find this program")?,
        variables: crate::fleet::absolute_variables(ui),
    };
    let options = pr::Options {
        remote: args.remote,
        base: args.base,
        forge: Overrides { kind: args.forge, api: args.api_url, repository: args.repository },
        dry_run: args.dry_run,
        rehearsal: args.plan.then_some(rehearsal),
    };
    let (has_failed, is_idle) = (Cell::new(false), Cell::new(true));
    pr::run(packages, dir, (request, &options), &|event| match event {
        Event::Done(outcome, what) => {
            ui.say(format_args!("{}: {what}", describe(outcome, args.dry_run)));
            ui.flush();
            is_idle.set(false);
        }
        Event::Draft(text) => say_draft(text, ui),
        Event::Held(reason) => say_held(reason, ui),
        Event::Problems(problems) => {
            has_failed.set(has_failed.get() || problems.has_errors());
            ui.report(&problems);
        }
    })?;
    if is_idle.get() && !has_failed.get() {
        ui.say("Nothing to bump.");
    }
    Ok(if has_failed.get() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn describe(outcome: Outcome, dry_run: bool) -> &'static str {
    match (outcome, dry_run) {
        (Outcome::Opened, false) => "Opened",
        (Outcome::Opened, true) => "Would open",
        (Outcome::Updated, false) => "Updated",
        (Outcome::Updated, true) => "Would update",
        (Outcome::Closed, false) => "Closed as superseded",
        (Outcome::Closed, true) => "Would close as superseded",
        (Outcome::Unchanged, _) => "Up to date",
        (Outcome::Declined, _) => "Declined before",
        (Outcome::TakenOver, _) => "Left alone, since its branch has someone else's commits",
        (Outcome::OverLimit, _) => "Waiting, since max_open is reached",
    }
}

fn say_held(reason: &str, ui: &Ui) {
    ui.say(format_args!("Held: {}", one_line(reason)));
}

fn say_draft(Text { title, body }: &Text, ui: &Ui) {
    ui.say(format_args!("\n# {title}\n\n{body}\n"));
}
