//! A verdict as text.

use wardian_policy::{Exception, Finding, Standing, Verdict};
use wardian_report::text::printable;

use crate::ui::Ui;

pub fn show(verdict: &Verdict, ui: &Ui) {
    if ui.is_streaming() {
        let members = wardian_value::json::read_plain(&serde_json::json!(verdict).to_string());
        let members = Vec::from_iter(members.map(|verdict| ("policy", verdict)));
        // `Out` keeps its errors for the end.
        let _ = wardian_report::stream::custom(&mut ui.out(), "policy", summary(verdict), &members);
        return;
    }
    verdict.findings.iter().for_each(|finding| ui.say(describe(finding)));
    ui.say(format_args!("\n{}", summary(verdict)));
}

pub fn summary(verdict: &Verdict) -> String {
    let [denied, warned, excused] =
        [Standing::Denied, Standing::Warned, Standing::Excused].map(|it| verdict.with(it).count());
    let rules = wardian_text::counted(verdict.rules, "rule");
    format!("Policies: {rules} checked, {denied} denied, {warned} warned, {excused} excused.")
}

fn describe(finding: &Finding) -> String {
    let Finding { rule, level, standing, message, rule_at, at, exceptions, .. } = finding;
    let mut lines = vec![match standing {
        Standing::Denied => format!("Denied by {rule} ({level}, {rule_at})"),
        Standing::Warned => format!("Warning from {rule} ({rule_at})"),
        Standing::Excused => format!("Excused from {rule} ({rule_at})"),
    }];
    lines.extend(message.lines().map(|line| format!("  {line}")));
    lines.extend(at.iter().map(|place| format!("  at {place}")));
    lines.extend(exceptions.iter().map(
        |Exception { owner, ticket, expires, .. }| match standing {
            Standing::Excused => format!("  {ticket}, by {owner}, until {expires}"),
            _ => format!("  The exception {ticket}, by {owner}, lasted until {expires}."),
        },
    ));
    lines.iter().map(|line| format!("\n{}", printable(line))).collect()
}
