//! `wardian import`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use wardian_addr::ResourceInstance;
use wardian_plan::PlanMode;
use wardian_state::Backup;

use crate::failure::Failure;
use crate::gates::approvals::refuse_unplanned;
use crate::operation::Operation;
use crate::options::{Variables, WriteOptions};
use crate::project::Project;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian import 'random_integer.seat[0]' 12,1,30")]
pub struct Args {
    /// A resource instance that the configuration declares
    address: ResourceInstance,
    /// What the provider calls the object
    #[arg(allow_negative_numbers = true)]
    id: String,
    #[command(flatten)]
    variables: Variables,
    /// Run at most this many provider calls at once [default: 10]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZeroUsize>,
    #[command(flatten)]
    write: WriteOptions,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    refuse_unplanned(ui, "import", "Write an `import` block, and plan it.")?;
    let project = Project::load(ui, &args.variables)?;
    let storage = project.storage()?.writing(&args.write, Backup::Beside);
    let mut operation = Operation::begin(ui, project, storage, (&args.write.lock, "import"))?;
    operation.parallelism = args.parallelism;
    let state = operation.session.state_for_import(&args.address);
    let inputs = operation.inputs(PlanMode::Normal)?;
    let ((state, diagnostics), _) = (operation.engine()).run(&|| (), |context| {
        wardian_engine::import(context, state, inputs, &args.address, &args.id)
    });
    let Some(state) = state.filter(|_| !diagnostics.has_errors()) else {
        return Err(diagnostics.into());
    };
    ui.report(&diagnostics);
    let deposed = operation.session.save_import(&args.address, state)?;
    ui.say(format_args!("\nImport successful! Wardian now manages {}.", args.address));
    if deposed {
        ui.say("The object that it replaces is kept as deposed, and the next apply deletes it.");
    }
    Ok(ExitCode::SUCCESS)
}
