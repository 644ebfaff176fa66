//! Identities that somebody else vouches for: people who sign in, and CI jobs.

mod issuer;
mod jobs;
mod people;

use std::net::SocketAddr;

use anyhow::Context;

pub use self::jobs::{Job, JobIssuers};
pub use self::people::{Attempt, IdentityProvider, Person};

#[derive(clap::Args)]
#[group(id = "identity")]
#[command(next_help_heading = "Sign-in")]
pub struct Args {
    #[command(flatten)]
    people: people::Args,
    #[command(flatten)]
    jobs: jobs::Args,
}

pub struct Identities {
    pub provider: Option<IdentityProvider>,
    pub jobs: JobIssuers,
}

impl Args {
    pub fn open(
        &self,
        public_url: Option<&str>,
        (address, is_tls): (SocketAddr, bool),
    ) -> anyhow::Result<Identities> {
        // Never a request's `Host`: its sender could name the audience of a token meant for another.
        let local = || format!("{}://{address}", if is_tls { "https" } else { "http" });
        let origin = public_url.map(str::to_owned).or(address.ip().is_loopback().then(local));
        let provider = self.people.open(origin.as_deref()).context("cannot set up sign-in")?;
        Ok(Identities { provider, jobs: self.jobs.open(origin.as_deref()) })
    }
}
