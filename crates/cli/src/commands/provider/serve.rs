//! `wardian provider serve`

use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_provider::{Plugin, Problem};
use wardian_sandbox::Sandbox;

use crate::failure::{Failure, OrFail};
use crate::project;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example, in a script that tofu or terraform runs as a provider:
  exec wardian provider serve dns.wasm --address registry.example.com/acme/dns")]
pub struct Args {
    /// The component
    file: PathBuf,
    /// Whose grants it gets [default: from the path, HOST/NAMESPACE/TYPE/VERSION/PLATFORM/FILE]
    #[arg(long)]
    address: Option<ProviderAddr>,
}

pub fn run(args: &Args, ui: &Ui) -> Result<(), Failure> {
    let plugin = load(args, ui).map_err(|failure| match failure.0.into_iter().next() {
        Some(error) => Problem::error(error.summary, error.detail),
        None => Problem::error("Cannot load the provider", ""),
    });
    wardian_serve::serve(plugin).or_fail("Cannot serve the provider")
}

fn load(args: &Args, ui: &Ui) -> Result<Arc<dyn Plugin>, Failure> {
    let address = args.address.clone().or_else(|| installed_as(&args.file)).ok_or_else(|| {
        let detail = "The component is not where a stock client installs one. Add --address.";
        Failure::new("Unknown provider address", detail)
    })?;
    let bytes =
        fs::read(&args.file).or_fail(format_args!("Cannot read {}", args.file.display()))?;
    let (rights, cache) =
        (project::rights(ui, project::settings(ui)?)?, ui.home()?.compile_cache());
    let loaded = Sandbox::new(cache, rights.clone()).described_component(&address, bytes);
    let (plugin, description) =
        loaded.or_fail(format_args!("Cannot load the provider {address}"))?;
    wardian_resolve::require_grant(rights.settings(), &address, &description.capabilities)?;
    Ok(plugin)
}

/// The client chooses this directory by the address in the configuration, so a package has no say
/// in whose grants it gets.
fn installed_as(file: &Path) -> Option<ProviderAddr> {
    let file = path::absolute(file).ok()?;
    let names: Vec<_> = file.iter().map(|name| name.to_string_lossy()).collect();
    let [.., host, namespace, type_name, version, _platform, _file] = &names[..] else {
        return None;
    };
    version.parse::<wardian_package::Version>().ok()?;
    format!("{host}/{namespace}/{type_name}").parse().ok()
}
