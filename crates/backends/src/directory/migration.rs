//! Copies states from one backend to another.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_files::write_private;
use wardian_state::{Cipher, Error, Session, State, Store, Workspace};
use wardian_syntax::Diagnostic;
use wardian_text::indented;

use super::{Intent, Result, cannot, changed, failed};
use crate::Target;

/// Whoever runs a migration.
pub trait Operator {
    /// False also if nobody can be asked. `option` is the one that skips the question.
    fn agrees(&self, question: &str, option: &str) -> Result<bool>;

    fn tell(&self, line: &str);

    fn cipher(&self) -> Option<Arc<dyn Cipher>>;

    /// Locks a state, and opens it with the cipher.
    fn open(&self, store: Box<dyn Store>) -> Result<Session>;
}

pub struct Migration {
    pub(super) from: Target,
    pub(super) to: Target,
    pub(super) intent: Intent,
    pub(super) data_dir: PathBuf,
}

/// A workspace to move, and the state that the new backend has for it.
struct Move {
    workspace: Workspace,
    found: Option<State>,
    /// An earlier try got this far.
    is_copied: bool,
}

impl Migration {
    /// Nothing is written until every workspace has been looked at, and every question answered.
    pub fn run(&self, operator: &dyn Operator) -> Result<()> {
        let moves = self.moves(operator).map_err(failed)?;
        let copies = Vec::from_iter(moves.iter().filter(|it| !it.is_copied));
        if self.intent == Intent::Unstated {
            if copies.is_empty() {
                return Ok(());
            }
            let [from, to] = [&self.from, &self.to].map(|it| it.location(&Workspace::default()));
            let question = format!("Copy the existing states from {from} to {to}?");
            if !operator.agrees(&question, "-migrate-state")? {
                return Err(changed(&from, &self.to).into());
            }
        }
        let replaced = copies.iter().filter(|it| it.found.as_ref().is_some_and(has_content));
        let replaced = indented(replaced.map(|it| self.to.location(&it.workspace)));
        if !replaced.is_empty() && self.intent != Intent::Overwrite {
            let finding = format!("The new backend already has other states at:\n\n{replaced}\n");
            if !operator.agrees(&format!("{finding}\nReplace them?"), "-force-copy")? {
                let detail = format!(
                    "{finding}\nNothing was copied. Use -force-copy to replace them, or \
                     -reconfigure to keep them."
                );
                return Err(Diagnostic::error("The new backend is not empty", detail).into());
            }
        }
        fs::create_dir_all(&self.data_dir)
            .map_err(cannot("Cannot make the directory for the journal"))?;
        copies.iter().try_for_each(|it| self.copy(it, operator))?;
        moves.iter().try_for_each(|it| self.retire(&it.workspace))
    }

    fn moves(&self, operator: &dyn Operator) -> Result<Vec<Move>, Error> {
        let peek = |target: &Target, workspace: &Workspace| {
            Session::peek(target.store(workspace)?, operator.cipher())
        };
        let mut moves = Vec::new();
        for workspace in self.from.backend().workspaces()? {
            let Some(state) = peek(&self.from, &workspace)? else { continue };
            if workspace.is_default() && !has_content(&state) {
                continue;
            }
            let found = peek(&self.to, &workspace)?;
            let is_copied = found
                .as_ref()
                .is_some_and(|it| it.lineage == state.lineage && it.same_content(&state));
            moves.push(Move { workspace, found, is_copied });
        }
        Ok(moves)
    }

    fn copy(&self, Move { workspace, found, .. }: &Move, operator: &dyn Operator) -> Result<()> {
        let open = |target: &Target| operator.open(target.store(workspace).map_err(failed)?);
        let source = open(&self.from)?;
        if source.unresolved().next().is_some() {
            let detail = format!(
                "An apply on {} did not finish. Put the old backend's settings back, follow what \
                 `wardian plan` says, and then move.",
                source.location()
            );
            return Err(Diagnostic::error("Cannot move an unfinished state", detail).into());
        }
        if let Target::Local(local) = &self.to {
            let path = local.state_path(workspace);
            let made = path.parent().map_or(Ok(()), fs::create_dir_all);
            made.map_err(cannot(format!("Cannot make the directory of {}", path.display())))?;
        }
        let mut destination = open(&self.to)?;
        let stamp = |state: &State| (state.lineage.clone(), state.serial);
        if destination.exists().then(|| stamp(destination.state())) != found.as_ref().map(stamp) {
            return Err(failed(Error::Conflict(destination.location().into())).into());
        }
        if has_content(destination.state()) {
            let path = keep(workspace, &destination)?;
            operator.tell(&format!("kept what {} held in {path}", destination.location()));
        }
        destination.overwrite(source.state().clone()).map_err(failed)?;
        operator.tell(&format!("copied {} to {}", source.location(), destination.location()));
        Ok(destination.close().and(source.close()).map(drop).map_err(failed)?)
    }

    /// A local state becomes its own backup, so that nothing goes on using it.
    fn retire(&self, workspace: &Workspace) -> Result<()> {
        if let (Target::Local(local), Target::Remote(_)) = (&self.from, &self.to) {
            let path = local.state_path(workspace);
            fs::rename(&path, path.with_added_extension("backup"))
                .map_err(cannot(format!("Cannot set {} aside", path.display())))?;
        }
        Ok(())
    }
}

/// Copies a state that is about to be replaced into the working directory, and gives the file's name.
fn keep(workspace: &Workspace, replaced: &Session) -> Result<String> {
    let now = jiff::Timestamp::now().as_millisecond();
    let path = format!("{workspace}.tfstate.{now}.replaced");
    let bytes = replaced.state().seal(replaced.cipher()).map_err(failed)?;
    write_private(Path::new(&path), |file| file.write_all(&bytes).and_then(|()| file.sync_data()))
        .map_err(cannot(format!("Cannot write {path}")))?;
    Ok(path)
}

fn has_content(state: &State) -> bool {
    !state.objects.is_empty() || !state.outputs.is_empty()
}
