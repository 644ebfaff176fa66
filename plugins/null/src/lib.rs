//! Stands in for `hashicorp/null`.

use std::collections::BTreeMap;

use plugin_common::{Triggers, triggered};
use wardian_sdk::{Catalog, Context, DataSource, Provider, Resource, Result, Schema, random};

type Strings = BTreeMap<String, Option<String>>;

#[derive(Schema)]
struct Null;

impl Provider for Null {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog.resource::<NullResource>().data_source::<NullData>();
    }
}

wardian_sdk::export!(Null);

/// A resource that does nothing, to hang provisioners and dependencies on.
#[derive(Schema)]
struct NullResource {
    /// Any change to these replaces the resource, which runs its provisioners again.
    #[wardian(replace_if = triggered)]
    triggers: Triggers,
    /// A random number, chosen on creation.
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for NullResource {
    type Provider = Null;
    const TYPE_NAME: &str = "null_resource";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Null>) -> Result {
        self.id = random_digits();
        Ok(())
    }
}

/// Hands its inputs back. Local values and `terraform_data` do the same.
#[derive(Schema)]
#[wardian(deprecated)]
struct NullData {
    /// Any strings.
    inputs: Option<Strings>,
    /// A copy of `inputs`.
    #[wardian(computed)]
    outputs: Option<Strings>,
    /// Whatever it is set to, or else "default".
    #[wardian(default = "default")]
    has_computed_default: String,
    /// A random number, chosen on every read.
    #[wardian(computed)]
    random: String,
    /// Always "static".
    #[wardian(computed, deprecated)]
    id: String,
}

impl DataSource for NullData {
    type Provider = Null;
    const TYPE_NAME: &str = "null_data_source";

    fn read(&mut self, _: &mut Context<Null>) -> Result {
        self.outputs = self.inputs.clone();
        self.random = random_digits();
        self.id = "static".into();
        Ok(())
    }
}

fn random_digits() -> String {
    random::up_to(i64::MAX as u64).to_string()
}
