//! Why a request got no response.

use std::fmt;

use wardian_grants::Refusal;

#[derive(Clone, Debug)]
pub enum Error {
    Refused(Refusal),
    /// The message holds no secret and no query.
    Failed(Fate, String),
}

/// What became of a request that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It was not sent, and trying again would not help.
    Unsendable,
    /// It was not sent, because no connection could be made.
    Unreachable,
    /// The connection broke. The server may have acted.
    Broken,
    /// The gate gave up on the answer. The server may have acted.
    Abandoned,
}

impl Fate {
    pub fn may_have_been_received(self) -> bool {
        matches!(self, Self::Broken | Self::Abandoned)
    }
}

impl Error {
    pub fn unsent(message: impl Into<String>) -> Self {
        Self::Failed(Fate::Unsendable, message.into())
    }

    pub(crate) fn abandoned(message: impl Into<String>) -> Self {
        Self::Failed(Fate::Abandoned, message.into())
    }

    pub(crate) fn may_have_been_received(&self) -> bool {
        matches!(self, Self::Failed(fate, _) if fate.may_have_been_received())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Failed(_, message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
