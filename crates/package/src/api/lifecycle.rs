//! What a publisher can say of a version after publishing it. None of it is signed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Each mark is set and lifted by itself, so lifting a revocation leaves a yank in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Installs, with a warning.
    Deprecated,
    /// Installs only from a lock.
    Yanked,
    /// Installs only when allowed by name.
    Revoked,
}

impl Mark {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deprecated => "deprecated",
            Self::Yanked => "yanked",
            Self::Revoked => "revoked",
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What consumers are told about a mark.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub reason: String,
    /// What to use instead, such as an address or a version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// The last day of support, as `YYYY-MM-DD`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        if let Some(replacement) = &self.replacement {
            write!(f, " (replacement: {replacement})")?;
        }
        if let Some(date) = &self.date {
            write!(f, " (support ends: {date})")?;
        }
        Ok(())
    }
}

/// The marks that a version has. Most have none, so the notices are boxed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifecycle {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<Box<Notice>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yanked: Option<Box<Notice>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Box<Notice>>,
}

impl Lifecycle {
    pub fn is_empty(&self) -> bool {
        self.marks().next().is_none()
    }

    /// The gravest first.
    pub fn marks(&self) -> impl Iterator<Item = (Mark, &Notice)> {
        let all = [
            (Mark::Revoked, &self.revoked),
            (Mark::Yanked, &self.yanked),
            (Mark::Deprecated, &self.deprecated),
        ];
        all.into_iter().filter_map(|(mark, notice)| Some((mark, notice.as_deref()?)))
    }

    /// The mark that keeps the version out of new resolutions, if there is one.
    pub fn withdrawal(&self) -> Option<(Mark, &Notice)> {
        self.marks().find(|(mark, _)| *mark != Mark::Deprecated)
    }

    /// Sets a mark, or with `None` lifts it.
    pub fn set(&mut self, mark: Mark, notice: Option<Notice>) {
        let slot = match mark {
            Mark::Deprecated => &mut self.deprecated,
            Mark::Yanked => &mut self.yanked,
            Mark::Revoked => &mut self.revoked,
        };
        *slot = notice.map(Box::new);
    }
}

/// Why something is being done, for the audit trail.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub reason: String,
}
