//! Random strings and passwords.

use plugin_common::{Triggers, triggered};
use wardian_sdk::validators::at_least;
use wardian_sdk::{
    Attribute, Context, Draft, Ephemeral, Plan, Problem, Resource, Result, Schema, Stored, Value,
    random,
};

use crate::seeded::Chooser;
use crate::{Random, password_hash};

const DIGITS: &str = "0123456789";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const SPECIAL: &str = "!@#$%&*()-_=+[]{}<>:?";

/// Declares a struct with the arguments that say what a string is made of, and its own fields.
macro_rules! with_recipe {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Schema)]
        pub struct $name {
            /// How many characters to make. It must be at least the sum of the minimums.
            #[wardian(replace, validate = at_least(1))]
            length: i64,
            /// Whether to use digits.
            #[wardian(replace, default = true)]
            numeric: bool,
            /// Whether to use lower-case letters.
            #[wardian(replace, default = true)]
            lower: bool,
            /// Whether to use upper-case letters.
            #[wardian(replace, default = true)]
            upper: bool,
            /// Whether to use special characters.
            #[wardian(replace, default = true)]
            special: bool,
            /// The fewest digits that the result may have.
            #[wardian(replace, default = 0)]
            min_numeric: i64,
            /// The fewest lower-case letters that the result may have.
            #[wardian(replace, default = 0)]
            min_lower: i64,
            /// The fewest upper-case letters that the result may have.
            #[wardian(replace, default = 0)]
            min_upper: i64,
            /// The fewest special characters that the result may have.
            #[wardian(replace, default = 0)]
            min_special: i64,
            /// The special characters, in place of `!@#$%&*()-_=+[]{}<>:?`.
            #[wardian(replace_if = changes_special)]
            override_special: Option<String>,
            $($own)*
        }

        impl $name {
            fn generate(&self) -> Result<String> {
                let special = self.override_special.as_deref().filter(|own| !own.is_empty());
                generate(self.length, [
                    (DIGITS, self.numeric, self.min_numeric),
                    (LOWER, self.lower, self.min_lower),
                    (UPPER, self.upper, self.min_upper),
                    (special.unwrap_or(SPECIAL), self.special, self.min_special),
                ])
            }

            fn check(config: &Draft<Self>, numeric: Attribute<Self, bool>) -> Result {
                let switches = [numeric, Self::LOWER, Self::UPPER, Self::SPECIAL];
                if switches.iter().all(|switch| config.get(*switch) == Some(false)) {
                    return Err(no_characters().at(numeric));
                }
                let minimums = [Self::MIN_NUMERIC, Self::MIN_LOWER, Self::MIN_UPPER, Self::MIN_SPECIAL];
                let needed = minimums.iter().flat_map(|min| config.get(*min)).fold(0, i64::saturating_add);
                match config.get(Self::LENGTH) {
                    Some(length @ 1..) if length < needed => {
                        let rule = format!("must be at least {needed}, the sum of the minimums");
                        Err(Problem::invalid(rule).at(Self::LENGTH))
                    }
                    _ => Ok(()),
                }
            }
        }
    };
}

/// What the two managed resources share, all of it owed to `number`, the old name of `numeric`.
macro_rules! managed {
    () => {
        type Provider = Random;
        const STATE_ONLY: bool = true;

        fn validate(config: &Draft<Self>) -> Result {
            let has_new_name = !config.value(Self::NUMERIC).is_null();
            Self::check(config, if has_new_name { Self::NUMERIC } else { Self::NUMBER })
        }

        fn plan(plan: &mut Plan<Self>) -> Result {
            synchronize(plan, Self::NUMBER, Self::NUMERIC)
        }
    };
}

with_recipe! {
    /// A random string that is not secret. For one that is, use `random_password`.
    pub struct Text {
        /// Any change to these makes a new value.
        #[wardian(replace_if = triggered)]
        keepers: Triggers,
        /// Use `numeric`, which means the same.
        #[wardian(replace, default = true, deprecated)]
        number: bool,
        /// The string.
        #[wardian(computed, stable)]
        result: String,
        /// The same as `result`.
        #[wardian(computed, stable)]
        id: String,
    }
}

impl Resource for Text {
    const TYPE_NAME: &str = "random_string";
    const SCHEMA_VERSION: u64 = 2;
    managed!();

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        self.result = self.generate()?;
        self.id = self.result.clone();
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let length = id.len() as i64;
        Ok(Self { length, result: id.into(), id: id.into(), ..Self::with_defaults()? })
    }

    fn upgrade(stored: &mut Stored) -> Result {
        fill_gaps(stored);
        Ok(())
    }
}

with_recipe! {
    /// A random string that is hidden in output. It is still kept in the state.
    pub struct Password {
        /// Any change to these makes a new value.
        #[wardian(replace_if = triggered)]
        keepers: Triggers,
        /// Use `numeric`, which means the same.
        #[wardian(replace, default = true, deprecated)]
        number: bool,
        /// The password.
        #[wardian(computed, stable, sensitive)]
        result: String,
        /// A bcrypt hash of the password's first 72 bytes.
        #[wardian(computed, stable, sensitive)]
        bcrypt_hash: String,
        /// Always "none".
        #[wardian(computed, stable)]
        id: String,
    }
}

impl Password {
    fn keep(&mut self, password: String) {
        self.bcrypt_hash = password_hash::hash(&password);
        self.result = password;
        self.id = "none".into();
    }
}

impl Resource for Password {
    const TYPE_NAME: &str = "random_password";
    const SCHEMA_VERSION: u64 = 3;
    managed!();

    fn create(&mut self, _: &mut Context<Random>) -> Result {
        self.generate().map(|password| self.keep(password))
    }

    fn import(id: &str, _: &mut Context<Random>) -> Result<Self> {
        let mut imported = Self { length: id.len() as i64, ..Self::with_defaults()? };
        imported.keep(id.into());
        Ok(imported)
    }

    fn upgrade(stored: &mut Stored) -> Result {
        fill_gaps(stored);
        // Version 0 had no hash, and some releases stored a wrong one.
        let [password, hash] = ["result", "bcrypt_hash"].map(|name| stored.get::<String>(name));
        if let Some(password) = password
            && !hash.is_some_and(|hash| password_hash::matches(&password, &hash))
        {
            stored.set("bcrypt_hash", password_hash::hash(&password));
        }
        Ok(())
    }
}

with_recipe! {
    /// A password that is new in every run, and never stored.
    pub struct EphemeralPassword {
        /// The password.
        #[wardian(computed, sensitive)]
        result: String,
        /// A bcrypt hash of the password's first 72 bytes.
        #[wardian(computed, sensitive)]
        bcrypt_hash: String,
    }
}

impl Ephemeral for EphemeralPassword {
    type Provider = Random;
    const TYPE_NAME: &str = "random_password";

    fn validate(config: &Draft<Self>) -> Result {
        Self::check(config, Self::NUMERIC)
    }

    fn open(&mut self, _: &mut Context<Random>) -> Result {
        self.result = self.generate()?;
        self.bcrypt_hash = password_hash::hash(&self.result);
        Ok(())
    }
}

/// Each class is its characters, whether they are in use, and how many there must be regardless.
fn generate(length: i64, classes: [(&str, bool, i64); 4]) -> Result<String> {
    let pick = |from: &[char]| from[random::up_to(from.len() as u64 - 1) as usize];
    let (mut chosen, mut allowed) = (Vec::new(), Vec::new());
    for (characters, is_used, minimum) in classes {
        let characters: Vec<char> = characters.chars().collect();
        chosen.extend((0..minimum).map(|_| pick(&characters)));
        allowed.extend(characters.iter().filter(|_| is_used));
    }
    if allowed.is_empty() {
        return Err(no_characters());
    }
    let needs_shuffle = !chosen.is_empty();
    chosen.extend((chosen.len() as i64..length).map(|_| pick(&allowed)));
    if needs_shuffle {
        chosen = Chooser::new(None).permutation(chosen.len()).iter().map(|i| chosen[*i]).collect();
    }
    Ok(chosen.into_iter().collect())
}

fn no_characters() -> Problem {
    let detail = "At least one of \"numeric\", \"lower\", \"upper\" and \"special\" must be true.";
    Problem::error("No characters to choose from", detail)
}

/// Old releases stored an empty string where the argument was unset.
fn changes_special(prior: &Value, planned: &Value) -> bool {
    !(planned.is_null() && *prior == Value::String(String::new()))
}

/// Gives two names of one switch the same value.
fn synchronize<R: Resource>(
    plan: &mut Plan<R>,
    old: Attribute<R, bool>,
    new: Attribute<R, bool>,
) -> Result {
    let (from, to) = match [old, new].map(|name| plan.config.value(name)) {
        [Value::Null, Value::Null] => return Ok(()),
        [Value::Null, _] => (new, old),
        [_, Value::Null] => (old, new),
        [Value::Bool(a), Value::Bool(b)] if a != b => {
            let detail = "\"number\" is the old name of \"numeric\", and they differ. Remove it.";
            return Err(Problem::error("Conflicting arguments", detail).at(old));
        }
        _ => return Ok(()),
    };
    plan.set_value(to, plan.value(from).clone());
    Ok(())
}

/// Supplies what early versions left out, so that an upgrade does not force a replacement.
fn fill_gaps(stored: &mut Stored) {
    let numeric = stored.get("numeric").or(stored.get("number")).unwrap_or(true);
    for (name, default) in [
        ("number", numeric),
        ("numeric", numeric),
        ("lower", true),
        ("upper", true),
        ("special", true),
    ] {
        stored.set(name, stored.get(name).unwrap_or(default));
    }
    for name in ["min_numeric", "min_lower", "min_upper", "min_special"] {
        stored.set(name, stored.get::<i64>(name).unwrap_or(0));
    }
    let actual = stored.get::<String>("result").unwrap_or_default().len() as i64;
    stored.set("length", stored.get("length").unwrap_or(actual));
}
