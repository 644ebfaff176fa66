//! The file that `plan -out` writes.
//!
//! | Part | Form |
//! |---|---|
//! | magic and version | 8 bytes, then a little-endian `u32` |
//! | surroundings, configuration and plan | see [`encode`] |
//! | prior state | format 4, without whitespace |
//! | checksum | SHA-256 of all the above |
//!
//! The checksum finds damage. It is no signature, so the reader trusts nothing that it reads.

mod decode;
mod encode;
mod tags;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use wardian_lang::Snapshot;
use wardian_state::{Cipher, CipherError, Content, State};
use wardian_value::{Str, Value};

use crate::{Action, Change, Plan, PlanMode};

const MAGIC: &[u8; 8] = b"WARDPLAN";
const VERSION: u32 = 1;
/// How the plans of Terraform and OpenTofu start.
const ZIP_MAGIC: &[u8; 4] = b"PK\x03\x04";
/// How an encrypted plan starts. An encrypted state starts with its serial.
const SEALED_MAGIC: &[u8; 8] = br#"{"meta":"#;

/// A plan, and all that it was made from. Apply uses these and not the files on disk.
#[derive(Clone, Debug)]
pub struct SavedPlan {
    pub plan: Plan,
    pub configuration: Snapshot,
    pub workspace: Str,
    pub backend: BackendSettings,
    pub lock_digest: String,
    pub grants_digest: String,
    /// The policies and approval rules that it was held to, which its apply is held to as well.
    pub policies: String,
}

/// Where the state is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct BackendSettings {
    pub kind: Str,
    pub config: Value,
}

/// Reads as the rest of a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot be read: {0}.")]
    Io(#[from] io::Error),
    #[error("is not a saved plan. Make one with \"wardian plan -out=FILE\".")]
    NotAPlan,
    #[error(
        "is a zip archive, as the plans of Terraform and OpenTofu are. Use the program that made \
         it, or plan again with \"wardian plan -out=FILE\"."
    )]
    Foreign,
    #[error(
        "has plan format {0}, and this Wardian reads format {VERSION}. Use the version that made \
         it, or plan again."
    )]
    OtherVersion(u32),
    #[error(
        "is encrypted, and this directory has no encryption block for it. Run the command where \
         the plan was made, or set TF_ENCRYPTION."
    )]
    Encrypted,
    #[error("cannot be decrypted. {0}")]
    Undecryptable(CipherError),
    #[error("is damaged: it was cut short or changed after it was saved. Plan again.")]
    Altered,
    #[error("is damaged: {0}. Plan again.")]
    Malformed(String),
}

/// Whether a file starts like a saved plan, ours or Terraform's, and so is not a state.
pub fn is_plan_file(path: &Path) -> bool {
    let start = File::open(path).and_then(|file| read_start(&file));
    start.is_ok_and(|start| start == MAGIC || start == SEALED_MAGIC || start.starts_with(ZIP_MAGIC))
}

fn read_start(file: &File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

impl SavedPlan {
    /// Replaces the file in one step. Only its owner can read it, since a plan holds secrets.
    pub fn write(&self, path: &Path, cipher: Option<&dyn Cipher>) -> io::Result<()> {
        let fill = |file: &mut File| {
            let Some(cipher) = cipher else { return self.write_to(file) };
            let mut plain = Vec::new();
            self.write_to(&mut plain)?;
            file.write_all(&cipher.seal(plain, Content::Record).map_err(io::Error::other)?)
        };
        match fs::metadata(path) {
            // A device such as /dev/null, or a pipe, is written to and never replaced.
            Ok(found) if !found.is_file() => fill(&mut File::create(path)?),
            _ => wardian_files::write_private(path, fill).map(drop),
        }
    }

    pub fn read(path: &Path, cipher: Option<&dyn Cipher>) -> Result<Self, ReadError> {
        Self::read_seeing(path, cipher, |_| ()).map(|(saved, ())| saved)
    }

    /// Shows `see` the very bytes that the plan then comes from, as the file has them.
    pub fn read_seeing<T>(
        path: &Path,
        cipher: Option<&dyn Cipher>,
        see: impl FnOnce(&[u8]) -> T,
    ) -> Result<(Self, T), ReadError> {
        let mut file = File::open(path)?;
        let mut bytes = read_start(&file)?;
        let is_ours = bytes == MAGIC || bytes == SEALED_MAGIC;
        if is_ours {
            file.read_to_end(&mut bytes)?;
        }
        let seen = see(&bytes);
        match cipher.filter(|_| is_ours) {
            Some(cipher) => bytes = cipher.open(bytes).map_err(ReadError::Undecryptable)?.plain,
            None if bytes.starts_with(SEALED_MAGIC) => return Err(ReadError::Encrypted),
            None => {}
        }
        let saved = Self::from_bytes(&bytes)?;
        // The text of such a plan leaves its changes out, so an approver would not see them.
        let acts = |change: &Change| !matches!(change.action, Action::NoOp | Action::Read);
        if saved.plan.mode == PlanMode::RefreshOnly && saved.plan.changes.iter().any(acts) {
            return Err(ReadError::Malformed("it only refreshes, yet has actions".into()));
        }
        Ok((saved, seen))
    }

    /// Why it no longer says what would happen to this state, under this lock and these grants.
    pub fn staleness(
        &self,
        workspace: &str,
        now: &State,
        (lock_digest, grants_digest): (&str, &str),
    ) -> Option<String> {
        let then = &self.plan.prior_state;
        Some(if self.workspace != workspace {
            format!("It is for the workspace {:?}, not {workspace:?}", self.workspace)
        } else if then.lineage != now.lineage && !then.lineage.is_empty() {
            "It was made from another state, with a different lineage".into()
        } else if (&then.lineage, then.serial) != (&now.lineage, now.serial) {
            let (from, to) = (then.serial, now.serial);
            format!("The state has changed since it was made, from serial {from} to {to}")
        } else if self.lock_digest != lock_digest {
            "wardian.lock has changed since it was made".into()
        } else if self.grants_digest != grants_digest {
            "The grants in wardian.toml have changed since it was made".into()
        } else {
            return None;
        })
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut summed = Summed { out, sum: Sha256::new() };
        encode::write(self, &mut summed)?;
        self.plan.prior_state.write_compact(&mut summed)?;
        summed.out.write_all(&summed.sum.finalize())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, ReadError> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            let is_zip = bytes.starts_with(ZIP_MAGIC);
            return Err(if is_zip { ReadError::Foreign } else { ReadError::NotAPlan });
        };
        let (version, rest) = rest.split_first_chunk().ok_or(ReadError::Altered)?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            other => return Err(ReadError::OtherVersion(other)),
        }
        let (content, sum) = rest.split_last_chunk::<32>().ok_or(ReadError::Altered)?;
        if Sha256::digest(&bytes[..bytes.len() - sum.len()])[..] != *sum {
            return Err(ReadError::Altered);
        }
        decode::read(content)
    }
}

struct Summed<'a> {
    out: &'a mut dyn Write,
    sum: Sha256,
}

impl Write for Summed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.sum.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
