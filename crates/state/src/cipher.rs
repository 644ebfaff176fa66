//! Where encryption plugs in. Without a [`Cipher`], everything is stored as it is.

use std::fmt::Display;

use crate::{Error, State};

/// Seals a state and all that is kept about it: its journal, its records and a rescued copy.
pub trait Cipher: Send + Sync {
    /// The result is a JSON object on one line, or `plain` itself if the method is to leave it so.
    /// This runs for each record of a journal, so it must not derive or fetch a key each time.
    fn seal(&self, plain: Vec<u8>, content: Content<'_>) -> Result<Vec<u8>, CipherError>;

    /// Gets whatever was stored, sealed or not, and decides whether that is acceptable.
    fn open(&self, stored: Vec<u8>) -> Result<Opened, CipherError>;
}

/// Whole sentences that say what is wrong and what to do.
pub type CipherError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    /// OpenTofu leaves these two readable in the envelope.
    State { lineage: &'a str, serial: u64 },
    /// A line of a journal, or a record beside the state.
    Record,
}

pub struct Opened {
    pub plain: Vec<u8>,
    /// A fallback opened it, so the next apply writes it again even if nothing else changes.
    pub outdated: bool,
}

pub(crate) fn seal(
    cipher: Option<&dyn Cipher>,
    plain: Vec<u8>,
    content: Content<'_>,
) -> Result<Vec<u8>, Error> {
    match cipher {
        Some(cipher) => cipher.seal(plain, content).map_err(Error::Seal),
        None => Ok(plain),
    }
}

pub(crate) fn open(
    cipher: Option<&dyn Cipher>,
    stored: Vec<u8>,
    place: impl Display,
) -> Result<Opened, Error> {
    let Some(cipher) = cipher else { return Ok(Opened { plain: stored, outdated: false }) };
    cipher.open(stored).map_err(|source| Error::Open { place: place.to_string(), source })
}

impl State {
    /// The bytes of a state file.
    pub fn seal(&self, cipher: Option<&dyn Cipher>) -> Result<Vec<u8>, Error> {
        let mut plain = Vec::new();
        self.write(&mut plain).map_err(|error| Error::Seal(error.into()))?;
        seal(cipher, plain, Content::State { lineage: &self.lineage, serial: self.serial })
    }

    /// Reads the bytes of a state file. `place` names it in errors.
    pub fn unseal(
        stored: Vec<u8>,
        cipher: Option<&dyn Cipher>,
        place: impl Display,
    ) -> Result<Self, Error> {
        let state = Self::parse(&open(cipher, stored, &place)?.plain);
        state.map(Self::with_concealed_restored).map_err(Error::format(place))
    }
}
