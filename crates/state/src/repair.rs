//! The ways back from an apply that did not finish: a rescued copy, its push, and an import.

use std::io::Write;
use std::path::{Path, PathBuf};

use wardian_addr::ResourceInstance;
use wardian_files as files;

use crate::session::new_id;
use crate::unfinished::InFlight;
use crate::{Error, Object, ObjectAddr, Session, State, Unfinished, edit};

/// Writes a state's bytes to `STEM.tfstate` in `dir`, or else to `STEM.2.tfstate` and so on: an
/// earlier copy may be the only record of another run.
pub fn write_rescued(dir: &Path, stem: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
    let later = (2..).map(|number| format!("{stem}.{number}.tfstate"));
    let mut paths = [format!("{stem}.tfstate")].into_iter().chain(later).map(|it| dir.join(it));
    let path = paths.find(|path| !path.exists()).unwrap_or_default();
    files::write_private(&path, |file| file.write_all(bytes).and_then(|()| file.sync_data()))
        .and_then(|_| files::sync_directory(&path))
        .map_err(Error::io("write", &path))?;
    Ok(path)
}

impl Session {
    /// Writes the state that could not be stored to a new file in `dir`, for [`Self::push`].
    pub fn rescue(&mut self, dir: &Path) -> Result<PathBuf, Error> {
        self.advance();
        let note = Unfinished::new(&self.run, 0, &self.unresolved, &InFlight::new());
        let rescued_from = Some(self.stored.serial.unwrap_or(0));
        let unfinished = Some(Box::new(Unfinished { rescued_from, ..note }));
        write_rescued(
            dir,
            "errored",
            &State { unfinished, ..self.state.clone() }.seal(self.cipher())?,
        )
    }

    /// Stores a state from a file, unless that would lose something that the store holds.
    pub fn push(&mut self, pushed: State) -> Result<(), Error> {
        let Some((note, base)) =
            pushed.unfinished.as_ref().and_then(|it| Some((it, it.rescued_from?)))
        else {
            edit::check_push(&self.state, &pushed)?;
            return self.overwrite(pushed);
        };
        // Its serial says nothing: another run may have counted on from the same one.
        let is_own = self.stored.run.as_ref() == Some(&note.run);
        let is_untouched = self.stored.serial.is_none_or(|serial| {
            pushed.lineage == self.state.lineage
                && (serial == base || self.state.steps_to(&pushed).is_empty())
        });
        if !is_own && !is_untouched {
            return Err(Error::Refused(
                "Another run has written the state since this copy was made, and pushing would undo \
                 its work. `wardian plan`, where the apply ran, names the objects that the state \
                 lacks. Use -force to overwrite the state anyway."
                    .into(),
            ));
        }
        if is_own {
            // The copy knows what became of everything that its run had announced.
            self.unresolved.clear();
        }
        self.overwrite(pushed)
    }

    /// The state to import `instance` into. If the import resolves an unfinished replacement, the
    /// old object makes room; [`Self::save_import`] decides what becomes of it.
    pub fn state_for_import(&self, instance: &ResourceInstance) -> State {
        let (mut state, addr) = (self.state.clone(), ObjectAddr::from(instance.clone()));
        if self.unresolved.get(&addr).is_some_and(|create| create.blocks_apply()) {
            state.objects.remove(&addr);
        }
        state
    }

    /// Says whether an old object was kept as deposed, for the next apply to delete.
    pub fn save_import(
        &mut self,
        instance: &ResourceInstance,
        mut state: State,
    ) -> Result<bool, Error> {
        let addr = ObjectAddr::from(instance.clone());
        let is_gone = self.unresolved.get(&addr).is_some_and(|create| create.deletes_first);
        let old = self.state.objects.get(&addr).filter(|_| !is_gone).cloned();
        let deposed = ObjectAddr { deposed: Some(new_id()[..8].into()), ..addr.clone() };
        state.objects.extend(old.map(|old| (deposed.clone(), old)));
        // Deleting a deposed twin would delete the very object that was imported.
        if let Some(new) = state.objects.get(&addr).cloned() {
            let is_twin = |old: &Object| old.is_same_real_object(&new);
            state
                .objects
                .retain(|at, old| at.instance != *instance || *at == addr || !is_twin(old));
        }
        let deposes = state.objects.contains_key(&deposed);
        self.dismiss(instance);
        self.save(state).map(|()| deposes)
    }
}
