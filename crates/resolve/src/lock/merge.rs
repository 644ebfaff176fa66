//! A lock that git left with conflict markers, as it does when two branches add neighbouring entries.
//!
//! Both sides' entries are kept. Where they pin one call or provider to two releases, the
//! configuration decides. Where they disagree about one release or its signer, a person must.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::mem;

use wardian_syntax::Diagnostic;

use super::{CONFLICT, Flaw, Lock, LockedProvider, NativeSigner, Pin, Pinned};
use crate::Result;

/// What is left of a merge beside the merged lock.
#[derive(Clone, Debug, Default)]
pub(crate) struct Merge {
    /// The lower of each two releases, for a configuration that the higher does not fit.
    pub(crate) passed_over: Lock,
}

impl Merge {
    /// `text` has conflict markers.
    pub(super) fn of(text: &str) -> Result<(Lock, Self), Flaw> {
        let [ours, theirs] = sides(text)?.map(|side| Lock::parse(&side));
        let (mut lock, theirs) = (ours?, theirs?);
        check_keys(&lock, &theirs)?;
        let passed_over = Lock {
            modules: unite("module", &mut lock.modules, theirs.modules)?,
            providers: unite("provider", &mut lock.providers, theirs.providers)?,
            ..Lock::default()
        };
        for (namespace, keys) in theirs.compromised {
            lock.compromised.entry(namespace).or_default().extend(keys);
        }
        Ok((lock, Self { passed_over }))
    }

    /// Holds what was resolved to the entries that were passed over, as it was held to the others.
    pub(crate) fn check(&self, resolved: &Lock) -> Result<()> {
        let mut both = resolved.clone();
        let Lock { modules, providers, .. } = self.passed_over.clone();
        let united = unite("module", &mut both.modules, modules)
            .and_then(|_| unite("provider", &mut both.providers, providers));
        united.map(drop).map_err(|Flaw { message, .. }| {
            let detail = format!("{}: {message}", Lock::FILE_NAME);
            Diagnostic::error("Package does not match the lock", detail)
        })
    }

    /// For each entry that the sides differed on: which it is, and what it has become.
    pub(crate) fn choices(&self, resolved: &Lock) -> Vec<String> {
        let Lock { modules, providers, .. } = &self.passed_over;
        let modules = (modules.keys()).filter_map(|key| {
            Some(format!("module {key}; {}", resolved.modules.get(key)?.label()))
        });
        let providers = (providers.keys()).filter_map(|at| {
            Some(format!("provider {at}; {}", resolved.providers.get(at)?.version()?))
        });
        modules.chain(providers).collect()
    }
}

/// The file as each side would have it. The rest is blanked, so that errors keep their places.
fn sides(text: &str) -> Result<[String; 2], Flaw> {
    #[derive(Clone, Copy, PartialEq)]
    enum Part {
        Common,
        Ours,
        Base,
        Theirs,
    }
    let (mut part, mut sides) = (Part::Common, [String::new(), String::new()]);
    for line in text.split_inclusive('\n') {
        let next = match (part, line.split_whitespace().next()) {
            (Part::Common, Some("<<<<<<<")) => Part::Ours,
            (Part::Ours, Some("|||||||")) => Part::Base,
            (Part::Ours | Part::Base, Some("=======")) => Part::Theirs,
            (Part::Theirs, Some(">>>>>>>")) => Part::Common,
            _ => part,
        };
        let is_marker = mem::replace(&mut part, next) != next;
        for (side, own) in sides.iter_mut().zip([Part::Ours, Part::Theirs]) {
            match !is_marker && [own, Part::Common].contains(&part) {
                true => side.push_str(line),
                false => side.extend(line.bytes().map(|it| if it == b'\n' { '\n' } else { ' ' })),
            }
        }
    }
    match part {
        Part::Common => Ok(sides),
        _ => {
            Err(Flaw::damage(text.rfind(CONFLICT), "there are merge conflict markers with no end"))
        }
    }
}

/// The lock trusts every key in it, so a union could trust one that neither side did.
fn check_keys(ours: &Lock, theirs: &Lock) -> Result<(), Flaw> {
    let (ours, theirs) = (ours.anchors(), theirs.anchors());
    for (namespace, own) in &ours {
        let other = theirs.get(namespace).unwrap_or(own);
        if let Some((a, b)) = own.difference(other).next().zip(other.difference(own).next()) {
            return Err(disagreement(format_args!("the key of {namespace}"), a, b));
        }
    }
    Ok(())
}

/// Adds `theirs` to `ours`, and returns the entries that there was no room for.
fn unite<K: Ord + Display, E: Entry>(
    kind: &str,
    ours: &mut BTreeMap<K, E>,
    theirs: BTreeMap<K, E>,
) -> Result<BTreeMap<K, E>, Flaw> {
    let mut passed_over = BTreeMap::new();
    for (key, other) in theirs {
        let Some(own) = ours.get_mut(&key) else {
            ours.insert(key, other);
            continue;
        };
        match own.compare(&other) {
            Relation::Same => own.absorb(other),
            Relation::Lower => _ = passed_over.insert(key, mem::replace(own, other)),
            Relation::Other => _ = passed_over.insert(key, other),
            Relation::Contradicts => {
                return Err(disagreement(format_args!("{kind} {key}"), own, other));
            }
        }
    }
    Ok(passed_over)
}

fn disagreement(subject: impl Display, ours: impl Display, theirs: impl Display) -> Flaw {
    let message = format!(
        "the sides of a merge conflict disagree about {subject}:\n  {ours}\n  {theirs}\n\nFind \
         out which is right, keep that side's lines, and run `wardian init`."
    );
    Flaw { offset: None, message }
}

/// How an entry stands to another for the same call or provider.
enum Relation {
    Same,
    Lower,
    /// A higher version, or one that no configuration could fit as well.
    Other,
    Contradicts,
}

impl Relation {
    /// For two entries of one package. `is_same` counts only if their versions are equal.
    fn by_version<V: Ord>(ours: V, theirs: V, is_same: bool) -> Self {
        match ours.cmp(&theirs) {
            std::cmp::Ordering::Less => Self::Lower,
            std::cmp::Ordering::Greater => Self::Other,
            std::cmp::Ordering::Equal if is_same => Self::Same,
            std::cmp::Ordering::Equal => Self::Contradicts,
        }
    }

    fn of_signed(ours: &Pin, theirs: &Pin) -> Self {
        Self::by_version(&ours.version, &theirs.version, ours.digest == theirs.digest)
    }
}

trait Entry: Display + Sized {
    fn compare(&self, other: &Self) -> Relation;

    /// Takes in what another entry for the same release knows.
    fn absorb(&mut self, _other: Self) {}
}

impl Entry for Pinned {
    fn compare(&self, other: &Self) -> Relation {
        let name = |it: &Self| it.revision().map(|revision| revision.name.clone());
        match (self, other) {
            _ if self.address() != other.address() => Relation::Other,
            (Self::Signed(ours), Self::Signed(theirs)) => Relation::of_signed(ours, theirs),
            (Self::Unsigned(ours), Self::Unsigned(theirs)) => {
                let is_asked_otherwise = ours.query != theirs.query || name(self) != name(other);
                match Relation::by_version(&ours.version, &theirs.version, ours == theirs) {
                    Relation::Contradicts if is_asked_otherwise => Relation::Other,
                    relation => relation,
                }
            }
            _ => Relation::Contradicts,
        }
    }
}

impl Entry for LockedProvider {
    fn compare(&self, other: &Self) -> Relation {
        match (self, other) {
            (Self::Builtin, Self::Builtin) => Relation::Same,
            (Self::Builtin, _) => Relation::Lower,
            (_, Self::Builtin) => Relation::Other,
            (Self::Native { pin: ours, .. }, Self::Native { pin: theirs, .. }) => {
                match (&ours.signer, &theirs.signer) {
                    (NativeSigner::Release(a), NativeSigner::Release(b)) => {
                        Relation::of_signed(a, b)
                    }
                    (a, b) if a != b || ours.registry != theirs.registry => Relation::Contradicts,
                    // Each side may have added its own platforms.
                    _ => {
                        let is_same = !ours.hashes.is_disjoint(&theirs.hashes);
                        Relation::by_version(&ours.version, &theirs.version, is_same)
                    }
                }
            }
            _ => (self.pin().zip(other.pin()))
                .map_or(Relation::Contradicts, |(ours, theirs)| Relation::of_signed(ours, theirs)),
        }
    }

    fn absorb(&mut self, other: Self) {
        if let (Self::Native { pin, .. }, Self::Native { pin: other, .. }) = (self, other) {
            pin.hashes.extend(other.hashes);
        }
    }
}
