//! Writes a bump to the disk.

use std::io;
use std::path::Path;

use wardian_syntax::{Diagnostic, Diagnostics};

use crate::{Bump, Inventory, Result, Root};

impl Bump {
    /// From the top of the repository.
    pub fn files(&self) -> Vec<&Path> {
        self.files.keys().map(AsRef::as_ref).collect()
    }
}

impl Inventory<'_> {
    /// Every file is written aside before any is replaced, so a full disk changes nothing.
    pub fn write(&self, bump: &Bump) -> Result<()> {
        let cannot = |file: &Path, error: io::Error| {
            Diagnostic::error("Cannot write a file", format!("{}: {error}.", file.display()))
        };
        let mut staged = Vec::new();
        for (file, bytes) in &bump.files {
            let path = self.top.join(file);
            let aside = wardian_files::successor(&path, bytes)
                .and_then(|aside| aside.as_file().sync_data().map(|()| aside))
                .map_err(|error| cannot(file, error))?;
            staged.push((file, aside.into_temp_path(), path));
        }
        staged.into_iter().try_for_each(|(file, aside, path)| {
            aside.persist(path).map_err(|failure| cannot(file, failure.error))
        })
    }

    /// Brings the installed packages of a written bump's roots up to date, where they have any.
    pub fn install(&self, bump: &Bump, data_dir: &Path) -> Diagnostics {
        let mut errors = Diagnostics::default();
        // An absolute data directory cannot be every root's.
        for root in self.relocked(bump).filter(|_| data_dir.is_relative()) {
            let dir = self.top.join(&root.dir);
            if dir.join(data_dir).is_dir() {
                errors.extend(
                    root.blame(self.packages.install(&dir, data_dir).err().unwrap_or_default()),
                );
            }
        }
        errors
    }

    /// Warnings about a written bump's roots, such as a call that no longer suits its module.
    pub fn warnings(&self, bump: &Bump) -> Diagnostics {
        let mut warnings = Diagnostics::default();
        for root in bump.locks.keys().map(|at| &self.roots[*at]) {
            let found = self.packages.load(&self.top, &root.dir).map(|(_, _, found)| found);
            warnings.extend(found.unwrap_or_else(Into::into).into_iter().map(|it| root.claim(it)));
        }
        warnings
    }

    /// Each move, as a line for a person.
    pub fn moves(&self, bump: &Bump) -> Vec<String> {
        let line = |((root, index), to): (&(usize, usize), _)| {
            let (dir, usage) = (self.roots[*root].dir.display(), self.usage((*root, *index)));
            let from = usage.current.as_ref().map_or("none".to_owned(), ToString::to_string);
            format!("{dir}: {}: {} {from} -> {to}", usage.user(), usage.address)
        };
        bump.moves.iter().map(line).collect()
    }

    /// The roots whose locks a bump changes.
    pub(crate) fn relocked<'a>(&'a self, bump: &'a Bump) -> impl Iterator<Item = &'a Root> {
        let roots = bump.locks.iter().map(|(at, lock)| (&self.roots[*at], lock));
        roots.filter(|(root, lock)| root.has_lock && root.lock != **lock).map(|(root, _)| root)
    }

    /// What a person must accept before a bump can go ahead.
    pub fn objections(&self, bump: &Bump) -> Diagnostics {
        let refused = bump.refused.iter();
        refused.flat_map(|(at, refusal)| self.roots[*at].blame(refusal.errors.clone())).collect()
    }

    /// What is wrong with the roots that were asked about, unless one of `bumps` has dealt with it.
    pub fn faults<'b>(&self, bumps: impl Iterator<Item = &'b Bump> + Clone) -> Diagnostics {
        let is_settled = |at: &usize| {
            bumps.clone().any(|bump| bump.locks.contains_key(at) || bump.refused.contains_key(at))
        };
        let roots = self.roots.iter().enumerate();
        let open = roots.filter(|(at, root)| root.is_in_scope && !is_settled(at));
        self.unreadable
            .iter()
            .chain(open.flat_map(|(_, root)| root.faults.iter()))
            .cloned()
            .collect()
    }
}
