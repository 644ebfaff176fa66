//! A signed approval, and the directory beside a plan that holds them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wardian_package::{Digest, Envelope, PublicKey, SigningKey, Statement, Verified};

use crate::Error;

pub(crate) const MAX_FILES: usize = 1000;
/// A longer file is cut here, and so fails to parse.
const MAX_BYTES: u64 = 64 << 10;

/// "This plan may be applied until then."
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// Of the file as it is stored, encrypted or not.
    pub plan: Digest,
    pub signed: Timestamp,
    pub expires: Timestamp,
    /// Why it may be applied even though it does not pass its gates.
    pub emergency: Option<String>,
}

impl Statement for Approval {
    const PAYLOAD_TYPE: &'static str = "application/vnd.wardian.approval.v1+json";
}

/// An approval that this key really signed. Whose key it is, the rules say.
#[derive(Clone, Debug)]
pub struct Signed {
    pub approval: Approval,
    pub key: PublicKey,
    pub path: PathBuf,
}

/// `PLAN.approvals`. Each key has a file of its own, so copying directories together merges them.
pub fn directory(plan: &Path) -> PathBuf {
    plan.with_added_extension("approvals")
}

impl Approval {
    /// Signs it, in place of any earlier approval by this key of a plan at that path.
    pub fn save(&self, plan: &Path, key: &SigningKey) -> Result<PathBuf, Error> {
        let dir = directory(plan);
        let path = dir.join(format!("{}.json", key.public().to_string().replace(':', "-")));
        let fill = |file: &mut File| {
            // It holds no secret, and another user may be the one to apply.
            file.set_permissions(fs::Permissions::from_mode(0o644))?;
            writeln!(file, "{}", Envelope::sign(self, key).to_json())
        };
        match fs::create_dir_all(&dir).and_then(|()| wardian_files::write_private(&path, fill)) {
            Ok(_) => Ok(path),
            Err(error) => Err(Error::Io { verb: "write", path, error }),
        }
    }
}

impl Signed {
    /// Every approval beside a plan, verified. Some may be of an earlier plan at that path.
    pub fn beside(plan: &Path) -> Result<Vec<Self>, Error> {
        let dir = directory(plan);
        let listed = fs::read_dir(&dir).and_then(|entries| {
            entries.take(MAX_FILES + 1).map(|entry| Ok(entry?.path())).collect()
        });
        let mut paths: Vec<PathBuf> = match listed {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(unreadable(&dir))?,
        };
        if paths.len() > MAX_FILES {
            return Err(Error::TooMany(dir));
        }
        paths.retain(|path| path.extension().is_some_and(|it| it == "json") && path.is_file());
        paths.sort();
        let mut all = Vec::new();
        for path in paths {
            let Verified { statement, signers } = read(&path)?;
            let signed = |key| Self { approval: statement.clone(), key, path: path.clone() };
            all.extend(signers.into_iter().map(signed));
        }
        Ok(all)
    }
}

fn read(path: &Path) -> Result<Verified<Approval>, Error> {
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut text));
    read.map_err(unreadable(path))?;
    Envelope::from_json(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
        .and_then(|envelope| envelope.verify())
        .map_err(|error| Error::Invalid { path: path.into(), error: Box::new(error) })
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |error| Error::Io { verb: "read", path: path.into(), error }
}
