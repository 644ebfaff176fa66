//! `wardian identity`

use std::process::ExitCode;

use wardian_package::api::{Role, TrustedIdentity, handle};
use wardian_package::{Host, Namespace, ParseError};

use super::{connect, say_row};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:
  wardian identity add example.com/acme plans --issuer github --repository acme/infra --pull-requests")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Trust a repository's CI jobs, or replace the identity of that name
    #[command(after_help = "Example:
  wardian identity add example.com/acme release --issuer github --repository acme/modules \\
    --ref 'refs/tags/*' --environment publish --role publisher")]
    Add {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        jobs: Jobs,
    },
    /// List the identities that a namespace trusts
    #[command(after_help = "Example:\n  wardian identity list example.com/acme")]
    List {
        /// HOST/NAMESPACE
        namespace: Namespace,
    },
    /// Stop trusting an identity, even in jobs that are running
    #[command(after_help = "Example:\n  wardian identity remove example.com/acme release")]
    Remove(Named),
    /// In a CI job, print its registry token, for tofu or terraform
    #[command(after_help = "Example:
  TF_TOKEN_example_com=$(wardian identity token example.com) tofu init")]
    Token {
        /// The registry
        host: Host,
    },
}

#[derive(clap::Args)]
struct Named {
    /// HOST/NAMESPACE
    namespace: Namespace,
    /// What the namespace calls the identity
    #[arg(value_parser = identity_name)]
    name: String,
}

#[derive(clap::Args)]
struct Jobs {
    /// github, gitlab, or the URL of an issuer that the registry allows
    #[arg(long)]
    issuer: String,
    /// The repository or project, as OWNER/NAME
    #[arg(long, value_name = "PATH")]
    repository: String,
    /// Its number, which no later holder of the name has [default: that of the first job]
    #[arg(long, value_name = "ID")]
    repository_id: Option<String>,
    /// Only jobs on this ref, such as refs/heads/main; * stands for any text
    #[arg(long = "ref", value_name = "REF")]
    git_ref: Option<String>,
    /// Only jobs in this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Jobs for pull and merge requests too, which may only read
    #[arg(long)]
    pull_requests: bool,
    /// reader or publisher
    #[arg(long, default_value = "reader")]
    role: Role,
}

fn identity_name(text: &str) -> Result<String, ParseError> {
    handle(text, "an identity's name")
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    match args.command {
        Command::Add { named: Named { namespace, name }, jobs } => {
            let identity = TrustedIdentity {
                issuer: jobs.issuer,
                repository: jobs.repository,
                repository_id: jobs.repository_id,
                git_ref: jobs.git_ref,
                environment: jobs.environment,
                pull_requests: jobs.pull_requests,
                role: jobs.role,
            };
            connect(namespace.host(), ui)?.set_identity(namespace.name(), &name, &identity)?;
            let (TrustedIdentity { repository, role, .. }, on) = (&identity, identity.conditions());
            ui.say(format_args!("Jobs of {repository} have the role {role} in {namespace}: {on}."));
        }
        Command::List { namespace } => {
            let listed = connect(namespace.host(), ui)?.identities(namespace.name())?;
            for (name, it) in listed.identities {
                let conditions = it.conditions();
                say_row(ui, &[&name, it.role.as_str(), &it.issuer, &it.repository, &conditions]);
            }
        }
        Command::Remove(Named { namespace, name }) => {
            connect(namespace.host(), ui)?.remove_identity(namespace.name(), &name)?;
            ui.say(format_args!("{namespace} no longer trusts {name}."));
        }
        Command::Token { host } => say_row(ui, &[&connect(&host, ui)?.job_token()?]),
    }
    Ok(ExitCode::SUCCESS)
}
