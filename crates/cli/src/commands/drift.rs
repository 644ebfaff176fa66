//! `wardian drift`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use wardian_fleet::drift::Report;
use wardian_fleet::{Fleet, survey};
use wardian_report::text::printable;
use wardian_review::Webhook;

use super::CHANGES_PRESENT;
use crate::failure::{Failure, OrFail};
use crate::fleet;
use crate::ui::Ui;

const FORMAT: u32 = 1;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if all is as configured, 2 if not, and 1 if a root cannot be checked.

Examples:
  wardian drift
  wardian drift --all --json --webhook-env SLACK_WEBHOOK"
)]
pub struct Args {
    /// A root, or a directory that has roots below it
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Check the roots below the directory even if it is one itself
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Unless all is well, post to the Slack-compatible URL in this environment variable
    #[arg(long, value_name = "NAME")]
    webhook_env: Option<String>,
    #[command(flatten)]
    fleet: fleet::Options,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let webhook = args.webhook_env.as_deref().map(Webhook::from_variable).transpose();
    let webhook = webhook.or_fail("Invalid --webhook-env")?;
    let (survey, launcher) = (survey(&args.dir)?, args.fleet.launcher(ui)?);
    let fleet = if args.all { Fleet::all } else { Fleet::nearest }(&launcher, &survey)?;
    let reports = fleet.each(&|root| {
        let mut command = fleet.command(root, &["step", "drift"]);
        args.webhook_env.iter().for_each(|name| _ = command.env_remove(name));
        let report = fleet.ask::<Report>(command);
        report.inspect_err(|said| ui.note(fleet.labelled(root, said)))
    })?;
    let named = || fleet.names.iter().zip(&reports);
    let count = |has: fn(&Report) -> bool| reports.iter().flatten().filter(|it| has(it)).count();
    let (failed, clean) = (reports.len() - count(|_| true), count(Report::is_clean));
    let totals = format!(
        "{} checked: {} changed outside, {} with changes not yet applied, {failed} failed.",
        wardian_text::counted(reports.len(), "root"),
        count(|report| !report.changed_outside.is_empty()),
        count(|report| !report.not_applied.is_empty()),
    );
    let lines =
        Vec::from_iter(named().flat_map(|(name, report)| lines(name, report.as_ref().ok())));
    if args.json {
        let roots = named().map(|(name, report)| {
            let mut entry = json!(report.as_ref().unwrap_or(&Report::default()));
            (entry["root"], entry["status"]) = (json!(name), json!(status(report.as_ref().ok())));
            entry
        });
        ui.say(format_args!("{:#}", json!({ "format": FORMAT, "roots": Vec::from_iter(roots) })));
    } else {
        lines.iter().for_each(|line| ui.say(printable(line)));
        ui.say(format_args!("{}{totals}", if lines.is_empty() { "No drift. " } else { "\n" }));
    }
    if let Some(webhook) = webhook.filter(|_| clean < reports.len()) {
        let place = survey.top().file_name().unwrap_or_default().display();
        let posted = webhook.post(&format!("Drift in {place}. {totals}"), &lines);
        posted.or_fail("Cannot post the report")?;
    }
    Ok(match (failed, clean == reports.len()) {
        (1.., _) => ExitCode::FAILURE,
        (0, true) => ExitCode::SUCCESS,
        (0, false) => CHANGES_PRESENT.into(),
    })
}

fn status(report: Option<&Report>) -> &'static str {
    match report {
        None => "failed",
        Some(report) if report.is_clean() => "clean",
        Some(report) if report.changed_outside.is_empty() => "not_applied",
        Some(_) => "drifted",
    }
}

/// An error's text stays out, since a provider may have quoted a secret in it.
fn lines(name: &str, report: Option<&Report>) -> Vec<String> {
    let Some(report) = report else { return vec![format!("{name}: could not be checked")] };
    let mut lines = Vec::from_iter((!report.is_clean()).then(|| format!("{name}:")));
    for (title, findings) in report.sections() {
        lines.push(format!("  {title}:"));
        lines.extend(findings.iter().map(|finding| format!("    {finding}")));
    }
    lines
}
