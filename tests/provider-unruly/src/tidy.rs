//! Well-behaved types that use every feature of a schema. They need no grant.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use wardian_sdk::validators::{between, not_empty};
use wardian_sdk::{
    Context, Dynamic, Ephemeral, Function, Presence, Problem, Resource, Result, Schema, Stored,
    clock,
};

use crate::Unruly;

#[derive(Schema)]
pub struct Tidy {
    /// Version 0 called this `title`.
    #[wardian(replace, identity, validate = not_empty)]
    name: String,
    /// The provider's label and the name.
    #[wardian(computed, stable)]
    id: String,
    /// How many times it has been created or updated, which the private bytes count.
    #[wardian(computed)]
    revision: u8,
    #[wardian(write_only, sensitive)]
    password: Option<String>,
    /// The length of `password` at the last create or update.
    #[wardian(computed)]
    password_length: Option<u32>,
    anything: Option<Dynamic>,
    /// How long a create takes.
    create_milliseconds: Option<u64>,
    /// Makes a create fail once the object exists.
    fail_midway: Option<bool>,

    #[wardian(block)]
    single: Option<Part>,
    #[wardian(block)]
    group: Options,
    #[wardian(block, max_items = 3)]
    list: Vec<Part>,
    #[wardian(block)]
    set: BTreeSet<Part>,
    #[wardian(block)]
    map: BTreeMap<String, Part>,

    #[wardian(nested)]
    single_attribute: Option<Part>,
    #[wardian(nested)]
    list_attribute: Option<Vec<Part>>,
    #[wardian(nested)]
    set_attribute: Option<BTreeSet<Part>>,
    #[wardian(nested)]
    map_attribute: Option<BTreeMap<String, Part>>,
}

#[derive(Schema, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    key: String,
    #[wardian(default = 1, validate = between(1, 9))]
    size: i64,
    #[wardian(replace)]
    zone: Option<String>,
    /// `key` in upper case.
    #[wardian(computed)]
    upper: String,
}

#[derive(Schema)]
struct Options {
    #[wardian(default = "plain")]
    style: String,
    #[wardian(sensitive)]
    token: Option<String>,
}

impl Tidy {
    fn save(&mut self, context: &mut Context<Unruly>) {
        self.revision = context.private.first().map_or(1, |last| last.wrapping_add(1));
        context.private = vec![self.revision];
        self.password_length = self.password.as_ref().map(|password| password.len() as u32);

        let fill = |part: &mut Part| part.upper = part.key.to_uppercase();
        (self.single.iter_mut().chain(&mut self.single_attribute))
            .chain(self.list.iter_mut().chain(self.list_attribute.iter_mut().flatten()))
            .chain(self.map.values_mut())
            .chain(self.map_attribute.iter_mut().flat_map(BTreeMap::values_mut))
            .for_each(fill);
        for set in [&mut self.set].into_iter().chain(&mut self.set_attribute) {
            let mut parts = Vec::from_iter(std::mem::take(set));
            parts.iter_mut().for_each(fill);
            set.extend(parts);
        }
    }
}

impl Resource for Tidy {
    type Provider = Unruly;
    const TYPE_NAME: &str = "unruly_tidy";
    const SCHEMA_VERSION: u64 = 1;

    fn create(&mut self, context: &mut Context<Unruly>) -> Result {
        self.id = format!("{}{}", context.provider.label, self.name);
        self.save(context);
        context.keep_on_failure();
        clock::sleep(Duration::from_millis(self.create_milliseconds.unwrap_or(0)))?;
        match self.fail_midway {
            Some(true) => Err(Problem::error("Failed midway", "The object exists, unfinished.")),
            _ => Ok(()),
        }
    }

    fn read(&mut self, context: &mut Context<Unruly>) -> Result<Presence> {
        self.id = format!("{}{}", context.provider.label, self.name);
        Ok(if self.name == "gone" { Presence::Gone } else { Presence::Present })
    }

    fn update(&mut self, _: Self, context: &mut Context<Unruly>) -> Result {
        self.save(context);
        Ok(())
    }

    fn delete(self, _: &mut Context<Unruly>) -> Result {
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Unruly>) -> Result<Self> {
        Ok(Self { name: id.into(), ..Self::with_defaults()? })
    }

    fn upgrade(stored: &mut Stored) -> Result {
        stored.set("name", stored.get::<String>("title"));
        Ok(())
    }

    /// Any object can be moved here. Its `id` becomes the name.
    fn adopt(_: &str, _: &str, stored: &mut Stored) -> Result {
        stored.set("name", stored.get::<String>("id"));
        Ok(())
    }
}

/// Warns when it is renewed and when it is closed.
#[derive(Schema)]
pub struct Lease {
    name: String,
    renew_seconds: Option<u64>,
    /// "token-" and the name.
    #[wardian(computed, sensitive)]
    token: String,
}

impl Ephemeral for Lease {
    type Provider = Unruly;
    const TYPE_NAME: &str = "unruly_lease";

    fn open(&mut self, context: &mut Context<Unruly>) -> Result {
        self.token = format!("token-{}", self.name);
        context.private = self.name.clone().into();
        if let Some(seconds) = self.renew_seconds {
            context.renew_after(Duration::from_secs(seconds));
        }
        Ok(())
    }

    fn renew(context: &mut Context<Unruly>) -> Result {
        Problem::warning("Lease renewed", String::from_utf8_lossy(&context.private)).report();
        Ok(())
    }

    fn close(context: &mut Context<Unruly>) -> Result {
        Problem::warning("Lease closed", String::from_utf8_lossy(&context.private)).report();
        Ok(())
    }
}

/// Joins strings.
#[derive(Schema)]
pub struct Join {
    #[wardian(validate = not_empty)]
    separator: String,
    #[wardian(variadic)]
    parts: Vec<String>,
}

impl Function for Join {
    type Output = String;
    const FUNCTION_NAME: &str = "join";

    fn call(self) -> Result<String> {
        Ok(self.parts.join(&self.separator))
    }
}
