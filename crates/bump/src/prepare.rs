//! Turns a proposal into the new contents of files, leaving out what cannot be verified.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use wardian_resolve::Lock;
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::choice::{Moves, Topic};
use crate::edit::Edits;
use crate::packages::{Files, Refusal, Target, real_path};
use crate::{Inventory, Proposal, Result, Root};

pub struct Bump {
    pub(crate) topic: Topic,
    /// What was chosen, and what must follow because it shares a constraint with that.
    pub(crate) moves: Moves,
    pub(crate) chosen: Moves,
    /// The new lock of each root that was refreshed.
    pub(crate) locks: BTreeMap<usize, Lock>,
    /// Why a root that this reaches keeps its old lock.
    pub(crate) refused: BTreeMap<usize, Refusal>,
    pub(crate) files: Files,
}

#[derive(Default)]
pub struct Prepared {
    pub ready: Option<Bump>,
    /// Versions with a signer or a capability that only a person can accept. They change no lock.
    pub for_review: Vec<Bump>,
    pub errors: Diagnostics,
    /// The packages that the errors are about.
    pub(crate) failed: BTreeSet<String>,
}

impl Inventory<'_> {
    pub fn prepare(&self, proposal: Proposal) -> Result<Prepared> {
        let Proposal { topic, moves, also, .. } = proposal;
        let attempt = |moves: &Moves| self.attempt(&topic, moves.clone(), &also);
        let mut prepared = Prepared::default();
        let mut bump = attempt(&moves)?;
        if !bump.refused.is_empty() {
            // Packages that need each other have had their chance. Now each must stand alone.
            let mut by_package = BTreeMap::<&str, Moves>::new();
            for (id, version) in moves {
                by_package.entry(&self.usage(id).address).or_default().insert(id, version);
            }
            let mut accepted = Moves::new();
            for (address, own) in by_package {
                let mut trial = accepted.clone();
                trial.extend(own.clone());
                let refused = attempt(&trial)?.refused;
                accepted.extend(self.sift((&topic, address), own, refused, &mut prepared)?);
            }
            bump = attempt(&accepted)?;
        }
        for (root, refusal) in &bump.refused {
            prepared.fail(self.roots[*root].blame(refusal.errors.clone()));
        }
        prepared.ready = Some(bump).filter(|bump| !bump.files.is_empty());
        Ok(prepared)
    }

    /// Of one package's moves, those that can go ahead.
    fn sift(
        &self,
        (topic, address): (&Topic, &str),
        mut moves: Moves,
        refused: BTreeMap<usize, Refusal>,
        prepared: &mut Prepared,
    ) -> Result<Moves> {
        let (review, broken): (BTreeMap<_, _>, BTreeMap<_, _>) =
            refused.into_iter().partition(|(_, refusal)| refusal.needs_review);
        for (root, refusal) in broken {
            prepared.failed.extend(moves.keys().map(|id| self.usage(*id).package()));
            moves.retain(|(of, _), _| *of != root);
            prepared.fail(self.roots[root].blame(refusal.errors));
        }
        // A move waits with any root that it would take to the version in question.
        let (waiting, free): (Moves, Moves) = moves.into_iter().partition(|(id, to)| {
            let (reached, _) = self.spread([(*id, to.clone())].into());
            reached.keys().any(|(root, _)| review.contains_key(root))
        });
        if !waiting.is_empty() {
            let (moves, edits) = self.spread(waiting.clone());
            let address = Some(address.to_owned());
            prepared.for_review.push(Bump {
                topic: Topic { group: None, address, needs_review: true, ..topic.clone() },
                moves,
                chosen: waiting,
                locks: BTreeMap::new(),
                refused: review,
                files: self.edited(&edits)?,
            });
        }
        Ok(free)
    }

    fn attempt(&self, topic: &Topic, chosen: Moves, also: &BTreeSet<usize>) -> Result<Bump> {
        let (moves, edits) = self.spread(chosen.clone());
        let (edited, mut files) = (self.edited(&edits)?, BTreeMap::new());
        let (mut locks, mut refused) = (BTreeMap::new(), BTreeMap::new());
        for (at, root) in self.roots.iter().enumerate() {
            let own = moves.range((at, 0)..(at + 1, 0));
            let targets: Vec<Target> = own.map(|(id, to)| (self.usage(*id), to)).collect();
            let is_edited = edited.keys().any(|file| root.files.contains(file));
            if targets.is_empty() && !is_edited && !also.contains(&at) {
                continue;
            }
            match self.packages.refresh(&self.top, root, &edited, &targets) {
                Ok((lock, others)) => {
                    files.extend(others);
                    if root.has_lock && lock != root.lock {
                        let (path, text) = self.lock_file(root, &lock);
                        files.insert(path, text.into_bytes());
                    }
                    locks.insert(at, lock);
                }
                Err(refusal) => drop(refused.insert(at, refusal)),
            }
        }
        // A lock may be a link to one that roots share, and must stay one.
        let real =
            |(file, bytes): (PathBuf, _)| (real_path(&self.top, &file).unwrap_or(file), bytes);
        let files = files.into_iter().map(real).chain(edited).collect();
        Ok(Bump { topic: topic.clone(), moves, chosen, locks, refused, files })
    }

    /// Adds the usages that the edits for `moves` would leave with a version they no longer allow.
    fn spread(&self, mut moves: Moves) -> (Moves, Edits) {
        loop {
            let (mut edits, mut causes) = (Edits::default(), BTreeMap::new());
            let mut lowest_first = Vec::from_iter(&moves);
            lowest_first.sort_by_key(|(_, to)| *to);
            for (id, to) in lowest_first {
                let usage = self.usage(*id);
                for demand in &usage.demands {
                    let Some(literal) = &demand.literal else { continue };
                    let old = edits.value(literal);
                    if let Some(new) = usage.admit(demand, old, to).filter(|new| new != old) {
                        edits.0.insert(literal.clone(), new);
                        causes.insert(literal, to.clone());
                    }
                }
            }
            let mut is_settled = true;
            for (id, usage) in self.usages() {
                for demand in &usage.demands {
                    let Some(literal) = &demand.literal else { continue };
                    let Some(cause) = causes.get(literal) else { continue };
                    let version = moves.get(&id).or(usage.current.as_ref());
                    let fits = version.is_some_and(|it| demand.allows(edits.value(literal), it));
                    // A move only ever rises, so this ends.
                    if !fits && moves.get(&id).is_none_or(|to| to < cause) {
                        moves.insert(id, cause.clone());
                        is_settled = false;
                    }
                }
            }
            if is_settled {
                return (moves, edits);
            }
        }
    }

    fn edited(&self, edits: &Edits) -> Result<Files> {
        let edit = |file: &Path| {
            let bytes = fs::read(self.top.join(file)).ok();
            let edited = bytes.and_then(|bytes| edits.apply(file, &bytes)).ok_or_else(|| {
                let detail = format!("{} changed meanwhile. Run this again.", file.display());
                Diagnostic::error("Cannot edit a file", detail)
            })?;
            Ok((file.to_owned(), edited))
        };
        BTreeSet::from_iter(edits.files()).into_iter().map(edit).collect()
    }

    /// With the line ends that the file has.
    fn lock_file(&self, root: &Root, lock: &Lock) -> (PathBuf, String) {
        let path = root.file(Lock::FILE_NAME);
        let is_crlf = fs::read_to_string(self.top.join(&path)).is_ok_and(|it| it.contains("\r\n"));
        (path, lock.render().replace('\n', if is_crlf { "\r\n" } else { "\n" }))
    }
}

impl Prepared {
    fn fail(&mut self, errors: Diagnostics) {
        for error in errors {
            if !self.errors.iter().any(|known| *known == error) {
                self.errors.push(error);
            }
        }
    }
}
