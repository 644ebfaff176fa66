//! `wardian publish`

use std::path::PathBuf;
use std::process::ExitCode;

use wardian_addr::ProviderAddr;
use wardian_package::{Kind, PackageAddr, release_version};
use wardian_resolve::{Draft, Upload, signing_key};

use crate::failure::{Failure, OrFail};
use crate::packages::Inspector;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian publish modules/vpc registry.example.com/acme/vpc/aws --version 1.2.0
  wardian publish dns.wasm registry.example.com/acme/dns --version 0.3.0")]
pub struct Args {
    /// A module's directory, or a provider's .wasm component
    path: PathBuf,
    /// HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider
    address: String,
    /// The version to publish, such as 1.2.0; its contents can never change
    #[arg(long)]
    version: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let address: PackageAddr = args.address.parse().or_fail("Invalid address")?;
    let version = release_version(&args.version).or_fail("Invalid version")?;
    let home = ui.home()?;
    let key = signing_key(home)?;
    let draft = match address.kind() {
        Kind::Module => Draft::module(&args.path, home, ui.sources())?,
        Kind::Provider => {
            let provider: ProviderAddr = args.address.parse().or_fail("Invalid address")?;
            Draft::provider(&args.path, &provider, &Inspector::new(ui)?)?
        }
    };

    ui.say(format_args!("Sending {} {address} {version}:", address.kind()));
    for (path, size) in draft.tree().files() {
        ui.say(format_args!("  {size:>9}  {path}"));
    }
    for (path, reason) in &draft.left_out {
        ui.say(format_args!("Left out: {path:?} ({reason})"));
    }
    if let Some(manifest) = &draft.manifest {
        ui.say(format_args!("Requests: {}", manifest.capabilities));
    }
    ui.say(format_args!("Digest:   {}\nSigner:   {}", draft.tree().digest(), key.public()));
    ui.flush();

    ui.say(match draft.publish(home, &address, &version, &key)? {
        Upload::Created => format!("Published {address} {version}."),
        Upload::Repeated => format!("{address} {version} is already published, with these files."),
    });
    Ok(ExitCode::SUCCESS)
}
