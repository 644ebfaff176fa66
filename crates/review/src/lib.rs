//! What Wardian writes for people in other systems: pull requests, their comments, and chat.
//!
//! Users' text stays text there, and each message fits its destination. Nothing here knows what is
//! secret, so callers give it only what has been masked.

mod comment;
pub mod markdown;
mod summary;
mod webhook;

pub use comment::Comment;
pub use summary::{Action, Finding, Planned, Standing, Verdict, totals};
pub use webhook::{Webhook, WebhookError};
