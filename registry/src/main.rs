//! The Wardian registry. It stores and serves signed packages, and never runs one.

mod admin;
mod blobs;
mod cache;
mod caller;
mod db;
mod error;
mod http;
mod metrics;
mod serve;
mod token;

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
    };
    result.map_or_else(
        |error| {
            eprintln!("Error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
