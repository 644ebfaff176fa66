//! A saved plan, opened for someone who is to judge it.

use std::path::Path;

use wardian_approvals::{Assessment, Gates, PlanFile};
use wardian_backends::directory;
use wardian_plan::{Action, Change, Plan, Reason};
use wardian_policy::Verdict;
use wardian_report::text;
use wardian_review::markdown::code;
use wardian_review::{Action as Kind, Comment, Planned};
use wardian_value::Str;

use super::PolicyOptions;
use crate::failure::{Failure, OrFail};
use crate::operation::saved;
use crate::options::Variables;
use crate::project::Project;
use crate::ui::Ui;

const CAUSES_SHOWN: usize = 5;

pub struct Review<'a> {
    ui: &'a Ui,
    pub file: PlanFile<'a>,
    pub plan: Plan,
    pub project: Project<'a>,
    pub gates: Gates,
    pub workspace: Str,
    /// Where the state is.
    pub backend: String,
}

impl<'a> Review<'a> {
    pub fn open(path: &'a Path, variables: &'a Variables, ui: &'a Ui) -> Result<Self, Failure> {
        let (saved, digest) = saved::read_digested(path, ui)?;
        let project = Project::restore(ui, &saved.configuration, variables)?;
        let gates = PolicyOptions::default().gates(Some(&saved), &project.providers)?;
        let file = PlanFile { path, digest };
        let backend =
            directory::Planned::read(&saved.backend.kind, &saved.backend.config)?.to_string();
        Ok(Self { ui, file, project, gates, backend, plan: saved.plan, workspace: saved.workspace })
    }

    pub fn verdict(&self) -> Result<Verdict, Failure> {
        if !self.gates.has_policies() || self.plan.errored {
            return Ok(Verdict::default());
        }
        super::verdict(&self.gates, &self.project, (&self.plan, &self.workspace.parse()?), self.ui)
    }

    pub fn assessment(&self) -> Result<Assessment, Failure> {
        Ok(self.gates.assess(self.file, &self.plan)?)
    }

    pub fn markdown(&self) -> Result<String, Failure> {
        let plan = &self.plan;
        let schemas = self.project.providers.all_schemas(&plan.prior_state)?;
        let shown = Vec::from_iter(plan.changes.iter().filter(|change| !change.is_idle()));
        let diff = |index: usize| {
            let mut text = Vec::new();
            match text::planned_change(&mut text, plan, shown[index], &schemas) {
                Ok(()) => String::from_utf8_lossy(&text).into_owned(),
                Err(error) => error.to_string(),
            }
        };
        let mut outputs = Vec::new();
        text::planned_outputs(&mut outputs, plan)?;
        let root = self.gates.checkout().root;
        let comment = Comment {
            subject: match self.workspace.as_str() {
                "default" => root,
                workspace => format!("{root} ({workspace})"),
            },
            digest: self.file.digest.to_string(),
            is_incomplete: plan.errored,
            changes: &Vec::from_iter(shown.iter().map(|change| planned(change))),
            diff: &diff,
            outputs: String::from_utf8_lossy(&outputs).trim().to_owned(),
            drifted: plan.drift.iter().map(|change| change.addr.to_string()).collect(),
            verdict: serde_json::from_value(serde_json::json!(self.verdict()?))
                .or_fail("Cannot show the policy result")?,
            approvals: self.assessment()?.lines(),
        };
        Ok(comment.render())
    }
}

fn planned(change: &Change) -> Planned {
    let action = match change.action {
        Action::DeleteThenCreate | Action::CreateThenDelete => Kind::Replace,
        Action::Delete => Kind::Delete,
        Action::Update => Kind::Update,
        Action::Create => Kind::Create,
        Action::Forget => Kind::Forget,
        Action::Read => Kind::Read,
        Action::NoOp if change.import.is_some() => Kind::Import,
        Action::NoOp => Kind::Move,
    };
    Planned { action, address: change.addr.to_string(), cause: cause(change) }
}

fn cause(change: &Change) -> Option<String> {
    // The rest of a path may be a key inside a sensitive value.
    let names = change.replace_paths.iter().filter_map(|path| path.0.first()?.name());
    let mut names = Vec::from_iter(names.map(code));
    names.dedup();
    if !names.is_empty() {
        let more = if names.len() > CAUSES_SHOWN { " and more" } else { "" };
        names.truncate(CAUSES_SHOWN);
        return Some(format!("forced by {}{more}", names.join(", ")));
    }
    let cause = match change.reason? {
        Reason::ReplaceBecauseTainted => "it is tainted",
        Reason::ReplaceByRequest => "requested with `-replace`",
        Reason::ReplaceByTriggers => "forced by `replace_triggered_by`",
        _ if change.action == Action::Delete => "it is no longer in the configuration",
        _ => return None,
    };
    Some(cause.into())
}
