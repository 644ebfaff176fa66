//! A plan, for review.

use std::io::{self, Write};

use wardian_lang::Config;
use wardian_plan::{Action, Change, Plan, PlanMode};
use wardian_value::{Str, Value};

use super::diff::{Diff, Focus, Forcing, Pair, Shape, Spot};
use super::heading;
use super::page::{Ink, Page};
use crate::relevance::Relevance;
use crate::{Schemas, Style, Tally, objects};

const LEGEND: [(Action, &str); 7] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy and then create replacement"),
    (Action::CreateThenDelete, "create replacement and then destroy"),
    (Action::Read, "read (data resources)"),
    (Action::Forget, "forget"),
];

/// Drift, changes, the summary and output changes, or "No changes." It starts with a blank line.
/// The configuration tells which drift bears on the plan.
pub fn plan(
    out: &mut dyn Write,
    plan: &Plan,
    config: &Config,
    schemas: &Schemas,
    style: Style,
) -> io::Result<()> {
    let mut report = Report { out, page: Page::new(style), plan, schemas };
    let drifted = report.drift(config)?;
    let acts = plan.mode != PlanMode::RefreshOnly && plan.changes.iter().any(|c| !c.is_idle());
    let outputs = output_rows(plan);
    if drifted && (acts || !outputs.is_empty()) {
        report.page.rule();
    }
    if acts {
        report.actions()?;
    }
    if !outputs.is_empty() {
        output_changes(&mut report.page, &outputs);
    }
    if !acts && !outputs.is_empty() && !plan.errored {
        report.page.push("\n");
        report.page.prose(
            "You can apply this plan to save these new output values to the state, without \
             changing any real infrastructure.",
        );
    } else if !acts && (!drifted || plan.errored) {
        report.nothing();
    }
    report.page.finish(report.out)
}

/// One of the changes that [`plan`] shows, without colour.
pub fn planned_change(
    out: &mut dyn Write,
    plan: &Plan,
    change: &Change,
    schemas: &Schemas,
) -> io::Result<()> {
    let mut report = Report { out, page: Page::new(Style::default()), plan, schemas };
    heading::planned(&mut report.page, change);
    report.object(change, None)?;
    report.page.finish(report.out)
}

/// The part of [`plan`] that is about outputs, without colour. Nothing if none changes.
pub fn planned_outputs(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let (mut page, rows) = (Page::new(Style::default()), output_rows(plan));
    if !rows.is_empty() {
        output_changes(&mut page, &rows);
    }
    page.finish(out)
}

fn output_rows(plan: &Plan) -> Vec<(&Str, &Value, &Value)> {
    let changed = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
    changed.map(|(name, it)| (name, &it.before, &it.after)).collect()
}

/// The "Apply complete!" line, from what [`Progress`](crate::Progress) counted.
pub fn applied(out: &mut dyn Write, plan: &Plan, done: Tally, style: Style) -> io::Result<()> {
    let mut page = Page::new(style);
    page.push("\n");
    page.inked(Ink::BoldGreen, |page| page.show(done.with_bookkeeping(plan).outcome(plan.mode)));
    page.push("\n");
    page.finish(out)
}

struct Report<'a> {
    out: &'a mut dyn Write,
    page: Page,
    plan: &'a Plan,
    schemas: &'a Schemas,
}

impl Report<'_> {
    /// Returns whether there was any to show.
    fn drift(&mut self, config: &Config) -> io::Result<bool> {
        let plan = self.plan;
        let refresh_only = plan.mode == PlanMode::RefreshOnly;
        let relevance = (!refresh_only && !plan.drift.is_empty())
            .then(|| Relevance::of(plan, config, self.schemas));
        let mut shown: Vec<&Change> = (plan.drift.iter())
            .filter(|drift| relevance.as_ref().is_none_or(|relevance| relevance.includes(drift)))
            .collect();
        if refresh_only {
            let is_new = |change: &Change| {
                plan.drift.binary_search_by(|drift| drift.addr.cmp(&change.addr)).is_err()
            };
            shown.extend(plan.changes.iter().filter(|c| c.previous.is_some() && is_new(c)));
        }
        if shown.is_empty() {
            return Ok(false);
        }
        self.page.push("\n");
        self.page.paint(Ink::BoldCyan, "Note:");
        self.page.paint(Ink::Bold, " Objects have changed outside of Wardian");
        self.page.push("\n\n");
        self.page.prose("These changes were made since the last apply, and may affect this plan:");
        for change in shown {
            self.page.push("\n");
            heading::drifted(&mut self.page, change);
            let is_used =
                |name: &str| relevance.as_ref().is_none_or(|r| r.uses(&change.addr.instance, name));
            self.object(change, Some(&is_used))?;
        }
        self.page.push("\n");
        self.page.prose(if refresh_only {
            "This is a refresh-only plan, so it undoes none of them. Apply it to record them in \
             the state without changing any remote object."
        } else {
            "The plan below may undo them or respond to them, unless the configuration has \
             changed to match or lists them in ignore_changes."
        });
        Ok(true)
    }

    fn actions(&mut self) -> io::Result<()> {
        let plan = self.plan;
        let used = |action| plan.changes.iter().any(|change| change.action == action);
        for (row, (action, meaning)) in LEGEND.into_iter().filter(|row| used(row.0)).enumerate() {
            if row == 0 {
                self.page.push("\nResource actions are indicated with the following symbols:\n");
            }
            heading::symbol(&mut self.page, action);
            self.page.show(format_args!(" {meaning}\n"));
        }
        self.page.push(if plan.errored {
            "\nWardian planned the following actions, but then encountered a problem:\n"
        } else {
            "\nWardian will perform the following actions:\n"
        });
        for change in plan.changes.iter().filter(|change| !change.is_idle()) {
            self.page.push("\n");
            heading::planned(&mut self.page, change);
            self.object(change, None)?;
        }
        self.page.push("\n");
        self.page.paint(Ink::Bold, "Plan:");
        self.page.show(format_args!(" {}\n", Tally::planned(plan).proposal()));
        Ok(())
    }

    fn object(&mut self, change: &Change, focus: Focus) -> io::Result<()> {
        let addr = &change.addr.instance;
        let schema = objects::schema(self.schemas, &change.provider.provider, addr)?;
        let before = [&change.before, &change.after]
            .into_iter()
            .fold(change.before.clone(), |before, side| objects::conceal_copy(addr, before, side));
        let after = match change.action {
            Action::Forget => before.clone(),
            _ => objects::conceal_copy(addr, change.after.clone(), &change.after),
        };
        let spot = Spot {
            forcing: Forcing::new(&change.replace_paths),
            whole: change.import.is_some(),
            ..Spot::top(Shape::Dynamic)
        };
        heading::symbol(&mut self.page, change.action);
        self.page.push(" ");
        heading::declaration(&mut self.page, &addr.resource);
        let pair = Pair::both(&before, &after).without_nulls();
        Diff { page: &mut self.page, margin: true }.block(pair, &schema.block, &spot, focus);
        self.page.push("\n");
        self.page.spill(self.out)
    }

    fn nothing(&mut self) {
        self.page.push("\n");
        if self.plan.errored {
            self.page.paint(Ink::BoldRed, "Planning failed.");
            self.page.paint(Ink::Bold, " Wardian encountered an error while generating this plan.");
        } else {
            self.page.paint(Ink::BoldGreen, "No changes.");
            let text = match self.plan.mode {
                PlanMode::Normal => " Your infrastructure matches the configuration.",
                PlanMode::Destroy => " No objects need to be destroyed.",
                PlanMode::RefreshOnly => " Your infrastructure still matches the configuration.",
            };
            self.page.paint(Ink::Bold, text);
        }
        self.page.push("\n");
    }
}

/// Each row is a name, with its value before and after.
pub(super) fn output_changes(page: &mut Page, rows: &[(&Str, &Value, &Value)]) {
    page.push("\nChanges to Outputs:");
    let width = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0);
    let spot = Spot::top(Shape::Dynamic);
    for &(name, before, after) in rows {
        let mut pair = Pair::both(before, after).without_nulls();
        if pair.is_empty() {
            pair.after = Some(after);
        }
        let (mut diff, edit) = (Diff { page, margin: true }, pair.edit());
        diff.entry(pair, edit, &spot, |page| {
            page.foreign(name);
            width - name.chars().count()
        });
        diff.settable(pair, edit, &spot);
    }
    page.push("\n");
}
