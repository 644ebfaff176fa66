//! Key providers. Each makes one key for all that a command writes, and finds the key of each file
//! that it reads once.

mod kms;
mod pbkdf2;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub(crate) use kms::Kms;
use parking_lot::Mutex;
pub(crate) use pbkdf2::{Hash, MAX_KEY_LENGTH, MAX_SALT_LENGTH, Pbkdf2};
use zeroize::Zeroizing;

use crate::envelope::{Base64, Metadata};

pub(crate) type Key = Arc<Zeroizing<Vec<u8>>>;

pub(crate) fn key(bytes: Vec<u8>) -> Key {
    Arc::new(Zeroizing::new(bytes))
}

pub(crate) enum Source {
    Passphrase(Pbkdf2, Key),
    /// Another provider's key serves as the passphrase.
    Chained(Pbkdf2, Arc<KeyProvider>),
    Kms(Box<Kms>),
    /// Keys that the configuration spells out, for writing and for reading.
    Given(Key, Key),
}

/// The metadata entries of a provider and of those that it is chained to.
type Entries = Vec<Vec<u8>>;

pub(crate) struct KeyProvider {
    /// Its entry in a file's metadata.
    pub alias: String,
    source: Source,
    fresh: OnceLock<Result<(Key, Metadata), String>>,
    recovered: Mutex<HashMap<Entries, Result<Key, String>>>,
}

impl KeyProvider {
    pub fn new(alias: String, source: Source) -> Self {
        Self { alias, source, fresh: OnceLock::new(), recovered: Mutex::default() }
    }

    /// This provider, then each that it is chained to.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |provider| match &provider.source {
            Source::Chained(_, upstream) => Some(upstream),
            _ => None,
        })
    }

    pub fn has_passphrase(&self) -> bool {
        self.lineage().any(|provider| matches!(provider.source, Source::Passphrase(..)))
    }

    pub fn key_length(&self) -> usize {
        match &self.source {
            Source::Passphrase(settings, _) | Source::Chained(settings, _) => settings.key_length,
            Source::Kms(kms) => kms.key_length,
            Source::Given(key, _) => key.len(),
        }
    }

    /// The key to write with, and the metadata that leads back to it.
    pub fn fresh(&self) -> Result<(Key, Metadata), String> {
        self.fresh.get_or_init(|| self.generate()).clone()
    }

    fn generate(&self) -> Result<(Key, Metadata), String> {
        let mut meta = Metadata::new();
        let (key, entry) = match &self.source {
            Source::Passphrase(settings, passphrase) => settings.generate(passphrase)?,
            Source::Chained(settings, upstream) => {
                let passphrase;
                (passphrase, meta) = upstream.fresh()?;
                settings.generate(&passphrase)?
            }
            Source::Kms(kms) => kms.generate()?,
            Source::Given(key, _) => return Ok((key.clone(), meta)),
        };
        meta.insert(self.alias.clone(), Base64(entry));
        self.recovered.lock().insert(self.entries(&meta), Ok(key.clone()));
        Ok((key, meta))
    }

    /// The key that a file with this metadata was written with.
    pub fn recover(&self, meta: &Metadata) -> Result<Key, String> {
        let find = || {
            let entry = || meta.get(&self.alias).ok_or_else(|| self.absent_from(meta));
            match &self.source {
                Source::Passphrase(settings, passphrase) => {
                    settings.recover(passphrase, &entry()?.0)
                }
                Source::Chained(settings, upstream) => {
                    let entry = entry()?;
                    settings.recover(&upstream.recover(meta)?, &entry.0)
                }
                Source::Kms(kms) => kms.recover(&entry()?.0),
                Source::Given(_, key) => Ok(key.clone()),
            }
        };
        self.recovered.lock().entry(self.entries(meta)).or_insert_with(find).clone()
    }

    fn entries(&self, meta: &Metadata) -> Vec<Vec<u8>> {
        let entry = |provider: &Self| meta.get(&provider.alias).cloned().unwrap_or_default().0;
        self.lineage().map(entry).collect()
    }

    fn absent_from(&self, meta: &Metadata) -> String {
        let shown = meta.keys().take(5).map(|name| format!("{name:.80}").escape_debug().collect());
        let others = shown.collect::<Vec<String>>().join(", ");
        let mut reason = format!("the file was not written with {}", self.alias);
        if !others.is_empty() {
            reason += &format!(
                ", but with {others}. A renamed key provider needs its old name in \
                 encrypted_metadata_alias"
            );
        }
        reason
    }
}
