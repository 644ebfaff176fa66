//! Which module the stock build of a built-in provider is working for.
//!
//! A system call does not say which request it serves, so modules take turns at the process.

use std::path::PathBuf;

use parking_lot::{Condvar, Mutex};
use wardian_addr::Origin;

#[derive(Default)]
pub struct Turns {
    current: Mutex<Turn>,
    ended: Condvar,
}

#[derive(Clone, Default)]
pub struct Turn {
    pub origin: Origin,
    /// What the running calls name, once for each.
    pub files: Vec<PathBuf>,
    calls: usize,
}

/// A call that is running, until this is dropped.
#[must_use]
#[derive(Default)]
pub struct Call<'a>(Option<(&'a Turns, Vec<PathBuf>)>);

impl Turns {
    /// Waits until no call for another module is running.
    pub fn join(&self, origin: &Origin, files: Vec<PathBuf>) -> Call<'_> {
        let mut turn = self.current.lock();
        self.ended.wait_while(&mut turn, |turn| turn.calls > 0 && turn.origin != *origin);
        turn.origin.clone_from(origin);
        turn.files.extend_from_slice(&files);
        turn.calls += 1;
        Call(Some((self, files)))
    }

    pub fn current(&self) -> Option<Turn> {
        Some(self.current.lock().clone()).filter(|turn| turn.calls > 0)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let Some((turns, files)) = &self.0 else { return };
        let mut turn = turns.current.lock();
        for file in files {
            if let Some(at) = turn.files.iter().position(|it| it == file) {
                turn.files.swap_remove(at);
            }
        }
        turn.calls -= 1;
        if turn.calls == 0 {
            turns.ended.notify_all();
        }
    }
}
