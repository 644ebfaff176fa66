//! Names that people can say and remember.

use std::sync::LazyLock;

use plugin_common::{Triggers, triggered};
use wardian_sdk::{Context, Resource, Result, Schema, random};

use crate::Random;

type Words = LazyLock<Vec<&'static str>>;

static ADVERBS: Words = Words::new(|| words(include_str!("../words/adverbs.txt")));
static ADJECTIVES: Words = Words::new(|| words(include_str!("../words/adjectives.txt")));
static ANIMALS: Words = Words::new(|| words(include_str!("../words/animals.txt")));

/// A name such as "brisk-otter".
#[derive(Schema)]
pub struct Pet {
    /// Any change to these makes a new value.
    #[wardian(replace_if = triggered)]
    keepers: Triggers,
    /// How many words the name has.
    #[wardian(replace, default = 2)]
    length: i64,
    /// Goes in front of the name, followed by the separator.
    #[wardian(replace)]
    prefix: Option<String>,
    /// Goes between the words.
    #[wardian(replace, default = "-")]
    separator: String,
    /// The name.
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for Pet {
    type Provider = Random;
    const TYPE_NAME: &str = "random_pet";
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        let mut name = Vec::from_iter(self.prefix.as_deref().filter(|prefix| !prefix.is_empty()));
        name.extend((2..self.length).map(|_| pick(&ADVERBS)));
        name.extend((self.length != 1).then(|| pick(&ADJECTIVES)));
        name.push(pick(&ANIMALS));
        self.id = name.join(&self.separator);
        Ok(())
    }
}

fn words(list: &str) -> Vec<&str> {
    list.split_ascii_whitespace().collect()
}

fn pick(words: &Words) -> &'static str {
    words[random::up_to(words.len() as u64 - 1) as usize]
}
