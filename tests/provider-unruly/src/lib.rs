//! A provider for tests. `unruly_act` misbehaves on request, and the rest uses all of the SDK.

mod act;
mod tidy;

use wardian_sdk::{Catalog, Problem, Provider, Result, Schema};

#[derive(Schema)]
pub struct Unruly {
    /// Goes in front of every `id`. "refuse" fails the configuration.
    #[wardian(default = "")]
    label: String,
}

impl Provider for Unruly {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog
            .resource::<act::Act>()
            .resource::<tidy::Tidy>()
            .ephemeral::<tidy::Lease>()
            .function::<tidy::Join>()
            .request_read("work")
            .request_write("work")
            .request_env("UNRULY_REGION")
            .request_exec();
    }

    fn configure(&mut self) -> Result {
        match self.label.as_str() {
            "refuse" => Err(Problem::invalid("is refused").at(Self::LABEL)),
            _ => Ok(()),
        }
    }
}

wardian_sdk::export!(Unruly);
