//! `state pull` and `state push`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wardian_state::{Backup, Error, State};

use crate::encryption;
use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables, WriteOptions};
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(
    after_help = "The output holds secrets.\n\nExample:\n  wardian state pull > copy.tfstate"
)]
pub struct Pull {
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl Pull {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        if let Some(state) = Storage::find(ui)?.reading(&self.file).peek()? {
            state.write(&mut ui.out())?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state push errored.tfstate")]
pub struct Push {
    /// A state file, or "-" for standard input
    path: PathBuf,
    /// Push even a state of another lineage, or an older one
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl Push {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let pushed = read_state(&self.path, ui)?;
        let storage = Storage::find(ui)?.writing(&self.write, Backup::Timestamped);
        let mut session = storage.open(ui, self.write.lock.locking("state-push"))?;
        if self.force { session.overwrite(pushed) } else { session.push(pushed) }?;
        Ok(session.close().map(drop)?)
    }
}

/// The path "-" means standard input.
pub fn read_state(path: &Path, ui: &Ui) -> Result<State, Failure> {
    let read = || {
        let mut text = Vec::new();
        match path.to_str() {
            Some("-") => io::stdin().read_to_end(&mut text)?,
            _ => fs::File::open(path)?.read_to_end(&mut text)?,
        };
        Ok(text)
    };
    let text = read().map_err(Error::format(path.display()))?;
    let cipher = encryption::here(ui)?.named_state();
    Ok(State::unseal(text, cipher.as_deref(), path.display())?)
}
