//! Which OpenPGP keys may sign a stock provider.

use wardian_addr::ProviderAddr;
pub use wardian_stock::Fingerprint;
pub(crate) use wardian_stock::Signed;
use wardian_syntax::Diagnostic;

use super::Build;
use crate::{Lock, LockedProvider, NativePin, Project, Result};

fn namespace(provider: &ProviderAddr) -> String {
    format!("{}/{}", provider.host(), provider.namespace())
}

/// The keys in `[signers]`, if it or the ceiling speaks for the provider's namespace.
pub(crate) fn listed(project: &Project, provider: &ProviderAddr) -> Option<Vec<Fingerprint>> {
    let keys = project.settings.signers(&namespace(provider))?;
    Some(keys.iter().filter_map(|key| key.parse().ok()).collect())
}

/// `[signers]` decides where it has an entry, and otherwise the key that is `pinned`, if any.
pub(crate) fn check_signer(
    project: &Project,
    build: &Build,
    signer: Option<&Fingerprint>,
    pinned: Option<&Fingerprint>,
) -> Result<()> {
    let (provider, namespace) = (&build.listing.provider, namespace(&build.listing.provider));
    let (trusted, authority) = match (listed(project, provider), pinned) {
        (Some(keys), _) => (keys, project.settings.signers_path(&namespace).display().to_string()),
        (None, Some(key)) => (vec![key.clone()], Lock::FILE_NAME.to_owned()),
        (None, None) => return Ok(()),
    };
    let (is, advice) = match signer {
        Some(key) if trusted.contains(key) => return Ok(()),
        Some(key) => (
            format!("signed by\n  {key}\n"),
            format!(
                "If the publisher confirms the new key by some way other than the registry, \
                 run:\n  wardian trust {namespace} {key}"
            ),
        ),
        None => (
            "not signed, ".to_owned(),
            "Mirrors carry no signatures. Lock this version where its registry can be reached; \
             after that it installs from any mirror."
                .to_owned(),
        ),
    };
    let keys: String = trusted.iter().map(|key| format!("\n  {key}")).collect();
    let keys =
        if keys.is_empty() { " no OpenPGP key.".to_owned() } else { format!(" only:{keys}") };
    let detail = format!("{build} is {is}but {authority} trusts{keys}\n\n{advice}");
    Err(Diagnostic::error("Untrusted signer", detail))
}

/// Adds a key to `[signers]`, and returns all that are trusted now. An entry there overrides the
/// lock, so a new entry starts with the lock's keys.
pub fn trust_openpgp(project: &mut Project, within: &str, key: Fingerprint) -> Result<Vec<String>> {
    let cannot = |error: String| Diagnostic::error("Cannot record the signer", error);
    let any_provider = format!("{within}/any").parse::<ProviderAddr>();
    let within = namespace(&any_provider.map_err(|error| cannot(error.to_string()))?);
    let pinned = project.lock.providers.iter().filter_map(|(provider, locked)| match locked {
        LockedProvider::Native { pin, .. } if namespace(provider) == within => {
            NativePin::openpgp(pin).cloned()
        }
        _ => None,
    });
    let is_new = project.settings.signers(&within).is_none();
    for key in pinned.filter(|_| is_new).chain([key]).collect::<Vec<_>>() {
        project
            .settings
            .trust(&within, &key.to_string())
            .map_err(|error| cannot(error.to_string()))?;
    }
    Ok(project.settings.signers(&within).unwrap_or_default().to_vec())
}
