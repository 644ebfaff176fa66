//! What differs between two releases, worked out here from their verified files.

use std::collections::BTreeMap;
use std::path::Path;

use wardian_interface::{Change, Files, Impact, Interface, diff};
use wardian_package::{Entry, FilePath, Kind};
use wardian_resolve::Snapshot;
use wardian_review::markdown::{block, code, list};
use wardian_syntax::Sources;

use super::{LINES_SHOWN, Section, Step, some_of};
use crate::choice::UsageId;
use crate::reliance::Reliance;
use crate::usage::User;
use crate::{Inventory, changelog};

impl Inventory<'_> {
    /// The sections on the interface and on the changelog.
    pub(super) fn compare(&self, step: &Step) -> (Section, Section) {
        let Step { address, from, to, usages } = step;
        let (root, usage) = (&self.roots[usages[0].0], self.usage(usages[0]));
        let snapshot = |version| self.packages.snapshot(&self.top, root, &usage.user, version);
        let (old, new) =
            (from.and_then(|from| snapshot(from).transpose()), snapshot(to).transpose());
        let notes = from.zip(new.as_ref().and_then(|new| new.as_ref().ok()?.changelog()));
        let notes = notes.map(|(from, text)| changelog::between(&text, from, to));
        let interface = match (old, new) {
            (Some(Ok(old)), Some(Ok(new))) => self.interface_changes(usages, &old, &new),
            (_, Some(Err(error))) | (Some(Err(error)), _) => {
                Some(format!("Not compared: {}.", code(error.summary)))
            }
            _ => None,
        };
        let interface = interface.unwrap_or_else(|| {
            "Not compared: an interface could not be read. A stock provider's never can.".to_owned()
        });
        let name =
            format!("{} {} to {}", code(address), from.map(code).unwrap_or_default(), code(to));
        let notes = notes.filter(|notes| !notes.is_empty()).map(|notes| block(&notes));
        (
            Section { title: format!("Interface of {name}"), text: interface },
            Section { title: format!("Changelog of {name}"), text: notes.unwrap_or_default() },
        )
    }

    fn interface_changes(
        &self,
        usages: &[UsageId],
        old: &Snapshot,
        new: &Snapshot,
    ) -> Option<String> {
        let first = &self.usage(usages[0]).user;
        let kind = if matches!(first, User::Provider(_)) { Kind::Provider } else { Kind::Module };
        let (before, after) = (interface(old, kind)?, interface(new, kind)?);
        let changes = diff(&before, &after);
        let mut exposed = BTreeMap::<(&Change, &str), Vec<String>>::new();
        for id in usages {
            let config = self.roots[id.0].config.as_ref()?;
            let reliance = match (&self.usage(*id).user, first) {
                (User::Call(path, source), User::Call(_, fetched)) => {
                    let (name, callers) = path.calls().split_last()?;
                    let caller =
                        callers.iter().try_fold(config, |it, call| it.children.get(call))?;
                    // Calls to one package may each name another of its directories.
                    let top = new.subdir.strip_suffix(&fetched.subdir);
                    let directory =
                        top.map_or(new.subdir.clone(), |top| format!("{top}/{}", source.subdir));
                    let directory = directory.replace("//", "/");
                    let call = caller.module.calls.get(name)?;
                    Reliance::of_call(&caller.files, call, directory.trim_matches('/'))
                }
                (User::Provider(provider), _) => Reliance::on_provider(config, provider),
                (User::Call(..), User::Provider(_)) => return None,
            };
            for change in &changes {
                if let Some(how) = reliance.exposure(change, &before, &after) {
                    exposed.entry((change, how)).or_default().push(self.place(*id));
                }
            }
        }
        let mut shown = Vec::from_iter(exposed.keys().map(|(change, _)| *change));
        shown.dedup();
        let rest = match (shown.len(), changes.len() - shown.len()) {
            (0, 0) => "It has not changed.".to_owned(),
            (0, _) => "No change affects these callers.".to_owned(),
            (_, 0) => String::new(),
            (_, others) => format!("Other changes, which do not affect these callers: {others}."),
        };
        let lines = exposed.into_iter().map(|((change, how), places)| {
            let mark = if change.impact == Impact::Breaking { "**Breaking:** " } else { "" };
            format!("{mark}{} ({how} {})", code(change), some_of(places))
        });
        Some(format!("{}\n{rest}", list(lines, LINES_SHOWN)).trim_start().to_owned())
    }
}

fn interface(snapshot: &Snapshot, kind: Kind) -> Option<Interface> {
    let mut files = Files::new(kind);
    for (path, bytes) in &snapshot.files {
        let (path, size) = (FilePath::new(path.as_bytes()).ok()?, bytes.len() as u64);
        files
            .keep(Entry { path: &path, executable: false, size, content: &mut &bytes[..] })
            .ok()?;
    }
    files.interface(Path::new("package"), &Sources::default()).ok()?
}
