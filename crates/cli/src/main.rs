//! The `wardian` command line: arguments and rendering. The rules live in the libraries.

mod args;
mod commands;
mod encryption;
mod failure;
mod flags;
mod fleet;
mod gates;
mod logging;
mod operation;
mod options;
mod packages;
mod project;
mod providers;
mod storage;
mod tips;
mod ui;

use std::io::Write;
use std::process::ExitCode;
use std::thread;

use crate::args::Cli;
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for the deepest nesting that the parsers accept, whatever `ulimit -s` says.
const STACK_BYTES: usize = 16 << 20;

/// Once a process has threads, Linux stalls all of them for tens of milliseconds each time that
/// its table of descriptors doubles. This many serve some hundreds of connections.
const DESCRIPTORS: i32 = 511;

fn main() -> ExitCode {
    // If it fails, the table grows when it has to.
    let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), DESCRIPTORS);
    match thread::Builder::new().stack_size(STACK_BYTES).spawn(|| leave_at_once(run())) {
        Ok(command) => command.join().unwrap_or(ExitCode::FAILURE),
        Err(error) => {
            eprintln!("Error: cannot start a thread: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Skips the allocator's handing back of each page, which the system is about to take anyway.
fn leave_at_once(code: ExitCode) -> ExitCode {
    if code == ExitCode::SUCCESS && std::io::stdout().flush().is_ok() {
        signal_hook::low_level::exit(0);
    }
    code
}

fn run() -> ExitCode {
    let cli = match Cli::from_environment() {
        Ok(cli) => cli,
        Err(usage) => {
            // With the stream closed there is nowhere left to complain.
            let _ = usage.print();
            // Not clap's 2, which `-detailed-exitcode` uses for "there are changes".
            return if usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let ui = Ui::new(&cli.ui, cli.variables.clone());
    let code = dispatch(cli, &ui).unwrap_or_else(|failure| {
        ui.report(&failure.0);
        ExitCode::FAILURE
    });
    ui.finish(code)
}

fn dispatch(cli: Cli, ui: &Ui) -> Result<ExitCode, Failure> {
    logging::start()?;
    if let Some(dir) = &cli.chdir {
        std::env::set_current_dir(dir)
            .or_fail(format_args!("Cannot switch to the directory {}", dir.display()))?;
    }
    cli.command.run(ui)
}
