//! What the locks say has changed, at any depth: signers, capabilities, and other packages.

use std::collections::{BTreeMap, BTreeSet};

use wardian_grants::Capabilities;
use wardian_package::PublicKey;
use wardian_resolve::{Lock, LockedProvider, NativeSigner, Pin};
use wardian_review::markdown::code;

use crate::{Bump, Inventory};

/// A lock's entry, whatever its kind.
struct Locked<'a> {
    version: String,
    /// `None` when nobody signs it.
    signer: Option<String>,
    endorsed_by: Option<PublicKey>,
    requests: &'a Capabilities,
}

/// By the package's address, and the call's key if it is a module.
fn entries(lock: &Lock) -> BTreeMap<(String, &str), Locked<'_>> {
    let entry = |version, pin: Option<&Pin>, requests| Locked {
        version,
        signer: pin.map(|pin| pin.signer.to_string()),
        endorsed_by: pin.and_then(|pin| pin.endorsed_by),
        requests,
    };
    let modules = lock.modules.iter().map(|(key, it)| {
        ((it.address(), key.as_str()), entry(it.label(), it.signed(), Capabilities::NONE))
    });
    let providers = lock.providers.iter().filter_map(|(address, locked)| {
        let locked = match locked {
            LockedProvider::Builtin => return None,
            LockedProvider::Component { pin, requests } => {
                entry(pin.version.to_string(), Some(&**pin), requests)
            }
            LockedProvider::Native { pin, requests } => {
                let entry = entry(pin.version.to_string(), locked.pin(), requests);
                match &pin.signer {
                    NativeSigner::OpenPgp(key) => Locked { signer: Some(key.to_string()), ..entry },
                    _ => entry,
                }
            }
        };
        Some(((address.to_string(), ""), locked))
    });
    modules.chain(providers).collect()
}

impl Inventory<'_> {
    /// Lines on signers and capabilities, and lines on the packages that move unasked.
    pub(super) fn lock_changes(&self, bump: &Bump) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut trust, mut others) = (BTreeSet::new(), BTreeSet::new());
        let moves = bump.moves.iter().map(|(id, to)| (self.usage(*id).package(), to.to_string()));
        let moved = BTreeSet::from_iter(moves);
        for (at, lock) in bump.locks.iter().filter(|(at, _)| self.roots[**at].has_lock) {
            let mut before = entries(&self.roots[*at].lock);
            for (key, new) in entries(lock) {
                let (package, old) = (code(&key.0), before.remove(&key));
                trust.extend(differences(old.as_ref(), &new).map(|it| format!("{package} {it}")));
                let to = code(&new.version);
                others.extend(match old {
                    None => Some(format!("{package} {to} is new")),
                    Some(old) if old.version == new.version => None,
                    Some(_) if moved.contains(&(key.0, new.version)) => None,
                    Some(old) => Some(format!("{package} goes from {} to {to}", code(old.version))),
                });
            }
            others.extend(
                before
                    .keys()
                    .map(|(address, _)| format!("{} is used in one place fewer", code(address))),
            );
        }
        if trust.is_empty() && bump.locks.keys().any(|at| self.roots[*at].has_lock) {
            trust.insert("No change.".to_owned());
        }
        (trust, others)
    }
}

fn differences(old: Option<&Locked>, new: &Locked) -> impl Iterator<Item = String> {
    let name = |signer: &Option<String>| signer.as_ref().map_or("nobody".to_owned(), code);
    let endorsed = new.endorsed_by.map(|key| format!(", endorsed by {}", code(key)));
    let signer = format!("{}{}", name(&new.signer), endorsed.unwrap_or_default());
    let signer = match old {
        None => Some(format!("is new, and signed by {signer}")),
        Some(old) if old.signer == new.signer => None,
        Some(old) => {
            Some(format!("has **another signer**: {signer}. It was {}", name(&old.signer)))
        }
    };
    let had = old.map_or(Capabilities::NONE, |old| old.requests);
    let (gained, lost) = (new.requests.missing_from(had), had.missing_from(new.requests));
    let gained = (!gained.is_empty())
        .then(|| format!("**now requests** {}, which is granted already", code(gained)));
    let lost = (!lost.is_empty()).then(|| format!("no longer requests {}", code(lost)));
    [signer, gained, lost].into_iter().flatten()
}
