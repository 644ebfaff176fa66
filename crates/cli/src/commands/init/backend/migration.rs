//! Copies states from one backend to another.

use std::fs;
use std::io::Write;
use std::path::Path;

use wardian_backends::Target;
use wardian_encryption::Encryption;
use wardian_files::write_private;
use wardian_state::{Session, State, Workspace};
use wardian_text::indented;

use super::BackendOptions;
use crate::failure::{Failure, OrFail};
use crate::operation::session;
use crate::storage;
use crate::ui::Ui;

pub struct Migration<'a> {
    pub ui: &'a Ui,
    pub from: Target,
    pub to: &'a Target,
    pub encryption: &'a Encryption,
    pub options: &'a BackendOptions,
}

/// A workspace to copy, and the state that it would replace.
struct Move {
    workspace: Workspace,
    replaces: Option<State>,
}

impl Migration<'_> {
    /// For local states, which need no option if there are none, or if the user agrees.
    pub fn offer(&self) -> Result<(), Failure> {
        if self.from.identity() == self.to.identity() {
            return Ok(());
        }
        if !self.options.migrates() && !self.moves()?.is_empty() {
            let [from, to] = [&self.from, self.to].map(|it| it.location(&Workspace::default()));
            let question = format!("Copy the existing states from {from} to {to}?");
            if !(self.ui.may_ask() && self.ui.confirm(question, "-migrate-state")?) {
                return Err(storage::changed(&from, self.to));
            }
        }
        self.run()
    }

    /// Nothing is written until every workspace has been looked at, and every question answered.
    pub fn run(&self) -> Result<(), Failure> {
        let moves = self.moves()?;
        let replaced = moves.iter().filter(|it| it.replaces.as_ref().is_some_and(has_content));
        let replaced = indented(replaced.map(|it| self.to.location(&it.workspace)));
        if !replaced.is_empty() && !self.options.force_copy {
            let finding = format!("The new backend already has other states at:\n\n{replaced}\n");
            if !(self.ui.may_ask()
                && self.ui.confirm(format!("{finding}\nReplace them?"), "-force-copy")?)
            {
                let advice = "Nothing was copied. Use -force-copy to replace them, or -reconfigure to keep them.";
                return Err(Failure::new(
                    "The new backend is not empty",
                    format!("{finding}\n{advice}"),
                ));
            }
        }
        fs::create_dir_all(storage::data_dir())
            .or_fail("Cannot make the directory for the journal")?;
        moves.iter().try_for_each(|it| self.copy(it))?;
        moves.iter().try_for_each(|it| self.retire(&it.workspace))
    }

    fn moves(&self) -> Result<Vec<Move>, Failure> {
        let peek = |target: &Target, workspace: &Workspace| {
            Session::peek(target.store(workspace)?, self.encryption.state())
        };
        let mut moves = Vec::new();
        for workspace in self.from.backend().workspaces()? {
            let Some(state) = peek(&self.from, &workspace)? else { continue };
            if workspace.is_default() && !has_content(&state) {
                continue;
            }
            let replaces = peek(self.to, &workspace)?;
            if !replaces
                .as_ref()
                .is_some_and(|it| it.lineage == state.lineage && it.same_content(&state))
            {
                moves.push(Move { workspace, replaces });
            }
        }
        Ok(moves)
    }

    fn copy(&self, Move { workspace, replaces }: &Move) -> Result<(), Failure> {
        let open = |target: &Target| {
            let locking = self.options.lock.locking("migration");
            session::open(self.ui, target.store(workspace)?, locking, self.encryption.state())
        };
        let source = open(&self.from)?;
        if source.unresolved().next().is_some() {
            let detail = format!(
                "An apply on {} did not finish. Put the old backend's settings back, follow what \
                 `wardian plan` says, and then move.",
                source.location()
            );
            return Err(Failure::new("Cannot move an unfinished state", detail));
        }
        if let Target::Local(local) = self.to {
            let path = local.state_path(workspace);
            let made = path.parent().map_or(Ok(()), fs::create_dir_all);
            made.or_fail(format_args!("Cannot make the directory of {}", path.display()))?;
        }
        let mut destination = open(self.to)?;
        let stamp = |state: &State| (state.lineage.clone(), state.serial);
        if destination.exists().then(|| stamp(destination.state())) != replaces.as_ref().map(stamp)
        {
            return Err(wardian_state::Error::Conflict(destination.location().into()).into());
        }
        if has_content(destination.state()) {
            self.keep(workspace, &destination)?;
        }
        destination.overwrite(source.state().clone())?;
        self.ui.say(format_args!("- copied {} to {}", source.location(), destination.location()));
        Ok(destination.close().and(source.close()).map(drop)?)
    }

    fn keep(&self, workspace: &Workspace, replaced: &Session) -> Result<(), Failure> {
        let now = jiff::Timestamp::now().as_millisecond();
        let path = format!("{workspace}.tfstate.{now}.replaced");
        let bytes = replaced.state().seal(replaced.cipher())?;
        write_private(Path::new(&path), |file| {
            file.write_all(&bytes).and_then(|()| file.sync_data())
        })
        .or_fail(format_args!("Cannot write {path}"))?;
        self.ui.say(format_args!("- kept what {} held in {path}", replaced.location()));
        Ok(())
    }

    /// A local state becomes its own backup, so that nothing goes on using it.
    fn retire(&self, workspace: &Workspace) -> Result<(), Failure> {
        let (Target::Local(local), Target::Remote(_)) = (&self.from, self.to) else {
            return Ok(());
        };
        let path = local.state_path(workspace);
        let backup = path.with_added_extension("backup");
        fs::rename(&path, backup).or_fail(format_args!("Cannot set {} aside", path.display()))
    }
}

fn has_content(state: &State) -> bool {
    !state.objects.is_empty() || !state.outputs.is_empty()
}
