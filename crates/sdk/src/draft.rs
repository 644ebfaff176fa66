//! Typed views of objects that are not wholly known yet.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::{Data, Problem, Resource, Result, Schema, Step, Value};

/// Names the attribute of `S` that has type `T`. The derive macro makes one for each field.
pub struct Attribute<S, T> {
    index: usize,
    types: PhantomData<fn(S) -> T>,
}

impl<S, T> Attribute<S, T> {
    #[doc(hidden)]
    pub const fn new(index: usize) -> Self {
        Self { index, types: PhantomData }
    }
}

impl<S, T> Clone for Attribute<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, T> Copy for Attribute<S, T> {}

/// An [`Attribute`], whatever its type.
pub trait AnyAttribute {
    type Of;

    fn index(&self) -> usize;

    fn name(&self) -> &'static str;
}

impl<S: Schema, T> AnyAttribute for Attribute<S, T> {
    type Of = S;

    fn index(&self) -> usize {
        self.index
    }

    fn name(&self) -> &'static str {
        S::BLOCK.fields[self.index].name
    }
}

type Attributes<'a, S> = [&'a dyn AnyAttribute<Of = S>];

/// An object of which any part may still be unknown.
pub struct Draft<S> {
    pub(crate) value: Value,
    schema: PhantomData<S>,
}

impl<S: Schema> Draft<S> {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, schema: PhantomData }
    }

    /// The attribute, unless it is null or any of it is unknown.
    pub fn get<T: Data>(&self, attribute: Attribute<S, T>) -> Option<T::Present> {
        let value = self.value(attribute);
        value.is_wholly_known().then(|| T::Present::from_value(value).ok())?
    }

    pub fn value<T>(&self, attribute: Attribute<S, T>) -> &Value {
        self.value.attribute(attribute.index)
    }

    pub fn is_wholly_known(&self) -> bool {
        self.value.is_wholly_known()
    }

    /// The whole struct, in which attributes that are unknown are empty.
    pub fn to_struct(&self) -> Result<S> {
        S::from_value(&self.value)
    }

    pub fn at_least_one_of(&self, attributes: &Attributes<'_, S>) -> Result {
        if attributes.iter().all(|attribute| self.value.attribute(attribute.index()).is_null()) {
            let detail = format!("Set one of {}.", names(attributes));
            return Err(Problem::error("Missing required argument", detail));
        }
        Ok(())
    }

    pub fn at_most_one_of(&self, attributes: &Attributes<'_, S>) -> Result {
        let mut set = attributes.iter().filter(|attribute| {
            !matches!(self.value.attribute(attribute.index()), Value::Null | Value::Unknown(_))
        });
        set.nth(1).map_or(Ok(()), |second| {
            let detail = format!("Set only one of {}.", names(attributes));
            let problem = Problem::error("Conflicting arguments", detail);
            Err(problem.inside(Step::Attribute(second.name().into())))
        })
    }

    pub fn exactly_one_of(&self, attributes: &Attributes<'_, S>) -> Result {
        self.at_least_one_of(attributes).and_then(|()| self.at_most_one_of(attributes))
    }
}

fn names<S>(attributes: &Attributes<'_, S>) -> String {
    let names: Vec<_> = attributes.iter().map(|a| format!("\"{}\"", a.name())).collect();
    names.join(", ")
}

/// A create or an update, as the schema alone would plan it. It dereferences to the planned object.
pub struct Plan<'a, R: Resource> {
    /// Absent while any of the provider's configuration is unknown.
    pub provider: Option<&'a R::Provider>,
    pub config: Draft<R>,
    /// Absent for a create, and so for the second half of a replacement.
    pub prior: Option<Draft<R>>,
    /// The private bytes that `create` or `update` will get.
    pub private: Vec<u8>,
    pub(crate) planned: Draft<R>,
    pub(crate) replaced: Vec<Vec<Step>>,
}

impl<R: Resource> Plan<'_, R> {
    pub fn set<T: Data>(&mut self, attribute: Attribute<R, T>, value: impl Into<T>) {
        self.set_value(attribute, value.into().into_value());
    }

    pub fn set_unknown<T>(&mut self, attribute: Attribute<R, T>) {
        self.set_value(attribute, Value::UNKNOWN);
    }

    pub fn set_value<T>(&mut self, attribute: Attribute<R, T>, value: Value) {
        self.planned.value.attributes_mut()[attribute.index] = value;
    }

    /// Plans the whole object, so that nothing is left unknown.
    pub fn set_all(&mut self, object: R) {
        let mut object = object.into_value();
        R::BLOCK.settle(&mut object, &self.planned.value);
        self.planned.value = object;
    }

    /// Whether the object exists and this attribute is planned to change.
    pub fn changes<T>(&self, attribute: Attribute<R, T>) -> bool {
        self.prior.as_ref().is_some_and(|prior| prior.value(attribute) != self.value(attribute))
    }

    /// Replaces the object because of this attribute, if it changes.
    pub fn replace<T>(&mut self, attribute: Attribute<R, T>) {
        if self.prior.is_some() {
            self.replaced.push(vec![Step::Attribute(attribute.name().into())]);
        }
    }
}

impl<R: Resource> Deref for Plan<'_, R> {
    type Target = Draft<R>;

    fn deref(&self) -> &Draft<R> {
        &self.planned
    }
}
