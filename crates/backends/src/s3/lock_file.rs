//! `use_lockfile`: an object beside the state, which only one writer can create.

use std::sync::Arc;

use wardian_state::LockInfo;

use super::Lock;
use super::bucket::{Bucket, LOCK_SUFFIX};
use crate::locks::{self, Pulse};
use crate::objects::{Expected, Objects};
use crate::place::Trouble;

pub struct LockFile {
    bucket: Arc<Bucket>,
    key: String,
    pulse: Pulse,
}

impl LockFile {
    pub fn new(bucket: &Arc<Bucket>, state_key: &str) -> Self {
        Self {
            bucket: bucket.clone(),
            key: format!("{state_key}{LOCK_SUFFIX}"),
            pulse: Pulse::default(),
        }
    }

    fn holder(&self) -> Result<Option<(LockInfo, Expected)>, Trouble> {
        let object = self.bucket.get(&self.key)?;
        Ok(object.map(|object| (locks::decode(&object.bytes), Expected::tagged(object.tag))))
    }

    fn require_own(&self, id: &str) -> Result<Expected, Trouble> {
        let own = self.holder()?.filter(|(holder, _)| holder.id == id);
        own.map(|(_, tag)| tag).ok_or(Trouble::LockLost)
    }
}

impl Lock for LockFile {
    fn take(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        // Looking first keeps a store that ignores conditions from handing over a held lock.
        // A role that may not list the bucket is refused the look, and relies on the condition.
        let mut holder = match self.holder() {
            Err(Trouble::Cloud(error)) if error.status() == Some(403) => None,
            holder => holder?,
        };
        if holder.is_none() {
            match self.bucket.put_strictly(
                &self.key,
                locks::encode(info).into(),
                &Expected::Nothing,
            ) {
                Ok(_) => {
                    self.pulse.mark();
                    return Ok(());
                }
                Err(Trouble::Conflict) => holder = self.holder()?,
                Err(Trouble::Cloud(error)) if error.status() == Some(501) => {
                    return Err(Trouble::Other(format!(
                        "{error}. use_lockfile needs a store with conditional writes. Upgrade the \
                         store, or lock with dynamodb_table."
                    )));
                }
                Err(trouble) => return Err(trouble),
            }
        }
        match holder {
            Some((holder, _)) if holder.id == info.id => Ok(()),
            other => Err(Trouble::Locked(other.map(|(holder, _)| Box::new(holder)))),
        }
    }

    fn renew(&mut self, info: &LockInfo) -> Result<(), Trouble> {
        let expected = self.require_own(&info.id)?;
        if !self.pulse.is_due() {
            return Ok(());
        }
        self.pulse.mark();
        match self.bucket.put(&self.key, locks::encode(info).into(), &expected) {
            // The first try may have arrived.
            Err(Trouble::Conflict) => self.require_own(&info.id).map(drop),
            outcome => outcome.map(drop),
        }
    }

    fn release(&mut self, id: &str) -> Result<bool, Trouble> {
        match self.require_own(id) {
            Ok(expected) => self.bucket.delete_if(&self.key, &expected).map(|()| true),
            Err(Trouble::LockLost) => Ok(false),
            Err(trouble) => Err(trouble),
        }
    }
}
