//! `wardian grant`

use std::process::ExitCode;

use wardian_addr::ProviderAddr;
use wardian_grants::{Capabilities, Grantee};
use wardian_lang::Module;
use wardian_resolve::{Options, Resolver, Source};

use crate::failure::{Failure, OrFail};
use crate::options::Variables;
use crate::packages::{self, Inspector};
use crate::ui::Ui;
use crate::{project, storage};

#[derive(clap::Args)]
#[command(
    override_usage = "wardian grant <ADDRESS> <RIGHTS>...\n       wardian grant --unconfined"
)]
#[command(after_help = "Examples:
  wardian grant hashicorp/aws --requested
  wardian grant registry.example.com/acme/notes --read notes --write notes
  wardian grant registry.example.com/acme/dns --host https://api.example.com --env DNS_REGION
  wardian grant registry.example.com/acme/bootstrap/aws --exec")]
pub struct Args {
    /// A provider, by its address or its name in the root module, or a module's source
    #[arg(required_unless_present = "unconfined")]
    address: Option<String>,
    #[command(flatten)]
    rights: Rights,
    #[command(flatten)]
    variables: Variables,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Rights {
    /// All that the provider requests, or that Wardian knows a stock provider to need
    #[arg(long)]
    requested: bool,
    /// Send requests to this origin, such as https://api.example.com or https://*.example.com
    #[arg(long, value_name = "ORIGIN")]
    host: Vec<String>,
    /// Read this environment variable, or all with a prefix such as 'AWS_*' (providers only)
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Read this file or directory, relative to the root module
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// Write this file or directory, relative to the root module
    #[arg(long, value_name = "PATH")]
    write: Vec<String>,
    /// Run commands. Only those of a stock provider are confined
    #[arg(long)]
    exec: bool,
    /// Use terraform_remote_state (modules only)
    #[arg(long)]
    remote_state: bool,
    /// Configure providers of its own (modules only)
    #[arg(long)]
    provider_blocks: bool,
    /// Let stock providers run with all your rights, if this machine cannot confine them
    #[arg(long, conflicts_with_all = [
        "address", "requested", "host", "env", "read", "write", "exec", "remote_state",
        "provider_blocks",
    ])]
    unconfined: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let Some(address) = args.address.filter(|_| !args.rights.unconfined) else {
        return opt_in(ui).map(|()| ExitCode::SUCCESS);
    };
    let Rights { requested, read, write, exec, remote_state, provider_blocks, host, env, .. } =
        args.rights;
    let listed =
        Capabilities { hosts: host, read, write, env, exec, remote_state, provider_blocks };
    let grantee = if is_module(&address) {
        Grantee::Module(Source::parse(&address)?.address())
    } else {
        Grantee::Provider(provider_named(&address, ui)?)
    };
    let wanted = match &grantee {
        _ if !requested => listed,
        _ if !listed.is_empty() => {
            let detail = "Give either --requested or a list of rights. To grant both, run twice.";
            return Err(Failure::new("Conflicting options", detail));
        }
        Grantee::Provider(provider) => requests(provider, &args.variables, ui)?,
        Grantee::Module(_) => {
            let detail = "Only providers list what they need. When a module lacks a right, \
                          `wardian plan` prints the command that grants it.";
            return Err(Failure::new("A module requests nothing", detail));
        }
    };
    grant(&grantee, &wanted, ui).map(|()| ExitCode::SUCCESS)
}

/// Three parts are a provider's if the first is a host.
fn is_module(address: &str) -> bool {
    let is_provider = matches!(address.split('/').collect::<Vec<_>>()[..], ["localhost", _, _]);
    address.matches('/').count() > 2 || !is_provider && Source::parse(address).is_ok()
}

/// A bare name means what it means in the root module, where `github` may be `integrations/github`.
fn provider_named(name: &str, ui: &Ui) -> Result<ProviderAddr, Failure> {
    let (root, _) = Module::parse(ui.sources(), &storage::root_files()?);
    match root.required_providers.get(name) {
        Some(required) => Ok(required.source.clone()),
        None => name.parse().or_fail("Invalid address"),
    }
}

fn opt_in(ui: &Ui) -> Result<(), Failure> {
    let [home, ..] = ui.home()?.directories();
    let file = wardian_grants::Rights::opt_in_to_unconfined(home)
        .or_fail(format_args!("Cannot write in {}", home.display()))?;
    ui.say(format_args!(
        "If this machine cannot confine a stock provider, it will now run with all your rights.\n\
         To take that back, delete {}.",
        file.display()
    ));
    Ok(())
}

pub fn grant(grantee: &Grantee, wanted: &Capabilities, ui: &Ui) -> Result<(), Failure> {
    let mut settings = project::settings(ui)?;
    let new = settings.grant(grantee, wanted).or_fail("Cannot grant")?;
    if new.is_empty() {
        ui.say(format_args!("Nothing new to grant to {grantee}."));
    } else {
        ui.say(format_args!("Granted {new} to {grantee}, in {}.", settings.path().display()));
    }
    Ok(())
}

fn requests(
    provider: &ProviderAddr,
    variables: &Variables,
    ui: &Ui,
) -> Result<Capabilities, Failure> {
    let project = packages::open_merging(ui)?;
    let mut resolver = Resolver::new(&project, Options::default());
    let tests = wardian_testing::DEFAULT_DIRECTORY.as_ref();
    let config = packages::load(ui, &mut resolver, variables, tests, false)?;
    let (version, requests) = resolver.requests(&config, provider, &Inspector::new(ui)?)?;
    match version {
        Some(version) => ui.say(format_args!("{provider} {version} requests {requests}.")),
        None if !requests.is_empty() => {}
        None if config.required_providers().contains_key(provider) => ui.say(format_args!(
            "Wardian does not know what {provider} needs, so it starts with nothing. When it is \
             refused something, the error gives the grant."
        )),
        None => {
            let detail = format!(
                "This configuration does not use {provider}. `wardian providers` lists those that \
                 it does."
            );
            return Err(Failure::new("No such provider", detail));
        }
    }
    if requests.specific() != requests {
        ui.say(format_args!(
            "It leaves its hosts to you. Name each with:\n  wardian grant {provider} --host ORIGIN"
        ));
    }
    Ok(project::settings(ui)?.withheld(provider, &requests))
}
