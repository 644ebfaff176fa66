//! `wardian countersign`

use std::process::ExitCode;

use wardian_package::{PackageAddr, release_version};
use wardian_resolve::{Steward, signing_key};

use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian countersign registry.example.com/acme/vpc/aws --version 1.2.0 --digest sha256:a95c...")]
pub struct Args {
    /// HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider
    address: String,
    /// The version, such as 1.2.0
    #[arg(long)]
    version: String,
    /// The digest that you know to be right: from the log of its publish, or from an earlier lock
    #[arg(long)]
    digest: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let address: PackageAddr = args.address.parse().or_fail("Invalid address")?;
    let version = release_version(&args.version).or_fail("Invalid version")?;
    let digest = args.digest.parse().or_fail("Invalid digest")?;
    let key = signing_key(ui.home()?)?;
    let steward = Steward::new(ui.home()?, address.namespace())?;
    steward.countersign((&address.name, &version), digest, &key)?;
    ui.say(format_args!("Countersigned {address} {version} with {}.", key.public()));
    Ok(ExitCode::SUCCESS)
}
