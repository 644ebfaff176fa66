//! The starting point of a provider's plan.

use std::collections::HashMap;

use wardian_value::Value;

use crate::{Block, Field, Nesting, map_elements};

/// The configuration, with the computed attributes that it leaves unset taken from `prior`.
pub fn proposed(block: &Block, prior: &Value, config: &Value) -> Value {
    let (Some(priors), Some(configs)) = (block.attributes_of(prior), block.attributes_of(config))
    else {
        return config.clone();
    };
    let fields = block.fields().values().iter().zip(priors.iter().zip(configs));
    block.object(fields.map(|(field, (prior, config))| propose(field, prior, config)).collect())
}

fn propose(field: &Field, prior: &Value, config: &Value) -> Value {
    if let Some(attribute) = field.as_attribute()
        && attribute.computed
        && config.is_null()
    {
        let was_removed = attribute.optional && was_configured(field, prior);
        return if was_removed { config.clone() } else { prior.clone() };
    }
    match field.nested() {
        None => config.clone(),
        Some((Nesting::Single | Nesting::Group, block)) => proposed(block, prior, config),
        Some((Nesting::Set, block)) => propose_set(block, prior, config),
        Some((Nesting::List | Nesting::Map, block)) => map_elements(config, |step, item| {
            prior.at(&[step]).map_or_else(|| item.clone(), |prior| proposed(block, prior, item))
        }),
    }
}

/// Whether a nested attribute holds something that a provider cannot have computed.
fn was_configured(field: &Field, prior: &Value) -> bool {
    let Some((nesting, block)) = field.nested() else { return false };
    let objects = match nesting {
        Nesting::Single | Nesting::Group => std::slice::from_ref(prior),
        Nesting::List | Nesting::Set => prior.elements().unwrap_or_default(),
        Nesting::Map => prior.fields().map_or(&[][..], |fields| fields.values()),
    };
    objects.iter().any(|object| {
        let configured = block.without_computed(object);
        configured.fields().is_some_and(|fields| fields.values().iter().any(|v| !v.is_null()))
    })
}

/// Members of a set have no position, so each is paired with a prior one that it could have made.
fn propose_set(block: &Block, prior: &Value, config: &Value) -> Value {
    #[allow(clippy::mutable_key_type, reason = "a value's lazily cached type is not in its hash")]
    let mut unpaired: HashMap<Value, Vec<&Value>> = HashMap::new();
    for member in prior.elements().unwrap_or_default() {
        unpaired.entry(block.without_computed(member)).or_default().push(member);
    }
    map_elements(config, |_, member| {
        let paired = unpaired.get_mut(&block.without_computed(member)).and_then(|candidates| {
            let at = candidates.iter().position(|&old| proposed(block, old, member) == *old)?;
            Some(candidates.swap_remove(at))
        });
        paired.unwrap_or(member).clone()
    })
}
