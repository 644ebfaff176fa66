//! The commands and the options that they all share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use wardian_lang::VarFlag;
use wardian_package::api::Mark;
use wardian_plan::PlanMode;

use crate::failure::Failure;
use crate::options::Variables;
use crate::ui::{self, Ui};
use crate::{commands, flags, tips};

const EXAMPLES: &str = "\
Options take one dash or two.

Examples:
  wardian init
  wardian plan -out=changes.plan
  wardian -chdir=envs/prod apply";

/// Plans and applies Terraform configurations with locked modules and sandboxed providers.
#[derive(clap::Parser)]
#[command(name = "wardian", bin_name = "wardian", after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    /// Switch to this directory before running the command
    #[arg(long, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    #[command(flatten)]
    pub ui: ui::Options,
    #[command(subcommand)]
    pub command: Command,
    /// The command's own `-var` and `-var-file`.
    #[arg(skip)]
    pub variables: Vec<VarFlag>,
}

impl Cli {
    /// Reads the process's arguments, and those in `TF_CLI_ARGS` and `TF_CLI_ARGS_<command>`.
    pub fn from_environment() -> Result<Self, clap::Error> {
        Self::read(std::env::args_os().skip(1).collect())
    }

    /// Like [`from_environment`](Self::from_environment), with these as the process's arguments.
    pub fn read(given: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut definition = Self::command();
        let words = flags::translate(&mut definition, given, |name| std::env::var(name).ok())?;
        let matches = definition.no_binary_name(true).try_get_matches_from(words);
        let mut matches = matches.map_err(tips::add)?;
        let variables = Variables::of_innermost(&matches)?.0;
        Ok(Self { variables, ..Self::from_arg_matches_mut(&mut matches)? })
    }
}

// Deferring means that only the chosen command's options are ever built.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install, verify and lock modules and providers
    Init(commands::init::Args),
    /// Install, verify and lock modules for tofu or terraform to use
    Get(commands::get::Args),
    /// Check the installed modules against the lock again
    Verify(commands::verify::Args),
    /// Show the modules and providers in use, and why each is there
    Tree(commands::tree::Args),
    /// Copy every locked package into the project, for an air gap
    Vendor(commands::vendor::Args),
    /// Print a bill of materials in CycloneDX
    Sbom(commands::sbom::Args),
    /// Look after the package store
    Cache(commands::cache::Args),
    /// Check the configuration, without a state or variables
    Validate(commands::validate::Args),
    /// Rewrite configuration files in the canonical style
    Fmt(commands::fmt::Args),
    /// Show what an apply would change
    Plan(commands::plan::Args),
    /// Create, update and delete objects to match the configuration
    #[command(after_help = "Examples:\n  wardian apply -var size=3\n  wardian apply changes.plan")]
    Apply(commands::apply::ArgsWithPlan),
    /// Delete every object in the state
    #[command(after_help = "Example:\n  wardian destroy -target=module.preview")]
    Destroy(commands::apply::Args),
    /// Bring the state up to date with the real objects, without asking
    #[command(after_help = "Example:\n  wardian refresh -var-file=prod.tfvars")]
    Refresh(commands::apply::Args),
    /// Run the module's .tftest.hcl files, and destroy what they create
    Test(commands::test::Args),
    /// Check a plan against policies, and test policies
    Policy(commands::policy::Args),
    /// Review a saved plan, and sign it
    Approve(commands::approve::Args),
    /// Show who applied what, and with which approvals
    History(commands::history::Args),
    /// Run init, plan, apply or destroy in many roots, in the order of their dependencies
    Run(commands::run::Args),
    /// Show what changed outside and what is not yet applied, without writing anything
    Drift(commands::drift::Args),
    /// Follow a git branch: plan it, hold it to its gates and apply it, again and again
    Reconcile(commands::reconcile::Args),
    /// Print the state's hosts as a dynamic inventory for Ansible
    Inventory(commands::inventory::Args),
    /// Answer for one root, as run, drift and reconcile ask
    #[command(hide = true)]
    Step(commands::step::Args),
    /// Show the state or a saved plan
    Show(commands::show::Args),
    /// Print the root module's outputs
    Output(commands::output::Args),
    /// Evaluate expressions against the configuration and the state
    Console(commands::console::Args),
    /// Print the resources' dependencies in Graphviz's DOT language
    Graph(commands::graph::Args),
    /// Bring an existing object into the state
    Import(commands::import::Args),
    /// Mark a resource to be replaced by the next apply
    Taint(commands::taint::Args),
    /// Remove that mark
    Untaint(commands::taint::Args),
    /// Inspect and edit the state
    State(commands::state::Args),
    /// Keep several states for one configuration
    Workspace(commands::workspace::Args),
    /// Clear what a killed run left of its lock
    ForceUnlock(commands::force_unlock::Args),
    /// Show the providers that the configuration and the state need
    Providers(commands::providers::Args),
    /// List newer versions of what the roots in this directory use
    Outdated(commands::outdated::Args),
    /// Move to newer versions, here or in pull requests
    Bump(commands::bump::Args),
    /// Start a provider of your own, and build it
    Provider(commands::provider::Args),
    /// Allow a provider or an installed module to use hosts, files, variables or commands
    Grant(commands::grant::Args),
    /// Accept a signing key for a namespace
    Trust(commands::trust::Args),
    /// Log in to a registry, through the browser or with a token
    Login(commands::login::Args),
    /// Delete the token that login saved
    Logout(commands::login::LogoutArgs),
    /// Make a signing key, or manage a namespace's keys
    Key(commands::key::Args),
    /// Sign a module or a provider, and send it to a registry
    Publish(commands::publish::Args),
    /// Copy every version of a package or a namespace from another registry, and sign it
    Copy(commands::copy::Args),
    /// Show how the interface of a module or a provider differs between two releases
    Diff(commands::diff::Args),
    /// Show a package's interface and versions, and who uses it
    Info(commands::access::info::Args),
    /// Find packages in a registry
    Search(commands::access::search::Args),
    /// Manage a registry's namespaces and their members
    Namespace(commands::access::namespace::Args),
    /// Make, list and revoke a registry's tokens
    Token(commands::access::token::Args),
    /// Let a repository's CI jobs read or publish, with no stored token
    Identity(commands::access::identity::Args),
    /// Manage a registry's accounts
    Account(commands::access::account::Args),
    /// Manage a namespace's webhooks, and see their deliveries
    Webhook(commands::access::webhook::Args),
    /// Show who changed what in a registry
    Audit(commands::access::audit::Args),
    /// Warn those who install a version
    Deprecate(commands::lifecycle::DeprecateArgs),
    /// Keep a version out of new resolutions, and hide it from stock clients
    #[command(
        after_help = "Example:\n  wardian yank registry.example.com/acme/vpc/aws --version 1.2.0 --reason 'Breaks IPv6'"
    )]
    Yank(commands::lifecycle::Args),
    /// Stop a version from being installed, even from a lock
    #[command(
        after_help = "Example:\n  wardian revoke registry.example.com/acme/vpc/aws --version 1.2.0 --reason 'Opens port 22'"
    )]
    Revoke(commands::lifecycle::Args),
    /// Vouch for a release whose signing key was compromised
    Countersign(commands::countersign::Args),
    /// Print the completion script for a shell
    Completions(commands::completions::Args),
    /// Show the version of Wardian
    Version(commands::version::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<ExitCode, Failure> {
        match self {
            Self::Init(args) => commands::init::run(args, ui),
            Self::Get(args) => commands::get::run(args, ui),
            Self::Verify(args) => commands::verify::run(args, ui),
            Self::Tree(args) => commands::tree::run(args, ui),
            Self::Vendor(args) => commands::vendor::run(args, ui),
            Self::Sbom(args) => commands::sbom::run(args, ui),
            Self::Cache(args) => commands::cache::run(args, ui),
            Self::Validate(args) => commands::validate::run(args, ui),
            Self::Fmt(args) => commands::fmt::run(args, ui),
            Self::Plan(args) => commands::plan::run(args, ui),
            Self::Apply(args) => commands::apply::apply(args, ui),
            Self::Destroy(args) => commands::apply::run(args, None, PlanMode::Destroy, ui),
            Self::Refresh(args) => commands::apply::run(args, None, PlanMode::RefreshOnly, ui),
            Self::Test(args) => commands::test::run(args, ui),
            Self::Policy(args) => commands::policy::run(args, ui),
            Self::Approve(args) => commands::approve::run(args, ui),
            Self::History(args) => commands::history::run(args, ui),
            Self::Run(args) => commands::run::run(args, ui),
            Self::Drift(args) => commands::drift::run(args, ui),
            Self::Reconcile(args) => commands::reconcile::run(args, ui),
            Self::Inventory(args) => commands::inventory::run(args, ui),
            Self::Step(args) => commands::step::run(args, ui),
            Self::Show(args) => commands::show::run(args, ui),
            Self::Output(args) => commands::output::run(args, ui),
            Self::Console(args) => commands::console::run(args, ui),
            Self::Graph(args) => commands::graph::run(args, ui),
            Self::Import(args) => commands::import::run(args, ui),
            Self::Taint(args) => commands::taint::run(args, true, ui),
            Self::Untaint(args) => commands::taint::run(args, false, ui),
            Self::State(args) => commands::state::run(args, ui),
            Self::Workspace(args) => commands::workspace::run(args, ui),
            Self::ForceUnlock(args) => commands::force_unlock::run(args, ui),
            Self::Providers(args) => commands::providers::run(args, ui),
            Self::Outdated(args) => commands::outdated::run(args, ui),
            Self::Bump(args) => commands::bump::run(args, ui),
            Self::Provider(args) => commands::provider::run(args, ui),
            Self::Grant(args) => commands::grant::run(args, ui),
            Self::Trust(args) => commands::trust::run(args, ui),
            Self::Login(args) => commands::login::run(args, ui),
            Self::Logout(args) => commands::login::logout(args, ui),
            Self::Key(args) => commands::key::run(args, ui),
            Self::Publish(args) => commands::publish::run(args, ui),
            Self::Info(args) => commands::access::info::run(args, ui),
            Self::Search(args) => commands::access::search::run(args, ui),
            Self::Namespace(args) => commands::access::namespace::run(args, ui),
            Self::Token(args) => commands::access::token::run(args, ui),
            Self::Identity(args) => commands::access::identity::run(args, ui),
            Self::Account(args) => commands::access::account::run(args, ui),
            Self::Audit(args) => commands::access::audit::run(args, ui),
            Self::Webhook(args) => commands::access::webhook::run(args, ui),
            Self::Copy(args) => commands::copy::run(args, ui),
            Self::Diff(args) => commands::diff::run(args, ui),
            Self::Deprecate(args) => commands::lifecycle::deprecate(args, ui),
            Self::Yank(args) => commands::lifecycle::run(args, Mark::Yanked, ui),
            Self::Revoke(args) => commands::lifecycle::run(args, Mark::Revoked, ui),
            Self::Countersign(args) => commands::countersign::run(args, ui),
            Self::Completions(args) => commands::completions::run(args, ui),
            Self::Version(args) => commands::version::run(args, ui),
        }
    }
}
