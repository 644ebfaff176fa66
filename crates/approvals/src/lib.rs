//! Who must approve a plan, who has, and the record of each apply.
//!
//! [`Rules`] are what `wardian.toml`, the ceiling and the plan itself ask for. An [`Approval`] is
//! signed, and kept beside the plan. [`Rules::assess`] weighs the one against the other. Anything
//! that cannot be understood is an [`Error`], never a pass. [`Gates`] adds the policies, and is
//! what a saved plan keeps.

mod approval;
mod assessment;
mod checkout;
mod gates;
pub mod history;
mod people;
mod rules;
mod saved;
#[cfg(test)]
mod tests;
mod waivers;

use std::path::PathBuf;

pub use approval::{Approval, Signed, directory};
pub use assessment::{Assessment, Proposal, Requirement, Signature};
pub use checkout::Checkout;
pub use gates::Gates;
pub use rules::{Authority, Rules};
pub use saved::PlanFile;
pub use waivers::Waivers;
use wardian_package::{PublicKey, SignatureError};
use wardian_syntax::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] wardian_grants::SettingsError),
    #[error("{}: {reason}.", path.display())]
    Unsatisfiable { path: PathBuf, reason: String },
    #[error("Cannot {verb} {}: {error}.", path.display())]
    Io { verb: &'static str, path: PathBuf, error: std::io::Error },
    #[error("{} has more than the limit of {} approvals.", .0.display(), approval::MAX_FILES)]
    TooMany(PathBuf),
    #[error("{} is damaged: it does not say when it was made. Plan again.", .0.display())]
    Undated(PathBuf),
    #[error("{} is not a valid approval: {error}. Remove it, or approve again.", path.display())]
    Invalid { path: PathBuf, error: Box<SignatureError> },
    #[error(
        "{} is signed by {key}, which is no approver's key. Remove it, or list the key under \
         [approvers].", path.display()
    )]
    UnknownApprover { path: PathBuf, key: PublicKey },
    #[error(
        "{} declares an emergency, and {name:?} is not in the emergency group. Remove it.",
        path.display()
    )]
    NotForEmergencies { path: PathBuf, name: String },
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::error("Cannot check the approvals", error.to_string())
    }
}
