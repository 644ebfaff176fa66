//! Choosing a number, or an order.

use plugin_common::{Triggers, triggered};
use wardian_sdk::{Context, Problem, Resource, Result, Schema};

use crate::seeded::Chooser;
use crate::{Random, bad_import};

/// A whole number from a range.
#[derive(Schema)]
pub struct Integer {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// The least that the result may be.
    #[wardian(replace)]
    min: i64,
    /// The most that the result may be.
    #[wardian(replace)]
    max: i64,
    /// The same seed and range always give the same result.
    #[wardian(replace)]
    seed: Option<String>,
    /// The number.
    #[wardian(computed, stable)]
    result: i64,
    /// The number, as a string.
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for Integer {
    type Provider = Random;
    const TYPE_NAME: &str = "random_integer";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        if self.max < self.min {
            return Err(
                Problem::invalid("of \"max\" must be at least that of \"min\"").at(Self::MAX)
            );
        }
        let offset = Chooser::new(self.seed.as_deref()).up_to(self.max.abs_diff(self.min));
        self.result = self.min.wrapping_add_unsigned(offset);
        self.id = self.result.to_string();
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let invalid = || bad_import("RESULT,MIN,MAX or RESULT,MIN,MAX,SEED");
        let (id, min, max, seed) = match id.split(',').collect::<Vec<_>>()[..] {
            [id, min, max] => (id, min, max, None),
            [id, min, max, seed] => (id, min, max, Some(seed.into())),
            _ => return Err(invalid()),
        };
        let [result, min, max] = [id, min, max].map(|part| part.parse().map_err(|_| invalid()));
        Ok(Self { keepers: None, min: min?, max: max?, seed, result: result?, id: id.into() })
    }
}

/// A list in a random order.
#[derive(Schema)]
pub struct Shuffle {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// The strings to shuffle.
    #[wardian(replace)]
    input: Vec<Option<String>>,
    /// How many to return, if not all. Each is used once before any is used again.
    #[wardian(replace)]
    result_count: Option<i64>,
    /// The same seed and input always give the same result.
    #[wardian(replace)]
    seed: Option<String>,
    /// The shuffled strings.
    #[wardian(computed, stable)]
    result: Option<Vec<Option<String>>>,
    /// Always "-".
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for Shuffle {
    type Provider = Random;
    const TYPE_NAME: &str = "random_shuffle";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        let count = match self.result_count {
            _ if self.input.is_empty() => 0,
            None => self.input.len(),
            Some(count) => usize::try_from(count).map_err(|_| {
                Problem::invalid("must be from 0 to 4294967295").at(Self::RESULT_COUNT)
            })?,
        };
        let mut chooser = Chooser::new(self.seed.as_deref());
        let order = std::iter::repeat_with(|| chooser.permutation(self.input.len())).flatten();
        self.result = Some(order.take(count).map(|index| self.input[index].clone()).collect());
        self.id = "-".into();
        Ok(())
    }
}
