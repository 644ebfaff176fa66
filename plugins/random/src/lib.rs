//! Stands in for `hashicorp/random`.

mod bytes;
mod choice;
mod fibonacci;
mod password_hash;
mod pet;
mod seeded;
mod text;
mod uuid;

use wardian_sdk::{Catalog, Problem, Provider, Schema};

#[derive(Schema)]
pub struct Random;

impl Provider for Random {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog
            .resource::<bytes::Bytes>()
            .resource::<bytes::Id>()
            .resource::<choice::Integer>()
            .resource::<choice::Shuffle>()
            .resource::<pet::Pet>()
            .resource::<text::Password>()
            .resource::<text::Text>()
            .resource::<uuid::Uuid<0>>()
            .resource::<uuid::Uuid<4>>()
            .resource::<uuid::Uuid<7>>()
            .ephemeral::<bytes::EphemeralBytes>()
            .ephemeral::<text::EphemeralPassword>();
    }
}

wardian_sdk::export!(Random);

fn bad_import(form: &str) -> Problem {
    Problem::error("Invalid import ID", ["The ID must be ", form, "."].concat())
}
