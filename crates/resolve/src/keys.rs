//! The user's signing key.

use std::env;
use std::io::{self, Write};

use wardian_package::{PublicKey, SigningKey};
use wardian_syntax::Diagnostic;

use crate::files::{self, Readers, cannot};
use crate::{Home, Result};

const VARIABLE: &str = "WARDIAN_SIGNING_KEY";

/// The key in `WARDIAN_SIGNING_KEY`, or else the one in the user's home.
pub fn signing_key(home: &Home) -> Result<SigningKey> {
    let path = home.signing_key_file();
    let (text, place) = match env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
        Some(text) => (Some(text.to_string_lossy().into_owned()), VARIABLE.to_owned()),
        None => (files::read_text(&path)?, path.display().to_string()),
    };
    let text = text.ok_or_else(|| {
        let detail = format!("There is no {place}. Run `wardian key generate`, or set {VARIABLE}.");
        Diagnostic::error("No signing key", detail)
    })?;
    SigningKey::from_secret_text(&text).ok_or_else(|| {
        let detail = match SigningKey::is_of_another_format(&text) {
            true => format!("{place} holds a key in a format that needs a newer Wardian."),
            false => format!("{place} must hold the one line that `wardian key generate` wrote."),
        };
        Diagnostic::error("Invalid signing key", detail)
    })
}

/// Makes the user's key. An existing one is never replaced, since nothing could bring it back.
pub fn generate_signing_key(home: &Home) -> Result<PublicKey> {
    let path = home.signing_key_file();
    let generated = SigningKey::generate().and_then(|key| {
        let mut file = files::beside(&path, Readers::Owner)?;
        file.write_all(key.to_secret_text().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path)?;
        Ok(key.public())
    });
    generated.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Diagnostic::error(
            "A signing key already exists",
            format!(
                "It is in {}, and `wardian key show` prints its public half. \
                 To make another, move that file away first.",
                path.display()
            ),
        ),
        _ => cannot("write", &path)(error),
    })
}
