//! Who holds a lock, and what to tell a run that is kept out by it.

use std::fmt;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wardian_text::shell_word;

use crate::TERRAFORM_VERSION;

pub(crate) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
/// Three missed beats, so that one slow request does not make a live run look dead.
const SILENCE: SignedDuration = SignedDuration::from_secs(3 * HEARTBEAT_INTERVAL.as_secs() as i64);

/// Describes the holder of a lock, in the form that stock clients read and write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    pub path: String,
    /// When the holder last showed that it was alive, in RFC 3339. Stock clients ignore it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<String>,
}

impl LockInfo {
    pub fn new(operation: &str) -> Self {
        let user = std::env::var("USER").unwrap_or_default();
        let now = Timestamp::now().to_string();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            // Stock clients print this, and know nothing of what a dead run left in flight.
            info: format!(
                "Wardian {}, process {}. If it died, run `wardian plan` before any other client.",
                env!("CARGO_PKG_VERSION"),
                std::process::id()
            ),
            who: format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy()),
            version: TERRAFORM_VERSION.to_owned(),
            created: now.clone(),
            path: String::new(),
            heartbeat: Some(now),
        }
    }

    pub(crate) fn renewed(&self) -> Self {
        Self { heartbeat: Some(Timestamp::now().to_string()), ..self.clone() }
    }

    fn liveness(&self, now: Timestamp) -> String {
        let Some(beat) = self.heartbeat.as_ref().and_then(|text| text.parse().ok()) else {
            return "The lock has no heartbeat, so Wardian cannot tell whether its holder is still \
                    running. Wait for it, or retry with -lock-timeout=5m."
                .to_owned();
        };
        let age = SignedDuration::from_secs(now.duration_since(beat).as_secs().max(0));
        if age < SILENCE {
            format!(
                "The holder's last heartbeat was {age:#} ago. Wait for it to finish, or retry with \
                 -lock-timeout=5m."
            )
        } else {
            format!(
                "The holder has been silent for {age:#}, though a live run renews its lock every \
                 {} seconds. It has probably died.",
                HEARTBEAT_INTERVAL.as_secs()
            )
        }
    }
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [
            ("ID:", &self.id),
            ("Operation:", &self.operation),
            ("Who:", &self.who),
            ("Created:", &self.created),
            ("Info:", &self.info),
        ];
        f.write_str("Lock Info:")?;
        rows.iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(label, text)| write!(f, "\n  {label:<10} {}", text.escape_debug()))
    }
}

/// What follows "Another run holds the lock".
pub(crate) fn advice(holder: Option<&LockInfo>, ends_with_process: bool) -> String {
    const WAIT: &str = "Wait for it to finish, or retry with -lock-timeout=5m.";
    let description = holder.map(|holder| format!("{holder}\n\n")).unwrap_or_default();
    match holder {
        _ if ends_with_process => {
            format!("{description}{WAIT} The lock ends with the process that holds it.")
        }
        Some(holder) => format!(
            "{description}{} Once you are sure that it has ended, release the lock:\n\n  {}",
            holder.liveness(Timestamp::now()),
            unlock_command(&holder.id)
        ),
        None => WAIT.to_owned(),
    }
}

pub(crate) fn unlock_command(id: &str) -> String {
    format!("wardian force-unlock {}", shell_word(&id.escape_debug().to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_is_called_silent_only_after_three_missed_beats() {
        let beat: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        let holder = LockInfo { heartbeat: Some(beat.to_string()), ..LockInfo::default() };
        let after = |seconds| holder.liveness(beat + SignedDuration::from_secs(seconds));
        assert!(after(-3).contains("was 0s ago"), "{}", after(-3));
        assert!(after(14).contains("was 14s ago"), "{}", after(14));
        assert!(after(3725).contains("silent for 1h 2m 5s"), "{}", after(3725));
        assert!(LockInfo::default().liveness(beat).contains("cannot tell"));
    }

    #[test]
    fn an_id_from_the_store_stays_one_word() {
        assert_eq!(unlock_command("a b; c"), "wardian force-unlock 'a b; c'");
    }
}
