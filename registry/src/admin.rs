//! Commands for the operator. They work on the database directly, while the registry runs or not.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use wardian_package::PublicKey;
use wardian_package::api::Role;

use crate::db::Database;

#[derive(clap::Args)]
pub struct Data {
    /// The registry's data directory
    #[arg(long = "data", value_name = "DIR", env = "WARDIAN_REGISTRY_DATA")]
    dir: PathBuf,
}

impl Data {
    async fn open(&self) -> Result<Database> {
        let dir = self.dir.display();
        ensure!(Database::exists_in(&self.dir), "{dir} holds no registry; `serve` creates one");
        Database::open(&self.dir).await
    }
}

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  wardian-registry token create ci --role publish --data DIR")]
pub enum TokenCommand {
    /// Make a token and print it; it cannot be shown again
    #[command(
        after_help = "Example:\n  wardian-registry token create ci --role publish --data DIR"
    )]
    Create {
        name: String,
        /// read, publish (to namespaces that exist) or admin (may also start one)
        #[arg(long, default_value = "read")]
        role: Role,
        #[command(flatten)]
        data: Data,
    },
    /// List the valid tokens
    #[command(after_help = "Example:\n  wardian-registry token list --data DIR")]
    List(Data),
    /// Stop a token from working, at once
    #[command(after_help = "Example:\n  wardian-registry token revoke ci --data DIR")]
    Revoke {
        name: String,
        #[command(flatten)]
        data: Data,
    },
}

impl TokenCommand {
    pub async fn run(self) -> Result<()> {
        let mut out = io::stdout();
        match self {
            Self::Create { name, role, data } => {
                let is_allowed = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
                ensure!(
                    (1..=64).contains(&name.chars().count()) && name.chars().all(is_allowed),
                    "{name:?} is not a token name: use 1 to 64 letters, digits and -_.@"
                );
                let secret = data.open().await?.create_token(&name, role).await?;
                writeln!(out, "{}", secret.reveal())?;
            }
            Self::List(data) => {
                for (name, role, created) in data.open().await?.tokens().await? {
                    writeln!(out, "{name}\t{role}\t{}", jiff::Timestamp::from_second(created)?)?;
                }
            }
            Self::Revoke { name, data } => {
                data.open().await?.revoke_token(&name).await?;
                writeln!(out, "Revoked {name}.")?;
            }
        }
        Ok(())
    }
}

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  wardian-registry key list acme --data DIR")]
pub enum KeyCommand {
    /// Let another key sign; consumers must still trust it themselves
    #[command(after_help = "Example:\n  wardian-registry key add acme ed25519:5f2c... --data DIR")]
    Add(NamespaceKey),
    /// List the keys that may sign
    #[command(after_help = "Example:\n  wardian-registry key list acme --data DIR")]
    List {
        namespace: String,
        #[command(flatten)]
        data: Data,
    },
    /// Stop a key from signing new releases; its old ones stay
    #[command(
        after_help = "Example:\n  wardian-registry key retire acme ed25519:5f2c... --data DIR"
    )]
    Retire(NamespaceKey),
}

#[derive(clap::Args)]
pub struct NamespaceKey {
    namespace: String,
    /// A public key, as `wardian key show` prints it
    key: String,
    #[command(flatten)]
    data: Data,
}

impl KeyCommand {
    pub async fn run(self) -> Result<()> {
        let mut out = io::stdout();
        // Keys are parsed here because clap would echo a secret one that was given by mistake.
        match self {
            Self::Add(NamespaceKey { namespace, key, data }) => {
                let key: PublicKey = key.parse()?;
                data.open().await?.add_key(&namespace, key).await?;
                writeln!(out, "{key} may now sign in {namespace}.")?;
            }
            Self::List { namespace, data } => {
                for key in data.open().await?.keys(&namespace).await? {
                    writeln!(out, "{key}")?;
                }
            }
            Self::Retire(NamespaceKey { namespace, key, data }) => {
                let key: PublicKey = key.parse()?;
                data.open().await?.retire_key(&namespace, key).await?;
                writeln!(out, "{key} may no longer sign in {namespace}.")?;
            }
        }
        Ok(())
    }
}
