//! A method and its fallbacks.

use std::fmt::Write;
use std::sync::Arc;

use wardian_state::{Cipher, CipherError, Content, Opened};

use crate::envelope::{Base64, Envelope, Label, Metadata, VERSION, without_mark};
use crate::gcm;
use crate::keys::KeyProvider;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(
        "It is not encrypted, and the encryption block accepts only encrypted files. To encrypt it, \
         declare `method \"unencrypted\" \"old\" {{}}`, add `fallback {{ method = \
         method.unencrypted.old }}`, and apply once."
    )]
    Unencrypted,
    #[error(
        "No method opens it:\n{0}\n\nIf the key has changed, name the old method in a fallback \
         block."
    )]
    Undecryptable(String),
    #[error("It has encryption format {0:?}, and this Wardian reads {VERSION:?}. Upgrade Wardian.")]
    OtherVersion(String),
    #[error("It is damaged: {0}. Restore it from a backup.")]
    Damaged(String),
    #[error("{method} cannot encrypt: {reason}.")]
    Unencryptable { method: String, reason: String },
}

/// A `method "aes_gcm"` block.
pub(crate) struct Method {
    pub address: String,
    pub keys: Arc<KeyProvider>,
    pub aad: Vec<u8>,
}

/// How one kind of file is written, and every way in which it may have been.
pub(crate) struct Chain {
    /// `None` stands for the `unencrypted` method.
    pub methods: Vec<Option<Arc<Method>>>,
}

impl Chain {
    fn writer(&self) -> Option<&Method> {
        self.methods.first()?.as_deref()
    }

    pub fn encrypts(&self) -> bool {
        self.writer().is_some()
    }

    fn open_any(&self, file: Vec<u8>) -> Result<Opened, Error> {
        match Label::of(&file).map(|label| label.encryption_version) {
            Ok(Some(version)) if version == VERSION => self.open_envelope(&file),
            Ok(Some(version)) => Err(Error::OtherVersion(version)),
            Err(error) if without_mark(&file).trim_ascii_start().starts_with(b"{") => {
                Err(Error::Damaged(match error.is_eof() {
                    true => "it is truncated".to_owned(),
                    false => format!("it is not valid at line {}", error.line()),
                }))
            }
            _ if self.methods.iter().all(Option::is_some) => Err(Error::Unencrypted),
            _ => Ok(Opened { plain: file, outdated: self.encrypts() }),
        }
    }

    fn open_envelope(&self, file: &[u8]) -> Result<Opened, Error> {
        let envelope: Envelope = serde_json::from_slice(without_mark(file))
            .map_err(|error| Error::Damaged(error.to_string()))?;
        let meta = envelope.meta.unwrap_or_default();
        let mut reasons = String::new();
        for (place, method) in self.methods.iter().enumerate() {
            let Some(method) = method else { continue };
            match method.open(&meta, &envelope.encrypted_data.0) {
                Ok(plain) => {
                    check_label(envelope.serial, envelope.lineage, &plain)?;
                    return Ok(Opened { plain, outdated: place > 0 });
                }
                Err(reason) => _ = write!(reasons, "\n  {}: {reason}", method.address),
            }
        }
        if reasons.is_empty() {
            reasons.push_str("\n  The only method for it is `unencrypted`.");
        }
        Err(Error::Undecryptable(reasons))
    }
}

impl Cipher for Chain {
    fn seal(&self, plain: Vec<u8>, content: Content<'_>) -> Result<Vec<u8>, CipherError> {
        let Some(method) = self.writer() else { return Ok(plain) };
        let failed = |reason| Error::Unencryptable { method: method.address.clone(), reason };
        Ok(method.seal(&plain, content).map_err(failed)?)
    }

    fn open(&self, stored: Vec<u8>) -> Result<Opened, CipherError> {
        Ok(self.open_any(stored)?)
    }
}

impl Method {
    fn seal(&self, plain: &[u8], content: Content<'_>) -> Result<Vec<u8>, String> {
        let (key, meta) = self.keys.fresh()?;
        let (serial, lineage) = match content {
            Content::State { lineage, serial } => (Some(serial), Some(lineage.to_owned())),
            Content::Record => (None, None),
        };
        let envelope = Envelope {
            serial,
            lineage,
            meta: Some(meta),
            encrypted_data: Base64(gcm::seal(&key, &self.aad, plain)?),
            encryption_version: VERSION.to_owned(),
        };
        serde_json::to_vec(&envelope).map_err(|error| error.to_string())
    }

    fn open(&self, meta: &Metadata, message: &[u8]) -> Result<Vec<u8>, String> {
        gcm::open(&self.keys.recover(meta)?, &self.aad, message).ok_or_else(|| {
            let secret = if self.keys.has_passphrase() { "passphrase" } else { "key" };
            let aad = if self.aad.is_empty() { "" } else { " or the aad" };
            format!("the {secret}{aad} is wrong, or the file was altered")
        })
    }
}

/// The label is outside the ciphertext, so anyone could have raised an old state's serial there.
fn check_label(serial: Option<u64>, lineage: Option<String>, plain: &[u8]) -> Result<(), Error> {
    if serial.is_none() && lineage.is_none() {
        return Ok(());
    }
    let inner = Label::of(plain).unwrap_or_default();
    if (serial.is_some() && serial != inner.serial)
        || (lineage.as_ref().is_some_and(|it| !it.is_empty()) && lineage != inner.lineage)
    {
        return Err(Error::Damaged("its serial or lineage is not that of the state inside".into()));
    }
    Ok(())
}
