//! `wardian workspace`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use wardian_addr::Mode;
use wardian_state::{Error, Locking, Workspace};
use wardian_text::indented;

use super::state::read_state;
use crate::failure::Failure;
use crate::gates::approvals::{ASK_THE_OPERATOR, refuse_unplanned};
use crate::options::{LockOptions, UnusedVariables};
use crate::storage::{self, Storage};
use crate::ui::Ui;

const CREATING: &str = "workspace-new";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian workspace new staging")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    _variables: UnusedVariables,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the workspaces
    #[command(after_help = "Example:\n  wardian workspace list")]
    List,
    /// Print the name of the current workspace
    #[command(after_help = "Example:\n  wardian workspace show")]
    Show,
    /// Switch to a workspace
    #[command(after_help = "Example:\n  wardian workspace select -or-create staging")]
    Select {
        name: Workspace,
        /// Create it if it does not exist
        #[arg(long)]
        or_create: bool,
    },
    /// Create a workspace and switch to it
    #[command(after_help = "Example:\n  wardian workspace new staging")]
    New {
        name: Workspace,
        /// Start it with a copy of this state file
        #[arg(long, value_name = "PATH")]
        state: Option<PathBuf>,
        #[command(flatten)]
        lock: LockOptions,
    },
    /// Delete a workspace
    #[command(after_help = "Example:\n  wardian workspace delete staging")]
    Delete {
        name: Workspace,
        /// Delete it even if it still manages objects, which are then forgotten
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        lock: LockOptions,
    },
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.command {
        Command::Show => ui.say(storage::current_workspace()?),
        Command::List => {
            let storage = Storage::find(ui)?;
            for name in storage.backend().workspaces()? {
                ui.say(format_args!(
                    "{} {name}",
                    if name == storage.workspace { '*' } else { ' ' }
                ));
            }
            ui.say("");
        }
        Command::Select { name, or_create } => {
            let storage = switch(ui, name)?;
            if or_create && !exists(&storage)? {
                let locking = Locking::Locked { operation: CREATING, timeout: Duration::ZERO };
                storage.create_workspace(ui, locking, None)?;
            }
            require(&storage)?;
            storage.workspace.select(&storage::data_dir())?;
            ui.say(format_args!("Switched to workspace \"{}\".", storage.workspace));
        }
        Command::New { name, state, lock } => new(ui, name, state.as_deref(), &lock)?,
        Command::Delete { name, force, lock } => delete(ui, name, force, &lock)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn switch(ui: &Ui, workspace: Workspace) -> Result<Storage, Failure> {
    if let Some(name) = storage::workspace_override().filter(|name| name != workspace.as_str()) {
        let detail = format!("TF_WORKSPACE selects {name:?}. Unset it to switch workspaces.");
        return Err(Failure::new("The workspace is overridden", detail));
    }
    Ok(Storage::find(ui)?.with_workspace(workspace))
}

fn exists(storage: &Storage) -> Result<bool, Error> {
    Ok(storage.backend().workspaces()?.contains(&storage.workspace))
}

fn require(storage: &Storage) -> Result<(), Error> {
    exists(storage)?.then_some(()).ok_or_else(|| Error::NoSuchWorkspace(storage.workspace.clone()))
}

fn new(ui: &Ui, name: Workspace, state: Option<&Path>, lock: &LockOptions) -> Result<(), Failure> {
    if state.is_some() {
        refuse_unplanned(ui, "workspace new -state", ASK_THE_OPERATOR)?;
    }
    let storage = switch(ui, name)?;
    let state = state.map(|path| read_state(path, ui)).transpose()?;
    storage.create_workspace(ui, lock.locking(CREATING), state)?;
    storage.workspace.select(&storage::data_dir())?;
    ui.say(format_args!("Created and switched to workspace \"{}\"!", storage.workspace));
    Ok(())
}

fn delete(ui: &Ui, name: Workspace, force: bool, lock: &LockOptions) -> Result<(), Failure> {
    refuse_unplanned(ui, "workspace delete", ASK_THE_OPERATOR)?;
    let current = Storage::find(ui)?;
    if name == current.workspace {
        let detail = format!("\"{name}\" is the current workspace. Switch to another one first.");
        return Err(Failure::new("Cannot delete the workspace", detail));
    }
    let storage = current.with_workspace(name.clone());
    require(&storage)?;
    let mut session = storage.open(ui, lock.locking("workspace-delete"))?;
    let held = session.state().objects.keys().chain(session.unresolved().map(|op| &op.addr));
    let managed = indented(held.filter(|addr| addr.instance.resource.mode() == Mode::Managed));
    if !managed.is_empty() && !force {
        let detail = format!(
            "\"{name}\" still manages:\n\n{managed}\n\nDestroy them first, or use -force to forget them."
        );
        return Err(Failure::new("Workspace is not empty", detail));
    }
    session.forget_unfinished()?;
    storage.backend().delete_workspace(&name)?;
    ui.say(format_args!("Deleted workspace \"{name}\"!"));
    Ok(())
}
