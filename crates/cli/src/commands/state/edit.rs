//! `state mv`, `state rm`, `state replace-provider` and `state dismiss`

use std::path::PathBuf;

use wardian_addr::{ProviderAddr, ResourceInstance, Target};
use wardian_state::{Backup, Session, edit};
use wardian_text::indented;

use crate::failure::Failure;
use crate::options::{self, UnusedVariables, WriteOptions};
use crate::storage::Storage;
use crate::ui::Ui;

fn open(ui: &Ui, options: &WriteOptions, operation: &str) -> Result<Session, Failure> {
    let storage = Storage::find(ui)?.writing(options, Backup::Timestamped);
    storage.open(ui, options.lock.locking(operation))
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wardian state mv 'random_pet.name[0]' module.names.random_pet.first"
)]
pub struct Move {
    source: Target,
    destination: Target,
    /// Say what would move, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteOptions,
    /// Like -backup, for the state that -state-out moves things into
    #[arg(long, value_name = "PATH")]
    backup_out: Option<PathBuf>,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl Move {
    pub fn run(mut self, ui: &Ui) -> Result<(), Failure> {
        const OPERATION: &str = "state-mv";
        // Here -state-out names a second state, and both are written.
        let other = self.write.state_out.take();
        let mut storage = Storage::find(ui)?.writing(&self.write, Backup::Timestamped);
        let mut session = storage.open(ui, self.write.lock.locking(OPERATION))?;
        let mut state = session.state().clone();
        let mut destination = None;
        let backup = options::backup(self.backup_out.as_deref(), Backup::Timestamped);
        if other.is_some_and(|path| storage.switch_to_file(path, backup)) {
            let session = storage.open(ui, self.write.lock.locking(OPERATION))?;
            destination = Some((session.state().clone(), session));
        }
        let other_state = destination.as_mut().map(|(state, _)| state);
        let moves = edit::relocate(&mut state, other_state, &self.source, &self.destination)?;
        let verb = if self.dry_run { "Would move" } else { "Move" };
        moves.iter().for_each(|(old, new)| ui.say(format_args!("{verb} \"{old}\" to \"{new}\"")));
        if !self.dry_run {
            // In this order a failure leaves the objects in both states, not in neither.
            if let Some((state, mut session)) = destination {
                session.save(state)?;
            }
            session.save(state)?;
            ui.say(format_args!("Successfully moved {} object(s).", moves.len()));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state rm module.legacy 'random_pet.name[0]'")]
pub struct Remove {
    #[arg(value_name = "ADDRESS", required = true)]
    targets: Vec<Target>,
    /// Say what would be forgotten, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl Remove {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let mut session = open(ui, &self.write, "state-rm")?;
        let mut state = session.state().clone();
        let removed = edit::remove(&mut state, &self.targets)?;
        if self.dry_run {
            removed.iter().for_each(|instance| ui.say(format_args!("Would remove {instance}")));
            return Ok(());
        }
        session.save(state)?;
        removed.iter().for_each(|instance| ui.say(format_args!("Removed {instance}")));
        ui.say(format_args!("Successfully removed {} resource instance(s).", removed.len()));
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wardian state replace-provider acme/dns registry.example.com/acme/dns"
)]
pub struct ReplaceProvider {
    from: ProviderAddr,
    to: ProviderAddr,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl ReplaceProvider {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let Self { from, to, .. } = &self;
        let mut session = open(ui, &self.write, "state-replace-provider")?;
        let mut state = session.state().clone();
        let changed = edit::replace_provider(&mut state, from, to);
        if changed.is_empty() {
            ui.say("No matching resources found.");
            return Ok(());
        }
        ui.say(format_args!("These resources will pass from {from} to {to}:\n"));
        ui.say(indented(&changed));
        if self.auto_approve
            || ui.confirm("\nDo you want to make these changes?", "-auto-approve")?
        {
            session.save(state)?;
            ui.say(format_args!("Successfully replaced provider for {} resources.", changed.len()));
        } else {
            ui.say("Cancelled replacing providers.");
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state dismiss 'notes_note.todo[\"milk\"]'")]
pub struct Dismiss {
    #[arg(value_name = "ADDRESS", required_unless_present = "all")]
    instances: Vec<ResourceInstance>,
    /// Dismiss every unresolved operation, once you have imported the objects that exist
    #[arg(long, conflicts_with = "instances")]
    all: bool,
    #[command(flatten)]
    write: WriteOptions,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl Dismiss {
    pub fn run(mut self, ui: &Ui) -> Result<(), Failure> {
        let mut session = open(ui, &self.write, "state-dismiss")?;
        if self.all {
            self.instances = session.unresolved().map(|it| it.addr.instance.clone()).collect();
            self.instances.dedup();
        }
        if let Some(instance) = self.instances.iter().find(|instance| !session.dismiss(instance)) {
            let detail = format!(
                "No operation on {instance} is unresolved. `wardian plan` names those that are."
            );
            return Err(Failure::new("Nothing to dismiss", detail));
        }
        session.flush()?;
        self.instances.iter().for_each(|instance| ui.say(format_args!("Dismissed {instance}")));
        Ok(())
    }
}
