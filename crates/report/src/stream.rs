//! The event lines that `-json` prints, one JSON object to a line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use wardian_addr::{InstanceKey, ResourceInstance};
use wardian_plan::{Action, Activity, Change, Plan, PlanMode, Reason};
use wardian_state::ObjectAddr;
use wardian_syntax::{Diagnostics, Severity, Sources};
use wardian_value::{Str, Value};

use crate::excerpt::Excerpts;
use crate::json::writer::Json;
use crate::json::{diagnostic, names};
use crate::progress::Line;
use crate::{TERRAFORM_VERSION, Tally, is_secret};

fn event(
    json: &mut Json,
    level: &str,
    kind: &str,
    message: impl Display,
    fields: impl FnOnce(&mut Json),
) {
    json.object(|json| {
        json.key("@level").string(level);
        json.key("@message").display(message);
        json.key("@module").string("terraform.ui");
        json.key("@timestamp").display(format_args!("{:.6}", jiff::Timestamp::now()));
        fields(json);
        json.key("type").string(kind);
    });
    json.end_line();
}

fn info(
    out: &mut dyn Write,
    kind: &str,
    message: impl Display,
    fields: impl FnOnce(&mut Json),
) -> io::Result<()> {
    let mut json = Json::default();
    event(&mut json, "info", kind, message, fields);
    json.finish(out)
}

/// The first line of every stream.
pub fn version(out: &mut dyn Write) -> io::Result<()> {
    let own = env!("CARGO_PKG_VERSION");
    info(out, "version", format_args!("Wardian {own}"), |json| {
        json.key("terraform").string(TERRAFORM_VERSION);
        json.key("wardian").string(own);
        json.key("ui").string("1.2");
    })
}

/// A message with no structure.
pub fn log(out: &mut dyn Write, message: &str) -> io::Result<()> {
    info(out, "log", message, |_| {})
}

/// An event with these members, which must hold no secret.
pub fn custom(
    out: &mut dyn Write,
    kind: &str,
    message: impl Display,
    members: &[(&str, Value)],
) -> io::Result<()> {
    info(out, kind, message, |json| members.iter().for_each(|(key, it)| json.key(key).value(it)))
}

pub fn diagnostics(
    out: &mut dyn Write,
    diagnostics: &Diagnostics,
    sources: &Sources,
) -> io::Result<()> {
    diagnostics_with(out, diagnostics, sources, &[])
}

/// Adds `members` to each event.
pub fn diagnostics_with(
    out: &mut dyn Write,
    diagnostics: &Diagnostics,
    sources: &Sources,
    members: &[(&str, Value)],
) -> io::Result<()> {
    let (mut json, mut excerpts) = (Json::default(), Excerpts::new(sources));
    for item in diagnostics.iter() {
        let (level, label) = match item.severity {
            Severity::Error => ("error", "Error"),
            Severity::Warning => ("warn", "Warning"),
        };
        event(&mut json, level, "diagnostic", format_args!("{label}: {}", item.summary), |json| {
            members.iter().for_each(|(key, it)| json.key(key).value(it));
            diagnostic::write(json.key("diagnostic"), item, &mut excerpts);
        });
        json.spill(out)?;
    }
    json.finish(out)
}

/// The planned changes alone, which is how the apply of a saved plan begins.
pub fn changes(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let mut json = Json::default();
    for planned in plan.changes.iter().filter(|change| !change.is_idle()) {
        let (addr, action) = (&planned.addr.instance, change_action(planned));
        let message = format_args!("{addr}: Plan to {action}");
        event(&mut json, "info", "planned_change", message, |json| change(json, planned));
        json.spill(out)?;
    }
    json.finish(out)
}

/// Drift, planned changes, their summary and what happens to the outputs.
pub fn plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let mut json = Json::default();
    for drift in &plan.drift {
        let (addr, action) = (&drift.addr.instance, change_action(drift));
        let message = format_args!("{addr}: Drift detected ({action})");
        event(&mut json, "info", "resource_drift", message, |json| change(json, drift));
        json.spill(out)?;
    }
    json.finish(out)?;
    changes(out, plan)?;
    let tally = Tally::planned(plan);
    summary(out, format_args!("Plan: {}", tally.proposal()), tally, "plan")?;
    if plan.outputs.is_empty() {
        return Ok(());
    }
    info(out, "outputs", format_args!("Outputs: {}", plan.outputs.len()), |json| {
        json.key("outputs").map(&plan.outputs, |json, output| {
            json.object(|json| {
                json.key("sensitive").bool(names::is_sensitive_output(output));
                json.key("action").string(action(output.action));
            });
        });
    })
}

/// The summary of an apply, from what [`Progress`](crate::Progress) counted.
pub fn applied(out: &mut dyn Write, plan: &Plan, done: Tally) -> io::Result<()> {
    let tally = done.with_bookkeeping(plan);
    let operation = if plan.mode == PlanMode::Destroy { "destroy" } else { "apply" };
    summary(out, tally.outcome(plan.mode), tally, operation)
}

/// The outputs after an apply. One with a secret anywhere in it has no value.
pub fn outputs(out: &mut dyn Write, outputs: &BTreeMap<Str, Value>) -> io::Result<()> {
    info(out, "outputs", format_args!("Outputs: {}", outputs.len()), |json| {
        json.key("outputs").map(outputs, |json, value| {
            json.object(|json| {
                let secret = is_secret(value.deep_marks());
                json.key("sensitive").bool(secret);
                json.key("type").ty(&value.ty());
                if !secret {
                    json.key("value").value(value);
                }
            });
        });
    })
}

fn summary(
    out: &mut dyn Write,
    message: impl Display,
    tally: Tally,
    operation: &str,
) -> io::Result<()> {
    info(out, "change_summary", message, |json| {
        json.key("changes").object(|json| {
            json.key("add").number(tally.add);
            json.key("change").number(tally.change);
            json.key("import").number(tally.import);
            json.key("remove").number(tally.remove);
            json.key("forget").number(tally.forget);
            json.key("operation").string(operation);
        });
    })
}

fn resource(json: &mut Json, addr: &ResourceInstance) {
    json.object(|json| {
        json.key("addr").display(addr);
        json.key("module").display(&addr.module);
        json.key("resource").display(format_args!("{}{}", addr.resource, addr.key));
        json.key("implied_provider").string(addr.resource.implied_provider());
        json.key("resource_type").string(addr.resource.type_name());
        json.key("resource_name").string(addr.resource.name());
        match addr.key {
            InstanceKey::None => json.key("resource_key").null(),
            _ => json.instance_key("resource_key", &addr.key),
        }
    });
}

fn action(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Forget => "remove",
        Action::DeleteThenCreate | Action::CreateThenDelete => "replace",
        single => names::actions(single)[0],
    }
}

fn change_action(change: &Change) -> &'static str {
    match change.action {
        Action::NoOp if change.previous.is_some() => "move",
        Action::NoOp if change.import.is_some() => "import",
        other => action(other),
    }
}

fn change(json: &mut Json, change: &Change) {
    json.key("change").object(|json| {
        resource(json.key("resource"), &change.addr.instance);
        if let Some(previous) = &change.previous {
            resource(json.key("previous_resource"), previous);
        }
        json.key("action").string(change_action(change));
        if let Some(reason) = change.reason {
            json.key("reason").string(match reason {
                Reason::ReplaceBecauseTainted => "tainted",
                Reason::ReplaceBecauseCannotUpdate => "cannot_update",
                Reason::ReplaceByRequest => "requested",
                Reason::ReplaceByTriggers => "replace_triggered_by",
                other => names::reason(other),
            });
        }
        let Some(import) = &change.import else { return };
        json.key("importing").object(|json| {
            if !is_secret(import.id.deep_marks()) {
                json.key(names::import_key(import)).value(&import.id);
            }
        });
        if let Some(generated) = &import.generated_config {
            json.key("generated_config").string(generated);
        }
    });
}

/// One step of the engine's work.
pub(crate) fn hook(json: &mut Json, addr: &ObjectAddr, line: Line<'_>) {
    let (activity, stage, id, elapsed) = match line {
        Line::Started(activity, id) => (activity, "start", id, None),
        Line::Continuing(activity, id, elapsed) => (activity, "progress", id, Some(elapsed)),
        Line::Finished(activity, id, elapsed) => (activity, "complete", id, Some(elapsed)),
        Line::Failed(activity, elapsed) => (activity, "errored", None, Some(elapsed)),
        Line::ProvisionerStarted(kind) => return provision(json, addr, line, kind, "start"),
        Line::ProvisionerOutput(kind, _) => return provision(json, addr, line, kind, "progress"),
        Line::ProvisionerFinished { kind, succeeded } => {
            let stage = if succeeded { "complete" } else { "errored" };
            return provision(json, addr, line, kind, stage);
        }
    };
    let (family, action) = match activity {
        Activity::Refresh if matches!(stage, "start" | "complete") => ("refresh", None),
        // The format has no events for these.
        Activity::Refresh | Activity::Import | Activity::Forget => return,
        Activity::Read => ("apply", Some("read")),
        Activity::Create => ("apply", Some("create")),
        Activity::Update => ("apply", Some("update")),
        Activity::Delete => ("apply", Some("delete")),
        Activity::Open => ("ephemeral_op", Some("open")),
        Activity::Renew => ("ephemeral_op", Some("renew")),
        Activity::Close => ("ephemeral_op", Some("close")),
    };
    hook_event(json, addr, line, [family, stage], |json| {
        if let Some(action) = action {
            json.key("action").string(action);
        }
        if let Some(id) = id.filter(|_| stage != "progress") {
            json.key("id_key").string(id.key);
            json.key("id_value").string(&id.value);
        }
        if let Some(elapsed) = elapsed.filter(|_| action.is_some()) {
            json.key("elapsed_seconds").number(elapsed.as_secs());
        }
    });
}

fn provision(json: &mut Json, addr: &ObjectAddr, line: Line<'_>, kind: &str, stage: &str) {
    hook_event(json, addr, line, ["provision", stage], |json| {
        json.key("provisioner").string(kind);
        if let Line::ProvisionerOutput(_, output) = line {
            json.key("output").string(output);
        }
    });
}

fn hook_event(
    json: &mut Json,
    addr: &ObjectAddr,
    line: Line<'_>,
    kind: [&str; 2],
    fields: impl FnOnce(&mut Json),
) {
    event(json, "info", &kind.join("_"), format_args!("{}: {line}", addr.instance), |json| {
        json.key("hook").object(|json| {
            resource(json.key("resource"), &addr.instance);
            fields(json);
        });
    });
}
