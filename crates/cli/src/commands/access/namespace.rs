//! `wardian namespace`

use std::process::ExitCode;

use wardian_package::api::{NewNamespace, Role};
use wardian_package::{Host, Namespace};

use super::{account_name, connect, say_row};
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian namespace add example.com/acme ada --role publisher")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a namespace, as an admin
    #[command(after_help = "Example:\n  wardian namespace create example.com/acme --owner ada")]
    Create {
        /// HOST/NAMESPACE
        namespace: Namespace,
        /// The account that owns it [default: yours]
        #[arg(long, value_name = "ACCOUNT")]
        owner: Option<String>,
        /// Let anybody read it, with no token
        #[arg(long)]
        public: bool,
    },
    /// List the namespaces that you may read, and your role in each
    #[command(after_help = "Example:\n  wardian namespace list example.com")]
    List {
        /// The registry
        host: Host,
    },
    /// Let anybody read a namespace, with no token
    #[command(after_help = "Example:\n  wardian namespace make-public example.com/acme")]
    MakePublic(Named),
    /// Let only its members read a namespace
    #[command(after_help = "Example:\n  wardian namespace make-private example.com/acme")]
    MakePrivate(Named),
    /// List a namespace's members
    #[command(after_help = "Example:\n  wardian namespace members example.com/acme")]
    Members(Named),
    /// Add a member, or change a member's role
    #[command(after_help = "Example:\n  wardian namespace add example.com/acme ada --role owner")]
    Add {
        #[command(flatten)]
        member: Member,
        /// reader, publisher or owner
        #[arg(long)]
        role: Role,
    },
    /// Remove a member
    #[command(after_help = "Example:\n  wardian namespace remove example.com/acme ada")]
    Remove(Member),
}

#[derive(clap::Args)]
struct Named {
    /// HOST/NAMESPACE
    namespace: Namespace,
}

#[derive(clap::Args)]
struct Member {
    /// HOST/NAMESPACE
    namespace: Namespace,
    /// The member's account
    #[arg(value_parser = account_name)]
    account: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let registry = |namespace: &Namespace| connect(namespace.host(), ui);
    let set_public = |Named { namespace }, public| {
        registry(&namespace)?.set_public(namespace.name(), public)?;
        ui.say(format_args!("{namespace} is {}.", visibility(public)));
        Ok::<_, Failure>(())
    };
    match args.command {
        Command::Create { namespace, owner, public } => {
            let name = namespace.name().to_owned();
            registry(&namespace)?.create_namespace(&NewNamespace { name, owner, public })?;
            ui.say(format_args!("Created {namespace}, which is {}.", visibility(public)));
        }
        Command::List { host } => {
            for listed in connect(&host, ui)?.namespaces()?.namespaces {
                let role = listed.role.map_or("-", Role::as_str);
                say_row(ui, &[&listed.name, visibility(listed.public), role]);
            }
        }
        Command::MakePublic(named) => set_public(named, true)?,
        Command::MakePrivate(named) => set_public(named, false)?,
        Command::Members(Named { namespace }) => {
            for (account, role) in registry(&namespace)?.members(namespace.name())?.members {
                say_row(ui, &[&account, role.as_str()]);
            }
        }
        Command::Add { member: Member { namespace, account }, role } => {
            registry(&namespace)?.set_member(namespace.name(), &account, role)?;
            ui.say(format_args!("{account} has the role {role} in {namespace}."));
        }
        Command::Remove(Member { namespace, account }) => {
            registry(&namespace)?.remove_member(namespace.name(), &account)?;
            ui.say(format_args!("Removed {account} from {namespace}."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn visibility(public: bool) -> &'static str {
    if public { "public" } else { "private" }
}
