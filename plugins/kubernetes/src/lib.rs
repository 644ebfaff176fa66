//! Manages any Kubernetes object by server-side apply.
//!
//! The host holds the kubeconfig and signs each request, so no credential comes in here.

mod api;
mod apply;
mod display;
mod drift;
mod inventory;
mod manifest;
mod preview;
mod readiness;
mod resources;
mod yaml;

use wardian_sdk::validators::not_empty;
use wardian_sdk::{Catalog, Provider, Schema};

#[derive(Schema)]
pub struct Kubernetes {
    /// The name of the `kubeconfig` secret in `wardian.toml` that leads to the cluster.
    #[wardian(default = "cluster", validate = not_empty)]
    cluster: String,
}

impl Provider for Kubernetes {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.resource::<resources::Single>().resource::<resources::Set>();
        catalog.request_host("*");
    }
}

wardian_sdk::export!(Kubernetes);
