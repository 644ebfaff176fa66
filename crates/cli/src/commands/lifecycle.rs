//! `wardian deprecate`, `wardian yank` and `wardian revoke`

use std::process::ExitCode;

use wardian_package::api::{Mark, Notice};
use wardian_package::{PackageAddr, release_version};
use wardian_resolve::Steward;

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct Args {
    /// HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider
    address: String,
    /// The version, such as 1.2.0
    #[arg(long)]
    version: String,
    /// What consumers are told, in one line
    #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
    reason: Option<String>,
    /// Take it back
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian deprecate registry.example.com/acme/vpc/aws --version 1.2.0 --reason 'No IPv6' \\
    --replacement registry.example.com/acme/network/aws --date 2030-06-30")]
pub struct DeprecateArgs {
    #[command(flatten)]
    common: Args,
    /// What to use instead, such as an address or a version
    #[arg(long, value_name = "TEXT", conflicts_with = "undo")]
    replacement: Option<String>,
    /// The last day of support
    #[arg(long, value_name = "YYYY-MM-DD", conflicts_with = "undo")]
    date: Option<String>,
}

pub fn deprecate(args: DeprecateArgs, ui: &Ui) -> Result<ExitCode, Failure> {
    let DeprecateArgs { common, replacement, date } = args;
    change(common, Mark::Deprecated, Notice { replacement, date, ..Notice::default() }, ui)
}

pub fn run(args: Args, mark: Mark, ui: &Ui) -> Result<ExitCode, Failure> {
    change(args, mark, Notice::default(), ui)
}

fn change(args: Args, mark: Mark, details: Notice, ui: &Ui) -> Result<ExitCode, Failure> {
    let address: PackageAddr = args.address.parse().or_fail("Invalid address")?;
    let version = release_version(&args.version).or_fail("Invalid version")?;
    let notice = args.reason.map(|reason| Notice { reason, ..details });
    if mark != Mark::Deprecated && !args.undo {
        ui.say(format_args!(
            "Stock clients (tofu, terraform) will stop seeing {version}, which breaks their exact \
             pins of it."
        ));
        ui.flush();
    }
    let steward = Steward::new(ui.home()?, address.namespace())?;
    steward.mark((&address.name, &version), mark, notice.as_ref())?;
    let effect = match mark {
        Mark::Deprecated => "`wardian init` warns of it",
        Mark::Yanked => "`wardian init` installs it only from a lock",
        Mark::Revoked => "`wardian init` refuses it, even from a lock",
    };
    ui.say(match args.undo {
        true => format!("{address} {version} is not {mark} now."),
        false => format!("{address} {version} is {mark}: {effect}. --undo takes that back."),
    });
    if !args.undo {
        super::access::info::say_who_is_left(&address, &version, ui);
    }
    Ok(ExitCode::SUCCESS)
}
