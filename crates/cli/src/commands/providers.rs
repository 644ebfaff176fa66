//! `wardian providers`

mod capabilities;
pub mod stock;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use wardian_addr::{ModulePath, ProviderAddr};
use wardian_lang::Config;
use wardian_report::json;

use crate::failure::Failure;
use crate::options::Variables;
use crate::project::Project;
use crate::providers::used_by;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  wardian providers\n  wardian providers --capabilities -json")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show what each provider and installed module may do
    #[arg(long)]
    capabilities: bool,
    /// Print the capabilities as JSON
    #[arg(long, requires = "capabilities")]
    json: bool,
    #[command(flatten)]
    variables: Variables,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the schema of every provider in use
    #[command(after_help = "Example:\n  wardian providers schema -json")]
    Schema {
        /// Print JSON, which is the only format
        #[arg(long = "json", required = true)]
        _json: bool,
        #[command(flatten)]
        variables: Variables,
    },
    /// Add other platforms' hashes of the stock providers to the lock
    Lock(stock::LockArgs),
    /// Copy the locked stock providers into a directory that serves as a mirror
    Mirror(stock::MirrorArgs),
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let variables = match &args.command {
        Some(Command::Schema { variables, .. }) => variables,
        Some(Command::Lock(args)) => return stock::lock(args, ui),
        Some(Command::Mirror(args)) => return stock::mirror(args, ui),
        None => &args.variables,
    };
    let project = Project::load(ui, variables)?;
    let state = project.storage()?.peek()?.unwrap_or_default();
    if args.command.is_some() {
        let mut schemas = project.providers.all_schemas(&state)?;
        let needs_terraform = project.config.walk().any(uses_terraform)
            || used_by(&state).any(|it| it.is_terraform());
        schemas.retain(|provider, _| needs_terraform || !provider.is_terraform());
        json::provider_schemas(&mut ui.out(), &schemas)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.capabilities {
        return capabilities::print(&project, &state, args.json, ui).map(|()| ExitCode::SUCCESS);
    }
    project.require_files()?;
    ui.say("\nProviders required by configuration:\n.");
    let mut needs = Needs::new();
    for (provider, requirements) in &project.providers.required {
        for need in requirements {
            let versions = needs.entry(&need.module).or_default().entry(provider).or_default();
            versions.extend(need.version.as_deref());
        }
    }
    print_tree(&project.config, &needs, "", ui);
    let in_state: BTreeSet<_> = used_by(&state).collect();
    if !in_state.is_empty() {
        ui.say("\nProviders required by state:");
        in_state.iter().for_each(|provider| ui.say(format_args!("\n    provider[{provider}]")));
    }
    Ok(ExitCode::SUCCESS)
}

fn uses_terraform(Config { module, .. }: &Config) -> bool {
    module.resources.values().any(|block| module.provider_for(&block.provider.name).is_terraform())
}

/// Each module's providers, with its constraints on them.
type Needs<'a> = BTreeMap<&'a ModulePath, BTreeMap<&'a ProviderAddr, Vec<&'a str>>>;

fn print_tree(config: &Config, needs: &Needs<'_>, indent: &str, ui: &Ui) {
    let mut entries = Vec::new();
    for (provider, versions) in needs.get(&config.path).into_iter().flatten() {
        entries.push((format!("provider[{provider}] {}", versions.join(", ")), None));
    }
    if uses_terraform(config) {
        entries.push((format!("provider[{}]", ProviderAddr::terraform()), None));
    }
    entries.extend(
        config.children.iter().map(|(name, child)| (format!("module.{name}"), Some(child))),
    );
    for (i, (label, child)) in entries.iter().enumerate() {
        let (branch, trunk) =
            if i + 1 == entries.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        ui.say(format_args!("{indent}{branch}{}", label.trim_end()));
        if let Some(child) = child {
            print_tree(child, needs, &format!("{indent}{trunk}"), ui);
        }
    }
}
