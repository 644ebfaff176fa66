//! Opens a state for a command, and tells the user what happens to it.

use std::cell::Cell;
use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use wardian_state::{CHECKPOINT_INTERVAL, Cipher, Error, Locking, Options, Session, Store};
use wardian_syntax::Diagnostic;
use wardian_text::indented;
use wardian_text::shell_word;

use crate::failure::Failure;
use crate::ui::Ui;

const INTERVAL_VARIABLE: &str = "TF_STATE_PERSIST_INTERVAL";

/// Takes the lock, and says what was found of an apply that did not finish.
pub fn open(
    ui: &Ui,
    store: Box<dyn Store>,
    locking: Locking<'_>,
    cipher: Option<Arc<dyn Cipher>>,
) -> Result<Session, Failure> {
    // Before the lock is taken: a process that a signal ends leaves a remote one behind.
    ui.catch_interrupts()?;
    let is_waiting = Cell::new(false);
    let keep_waiting = |refusal: &Error| {
        if let Error::Locked { holder, .. } = refusal
            && !is_waiting.replace(true)
        {
            let who = holder.as_ref().map_or("another run", |holder| &holder.who);
            ui.note(format_args!(
                "Waiting for the state lock, which {} holds...",
                who.escape_debug()
            ));
        }
        !ui.is_interrupted()
    };
    let on_unlock_failure: Option<fn(&Error)> =
        Some(|error| _ = writeln!(io::stderr(), "\nWarning: {}\n\n{error}", error.summary()));
    let options = Options { cipher, keep_waiting: Some(&keep_waiting), on_unlock_failure };
    let session = Session::open_with(store, locking, options)?;
    if session.recovered() {
        ui.warn(
            "Recovered an apply that did not finish",
            "Every result that it had recorded in its journal is taken into account.",
        );
    }
    if let Some((path, objects)) = session.stranded() {
        let detail = format!(
            "An apply did not finish, and its journal is damaged or the state was written by \
             something else since. The state does not agree with what it recorded for:\n\n{}\n\n\
             Those results are kept in {}. Compare them with the real objects, then delete \
             that file.",
            indented(objects),
            path.display()
        );
        ui.warn("A journal does not fit the state", detail);
    }
    ui.check_interrupt().map(|()| session)
}

pub fn checkpoint_interval() -> Result<Duration, Failure> {
    let Some(text) = env::var(INTERVAL_VARIABLE).ok().filter(|text| !text.is_empty()) else {
        return Ok(CHECKPOINT_INTERVAL);
    };
    text.parse().map(Duration::from_secs).map_err(|_| {
        let detail = format!("It is {text:?}, and must be a whole number of seconds.");
        Failure::new(format_args!("Invalid {INTERVAL_VARIABLE}"), detail)
    })
}

/// The state could not be stored, so it goes to a file here, or else on what may be another disk.
pub fn rescue(session: &mut Session, error: &Error) -> Diagnostic {
    let copy = session.rescue(&PathBuf::new()).or_else(|_| session.rescue(&env::temp_dir()));
    let advice = match copy {
        Ok(path) => format!(
            "This run's results are in {0}, which holds secrets. Keep that file. Once the cause is \
             fixed, store them:\n\n  wardian state push {1}\n\n\
             If another run has written the state meanwhile, that is refused. Then `wardian plan`, \
             in this directory, names each object that the state lacks.",
            path.display(),
            shell_word(&path.to_string_lossy())
        ),
        Err(error) => format!(
            "No copy could be kept either. {error}\n\nOnce the cause is fixed, run `wardian plan` in \
             this directory. It recovers all that the journal holds, and names the rest."
        ),
    };
    Diagnostic::error("Failed to save the state", format!("{error}\n\n{advice}"))
}
