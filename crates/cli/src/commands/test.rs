//! `wardian test`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use wardian_encryption::Encryption;
use wardian_state::{State, Workspace};
use wardian_testing::{Format, Printer, Selection, Summary};

use crate::encryption;
use crate::failure::{Failure, OrFail};
use crate::gates::approvals::{ASK_THE_OPERATOR, refuse_unplanned};
use crate::options::{TestDirectory, Variables};
use crate::project::{self, Project, Unobserved};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian test
  wardian test -filter=tests/network.tftest.hcl -verbose
  wardian test -junit-xml=results.xml")]
pub struct Args {
    /// Run only this test file; may be repeated
    #[arg(long, value_name = "PATH")]
    filter: Vec<PathBuf>,
    #[command(flatten)]
    directory: TestDirectory,
    #[command(flatten)]
    variables: Variables,
    /// Show the plan or the state after each run
    #[arg(long)]
    verbose: bool,
    /// Print one JSON event to a line
    #[arg(long)]
    json: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "PATH")]
    junit_xml: Option<PathBuf>,
    /// The most provider calls that run at once [default: 10]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZeroUsize>,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    refuse_unplanned(ui, "test", ASK_THE_OPERATOR)?;
    if args.json {
        ui.start_streaming()?;
    }
    let selection = Selection { directory: &args.directory.test_directory, filters: &args.filter };
    let (project, suite) = Project::with_tests(ui, &args.variables, selection)?;
    // Tests use no backend, but a state that is here must stay out of installed modules' reach.
    if let Ok(storage) = project.storage_with(Encryption::default()) {
        storage.protect(project.rights());
    }
    let (sources, root) = (ui.sources(), &project.config.module);
    let (given, diagnostics) =
        suite.given(sources, root, project::environment(), &args.variables.0);
    ui.check(diagnostics)?;
    ui.catch_interrupts()?;

    let mut context = project.context(&Workspace::default(), &Unobserved);
    context.parallelism = args.parallelism.map_or(context.parallelism, NonZeroUsize::get);
    let report = |diagnostics: &_| ui.report(diagnostics);
    let format =
        if args.json { Format::Json } else { Format::Text { style: ui.style(), report: &report } };
    let mut printer = Printer { out: &mut ui.out(), format, sources, verbose: args.verbose };
    let seal = |state: &State| {
        let encryption = encryption::here(ui).map_err(|it| encryption::first_error(it).detail)?;
        state.seal(encryption.state().as_deref()).map_err(|error| error.to_string())
    };
    let results = wardian_testing::run(&suite, &given, &context, &seal, &mut printer);

    if let Some(path) = &args.junit_xml {
        let mut xml = Vec::new();
        wardian_testing::junit(&mut xml, &results, sources)?;
        std::fs::write(path, xml).or_fail(format_args!("Cannot write {}", path.display()))?;
    }
    ui.check_interrupt()?;
    Ok(if Summary::of(&results).is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
