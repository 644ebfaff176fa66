//! A plan's changes and its policy findings, as one line of Markdown each.

use std::collections::BTreeMap;

use serde::Deserialize;
use wardian_text::counted;

use crate::markdown::code;

/// The gravest first, with the names that `plan -json` gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Replace,
    Delete,
    Update,
    Create,
    #[serde(alias = "remove")]
    Forget,
    Import,
    Move,
    Read,
}

impl Action {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Update => "update",
            Self::Create => "create",
            Self::Forget => "forget",
            Self::Import => "import",
            Self::Move => "move",
            Self::Read => "read",
        }
    }

    pub(crate) fn destroys(self) -> bool {
        self <= Self::Delete
    }
}

pub struct Planned {
    pub action: Action,
    pub address: String,
    /// Markdown that says why.
    pub cause: Option<String>,
}

impl Planned {
    pub fn line(&self) -> String {
        let stress = if self.action.destroys() { "**" } else { "" };
        let cause = self.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        format!("{stress}{}{stress} {}{cause}", self.action.verb(), code(&self.address))
    }
}

/// Such as "1 to replace, 2 to create".
pub fn totals(changes: &[Planned]) -> String {
    let mut counts = BTreeMap::new();
    for change in changes {
        *counts.entry(change.action).or_insert(0) += 1;
    }
    let counts =
        Vec::from_iter(counts.iter().map(|(action, n)| format!("{n} to {}", action.verb())));
    if counts.is_empty() { "no changes".to_owned() } else { counts.join(", ") }
}

/// What a reviewer needs of the JSON that `wardian policy check` prints.
#[derive(Default, Deserialize)]
pub struct Verdict {
    pub rules: usize,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub standing: Standing,
    rule: String,
    level: String,
    message: String,
    exceptions: Vec<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    ticket: String,
    expires: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Denied,
    Warned,
    Excused,
}

impl Verdict {
    fn count(&self, standing: Standing) -> usize {
        self.findings.iter().filter(|finding| finding.standing == standing).count()
    }

    pub fn denies(&self) -> bool {
        self.count(Standing::Denied) > 0
    }

    pub fn line(&self) -> String {
        let [denied, warned, excused] =
            [Standing::Denied, Standing::Warned, Standing::Excused].map(|it| self.count(it));
        let outcome = if denied > 0 { format!("**{denied} denied**") } else { "passed".into() };
        format!("{outcome} ({}, {warned} warned, {excused} excused)", counted(self.rules, "rule"))
    }
}

impl Finding {
    pub fn line(&self) -> String {
        let Self { standing, rule, level, message, exceptions } = self;
        let (rule, message) = (code(rule), code(message));
        let exception = exceptions.first().map(|Exception { ticket, expires }| {
            format!(" (exception {}, until {})", code(ticket), code(expires))
        });
        let exception = exception.unwrap_or_default();
        match standing {
            Standing::Denied => {
                format!("**denied** by {rule}, {}: {message}{exception}", code(level))
            }
            Standing::Warned => format!("warning from {rule}: {message}{exception}"),
            Standing::Excused => format!("excused from {rule}: {message}{exception}"),
        }
    }
}
