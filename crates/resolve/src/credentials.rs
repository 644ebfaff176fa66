//! Registry tokens. Each host has a file of its own, so that logins cannot overwrite each other.
//! Without one, the token that stock clients would use serves.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use wardian_package::Host;
use wardian_package::api::Identity;
use wardian_syntax::Diagnostic;

use crate::client::{Registry, job};
use crate::files::{self, Readers};
use crate::{Home, Result};

const FORMAT: u64 = 1;

/// A token together with the one host that it may be sent to. It has no `Debug`, by design.
#[derive(Clone)]
pub(crate) struct Credential {
    host: Host,
    /// Public namespaces can be read without one.
    token: Option<String>,
    /// The stock clients' credentials helper, which may have the token that is missing.
    helper: Option<String>,
    jobs_dir: PathBuf,
}

#[derive(Deserialize)]
struct Stored {
    version: u64,
    token: String,
}

impl Credential {
    pub(crate) fn load(home: &Home, host: &Host) -> Result<Self> {
        let path = file(home, host);
        let Some(text) = files::read_text(&path)? else {
            let stock = home.cli_config()?;
            let none = || Ok(Self { helper: stock.helper.clone(), ..Self::anonymous(home, host) });
            return stock.token(host).map_or_else(none, |token| Self::new(home, host, token));
        };
        // The parser's message is dropped because it could quote the token.
        match serde_json::from_str(&text) {
            Ok(Stored { version: FORMAT, token }) => Self::new(home, host, &token),
            _ => Err(Diagnostic::error(
                "Unreadable credentials",
                format!(
                    "{} is damaged, or comes from a newer Wardian. Run `wardian login {host}`.",
                    path.display()
                ),
            )),
        }
    }

    pub(crate) fn anonymous(home: &Home, host: &Host) -> Self {
        let jobs_dir = home.credentials_dir().join("jobs-1");
        Self { host: host.clone(), token: None, helper: None, jobs_dir }
    }

    fn new(home: &Home, host: &Host, token: &str) -> Result<Self> {
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let detail = format!("A token for {host} is one word of ASCII characters.");
            return Err(Diagnostic::error("Invalid token", detail));
        }
        Ok(Self { token: Some(token.to_owned()), ..Self::anonymous(home, host) })
    }

    pub(crate) fn host(&self) -> &Host {
        &self.host
    }

    pub(crate) fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// Where CI jobs keep the tokens that they have traded for.
    pub(crate) fn jobs_dir(&self) -> &Path {
        &self.jobs_dir
    }

    /// The error for a registry's refusal, which `answer` describes.
    pub(crate) fn refused(&self, answer: &str) -> Diagnostic {
        let host = &self.host;
        if self.token.is_some() {
            let detail = format!("{answer} Run `wardian login {host}` with a valid token.");
            return Diagnostic::error("The registry refused the token", detail);
        }
        let mut error = not_logged_in(host);
        if let Some(helper) = &self.helper {
            error.detail += &format!(" Wardian does not run the credentials helper {helper:?}.");
        }
        error
    }

    /// For text from the registry, which may repeat the token.
    pub(crate) fn redact(&self, text: String) -> String {
        self.token.iter().fold(text, |text, token| text.replace(token, "(token)"))
    }
}

/// Only a Wardian registry can have accepted `wardian login`.
pub(crate) fn is_logged_in(home: &Home, host: &Host) -> bool {
    file(home, host).exists()
}

pub(crate) fn not_logged_in(host: &Host) -> Diagnostic {
    let detail = format!(
        "There is no token for {host}. Run `wardian login {host}`, with --token-stdin where there \
         is no browser."
    );
    Diagnostic::error("Not logged in", detail + &job::advice(host))
}

/// Saves a token, once the registry has accepted it.
pub fn login(home: &Home, host: &Host, token: &str) -> Result<Identity> {
    let credential = Credential::new(home, host, token)?;
    let stored = serde_json::json!({ "version": FORMAT, "token": credential.token });
    let identity = Registry::new(credential)?.identity()?;
    files::replace(&file(home, host), format!("{stored}\n").as_bytes(), Readers::Owner)?;
    Ok(identity)
}

/// Deletes the token that `login` saved. Returns whether there was one.
pub fn logout(home: &Home, host: &Host) -> Result<bool> {
    let was_logged_in = is_logged_in(home, host);
    files::remove(&file(home, host)).map(|()| was_logged_in)
}

fn file(home: &Home, host: &Host) -> PathBuf {
    home.credentials_dir().join(format!("{host}.json"))
}
