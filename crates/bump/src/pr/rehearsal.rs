//! Plans each root with a bump applied, and sums the plans up for its pull request.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use wardian_forge::TOKEN_VARIABLES;
use wardian_syntax::Diagnostic;

use crate::Root;
use crate::description::Section;
use crate::markdown::{code, list};

/// In one request, whatever the number of roots.
const CHANGES_SHOWN: usize = 50;
const ROOTS_SHOWN: usize = 50;
const LOCAL_STATE: &str = "terraform.tfstate";
/// The gravest first. Any other action comes after these.
const ACTIONS: [&str; 4] = ["replace", "delete", "update", "create"];
const DESTRUCTIVE: usize = 2;

/// Runs `wardian` in a checkout, without the forge's token.
pub struct Rehearsal {
    pub program: PathBuf,
    /// Set for each run, such as paths made absolute.
    pub variables: Vec<(&'static str, OsString)>,
}

/// Only addresses and actions are kept, since values may be secret.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Planned {
    rank: usize,
    root: String,
    action: String,
    address: String,
}

impl Rehearsal {
    /// Everything that running the bumped roots adds to a body. `working` is the user's own tree.
    pub(crate) fn sections(
        &self,
        (checkout, working): (&Path, &Path),
        roots: &[&Root],
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Section> {
        let (mut changes, mut totals) = (Vec::new(), Vec::new());
        for Root { dir: root, config, .. } in roots {
            // A local state is not committed, and without it everything would look new.
            let has_backend = config.as_ref().is_some_and(|it| it.module.backend.is_some());
            let state = Some(working.join(root).join(LOCAL_STATE))
                .filter(|it| !has_backend && it.is_file());
            let (rank, total) = match self.plan(&checkout.join(root), state.as_deref()) {
                Ok(events) => {
                    let own = Vec::from_iter(events.iter().filter_map(|it| Planned::of(root, it)));
                    let summed = (own.iter().map(|it| it.rank + 1).min(), total(&own));
                    changes.extend(own);
                    summed
                }
                Err(Diagnostic { summary, detail, .. }) => {
                    let said = format!("{}: {summary}\n\n{detail}", root.display());
                    problems.push(Diagnostic::error("Cannot plan a bump", said));
                    (Some(0), format!("**the plan failed**: {}", code(summary)))
                }
            };
            totals.push((rank.unwrap_or(usize::MAX), format!("{}: {total}", code(root.display()))));
        }
        changes.sort();
        totals.sort();
        let totals = list(totals.into_iter().map(|(_, line)| line), ROOTS_SHOWN);
        let changes = list(changes.iter().map(Planned::line), CHANGES_SHOWN);
        let between = if changes.is_empty() { "" } else { "\nThe gravest first:\n\n" };
        vec![Section { title: "Plan".into(), text: [&totals, between, &changes].concat() }]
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
        if output.status.success() {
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

impl Planned {
    fn of(root: &Path, event: &Value) -> Option<Self> {
        let change = (event["type"] == "planned_change").then_some(&event["change"])?;
        let action =
            change["action"].as_str().filter(|action| !["noop", "read"].contains(action))?;
        Some(Self {
            rank: ACTIONS.iter().position(|known| *known == action).unwrap_or(ACTIONS.len()),
            root: root.display().to_string(),
            action: action.to_owned(),
            address: text(&change["resource"]["addr"]),
        })
    }

    fn line(&self) -> String {
        let Self { rank, root, action, address } = self;
        let stress = if *rank < DESTRUCTIVE { "**" } else { "" };
        format!("{stress}{action}{stress} {} in {}", code(address), code(root))
    }
}

fn total(changes: &[Planned]) -> String {
    let mut counts = BTreeMap::new();
    for change in changes {
        *counts.entry((change.rank, &change.action)).or_insert(0) += 1;
    }
    let counts = Vec::from_iter(counts.iter().map(|((_, action), n)| format!("{n} to {action}")));
    if counts.is_empty() { "no changes".to_owned() } else { counts.join(", ") }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
