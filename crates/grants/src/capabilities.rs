//! What a provider requests, and what a project grants.

use std::fmt;
use std::ops::Not;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::paths;

/// A path covers everything below it, and is relative to the root module unless absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// May run commands, which are not confined in any way.
    #[serde(skip_serializing_if = "Not::not")]
    pub exec: bool,
    /// A module may use `terraform_remote_state`.
    #[serde(skip_serializing_if = "Not::not")]
    pub remote_state: bool,
    /// A module may configure providers of its own.
    #[serde(skip_serializing_if = "Not::not")]
    pub provider_blocks: bool,
}

impl Capabilities {
    pub const NONE: &'static Self = &Self {
        hosts: Vec::new(),
        read: Vec::new(),
        write: Vec::new(),
        env: Vec::new(),
        exec: false,
        remote_state: false,
        provider_blocks: false,
    };

    pub fn is_empty(&self) -> bool {
        self == Self::NONE
    }

    /// The part of this request that `granted` does not cover.
    pub fn missing_from(&self, granted: &Self) -> Self {
        fn uncovered(
            wanted: &[String],
            granted: &[String],
            covers: fn(&str, &str) -> bool,
        ) -> Vec<String> {
            let is_missing = |item: &&String| !granted.iter().any(|grant| covers(grant, item));
            wanted.iter().filter(is_missing).cloned().collect()
        }
        let covers_path = |grant: &str, path: &str| paths::covers(grant.as_ref(), Path::new(path));
        Self {
            hosts: uncovered(&self.hosts, &granted.hosts, str::eq),
            read: uncovered(&self.read, &granted.read, covers_path),
            write: uncovered(&self.write, &granted.write, covers_path),
            env: uncovered(&self.env, &granted.env, str::eq),
            exec: self.exec && !granted.exec,
            remote_state: self.remote_state && !granted.remote_state,
            provider_blocks: self.provider_blocks && !granted.provider_blocks,
        }
    }

    /// The command that grants exactly this, quoted for a shell.
    pub fn grant_command(&self, address: impl fmt::Display) -> String {
        let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let mut command = format!("wardian grant {}", quote(&address.to_string()));
        for (key, items) in self.lists() {
            let flag = if key == "hosts" { "host" } else { key };
            for item in items {
                let separator = if item.starts_with('-') { '=' } else { ' ' };
                command += &format!(" --{flag}{separator}{}", quote(item));
            }
        }
        for key in self.switches() {
            command += &format!(" --{}", key.replace('_', "-"));
        }
        command
    }

    /// Each list, under its key in `wardian.toml`.
    pub(crate) fn lists(&self) -> [(&'static str, &[String]); 4] {
        [("hosts", &self.hosts), ("read", &self.read), ("write", &self.write), ("env", &self.env)]
    }

    /// The keys of the switches that are on.
    pub(crate) fn switches(&self) -> impl Iterator<Item = &'static str> {
        [
            ("exec", self.exec),
            ("remote_state", self.remote_state),
            ("provider_blocks", self.provider_blocks),
        ]
        .into_iter()
        .filter_map(|(key, on)| on.then_some(key))
    }
}

/// A summary such as `read "notes", write "notes", exec`.
impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = self.lists().into_iter();
        let parts: Vec<String> = lists
            .flat_map(|(key, items)| items.iter().map(move |item| format!("{key} {item:?}")))
            .chain(self.switches().map(String::from))
            .collect();
        if parts.is_empty() { f.write_str("nothing") } else { f.write_str(&parts.join(", ")) }
    }
}
