//! What a provider requests, and what a project grants.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Not;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wardian_text::shell_word;

use crate::hosts::{self, Pattern};
use crate::paths;

/// In `hosts` or `read`: the addresses or files that a stock provider's configuration names.
pub const CONFIGURED: &str = "@configured";

/// A path covers everything below it, and is relative to the root module unless it starts with
/// `/` or `~`. A variable that ends in `*` stands for all that start with the rest.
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
    /// May run commands. Only those of a stock provider are confined.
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

    pub fn has_variable(&self, name: &str) -> bool {
        self.env.iter().any(|entry| covers_variable(entry, name))
    }

    /// What is wrong with an entry, if anything.
    pub fn fault(&self) -> Option<String> {
        let is_name = |name: &&String| {
            let name = name.strip_suffix('*').unwrap_or(name);
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let is_ours = |name: &&String| {
            let overlaps = |own: &&str| name.starts_with(own) || covers_variable(name, own);
            ["WARDIAN_", "TF_TOKEN_"].iter().any(overlaps)
        };
        let is_host = |host: &str| host == CONFIGURED || Pattern::parse(host).is_some();
        if let Some(host) = self.hosts.iter().find(|host| !is_host(host)) {
            Some(format!(
                "the host {host:?} must be an origin with no path, such as \
                 \"https://api.example.com\" or \"https://*.example.com:8443\""
            ))
        } else if let Some(name) = self.env.iter().find(|name| !is_name(name)) {
            Some(format!(
                "the variable {name:?} must be one name, of letters, digits and \"_\", or a \
                 prefix such as \"AWS_*\""
            ))
        } else if let Some(name) = self.env.iter().find(is_ours) {
            Some(format!("no grant covers Wardian's own variables, such as {name}"))
        } else if self.read.iter().chain(&self.write).any(String::is_empty) {
            Some("a path cannot be empty; \".\" is the root module's directory".into())
        } else {
            None
        }
    }

    /// This request without the host `*`, which leaves it to the project to name the origins.
    pub fn specific(&self) -> Self {
        let mut specific = self.clone();
        specific.hosts.retain(|host| host != hosts::ANY);
        specific
    }

    /// The part of this request that `granted` does not cover.
    pub fn missing_from(&self, granted: &Self) -> Self {
        self.uncovered(granted, |grant, path| paths::covers(grant.as_ref(), Path::new(path)))
    }

    /// What both cover.
    pub fn intersection(&self, other: &Self) -> Self {
        let [ours, theirs] = [(self, other), (other, self)].map(|(a, b)| a.missing_from(b));
        let shared = |list: fn(&Self) -> &Vec<String>| {
            let items = (list(self).iter().filter(|item| !list(&ours).contains(item)))
                .chain(list(other).iter().filter(|item| !list(&theirs).contains(item)));
            items.cloned().collect::<BTreeSet<_>>().into_iter().collect()
        };
        Self {
            hosts: shared(|it| &it.hosts),
            read: shared(|it| &it.read),
            write: shared(|it| &it.write),
            env: shared(|it| &it.env),
            exec: self.exec && other.exec,
            remote_state: self.remote_state && other.remote_state,
            provider_blocks: self.provider_blocks && other.provider_blocks,
        }
    }

    pub(crate) fn uncovered(
        &self,
        granted: &Self,
        covers_path: impl Fn(&str, &str) -> bool,
    ) -> Self {
        let uncovered =
            |wanted: &[String], granted: &[String], covers: &dyn Fn(&str, &str) -> bool| {
                let is_missing = |item: &&String| !granted.iter().any(|grant| covers(grant, item));
                wanted.iter().filter(is_missing).cloned().collect()
            };
        Self {
            hosts: uncovered(&self.hosts, &granted.hosts, &hosts::covers),
            read: uncovered(&self.read, &granted.read, &covers_path),
            write: uncovered(&self.write, &granted.write, &covers_path),
            env: uncovered(&self.env, &granted.env, &covers_variable),
            exec: self.exec && !granted.exec,
            remote_state: self.remote_state && !granted.remote_state,
            provider_blocks: self.provider_blocks && !granted.provider_blocks,
        }
    }

    /// The command that grants exactly this, quoted for a shell.
    pub fn grant_command(&self, address: impl fmt::Display) -> String {
        let mut command = format!("wardian grant {}", shell_word(&address.to_string()));
        for (key, items) in self.lists() {
            let flag = if key == "hosts" { "host" } else { key };
            for item in items {
                let separator = if item.starts_with('-') { '=' } else { ' ' };
                command += &format!(" --{flag}{separator}{}", shell_word(item));
            }
        }
        for key in self.switches() {
            command += &format!(" --{}", key.replace('_', "-"));
        }
        command
    }

    /// A phrase for each entry, to continue "may".
    pub fn in_words(&self) -> impl Iterator<Item = String> {
        self.phrases("run any command as you, outside the sandbox")
    }

    /// Like [`in_words`](Self::in_words), for a stock provider.
    pub fn in_words_confined(&self) -> impl Iterator<Item = String> {
        self.phrases("run programs, such as credential helpers, with no more rights than its own")
    }

    fn phrases(&self, exec: &'static str) -> impl Iterator<Item = String> {
        let phrase = |verb: &str, item: &str| match item {
            CONFIGURED => format!("{verb} what its configuration names"),
            _ => format!("{verb} {item:?}"),
        };
        let verbs = ["send requests to", "read", "write", "read the variable"];
        let lists = verbs.into_iter().zip(self.lists());
        let switches = [
            (self.exec, exec),
            (self.remote_state, "use terraform_remote_state"),
            (self.provider_blocks, "have provider blocks"),
        ];
        (lists.flat_map(move |(verb, (_, items))| items.iter().map(move |it| phrase(verb, it))))
            .chain(switches.into_iter().filter(|(on, _)| *on).map(|(_, words)| words.into()))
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

pub(crate) fn covers_variable(grant: &str, name: &str) -> bool {
    grant.strip_suffix('*').map_or(grant == name, |prefix| name.starts_with(prefix))
}

/// A summary such as `read "notes" "zones", write "notes", exec`.
impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = self.lists().into_iter().filter(|(_, items)| !items.is_empty());
        let parts: Vec<String> = lists
            .map(|(key, items)| items.iter().fold(key.into(), |all, it| format!("{all} {it:?}")))
            .chain(self.switches().map(String::from))
            .collect();
        if parts.is_empty() { f.write_str("nothing") } else { f.write_str(&parts.join(", ")) }
    }
}
