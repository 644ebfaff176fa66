//! Holds a plan to the rules about approvals, and closes the ways around them.

use std::path::Path;

use wardian_approvals::{Assessment, Rules};
use wardian_report::text::printable;
use wardian_syntax::Diagnostic;
use wardian_text::indented;

use crate::failure::Failure;
use crate::project;
use crate::ui::Ui;

pub const ASK_THE_OPERATOR: &str = "The ceiling's operator can run it without that ceiling.";

pub fn show(assessment: &Assessment, ui: &Ui) {
    if !assessment.requirements.is_empty() {
        ui.say(format_args!("\nApprovals:\n{}", describe(assessment)));
    }
}

fn describe(assessment: &Assessment) -> String {
    indented(assessment.lines().iter().map(|line| printable(line)))
}

pub fn enforce(assessment: &Assessment, path: &Path) -> Result<(), Failure> {
    if assessment.is_sufficient() {
        return Ok(());
    }
    let detail = format!(
        "{}\n\nEach approver runs `wardian approve {}`, which adds a file to {}. A plan that is too \
         old must be made again.",
        describe(assessment),
        path.display(),
        wardian_approvals::directory(path).display()
    );
    Err(Failure::new("The plan lacks approvals", detail))
}

/// For a plan that has no file, and so can have no approval.
pub fn refuse_unsaved(rules: &Rules, deletes: bool) -> Result<(), Failure> {
    if !rules.apply_to(deletes) {
        return Ok(());
    }
    let detail = "Only a saved plan can be approved. Run `wardian plan -out=FILE`, with -destroy or \
                  -refresh-only if you mean those, then `wardian approve FILE` and \
                  `wardian apply FILE`.";
    Err(Failure::new("Approvals are required", detail))
}

/// For a command that changes the state or real objects without a plan.
pub fn refuse_unplanned(ui: &Ui, command: &str, advice: &str) -> Result<(), Failure> {
    if project::ceiling(ui)?.is_none()
        || !Rules::default().and(&project::settings(ui)?).map_err(Diagnostic::from)?.are_imposed()
    {
        return Ok(());
    }
    let detail = format!("`wardian {command}` has no plan that anyone could approve. {advice}");
    Err(Failure::new("The ceiling requires approvals", detail))
}
