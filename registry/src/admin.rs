//! How the operator gets in. Everything else about access goes through the API.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wardian_package::api::handle;

use crate::db::{Database, Location, now};
use crate::token::Secret;

const FILE_NAME: &str = "admin.token";
const RECOVERY_SECONDS: i64 = 24 * 60 * 60;

#[derive(clap::Args)]
pub struct FirstToken {
    /// Where the first start writes an admin token [default: admin.token in --data, or else here]
    #[arg(long, value_name = "FILE", env = "WARDIAN_REGISTRY_ADMIN_TOKEN_FILE")]
    admin_token_file: Option<PathBuf>,
}

/// Of replicas that start together, exactly one writes the token. It never goes to the log.
pub async fn first_token(database: &Database, at: &Location, args: &FirstToken) -> Result<()> {
    let default = || at.data.clone().unwrap_or_default().join(FILE_NAME);
    let path = std::path::absolute(args.admin_token_file.clone().unwrap_or_else(default))?;
    let advice = "give --admin-token-file, or run `wardian-registry admin-token` first";
    let context = || format!("cannot write the admin token to {}; {advice}", path.display());
    database.create_first_token(|secret| save(&path, secret).with_context(context)).await
}

fn save(path: &Path, secret: &Secret) -> io::Result<()> {
    let fill =
        |file: &mut File| writeln!(file, "{}", secret.reveal()).and_then(|()| file.sync_all());
    wardian_files::write_private(path, fill)?;
    wardian_files::sync_directory(path)?;
    tracing::info!("wrote the admin token to {}", path.display());
    Ok(())
}

#[derive(clap::Args)]
#[command(after_help = "\
It works on the database, whether or not the registry is running.

Example:
  wardian-registry admin-token recovery --data /var/lib/wardian")]
pub struct TokenArgs {
    /// What to call the token
    name: String,
    #[command(flatten)]
    location: Location,
}

pub async fn print_token(TokenArgs { name, location }: TokenArgs) -> Result<()> {
    let name = handle(&name, "a token's name")?;
    // A mistyped directory must not become a registry, but an empty database is there on purpose.
    location.open_existing().await?.close().await;
    let database = location.open().await?;
    let secret = database.create_admin_token(&name, now() + RECOVERY_SECONDS).await?;
    Ok(writeln!(io::stdout(), "{}", secret.reveal())?)
}
