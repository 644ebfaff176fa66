//! Stands in for `hashicorp/time`.

mod duration;
mod fixed;
mod functions;
mod moment;
mod offset;
mod parts;
mod rotating;
mod sleep;

use std::collections::BTreeMap;

use wardian_sdk::{Catalog, Problem, Provider, Result, Schema};

type Triggers = Option<BTreeMap<String, Option<String>>>;

/// An import gives empty triggers and not null ones, as it does with the stock provider.
const IMPORTED_TRIGGERS: Triggers = Some(BTreeMap::new());

#[derive(Schema)]
pub struct Time;

impl Provider for Time {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog
            .resource::<offset::Offset>()
            .resource::<rotating::Rotating>()
            .resource::<sleep::Sleep>()
            .resource::<fixed::Static>()
            .function::<functions::DurationParse>()
            .function::<functions::Rfc3339Parse>()
            .function::<functions::UnixTimestampParse>();
    }
}

wardian_sdk::export!(Time);

fn bad_import_id(form: &str) -> Problem {
    Problem::error("Invalid import ID", format!("Write the ID as {form}."))
}

/// The comma-separated numbers in an import ID. Any may be left empty, but not all.
fn imported_numbers<const N: usize>(text: &str) -> Option<[Option<i64>; N]> {
    let number = |part: &str| (!part.is_empty()).then(|| part.parse()).transpose();
    let numbers: Vec<_> = text.split(',').map(number).collect::<Result<_, _>>().ok()?;
    numbers.iter().any(Option::is_some).then(|| numbers.try_into().ok())?
}
