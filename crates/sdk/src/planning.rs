//! The validating and planning that a schema implies.

use std::collections::BinaryHeap;

use crate::bindings::wardian::provider::schema::Nesting;
use crate::schema::{Block, Field};
use crate::{Problem, Step, Value};

/// Visits one attribute: its schema, its value, and its counterparts in two other objects.
type Visit<'a> = dyn FnMut(&Place<'_>, &mut Value, [&Value; 2]) + 'a;

/// Where an attribute is, as a chain that costs nothing until its path is wanted.
struct Place<'a> {
    field: &'a Field,
    outer: Option<(&'a Place<'a>, Element<'a>)>,
}

#[derive(Clone, Copy)]
enum Element<'a> {
    Only,
    Index(usize),
    Key(&'a str),
    /// A member of a set, which has no address.
    Member,
}

impl Place<'_> {
    fn path(&self) -> Vec<Step> {
        let Some((outer, element)) = self.outer else { return vec![self.field.step()] };
        let mut path = outer.path();
        match element {
            _ if outer.is_in_set() => return path,
            Element::Member => return path,
            Element::Only => {}
            Element::Index(index) => path.push(Step::Index(index as u64)),
            Element::Key(key) => path.push(Step::Key(key.into())),
        }
        path.push(self.field.step());
        path
    }

    fn is_in_set(&self) -> bool {
        self.outer.is_some_and(|(outer, at)| matches!(at, Element::Member) || outer.is_in_set())
    }
}

/// Visits every attribute of an object, outermost first, through nested blocks and attributes.
fn walk(
    block: &Block,
    outer: Option<(&Place<'_>, Element<'_>)>,
    object: &mut Value,
    others: [&Value; 2],
    visit: &mut Visit<'_>,
) {
    for (index, (field, value)) in block.fields.iter().zip(object.attributes_mut()).enumerate() {
        let (place, others) = (Place { field, outer }, others.map(|other| other.attribute(index)));
        visit(&place, value, others);
        let Some(nested) = field.nested else { continue };
        let mut descend = |element: Element<'_>, object: &mut Value, others: [&Value; 2]| {
            walk(nested.block, Some((&place, element)), object, others, visit);
        };
        match value {
            Value::Items(members) if nested.nesting == Nesting::Set => {
                // A member has no counterpart but itself: a changed one is another member.
                for member in members {
                    let same = member.clone();
                    descend(Element::Member, member, [&same, &same]);
                }
            }
            Value::Items(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let element = Element::Index(index);
                    descend(element, item, others.map(|other| counterpart(other, element)));
                }
            }
            Value::Entries(entries) => {
                for (key, item) in entries {
                    let element = Element::Key(key);
                    descend(element, item, others.map(|other| counterpart(other, element)));
                }
            }
            _ => descend(Element::Only, value, others),
        }
    }
}

fn counterpart<'a>(collection: &'a Value, element: Element<'_>) -> &'a Value {
    let found = match (collection, element) {
        (Value::Items(items), Element::Index(index)) => items.get(index),
        (Value::Entries(entries), Element::Key(key)) => entries.get(key),
        _ => None,
    };
    found.unwrap_or(&Value::Null)
}

fn loses_objects(prior: &Value, planned: &Value) -> bool {
    match (prior, planned) {
        (Value::Items(prior), Value::Items(planned)) => planned.len() < prior.len(),
        (Value::Entries(prior), Value::Entries(planned)) => {
            prior.keys().any(|key| !planned.contains_key(key))
        }
        _ => matches!(planned, Value::Null | Value::Unknown(_)),
    }
}

/// A warning that quotes the description, which should say what to use instead.
pub(crate) fn deprecation(summary: &str, name: &str, description: &str) -> Problem {
    Problem::warning(summary, format!("\"{name}\" is deprecated. {description}"))
}

const NOTHING: [&Value; 2] = [&Value::Null, &Value::Null];

impl Block {
    /// Checks each attribute by itself.
    pub(crate) fn validate(&self, config: &mut Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        walk(self, None, config, NOTHING, &mut |place, value, _| {
            let field = place.field;
            let checked = match value {
                Value::Null if field.is_required() => Err(Problem::error(
                    "Missing required argument",
                    format!("The argument \"{}\" is required, so it cannot be null.", field.name),
                )),
                Value::Null => Ok(()),
                _ => match field.validate {
                    Some(validate) if value.is_wholly_known() => validate(value),
                    _ if field.nested.is_some() => Ok(()),
                    _ => (field.check)(value),
                },
            };
            let is_set = value.is_known() && !value.is_null() && !(field.block && value.is_empty());
            let warning = (field.deprecated && is_set)
                .then(|| deprecation("Deprecated argument", field.name, field.description));
            for mut problem in checked.err().into_iter().chain(warning) {
                problem.0.path.splice(..0, place.path());
                problems.push(problem);
            }
        });
        problems
    }

    /// Fills in the defaults of a configuration.
    pub(crate) fn fill_defaults(&self, config: &mut Value) {
        walk(self, None, config, NOTHING, &mut |place, value, _| {
            if let (Value::Null, Some(default)) = (&value, place.field.default) {
                *value = default();
            }
        });
    }

    /// Turns a proposed object into a planned one.
    pub(crate) fn plan(&self, planned: &mut Value, config: &Value, prior: &Value) {
        walk(self, None, planned, [config, prior], &mut |place, value, [config, _]| match place
            .field
            .default
        {
            Some(default) if config.is_null() => *value = default(),
            _ if place.field.write_only => *value = Value::Null,
            _ => {}
        });
        if planned == prior {
            return;
        }
        let exists = !prior.is_null();
        walk(self, None, planned, [config, prior], &mut |place, value, [config, prior]| {
            let field = place.field;
            if field.computed && field.default.is_none() && config.is_null() {
                // A null may belong to a nested object that is new.
                let keeps = field.stable && exists && (place.outer.is_none() || !prior.is_null());
                *value = if keeps { prior.clone() } else { Value::UNKNOWN };
            }
        });
    }

    /// The changed attributes that force replacement.
    pub(crate) fn replacements(&self, planned: &mut Value, prior: &Value) -> Vec<Vec<Step>> {
        let mut replaced = Vec::new();
        if planned == prior {
            return replaced;
        }
        walk(self, None, planned, [prior, prior], &mut |place, value, [prior, _]| {
            let Field { replace, replace_if, nested, .. } = *place.field;
            // The walk sees no change in a set's members, nor in objects that have gone.
            let regroups = nested.is_some_and(|nested| {
                nested.block.fixed_parts(prior) != nested.block.fixed_parts(value)
                    && (nested.nesting == Nesting::Set || loses_objects(prior, value))
            });
            if (replace || regroups || replace_if.is_some())
                && value != prior
                && replace_if.is_none_or(|replaces| replaces(prior, value))
            {
                replaced.push(place.path());
            }
        });
        replaced
    }

    /// The values of the `replace` attributes in some objects of this block, in a fixed order.
    fn fixed_parts<'a>(&self, objects: &'a Value) -> Vec<(usize, &'a Value)> {
        let objects = match objects {
            Value::Items(items) => items.iter().collect(),
            Value::Entries(entries) => entries.values().collect(),
            object => vec![object],
        };
        let mut parts = BinaryHeap::new();
        for (index, _) in self.fields.iter().enumerate().filter(|(_, field)| field.replace) {
            let values = objects.iter().map(|object| (index, object.attribute(index)));
            values.filter(|(_, value)| !value.is_null()).for_each(|part| parts.push(part));
        }
        parts.into_sorted_vec()
    }

    /// Sets the write-only attributes to what they are in `source`, which may be null.
    pub(crate) fn copy_write_only(&self, object: &mut Value, source: &Value) {
        walk(self, None, object, [source, source], &mut |place, value, [source, _]| {
            if place.field.write_only {
                *value = source.clone();
            }
        });
    }

    /// Undoes the trip through a struct, in which a null becomes an empty value unless its field
    /// is an `Option`, and drops what is write-only.
    pub(crate) fn settle(&self, object: &mut Value, before: &Value) {
        walk(self, None, object, [before, before], &mut |place, value, [before, _]| {
            let Field { write_only, nullable, block, .. } = *place.field;
            let was_null = before.is_null() && place.outer.is_none() && !nullable && !block;
            if write_only || (was_null && value.is_empty()) {
                *value = Value::Null;
            }
        });
    }

    /// The identity of an object, if the schema has one and all of it is known.
    pub(crate) fn identity(&self, object: &Value) -> Option<Value> {
        let parts: Vec<_> =
            self.identity_fields().map(|(i, _)| object.attribute(i).clone()).collect();
        let exists = !object.is_null() && !parts.is_empty();
        (exists && parts.iter().all(Value::is_wholly_known)).then_some(Value::Attributes(parts))
    }
}
