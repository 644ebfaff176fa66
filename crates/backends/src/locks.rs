//! A lock's description, as stock clients read and write it.

use std::time::{Duration, Instant};

use wardian_state::LockInfo;

/// Shorter than the heartbeat's interval. It spares a store the beats that come with each write.
const SHORTEST_RENEWAL: Duration = Duration::from_secs(2);
/// What `force-unlock` takes for a lock that does not give its ID.
pub const UNKNOWN_ID: &str = "unknown";

/// To release a DynamoDB lock, stock clients encode its description again and require the same
/// bytes. So the order of fields and the escapes are Go's.
pub fn encode(info: &LockInfo) -> String {
    let json = serde_json::to_string(info).unwrap_or_default();
    let escaped = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    escaped.iter().fold(json, |json, c| json.replace(*c, &format!("\\u{:04x}", u32::from(*c))))
}

pub fn without_heartbeat(info: &LockInfo, path: &str) -> LockInfo {
    LockInfo { heartbeat: None, path: path.into(), ..info.clone() }
}

/// A lock that cannot be understood is still a lock.
pub fn decode(bytes: &[u8]) -> LockInfo {
    let info = serde_json::from_slice(bytes).ok().filter(|info: &LockInfo| !info.id.is_empty());
    info.unwrap_or_else(|| LockInfo {
        id: UNKNOWN_ID.into(),
        info: "The lock does not say who holds it.".into(),
        ..LockInfo::default()
    })
}

/// When a lock's heartbeat was last stored.
#[derive(Default)]
pub struct Pulse(Option<Instant>);

impl Pulse {
    pub fn is_due(&self) -> bool {
        self.0.is_none_or(|last| last.elapsed() >= SHORTEST_RENEWAL)
    }

    pub fn mark(&mut self) {
        self.0 = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_has_the_bytes_that_go_would_give_it() {
        let info =
            LockInfo { id: "1".into(), heartbeat: Some("now".into()), ..LockInfo::default() };
        assert_eq!(
            encode(&without_heartbeat(&info, "r&d/<x>")),
            r#"{"ID":"1","Operation":"","Info":"","Who":"","Version":"","Created":"","Path":"r\u0026d/\u003cx\u003e"}"#
        );
        assert_eq!(decode(b"<html>").id, UNKNOWN_ID);
    }
}
