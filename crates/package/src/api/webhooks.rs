//! A namespace's webhooks, and what has been sent to them.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Mark;

/// What a webhook can ask to hear of. Each mark includes its lifting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Publish,
    Deprecate,
    Yank,
    Revoke,
}

impl Topic {
    pub const ALL: [Self; 4] = [Self::Publish, Self::Deprecate, Self::Yank, Self::Revoke];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Publish => "publish",
            Self::Deprecate => "deprecate",
            Self::Yank => "yank",
            Self::Revoke => "revoke",
        }
    }
}

impl From<Mark> for Topic {
    fn from(mark: Mark) -> Self {
        match mark {
            Mark::Deprecated => Self::Deprecate,
            Mark::Yanked => Self::Yank,
            Mark::Revoked => Self::Revoke,
        }
    }
}

impl FromStr for Topic {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let topic = Self::ALL.into_iter().find(|topic| topic.as_str() == text);
        topic.ok_or("write publish, deprecate, yank or revoke")
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub name: String,
    pub url: String,
    /// Empty for all.
    #[serde(default)]
    pub events: BTreeSet<Topic>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WebhookSecret {
    /// `whsec_` and the key, in base64.
    pub secret: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebhookList {
    pub webhooks: Vec<Webhook>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Webhook {
    pub name: String,
    /// The URL without its path and query, which many receivers treat as a secret.
    pub origin: String,
    pub events: BTreeSet<Topic>,
    pub created_at: i64,
    /// How many deliveries are still to be made.
    pub pending: i64,
}

/// The newest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryList {
    pub deliveries: Vec<Delivery>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    /// The `webhook-id` header, which is the same in every attempt.
    pub id: String,
    pub event: String,
    pub subject: String,
    pub created_at: i64,
    /// `pending`, `delivered` or `failed`.
    pub state: String,
    pub attempts: i64,
    /// What came of the last attempt.
    pub outcome: Option<String>,
    pub next_attempt_at: Option<i64>,
}
