//! The Wardian registry. It stores and serves signed packages, and never runs one.

mod admin;
mod backup;
mod blobs;
mod cache;
mod caller;
mod db;
mod downloads;
mod error;
mod http;
mod identity;
mod index;
mod markdown;
mod metrics;
mod mirror;
mod outbound;
mod serve;
mod text_file;
mod token;
mod web;
mod webhooks;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A registry of signed Terraform modules and WebAssembly providers.
#[derive(Parser)]
#[command(name = "wardian-registry", version)]
#[command(after_help = "Example:\n  wardian-registry serve --data /var/lib/wardian")]
enum Command {
    /// Run the registry
    Serve(Box<serve::Args>),
    /// Print a new admin token that lasts for a day, for when the others are lost
    AdminToken(admin::TokenArgs),
    /// Write a backup of the database and the archives
    Export(backup::export::Args),
    /// Fill a new registry from a backup
    Import(backup::import::Args),
    /// Check every signature and archive, or check a backup
    Verify(backup::verify::Args),
    /// Delete the archives that failed publishes left behind
    Gc(backup::gc::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = Command::parse();
    // A server's log is for machines, and it sets that up itself.
    if !matches!(command, Command::Serve(_)) {
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    }
    let result = match command {
        Command::Serve(args) => serve::run(*args).await,
        Command::AdminToken(args) => admin::print_token(args).await,
        Command::Export(args) => backup::export::run(args).await,
        Command::Import(args) => backup::import::run(args).await,
        Command::Verify(args) => backup::verify::run(args).await,
        Command::Gc(args) => backup::gc::run(args).await,
    };
    result.map_or_else(
        |error| {
            eprintln!("Error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
