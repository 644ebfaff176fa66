//! Weighs a plan's approvals against the rules.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wardian_package::{Digest, PublicKey};

use crate::rules::{Book, When};
use crate::{Approval, Authority, Error, Rules, Signed};

/// How far ahead the clock of the machine that planned may be.
const SKEW: SignedDuration = SignedDuration::from_mins(15);

/// What the rules need to know of a saved plan.
#[derive(Clone, Copy)]
pub struct Proposal {
    pub digest: Digest,
    pub made: Timestamp,
    /// It deletes or replaces an object.
    pub deletes: bool,
    /// The key of whoever made it, if they had one.
    pub author: Option<PublicKey>,
}

#[derive(Debug, Default, Serialize)]
pub struct Assessment {
    /// Those that count: of this plan, by approvers, and not expired.
    pub approvals: Vec<Signature>,
    pub requirements: Vec<Requirement>,
    /// Why each other approval does not count.
    pub discounted: Vec<String>,
    /// Whose policies an emergency passes.
    pub emergency: Option<Authority>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    pub key: PublicKey,
    pub signed: Timestamp,
    pub expires: Timestamp,
    pub emergency: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Requirement {
    pub authority: Authority,
    /// What is asked for, and how much of it there is.
    pub text: String,
    pub is_met: bool,
    /// It is not met, and an emergency passes it.
    pub is_waived: bool,
}

impl Assessment {
    pub fn is_sufficient(&self) -> bool {
        self.requirements.iter().all(|it| it.is_met || it.is_waived)
    }

    /// One for each requirement, and for each approval that does not count.
    pub fn lines(&self) -> Vec<String> {
        let requirements = self.requirements.iter().map(Requirement::to_string);
        requirements.chain(self.discounted.iter().cloned()).collect()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let standing = match self {
            Self { is_met: true, .. } => "Met",
            Self { is_waived: true, .. } => "Passed in an emergency",
            _ => "Not met",
        };
        let file = match self.authority {
            Authority::Project => "wardian.toml",
            Authority::Ceiling => "the ceiling",
        };
        write!(f, "{standing}: {file} requires {}.", self.text)
    }
}

impl Rules {
    pub fn assess(
        &self,
        plan: Proposal,
        signed: Vec<Signed>,
        now: Timestamp,
    ) -> Result<Assessment, Error> {
        let mut assessment = Assessment::default();
        for Signed { approval, key, path } in signed {
            let Approval { plan: digest, signed, expires, emergency } = approval;
            let name = self.approver(&key).map(String::from);
            if digest != plan.digest {
                let name = name.unwrap_or_else(|| key.to_string());
                let text = format!("The plan has changed since {name} approved it.");
                assessment.discounted.push(text);
                continue;
            }
            let Some(name) = name else { return Err(Error::UnknownApprover { path, key }) };
            if emergency.is_some() && !self.is_for_emergencies(&key) {
                return Err(Error::NotForEmergencies { path, name });
            }
            if now >= expires {
                assessment.discounted.push(format!("The approval by {name} expired at {expires}."));
            } else {
                assessment.approvals.push(Signature { name, key, signed, expires, emergency });
            }
        }
        let declared_under = |book: &Book| {
            let mut declared = assessment.approvals.iter().filter(|it| it.emergency.is_some());
            declared.any(|signature| book.is_for_emergencies(&signature.key))
        };
        let current = self.books.iter().filter(|book| book.is_current && declared_under(book));
        assessment.emergency = current.map(|book| book.authority).max();
        for book in &self.books {
            let may_waive = declared_under(book) || assessment.emergency >= Some(book.authority);
            for (text, is_met) in book.demands(plan, &assessment.approvals, now) {
                let is_waived = may_waive && !is_met;
                let it = Requirement { authority: book.authority, text, is_met, is_waived };
                if !assessment.requirements.contains(&it) {
                    assessment.requirements.push(it);
                }
            }
        }
        Ok(assessment)
    }
}

impl Book {
    /// Each thing that it asks of this plan, and whether that is so.
    fn demands(&self, plan: Proposal, given: &[Signature], now: Timestamp) -> Vec<(String, bool)> {
        let mut demands = Vec::new();
        for rule in self.rules(plan.deletes) {
            let approving = self.people.within(rule.group.as_deref()).filter(|person| {
                given.iter().any(|it| it.emergency.is_none() && person.holds(&it.key))
            });
            let (barred, approving): (Vec<_>, Vec<_>) =
                approving.partition(|person| self.bars(person, plan.author));
            let names = Vec::from_iter(approving.iter().map(|person| person.name()));
            let (count, found) = (rule.count.get(), names.len());
            let text = format!(
                "{}{}{}, and has {}{}",
                wardian_text::counted(count, "approval"),
                rule.group.as_ref().map(|group| format!(" from {group}")).unwrap_or_default(),
                if rule.when == When::Deletions { " for deletions" } else { "" },
                if found == 0 { "none".into() } else { format!("{found} ({})", names.join(", ")) },
                String::from_iter(barred.iter().map(|it| format!("; {} made the plan", it.name()))),
            );
            demands.push((text, found >= count));
        }
        if let Some(hours) = self.terms.plan_hours {
            let allowed = -SKEW..=SignedDuration::from_hours(hours.get().into());
            let text =
                format!("a plan from the last {hours} hours, and this is from {}", plan.made);
            demands.push((text, allowed.contains(&now.duration_since(plan.made))));
        }
        demands
    }
}
