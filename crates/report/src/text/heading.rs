//! The lines that say what happens to an object, and why.

use std::fmt;

use wardian_addr::{InstanceKey, Resource};
use wardian_plan::{Action, Activity, Change, Import, Reason};
use wardian_state::ObjectAddr;

use super::page::{Ink, Page};
use crate::is_secret;
use crate::progress::Line;

pub(crate) fn progress(page: &mut Page, addr: &ObjectAddr, line: Line<'_>) {
    match line {
        // A failure is followed by its diagnostic, and the others by the next step.
        Line::Failed(..) | Line::Finished(Activity::Refresh, ..) => return,
        Line::ProvisionerFinished { .. } => return,
        Line::ProvisionerOutput(..) => page.show(format_args!("{addr} {line}")),
        _ => page.inked(Ink::Bold, |page| page.show(format_args!("{addr}: {line}"))),
    }
    page.push("\n");
}

/// Such as `resource "type" "name" `.
pub(super) fn declaration(page: &mut Page, resource: &Resource) {
    page.push(resource.mode().keyword());
    for label in [resource.type_name(), resource.name()] {
        page.push(" ");
        page.quoted(label);
    }
    page.push(" ");
}

/// Three columns wide.
pub(super) fn symbol(page: &mut Page, action: Action) {
    let parts: &[(Ink, &str)] = match action {
        Action::NoOp => return page.push("   "),
        Action::Create => &[(Ink::Green, "  +")],
        Action::Read => &[(Ink::Cyan, " <=")],
        Action::Update => &[(Ink::Yellow, "  ~")],
        Action::Delete => &[(Ink::Red, "  -")],
        Action::Forget => &[(Ink::Red, "  .")],
        Action::DeleteThenCreate => &[(Ink::Red, "-"), (Ink::Faint, "/"), (Ink::Green, "+")],
        Action::CreateThenDelete => &[(Ink::Green, "+"), (Ink::Faint, "/"), (Ink::Red, "-")],
    };
    for &(ink, text) in parts {
        page.paint(ink, text);
    }
}

pub(super) fn planned(page: &mut Page, change: &Change) {
    let (before, stressed, after) = match (change.action, change.reason) {
        (Action::NoOp, _) if change.previous.is_some() => return moved(page, change),
        (Action::NoOp, _) => (" will be imported", "", ""),
        (Action::Create, _) => (" will be created", "", ""),
        (Action::Read, _) => (" will be read during apply", "", ""),
        (Action::Update, _) => (" will be updated in-place", "", ""),
        (Action::Delete, _) => (" will be ", "destroyed", ""),
        (Action::Forget, _) => {
            (" will be removed from the state but will not be destroyed", "", "")
        }
        (_, Some(Reason::ReplaceBecauseTainted)) => (" is tainted, so must be ", "replaced", ""),
        (_, Some(Reason::ReplaceByRequest)) => (" will be ", "replaced", ", as requested"),
        (_, Some(Reason::ReplaceByTriggers)) => {
            (" will be ", "replaced", " due to changes in replace_triggered_by")
        }
        _ => (" must be ", "replaced", ""),
    };
    subject(page, &change.addr);
    page.push(before);
    if !stressed.is_empty() {
        page.paint(Ink::BoldRed, stressed);
    }
    page.push(after);
    page.push("\n");
    if change.addr.deposed.is_some() {
        note(page, "left over from a partially-failed replacement of this instance");
    } else if let Some(reason) = change.reason.filter(|_| change.action != Action::Forget) {
        because(page, change, reason);
    }
    moved_from(page, change);
    if let Some(import) = &change.import {
        imported(page, import, change.action);
    }
}

pub(super) fn drifted(page: &mut Page, change: &Change) {
    if change.action == Action::NoOp {
        return moved(page, change);
    }
    subject(page, &change.addr);
    page.push(if change.action == Action::Delete {
        " has been deleted\n"
    } else {
        " has changed\n"
    });
    moved_from(page, change);
}

fn subject(page: &mut Page, name: impl fmt::Display) {
    page.inked(Ink::Bold, |page| {
        page.push("  # ");
        page.show(name);
    });
}

fn note(page: &mut Page, text: impl fmt::Display) {
    page.show(format_args!("  # ({text})\n"));
}

fn moved(page: &mut Page, change: &Change) {
    subject(page, change.previous.as_deref().unwrap_or(&change.addr.instance));
    page.push(" has moved to ");
    page.inked(Ink::Bold, |page| page.show(&change.addr));
    page.push("\n");
}

fn moved_from(page: &mut Page, change: &Change) {
    if let Some(previous) = &change.previous {
        note(page, format_args!("moved from {previous}"));
    }
}

fn imported(page: &mut Page, import: &Import, action: Action) {
    if action != Action::NoOp {
        match import.id.as_str() {
            _ if is_secret(import.id.deep_marks()) => note(page, "imported from a sensitive ID"),
            Some(id) => note(page, format_args!("imported from {id:?}")),
            None => note(page, "imported by its identity"),
        }
    }
    if import.generated_config.is_some() {
        note(page, "config will be generated");
    }
    if action.is_replace() {
        page.push("  # ");
        page.paint(Ink::Yellow, "Warning: this will destroy the imported resource");
        page.push("\n");
    }
}

fn because(page: &mut Page, change: &Change, reason: Reason) {
    let instance = &change.addr.instance;
    let (resource, module, key) = (&instance.resource, &instance.module, &instance.key);
    let text = match reason {
        Reason::ReadBecauseConfigUnknown => format_args!("config refers to values not yet known"),
        Reason::ReadBecauseDependencyPending => {
            format_args!("depends on a resource or a module with changes pending")
        }
        Reason::ReadBecauseCheckNested => {
            format_args!("config will be reloaded to verify a check block")
        }
        Reason::DeleteBecauseNoResourceConfig => {
            return note(page, format_args!("because {resource} is not in configuration"));
        }
        Reason::DeleteBecauseNoModule => {
            return note(page, format_args!("because {module} is not in configuration"));
        }
        Reason::DeleteBecauseNoMoveTarget => {
            let from = change.previous.as_deref().unwrap_or(instance);
            let text = format_args!("was moved to {instance}, which is not in configuration");
            return note(page, format_args!("because {from} {text}"));
        }
        Reason::DeleteBecauseWrongRepetition => match key {
            InstanceKey::None => format_args!("because resource uses count or for_each"),
            InstanceKey::Index(_) => format_args!("because resource does not use count"),
            InstanceKey::Key(_) => format_args!("because resource does not use for_each"),
        },
        Reason::DeleteBecauseCountIndex => {
            return note(page, format_args!("because index {key} is out of range for count"));
        }
        Reason::DeleteBecauseEachKey => {
            return note(page, format_args!("because key {key} is not in for_each map"));
        }
        Reason::DeleteBecauseEnabledFalse => format_args!("because enabled is false"),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers => return,
    };
    note(page, text);
}
