//! What lets a plan through a gate that it does not pass: an emergency, or `--override-policy`.

use wardian_policy::{Author, Finding, Level, PolicySet, Standing, Verdict};

use crate::history::Override;
use crate::{Assessment, Authority, Gates, Signature};

pub struct Waivers {
    /// An emergency passes every denial that the override does not.
    pub passes_policy: bool,
    /// Those that the plan needs, for the record.
    pub used: Vec<Override>,
}

impl Waivers {
    /// `verdict` is that of these gates, and `reason` is that of `--override-policy`.
    pub fn of(
        assessment: &Assessment,
        (verdict, Gates { sets, .. }): (&Verdict, &Gates),
        reason: Option<&str>,
    ) -> Self {
        let is_overridden = |it: &Finding| reason.is_some() && it.level == Level::Overridable;
        let standing = verdict.with(Standing::Denied).filter(|finding| !is_overridden(finding));
        let needed = standing.map(|finding| authority(finding, sets)).max();
        let passes_policy = needed.is_some() && needed <= assessment.emergency;
        let passes_approvals = assessment.requirements.iter().any(|it| it.is_waived);

        let gates = [("policy", passes_policy), ("approvals", passes_approvals)];
        let passed = gates.into_iter().filter(|(_, is_passed)| *is_passed);
        let mut used = Vec::from_iter(passed.flat_map(|(gate, _)| {
            assessment.approvals.iter().filter_map(|Signature { name, emergency, .. }| {
                Some(Override {
                    gate: gate.into(),
                    reason: emergency.clone()?,
                    by: Some(name.clone()),
                })
            })
        }));
        if let Some(reason) = reason.filter(|_| verdict.with(Standing::Denied).any(is_overridden)) {
            used.push(Override { gate: "policy".into(), reason: reason.into(), by: None });
        }
        Self { passes_policy, used }
    }
}

/// Whose gate a finding is from. Two sets may have one name, and then the ceiling's decides.
fn authority(finding: &Finding, sets: &[PolicySet]) -> Authority {
    match sets.iter().any(|set| set.name == finding.set && set.terms.author == Author::Operator) {
        true => Authority::Ceiling,
        false => Authority::Project,
    }
}
