//! Tests against real peers, such as `tofu` and PostgreSQL, which must be on the `PATH`.

// Clippy excuses only the #[test] functions themselves, not their helpers.
#![allow(clippy::unwrap_used)]

mod ansible;
#[path = "../api/mod.rs"]
mod api;
mod authoring;
mod aws;
mod backends;
mod backup;
mod browser;
mod certificates;
mod changes;
mod checkpoints;
mod concealed;
mod confinement;
mod encryption;
mod failures;
mod http_provider;
mod installs;
mod kubernetes;
mod manual;
mod mirror;
mod policy;
mod rest_provider;
mod show_json;
mod sign_in;
mod state;
mod stock_builds;
mod stock_clients;
mod stock_locks;
mod stored;
mod taking_turns;

/// What the API tests run on.
fn deployment() -> wardian_tests::Registry {
    deployment_with(&[])
}

fn deployment_with(flags: &[&str]) -> wardian_tests::Registry {
    wardian_tests::Registry::on(wardian_tests::Backend::shared(), flags)
}
