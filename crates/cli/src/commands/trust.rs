//! `wardian trust`

use std::process::ExitCode;

use wardian_package::Namespace;
use wardian_resolve::Fingerprint;

use crate::failure::{Failure, OrFail};
use crate::packages;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian trust registry.example.com/acme ed25519:5f2c...")]
pub struct Args {
    /// HOST/NAMESPACE
    namespace: String,
    /// The publisher's public key, as `wardian key show` prints it, or openpgp:FINGERPRINT
    key: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (namespace, mut project): (Namespace, _) =
        (args.namespace.parse().or_fail("Invalid namespace")?, packages::open_merging(ui)?);
    let keys = if args.key.starts_with(Fingerprint::PREFIX) {
        let key = args.key.parse().or_fail("Invalid key")?;
        wardian_resolve::trust_openpgp(&mut project, &namespace.to_string(), key)?
    } else {
        let key = args.key.parse().or_fail("Invalid key")?;
        let keys = wardian_resolve::trust(&mut project, &namespace, key)?;
        keys.iter().map(ToString::to_string).collect()
    };
    ui.say(format_args!("The signers of {namespace} in wardian.toml are now:"));
    keys.iter().for_each(|key| ui.say(format_args!("  {key}")));
    Ok(ExitCode::SUCCESS)
}
