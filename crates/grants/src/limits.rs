//! How much of the machine one provider may use.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use wardian_addr::ProviderAddr;

/// Memory is per instance; the rest is per call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In bytes.
    pub memory: usize,
    /// The size of an answer, in bytes.
    pub answer: usize,
    /// Time spent computing.
    pub cpu: Duration,
    /// Time spent asleep or waiting for a command.
    pub wait: Duration,
    /// Time spent on one attempt at an HTTP request.
    pub request: Duration,
}

/// The `limits` table of a provider, as it is written.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LimitsTable {
    #[serde(deserialize_with = "megabytes")]
    memory_mb: Option<usize>,
    #[serde(deserialize_with = "megabytes")]
    answer_mb: Option<usize>,
    #[serde(deserialize_with = "seconds")]
    cpu_seconds: Option<Duration>,
    #[serde(deserialize_with = "seconds")]
    wait_seconds: Option<Duration>,
    #[serde(deserialize_with = "seconds")]
    request_seconds: Option<Duration>,
}

impl LimitsTable {
    /// What the table leaves out is the usual for this provider.
    pub(crate) fn for_provider(self, provider: &ProviderAddr) -> Limits {
        let usual = Limits::usual(provider);
        Limits {
            memory: self.memory_mb.unwrap_or(usual.memory),
            answer: self.answer_mb.unwrap_or(usual.answer),
            cpu: self.cpu_seconds.unwrap_or(usual.cpu),
            wait: self.wait_seconds.unwrap_or(usual.wait),
            request: self.request_seconds.unwrap_or(usual.request),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 512 << 20,
            answer: 128 << 20,
            cpu: Duration::from_secs(30),
            wait: Duration::from_secs(2 * 60 * 60),
            request: Duration::from_secs(5 * 60),
        }
    }
}

impl Limits {
    /// For a provider that the settings do not mention.
    pub(crate) fn usual(provider: &ProviderAddr) -> Self {
        // The search for a large RSA key takes seconds on average, and by chance far longer.
        if provider.is_stock() && provider.type_name() == "tls" {
            return Self { cpu: Duration::from_secs(20 * 60), ..Self::default() };
        }
        Self::default()
    }

    /// The lower of each.
    pub(crate) fn min(self, other: Self) -> Self {
        Self {
            memory: self.memory.min(other.memory),
            answer: self.answer.min(other.answer),
            cpu: self.cpu.min(other.cpu),
            wait: self.wait.min(other.wait),
            request: self.request.min(other.request),
        }
    }

    /// The key of a limit that is above `most`. One that is left as `usual` is lowered instead.
    pub(crate) fn raised_above(&self, most: &Self, usual: &Self) -> Option<&'static str> {
        [
            ("memory_mb", self.memory > most.memory && self.memory != usual.memory),
            ("answer_mb", self.answer > most.answer && self.answer != usual.answer),
            ("cpu_seconds", self.cpu > most.cpu && self.cpu != usual.cpu),
            ("wait_seconds", self.wait > most.wait && self.wait != usual.wait),
            ("request_seconds", self.request > most.request && self.request != usual.request),
        ]
        .into_iter()
        .find_map(|(key, is_raised)| is_raised.then_some(key))
    }
}

fn megabytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    match usize::deserialize(deserializer)? {
        count @ 1..=4095 => Ok(Some(count << 20)),
        _ => Err(de::Error::custom("a size must be from 1 to 4095 megabytes")),
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match f64::deserialize(deserializer)? {
        count @ 0.001..=1e7 => Ok(Some(Duration::from_secs_f64(count))),
        _ => Err(de::Error::custom("a time must be from 0.001 to 10000000 seconds")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stock_tls_provider_may_compute_for_longer_whatever_else_is_set() {
        let table: LimitsTable = toml::from_str("memory_mb = 1024").unwrap();
        let cpu = |address: &str| table.for_provider(&address.parse().unwrap()).cpu;
        assert!(cpu("hashicorp/tls") > Limits::default().cpu);
        assert_eq!(cpu("acme/tls"), Limits::default().cpu);
    }
}
