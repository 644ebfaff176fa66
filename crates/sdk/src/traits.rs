//! What a provider's author implements.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Catalog, Data, Draft, Plan, Problem, Result, Schema, Value};

/// A provider. Its fields are the arguments of its `provider` block.
pub trait Provider: Schema {
    /// Lists what the provider offers and what it asks for.
    fn describe(catalog: &mut Catalog<Self>);

    /// Checks rules that span several arguments.
    fn validate(_config: &Draft<Self>) -> Result {
        Ok(())
    }

    /// Runs once in each instance, when the whole configuration is known.
    fn configure(&mut self) -> Result {
        Ok(())
    }
}

/// What a call has besides its object.
pub struct Context<'a, P> {
    pub provider: &'a P,
    /// Notes that are kept with the object and never shown.
    pub private: Vec<u8>,
    pub(crate) keeps_object: bool,
    pub(crate) renew_after: Option<Duration>,
}

impl<'a, P> Context<'a, P> {
    pub fn new(provider: &'a P, private: Vec<u8>) -> Self {
        Self { provider, private, keeps_object: false, renew_after: None }
    }

    /// From here on, a create or update that fails still records the object as it then stands.
    /// Call it as soon as the real object exists.
    pub fn keep_on_failure(&mut self) {
        self.keeps_object = true;
    }

    /// Asks for [`Ephemeral::renew`] to be called after this long.
    pub fn renew_after(&mut self, delay: Duration) {
        self.renew_after = Some(delay);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Gone,
}

/// An object as some earlier schema stored it.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub version: u64,
    /// Those that the current schema lacks are dropped in the end, and missing ones become null.
    pub attributes: BTreeMap<String, Value>,
    pub private: Vec<u8>,
}

impl Stored {
    /// The attribute, unless it is missing, null or of another type.
    pub fn get<T: Data>(&self, name: &str) -> Option<T> {
        T::from_value(self.attributes.get(name)?).ok()
    }

    pub fn set(&mut self, name: &str, value: impl Data) {
        self.attributes.insert(name.into(), value.into_value());
    }
}

/// A managed resource.
pub trait Resource: Schema {
    type Provider: Provider;

    /// The whole name, such as `notes_note`.
    const TYPE_NAME: &'static str;

    /// Raise it when stored objects need [`upgrade`](Self::upgrade).
    const SCHEMA_VERSION: u64 = 0;

    /// The object exists only in the state, so it needs no `read`, `update` or `delete`.
    const STATE_ONLY: bool = false;

    /// A create that was cut short can run again without making a second object.
    const REPEATABLE_CREATE: bool = Self::STATE_ONLY;

    /// Makes the object. Computed fields that the plan left unknown start empty, to be filled in.
    fn create(&mut self, context: &mut Context<'_, Self::Provider>) -> Result;

    /// Brings the fields up to date with the real object.
    fn read(&mut self, _context: &mut Context<'_, Self::Provider>) -> Result<Presence> {
        only_in_state::<Self>("read").map(|()| Presence::Present)
    }

    /// Changes the object in place. It is not needed if every argument forces replacement.
    fn update(&mut self, _prior: Self, _context: &mut Context<'_, Self::Provider>) -> Result {
        only_in_state::<Self>("updated in place")
    }

    /// Deletes the object. One that is already gone is not an error.
    fn delete(self, _context: &mut Context<'_, Self::Provider>) -> Result {
        only_in_state::<Self>("deleted")
    }

    /// Finds an existing object. `read` comes next, so only what that needs must be set.
    fn import(_id: &str, _context: &mut Context<'_, Self::Provider>) -> Result<Self> {
        Err(unsupported::<Self>("imported"))
    }

    /// Checks rules that span several arguments.
    fn validate(_config: &Draft<Self>) -> Result {
        Ok(())
    }

    /// Adjusts the plan that the schema implies. It also runs when nothing has changed.
    /// Attributes marked `replace` are compared with the prior object afterwards.
    fn plan(_plan: &mut Plan<'_, Self>) -> Result {
        Ok(())
    }

    /// Rewrites an object of an earlier [`SCHEMA_VERSION`](Self::SCHEMA_VERSION).
    fn upgrade(stored: &mut Stored) -> Result {
        Err(unsupported::<Self>(&format!("upgraded from schema version {}", stored.version)))
    }

    /// Rewrites an object of another type, for a `moved` block.
    fn adopt(_source_provider: &str, source_type: &str, _stored: &mut Stored) -> Result {
        Err(unsupported::<Self>(&format!("made by moving a {source_type}")))
    }
}

fn only_in_state<R: Resource>(action: &str) -> Result {
    if R::STATE_ONLY { Ok(()) } else { Err(unsupported::<R>(action)) }
}

fn unsupported<R: Resource>(action: &str) -> Problem {
    Problem::error("Unsupported operation", [R::TYPE_NAME, " cannot be ", action, "."].concat())
}

pub trait DataSource: Schema {
    type Provider: Provider;

    const TYPE_NAME: &'static str;

    /// Fills in the computed fields.
    fn read(&mut self, context: &mut Context<'_, Self::Provider>) -> Result;

    /// Checks rules that span several arguments.
    fn validate(_config: &Draft<Self>) -> Result {
        Ok(())
    }
}

/// A resource that lasts for one run, and is never stored.
pub trait Ephemeral: Schema {
    type Provider: Provider;

    const TYPE_NAME: &'static str;

    /// Fills in the computed fields. What `renew` and `close` need goes in the private bytes.
    fn open(&mut self, context: &mut Context<'_, Self::Provider>) -> Result;

    fn renew(_context: &mut Context<'_, Self::Provider>) -> Result {
        Ok(())
    }

    fn close(_context: &mut Context<'_, Self::Provider>) -> Result {
        Ok(())
    }

    /// Checks rules that span several arguments.
    fn validate(_config: &Draft<Self>) -> Result {
        Ok(())
    }
}

/// A function. Its fields are its parameters, in the order in which they are declared.
pub trait Function: Schema {
    type Output: Data;

    const FUNCTION_NAME: &'static str;

    fn call(self) -> Result<Self::Output>;
}
