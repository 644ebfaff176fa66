//! A plan as a comment on a pull request: the risks in the open, and the rest folded away.

use std::collections::BTreeMap;

use crate::markdown::{BODY_BYTES, block, code, fitted};
use crate::{Planned, Standing, Verdict, totals};

/// For each list of risks, so that a long one leaves room for the next.
const RISK_BYTES: usize = BODY_BYTES / 4;
const APPROVAL_BYTES: usize = 3000;
/// For the heading of a folded section and its note of what did not fit.
const FOLD_BYTES: usize = 200;

pub struct Comment<'a> {
    /// Which root and workspace the plan is for.
    pub subject: String,
    pub digest: String,
    /// Planning failed part of the way.
    pub is_incomplete: bool,
    pub changes: &'a [Planned],
    /// The diff of the change at an index. It is asked only for those that may fit.
    pub diff: &'a dyn Fn(usize) -> String,
    /// The diff of the outputs, if any changes.
    pub outputs: String,
    /// The objects that have changed outside.
    pub drifted: Vec<String>,
    pub verdict: Verdict,
    /// How the plan stands with each rule about approvals.
    pub approvals: Vec<String>,
}

struct Fold<'a> {
    title: String,
    pieces: Box<dyn ExactSizeIterator<Item = String> + 'a>,
}

impl Comment<'_> {
    pub fn render(&self) -> String {
        let mut text = self.heading();
        let denied = self.findings(|standing| standing == Standing::Denied);
        let mut destroyed = Vec::from_iter(self.changes.iter().filter(|it| it.action.destroys()));
        destroyed.sort_by_key(|change| change.action);
        for (title, lines, bytes) in [
            ("Denied by policy", denied, RISK_BYTES),
            (
                "Deletions and replacements",
                bullets(destroyed.iter().map(|it| it.line())),
                RISK_BYTES,
            ),
            ("Approvals", bullets(self.approvals.iter().map(code)), APPROVAL_BYTES),
        ] {
            if !lines.is_empty() {
                text += &format!("#### {title}\n\n{}\n", fitted(lines.into_iter(), bytes));
            }
        }
        let footer = format!("Plan {}\n", code(&self.digest));
        let folds = self.folds();
        for (left, Fold { title, pieces }) in (1..=folds.len()).rev().zip(folds) {
            let room = BODY_BYTES.saturating_sub(text.len() + footer.len() + left * FOLD_BYTES);
            let inside = fitted(pieces, if left == 1 { room } else { room / 2 });
            text += &format!("<details><summary>{title}</summary>\n\n{inside}\n</details>\n\n");
        }
        text + &footer
    }

    fn heading(&self) -> String {
        let total = match self.changes {
            [] if !self.outputs.is_empty() => "only outputs change".into(),
            changes => totals(changes),
        };
        let total = match self.is_incomplete {
            true => "**planning failed, so this is incomplete and cannot be applied**".into(),
            false => total,
        };
        let mut text = format!("### Plan for {}: {total}\n\n", code(&self.subject));
        if self.verdict.rules > 0 {
            text += &format!("Policies: {}\n\n", self.verdict.line());
        }
        text
    }

    fn findings(&self, wanted: impl Fn(Standing) -> bool) -> Vec<String> {
        bullets(self.verdict.findings.iter().filter(|it| wanted(it.standing)).map(|it| it.line()))
    }

    fn folds(&self) -> Vec<Fold<'_>> {
        let listed = |title: &str, pieces: Vec<String>| Fold {
            title: format!("{title} ({})", pieces.len()),
            pieces: Box::new(pieces.into_iter()),
        };
        let mut folds = vec![
            listed("Policy warnings and exceptions", self.findings(|it| it != Standing::Denied)),
            listed("Changed outside", bullets(self.drifted.iter().map(code))),
        ];
        let mut by_action = BTreeMap::<_, Vec<_>>::new();
        for (index, change) in self.changes.iter().enumerate() {
            by_action.entry(change.action).or_default().push(index);
        }
        folds.extend(by_action.into_iter().map(|(action, indices)| Fold {
            title: format!("To {} ({})", action.verb(), indices.len()),
            pieces: Box::new(indices.into_iter().map(|index| block(&(self.diff)(index)))),
        }));
        let outputs = (!self.outputs.is_empty()).then(|| block(&self.outputs));
        folds.push(Fold { title: "Outputs".into(), pieces: Box::new(outputs.into_iter()) });
        folds.retain(|fold| fold.pieces.len() > 0);
        folds
    }
}

fn bullets(lines: impl Iterator<Item = String>) -> Vec<String> {
    lines.map(|line| format!("- {line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Action;

    #[test]
    fn a_huge_plan_fits_and_keeps_its_risks() {
        let long = "@é#1\n".repeat(3000);
        let actions = [Action::Create, Action::Update, Action::Delete].into_iter().cycle();
        let planned = |action| Planned { action, address: long.clone(), cause: None };
        let changes = Vec::from_iter(actions.take(300).map(planned));
        let comment = Comment {
            subject: long.clone(),
            digest: "sha256:0".into(),
            is_incomplete: false,
            changes: &changes,
            diff: &|_| long.clone(),
            outputs: long.clone(),
            drifted: vec![long.clone(); 100],
            verdict: Verdict::default(),
            approvals: vec![long.clone(); 100],
        };
        let text = comment.render();
        assert!(text.len() <= BODY_BYTES, "{}", text.len());
        assert!(text.find("**delete**").unwrap() < text.find("<details>").unwrap());
        assert!(text.contains("100 to delete") && text.contains("more did not fit"));
        assert_eq!(text.matches("</details>").count(), 5);
    }
}
