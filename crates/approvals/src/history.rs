//! The record of each apply, among the records beside its state.
//!
//! A record holds no value from the plan and no message, whether a policy's or a provider's, so it
//! has no secret to mask.

use std::collections::BTreeSet;
use std::env;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wardian_grants::{Settings, SettingsError};
use wardian_package::Digest;
use wardian_state::{Cipher, CipherError, Error, LockInfo, Records, Session};

use crate::{Checkout, Signature};

const VERSION: u32 = 1;
const PREFIX: &str = "apply-";
/// Ends the name of what is written before an apply. Replacing that file instead would make some
/// file systems flush it.
const BEGUN: &str = ".begun";
const ACTOR_VARIABLES: [&str; 2] = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub id: String,
    pub outcome: Outcome,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    /// `USER@HOST`
    pub who: String,
    /// Who started the CI job.
    pub actor: Option<String>,
    /// The state's serial afterwards.
    pub serial: Option<u64>,
    #[serde(flatten)]
    pub applied: Applied,
}

/// What was applied, and how it passed its gates.
#[derive(Debug, Serialize, Deserialize)]
pub struct Applied {
    /// Where the plan was made.
    #[serde(flatten)]
    pub checkout: Checkout,
    pub workspace: String,
    pub mode: String,
    /// `None` if the plan was never saved.
    pub plan: Option<Digest>,
    pub planned: Counts,
    pub approvals: Vec<Signature>,
    pub policy_rules: usize,
    pub findings: Vec<Finding>,
    pub overrides: Vec<Override>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    Interrupted,
    /// It is still running, or was killed.
    Unfinished,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub remove: usize,
    pub import: usize,
    pub forget: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub level: String,
    pub standing: String,
    pub addresses: Vec<String>,
    /// Of the exceptions that excuse it.
    pub tickets: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Override {
    /// `policy` or `approvals`.
    pub gate: String,
    pub reason: String,
    /// Who signed for an emergency. `None` for `--override-policy`.
    pub by: Option<String>,
}

impl Record {
    pub fn new(applied: Applied) -> Self {
        let (LockInfo { id, who, .. }, started) = (LockInfo::new(""), Timestamp::now());
        let unique = id.split('-').next().unwrap_or_default();
        Self {
            version: VERSION,
            id: format!("{:017}-{unique}", started.as_microsecond()),
            outcome: Outcome::Unfinished,
            started,
            finished: None,
            who,
            actor: ACTOR_VARIABLES.iter().find_map(|name| env::var(name).ok()),
            serial: None,
            applied,
        }
    }

    /// Leaves a trace in case the process is killed, unless that would take a round trip.
    pub fn begin(&self, session: &Session) -> Result<(), Error> {
        if session.is_remote() { Ok(()) } else { self.put(session, BEGUN).map(drop) }
    }

    /// False if the backend keeps no records.
    pub fn finish(&mut self, outcome: Outcome, session: &Session) -> Result<bool, Error> {
        (self.outcome, self.finished) = (outcome, Some(Timestamp::now()));
        self.serial = Some(session.state().serial);
        let is_kept = self.put(session, "")?;
        if !session.is_remote() {
            session.delete_record(&format!("{PREFIX}{}{BEGUN}", self.id))?;
        }
        Ok(is_kept)
    }

    fn put(&self, session: &Session, suffix: &str) -> Result<bool, Error> {
        let json = serde_json::to_vec(self).expect("every key is a string");
        session.put_record(&format!("{PREFIX}{}{suffix}", self.id), json)
    }

    fn open(stored: Vec<u8>, cipher: Option<&dyn Cipher>) -> Result<Self, CipherError> {
        #[derive(Deserialize)]
        struct Label {
            version: Option<u32>,
        }
        let plain = match cipher {
            Some(cipher) => cipher.open(stored)?.plain,
            None => stored,
        };
        match serde_json::from_slice::<Label>(&plain)?.version {
            Some(VERSION) => Ok(serde_json::from_slice(&plain)?),
            Some(other) => Err(format!("It has format {other}. Use a newer Wardian.").into()),
            None => Err("It is encrypted, and this directory has no key for it.".into()),
        }
    }
}

/// The newest records first, and for each that cannot be opened, its name and why.
pub fn read(
    records: &mut dyn Records,
    cipher: Option<&dyn Cipher>,
    limit: usize,
) -> Result<(Vec<Record>, Vec<String>), Error> {
    let names = BTreeSet::from_iter(records.list(PREFIX)?);
    let is_superseded = |name: &str| name.strip_suffix(BEGUN).is_some_and(|it| names.contains(it));
    let (mut opened, mut unreadable) = (Vec::new(), Vec::new());
    for name in names.iter().rev().filter(|name| !is_superseded(name)).take(limit) {
        match records.get(name)?.map(|stored| Record::open(stored, cipher)).transpose() {
            Ok(record) => opened.extend(record),
            Err(error) => unreadable.push(format!("{name}: {error}")),
        }
    }
    Ok((opened, unreadable))
}

/// The variables that hold the URLs to announce an apply to: the project's and the ceiling's.
pub fn webhooks(settings: &Settings) -> Result<BTreeSet<String>, SettingsError> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct File {
        history: Table,
    }
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Table {
        webhook_env: Option<String>,
    }
    let files = [settings].into_iter().chain(settings.ceiling().map(|ceiling| ceiling.settings()));
    files
        .filter_map(|it| it.sections().map(|file: File| file.history.webhook_env).transpose())
        .collect()
}
