//! Plans each root with a bump applied, and sums the plans up for its pull request.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;
use wardian_forge::TOKEN_VARIABLES;
use wardian_review::markdown::{code, list};
use wardian_review::{Action, Planned, Verdict, totals};
use wardian_syntax::Diagnostic;

use crate::Root;
use crate::description::Section;

/// In one request, whatever the number of roots.
const CHANGES_SHOWN: usize = 50;
const ROOTS_SHOWN: usize = 50;
const LOCAL_STATE: &str = "terraform.tfstate";
/// For all roots together.
const FINDINGS_SHOWN: usize = 20;

/// Runs `wardian` in a checkout, without the forge's token.
pub struct Rehearsal {
    pub program: PathBuf,
    /// Set for each run, such as paths made absolute.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Rehearsal {
    /// Everything that running the bumped roots adds to a body. `working` is the user's own tree.
    pub(crate) fn sections(
        &self,
        (checkout, working): (&Path, &Path),
        roots: &[&Root],
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Section> {
        let (mut changes, mut sums, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
        for Root { dir: root, config, .. } in roots {
            // A local state is not committed, and without it everything would look new.
            let has_backend = config.as_ref().is_some_and(|it| it.module.backend.is_some());
            let state = Some(working.join(root).join(LOCAL_STATE))
                .filter(|it| !has_backend && it.is_file());
            let name = code(root.display());
            let (rank, total) = match self.plan(&checkout.join(root), state.as_deref()) {
                Ok(events) => {
                    verdicts.extend(verdict(&events).map(|verdict| (name.clone(), verdict)));
                    let own = Vec::from_iter(events.iter().filter_map(planned));
                    let gravest = own.iter().map(|it| it.action).min();
                    let summed = (Some((gravest.is_none(), gravest)), totals(&own));
                    changes.extend(own.into_iter().map(|it| (it.action, name.clone(), it.line())));
                    summed
                }
                Err(Diagnostic { summary, detail, .. }) => {
                    let said = format!("{}: {summary}\n\n{detail}", root.display());
                    problems.push(Diagnostic::error("Cannot plan a bump", said));
                    (None, format!("**the plan failed**: {}", code(summary)))
                }
            };
            sums.push((rank, format!("{name}: {total}")));
        }
        changes.sort();
        sums.sort();
        let sums = list(sums.into_iter().map(|(_, line)| line), ROOTS_SHOWN);
        let changes = changes.iter().map(|(_, root, line)| format!("{line} in {root}"));
        let plan =
            Section { title: "Plan".into(), text: gravest_first(sums, changes, CHANGES_SHOWN) };
        vec![policy_section(verdicts), plan]
    }

    fn plan(&self, root: &Path, state: Option<&Path>) -> Result<Vec<Value>, Diagnostic> {
        self.run(root, &["init", "--locked", "-input=false", "-no-color"].map(OsStr::new))?;
        let mut args = ["plan", "-json", "-input=false", "-lock=false"].map(OsStr::new).to_vec();
        if let Some(state) = state {
            args.extend([OsStr::new("-state"), state.as_os_str()]);
        }
        self.run(root, &args)
    }

    fn run(&self, root: &Path, args: &[&OsStr]) -> Result<Vec<Value>, Diagnostic> {
        let mut command = Command::new(&self.program);
        command.current_dir(root).args(args).stdin(Stdio::null()).env_remove("TF_DATA_DIR");
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        for name in holding_tokens() {
            command.env_remove(name);
        }
        let unstarted = |error| Diagnostic::error("Cannot start wardian", format!("{error}."));
        let output = command.output().map_err(unstarted)?;
        let lines = output.stdout.split(|byte| *byte == b'\n');
        let events: Vec<Value> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        // A plan that a policy denies is whole, though the command fails.
        if output.status.success() || verdict(&events).is_some_and(|it| it.denies()) {
            return Ok(events);
        }
        let mut diagnostics = events.iter().map(|event| &event["diagnostic"]);
        Err(match diagnostics.find(|it| it["severity"] == "error") {
            Some(error) => Diagnostic::error(text(&error["summary"]), text(&error["detail"])),
            None => Diagnostic::error(
                format!("wardian {} failed", args[0].display()),
                String::from_utf8_lossy(&output.stderr),
            ),
        })
    }
}

/// The variables that are for a forge's token, and any other that has one inside it.
fn holding_tokens() -> impl Iterator<Item = OsString> {
    let tokens = TOKEN_VARIABLES.iter().filter_map(|name| env::var(name).ok());
    let tokens: Vec<String> = tokens.filter(|token| !token.trim().is_empty()).collect();
    env::vars_os().filter_map(move |(name, value)| {
        tokens.iter().any(|token| value.to_string_lossy().contains(token.trim())).then_some(name)
    })
}

/// Only addresses and actions are kept, since values may be secret.
fn planned(event: &Value) -> Option<Planned> {
    let change = (event["type"] == "planned_change").then_some(&event["change"])?;
    let action = Action::deserialize(&change["action"]).ok().filter(|it| *it != Action::Read)?;
    Some(Planned { action, address: text(&change["resource"]["addr"]), cause: None })
}

fn verdict(events: &[Value]) -> Option<Verdict> {
    Verdict::deserialize(&events.iter().find(|event| event["type"] == "policy")?["policy"]).ok()
}

fn policy_section(mut verdicts: Vec<(String, Verdict)>) -> Section {
    verdicts.sort_by_key(|(_, verdict)| !verdict.denies());
    let sums = verdicts.iter().map(|(root, verdict)| format!("{root}: {}", verdict.line()));
    let mut findings = Vec::new();
    for (root, verdict) in &verdicts {
        findings.extend(verdict.findings.iter().map(|finding| (finding, root)));
    }
    findings.sort_by_key(|(finding, _)| finding.standing);
    let findings = findings.iter().map(|(finding, root)| format!("{} in {root}", finding.line()));
    let text = gravest_first(list(sums, ROOTS_SHOWN), findings, FINDINGS_SHOWN);
    Section { title: "Policies".into(), text }
}

fn gravest_first(sums: String, lines: impl Iterator<Item = String>, limit: usize) -> String {
    match list(lines, limit) {
        lines if lines.is_empty() => sums,
        lines => format!("{sums}\nThe gravest first:\n\n{lines}"),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
