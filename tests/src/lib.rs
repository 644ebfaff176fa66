//! Runs the real binaries in throw-away directories.
//!
//! ```text
//! let project = Project::with_main(r#"output "a" { value = 1 }"#);
//! project.ok(["apply", "-auto-approve"]).says("a = 1");
//! project.refuses(["output", "b"]).says("not found");
//! ```
//!
//! The binaries are built on first use. `WARDIAN_BIN=DIR` takes them from there instead.

// Like the tests that it serves, the harness reports trouble by panicking.
#![allow(clippy::unwrap_used)]

mod aws;
mod azurite;
mod binaries;
mod browser;
mod daemon;
pub mod encryption;
pub mod forge;
mod gitea;
mod hosts;
pub mod http_client;
pub mod http_server;
mod kubernetes;
mod login;
pub mod manual;
pub mod modules;
mod moto;
mod native;
mod oidc;
mod opa;
mod paused;
mod platform;
mod postgres;
mod project;
mod registry;
mod replica;
mod rest;
mod run;
mod s3;
pub mod scenario;
pub mod stored;
mod visitor;

pub use aws::AwsProject;
pub use azurite::Azurite;
pub use binaries::{binary, kept, repository, use_binaries_in};
pub use browser::Browser;
pub use gitea::Gitea;
pub use hosts::project_with_hosts;
pub use kubernetes::Cluster;
pub use login::Login;
pub use moto::Moto;
pub use native::{platform, zip_of};
pub use oidc::Oidc;
pub use paused::Paused;
pub use platform::Platform;
pub use postgres::Postgres;
pub use project::{Project, files_under};
pub use registry::Registry;
pub use replica::{Backend, Replica};
pub use run::Run;
pub use s3::Bucket;
pub use visitor::{Seen, Visitor};
