//! The rules, put to a saved plan.

use std::path::Path;

use jiff::Timestamp;
use wardian_package::{Digest, PublicKey};
use wardian_plan::Plan;

use crate::assessment::Proposal;
use crate::{Assessment, Error, Rules, Signed};

/// Where a saved plan was read from, and the digest of the bytes that were read.
#[derive(Clone, Copy)]
pub struct PlanFile<'a> {
    pub path: &'a Path,
    pub digest: Digest,
}

impl Rules {
    /// Weighs the approvals beside the plan's file.
    pub fn assess_saved(
        &self,
        file: PlanFile<'_>,
        plan: &Plan,
        author: Option<PublicKey>,
    ) -> Result<Assessment, Error> {
        if self.is_idle(plan) {
            return Ok(Assessment::default());
        }
        let made = plan.timestamp.parse().map_err(|_| Error::Undated(file.path.into()))?;
        let proposal = Proposal { digest: file.digest, made, deletes: plan.deletes(), author };
        self.assess(proposal, Signed::beside(file.path)?, Timestamp::now())
    }

    /// A plan without changes needs no approval. Its apply must then store nothing, since nobody
    /// has vouched for the state inside it.
    pub fn is_idle(&self, plan: &Plan) -> bool {
        self.apply_to(false) && !plan.has_changes()
    }
}
