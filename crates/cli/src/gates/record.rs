//! Keeps and announces the record of an apply. Neither can fail it.

use std::collections::BTreeSet;

use wardian_approvals::history::{self, Applied, Counts, Finding, Outcome, Override, Record};
use wardian_plan::{Plan, PlanMode};
use wardian_policy::Standing;
use wardian_report::Tally;
use wardian_review::Webhook;
use wardian_state::Session;

use super::Passage;
use crate::failure::{Failure, OrFail};
use crate::operation::Operation;
use crate::ui::Ui;

const UNKEPT: &str = "This apply is not recorded";

pub struct Recorder<'a> {
    ui: &'a Ui,
    record: Record,
    /// The variables that hold their URLs.
    webhooks: BTreeSet<String>,
}

impl<'a> Recorder<'a> {
    pub fn begin(
        Passage { checkout, digest, verdict, approvals, overrides }: Passage,
        operation: &Operation<'_>,
        plan: &Plan,
        ui: &'a Ui,
    ) -> Result<Self, Failure> {
        let webhooks = history::webhooks(operation.project.rights().settings())
            .or_fail("Invalid wardian.toml")?;
        let Tally { add, change, remove, import, forget } = Tally::planned(plan);
        let mode = match plan.mode {
            PlanMode::Normal => "normal",
            PlanMode::Destroy => "destroy",
            PlanMode::RefreshOnly => "refresh-only",
        };
        let record = Record::new(Applied {
            checkout,
            workspace: operation.storage.workspace.to_string(),
            mode: mode.into(),
            plan: digest,
            planned: Counts { add, change, remove, import, forget },
            approvals,
            policy_rules: verdict.rules,
            findings: verdict.findings.into_iter().map(finding).collect(),
            overrides,
        });
        // `finish` meets the same trouble, and reports it.
        _ = record.begin(&operation.session);
        Ok(Self { ui, record, webhooks })
    }

    pub fn finish(&mut self, has_succeeded: bool, session: &Session) {
        let outcome = match (has_succeeded, self.ui.is_interrupted()) {
            (true, _) => Outcome::Succeeded,
            (false, true) => Outcome::Interrupted,
            (false, false) => Outcome::Failed,
        };
        let Applied { approvals, overrides, .. } = &self.record.applied;
        let is_missed = self.webhooks.is_empty() && !(approvals.is_empty() && overrides.is_empty());
        match self.record.finish(outcome, session) {
            Ok(false) if is_missed => self.ui.warn(
                UNKEPT,
                "Its backend has no room for records. Name a webhook under [history] in wardian.toml.",
            ),
            Ok(_) => {}
            Err(error) => self.ui.warn(UNKEPT, error),
        }
    }

    /// Call this once the state's lock is released.
    pub fn announce(self) {
        let Self { ui, record, webhooks } = self;
        for variable in webhooks {
            ui.flush();
            let title = format!("Wardian apply {}", summary(&record));
            let posted =
                Webhook::from_variable(&variable).and_then(|it| it.post(&title, &details(&record)));
            if let Err(error) = posted {
                ui.warn("This apply was not announced", error);
            }
        }
    }
}

fn finding(finding: wardian_policy::Finding) -> Finding {
    let wardian_policy::Finding { rule, level, standing, addresses, exceptions, .. } = finding;
    let excusing = exceptions.into_iter().filter(|_| standing == Standing::Excused);
    Finding {
        rule,
        level: level.to_string(),
        standing: word(standing),
        addresses,
        tickets: excusing.map(|exception| exception.ticket).collect(),
    }
}

/// What JSON calls a variant.
fn word(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

pub fn summary(record: &Record) -> String {
    let Counts { add, change, remove, import, forget } = record.applied.planned;
    format!(
        "{}: {}",
        word(record.outcome),
        Tally { add, change, remove, import, forget }.proposal()
    )
}

pub fn details(Record { who, actor, serial, applied, .. }: &Record) -> Vec<String> {
    let Applied { checkout, workspace, plan, approvals, policy_rules, findings, .. } = applied;
    let mut lines = Vec::new();
    let mut row = |label: &str, text: String| lines.push(format!("{label:<11}{text}"));
    row("By:", actor.as_ref().map_or(who.clone(), |actor| format!("{who}, for {actor}")));
    let serial = serial.map(|serial| format!(", serial {serial}")).unwrap_or_default();
    row("Root:", format!("{}, workspace {workspace}{serial}", checkout.root));
    checkout.commit.iter().for_each(|commit| row("Commit:", commit.clone()));
    plan.iter().for_each(|digest| row("Plan:", digest.to_string()));
    let ordinary = approvals.iter().filter(|approval| approval.emergency.is_none());
    let names =
        Vec::from_iter(BTreeSet::from_iter(ordinary.map(|approval| approval.name.as_str())));
    if !names.is_empty() {
        row("Approved:", names.join(", "));
    }
    if *policy_rules > 0 {
        let counts =
            [Standing::Denied, Standing::Warned, Standing::Excused].map(word).map(|word| {
                format!("{} {word}", findings.iter().filter(|it| it.standing == word).count())
            });
        row("Policies:", format!("{policy_rules} checked, {}", counts.join(", ")));
    }
    for Override { gate, reason, by } in &applied.overrides {
        let by = by.as_ref().map(|name| format!(", in an emergency by {name}")).unwrap_or_default();
        row("Overrode:", format!("{gate}{by}: {reason}"));
    }
    lines
}
