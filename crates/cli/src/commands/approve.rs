//! `wardian approve`

use std::path::PathBuf;
use std::process::ExitCode;

use jiff::{SignedDuration, Timestamp};
use wardian_approvals::Approval;
use wardian_report::text::{self, printable};
use wardian_resolve::signing_key;

use crate::failure::{Failure, OrFail};
use crate::gates::{Review, approvals, findings};
use crate::options::Variables;
use crate::ui::Ui;

const LONGEST_REASON: usize = 1000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian approve changes.plan
  wardian approve --check changes.plan
  wardian approve --emergency 'INC-7: the database is down' changes.plan")]
pub struct Args {
    /// A plan that `wardian plan -out` saved; the approval goes in PLAN.approvals
    plan: PathBuf,
    /// How long the approval lasts
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = validity)]
    valid_for: SignedDuration,
    /// As a member of the emergency group, let it pass its gates, for this reason
    #[arg(long, value_name = "REASON", value_parser = reason)]
    emergency: Option<String>,
    /// Do not ask before signing
    #[arg(long)]
    auto_approve: bool,
    /// Sign nothing, and exit with 1 if the plan lacks approvals
    #[arg(long, conflicts_with_all = ["valid_for", "emergency", "auto_approve"])]
    check: bool,
    /// With --check, print JSON
    #[arg(long, requires = "check")]
    json: bool,
    #[command(flatten)]
    variables: Variables,
}

fn validity(text: &str) -> Result<SignedDuration, &'static str> {
    let validity = wardian_text::duration(text)?.try_into().ok();
    validity.filter(SignedDuration::is_positive).ok_or("it must be more than 0")
}

fn reason(text: &str) -> Result<String, String> {
    match text.trim().chars().count() {
        1..=LONGEST_REASON => Ok(text.trim().into()),
        _ => Err(format!("give a reason of up to {LONGEST_REASON} characters")),
    }
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let review = Review::open(&args.plan, &args.variables, ui)?;
    if review.plan.errored {
        let detail = "Planning failed, so it cannot be applied. Fix the errors and plan again.";
        return Err(Failure::new("Cannot approve an incomplete plan", detail));
    }
    let has_passed =
        if args.check { check(&review, args.json, ui) } else { sign(&review, &args, ui) };
    Ok(if has_passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(review: &Review<'_>, json: bool, ui: &Ui) -> Result<bool, Failure> {
    let assessment = review.assessment()?;
    if json {
        let mut members = serde_json::json!(assessment);
        members["plan"] = review.file.digest.to_string().into();
        members["is_sufficient"] = assessment.is_sufficient().into();
        ui.say(format_args!("{members:#}"));
    } else if assessment.requirements.is_empty() {
        ui.say("This plan needs no approval.");
    } else {
        approvals::show(&assessment, ui);
    }
    Ok(assessment.is_sufficient())
}

fn sign(review: &Review<'_>, args: &Args, ui: &Ui) -> Result<bool, Failure> {
    let (key, gates) = (signing_key(ui.home()?)?, &review.gates);
    let name =
        printable(gates.approvals.signer(&key.public(), gates.author, args.emergency.is_some())?);
    show(review, ui)?;
    let question = match args.emergency {
        Some(_) => "let this plan pass its gates, in an emergency",
        None => "approve this plan",
    };
    let question = format_args!("\nDo you want to {question}, as {name}?");
    if !args.auto_approve && !ui.confirm(question, "-auto-approve")? {
        ui.say("Nothing was signed.");
        return Ok(false);
    }
    let signed = Timestamp::from_second(Timestamp::now().as_second()).or_fail("Invalid clock")?;
    let expires = signed.checked_add(args.valid_for).or_fail("Invalid --valid-for")?;
    let (plan, emergency) = (review.file.digest, args.emergency.clone());
    let path = (Approval { plan, signed, expires, emergency }.save(review.file.path, &key))
        .or_fail("Cannot save the approval")?;
    ui.say(format_args!("\nSigned as {name}, until {expires}: {}", path.display()));
    approvals::show(&review.assessment()?, ui);
    Ok(true)
}

fn show(review: &Review<'_>, ui: &Ui) -> Result<(), Failure> {
    let Review { plan, project, file, backend, workspace, gates, .. } = review;
    let schemas = project.providers.all_schemas(&plan.prior_state)?;
    text::plan(&mut ui.out(), plan, &project.config, &schemas, ui.style())?;
    let verdict = review.verdict()?;
    if verdict.rules > 0 {
        findings::show(&verdict, ui);
    }
    let checkout = gates.checkout();
    let commit = checkout.commit.map(|commit| format!(", at commit {commit}")).unwrap_or_default();
    let author = match &gates.author {
        Some(key) => gates.approvals.approver(key).map_or_else(|| key.to_string(), String::from),
        None => "unknown, since it was made without a signing key".into(),
    };
    ui.say("");
    for line in [
        format!("Made:    {}, in {}{commit}", plan.timestamp, checkout.root),
        format!("By:      {author}"),
        format!("State:   {backend}, workspace {workspace}"),
        format!("Digest:  {}", file.digest),
    ] {
        ui.say(printable(&line));
    }
    Ok(())
}
