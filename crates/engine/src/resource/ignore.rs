//! `ignore_changes`.

use wardian_lang::IgnoreChanges;
use wardian_provider::Block;
use wardian_value::{Kind, Step, Type, Value, convert};

/// The configuration, with the ignored parts as they are in `prior`, marks included.
pub fn ignoring(ignored: &IgnoreChanges, schema: &Block, prior: &Value, config: &Value) -> Value {
    match ignored {
        IgnoreChanges::None => config.clone(),
        _ if prior.is_null() => config.clone(),
        IgnoreChanges::All => schema.without_read_only(prior),
        IgnoreChanges::Paths(paths) => {
            let settable = schema.without_read_only(prior);
            paths
                .iter()
                .fold(config.clone(), |config, (path, _)| restore(&config, &settable, &path.0))
        }
    }
}

/// An inexact plan, with the ignored parts as they are in `prior`. Old SDKs rewrite configured
/// values, to a hash for instance, so the plan may change what the configuration did not.
pub fn reverting(ignored: &IgnoreChanges, prior: &Value, planned: &Value) -> Value {
    match ignored {
        IgnoreChanges::All if !prior.is_null() => prior.clone(),
        IgnoreChanges::Paths(paths) if !prior.is_null() => {
            paths.iter().fold(planned.clone(), |planned, (path, _)| restore(&planned, prior, path))
        }
        _ => planned.clone(),
    }
}

fn restore(config: &Value, prior: &Value, path: &[Step]) -> Value {
    let Some((step, rest)) = path.split_first() else { return prior.clone() };
    let old = prior.at(std::slice::from_ref(step)).map(|old| old.clone().marked(prior.marks()));
    // Where the schema allows any type, the prior collection's elements may have had another.
    let fitted = |restored: Value| match config.type_ref().element() {
        Some(element) => convert(&restored, element).ok(),
        None => Some(restored),
    };
    let restored = match (config.kind(), config.type_ref(), step.name()) {
        // A key of a map can be ignored whether or not either side has it.
        (Kind::Map(_) | Kind::Null(_), Type::Map(element), Some(key)) if rest.is_empty() => {
            let old = old.and_then(|old| fitted(old).or_else(|| config.get(key).cloned()));
            let others = config.fields().into_iter().flat_map(|fields| fields.iter());
            let others = others
                .filter(|(name, _)| *name != key)
                .map(|(name, it)| (name.clone(), it.clone()));
            let entries: wardian_value::Fields<_> =
                others.chain(old.map(|old| (key.clone(), old))).collect();
            if entries.is_empty() && config.is_null() {
                Value::null(config.ty())
            } else {
                Value::map((**element).clone(), entries)
            }
        }
        (Kind::Set(_), ..) => return config.clone(),
        _ => wardian_provider::map_elements(config, |here, item| match &old {
            Some(old) if here == *step || here.name().is_some() && here.name() == step.name() => {
                fitted(restore(item, old, rest)).unwrap_or_else(|| item.clone())
            }
            _ => item.clone(),
        }),
    };
    restored.marked(config.marks())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignored_element_takes_the_type_of_its_new_collection() {
        let list = |item: &Value| Value::list(item.ty(), vec![item.clone()]);
        let map = |item: &Value| {
            Value::map(item.ty(), [("k".into(), item.clone())].into_iter().collect())
        };
        let config = Value::string("a");
        for (prior, kept) in [(Value::number(1), "1"), (Value::tuple(Vec::new()), "a")] {
            let kept = Value::string(kept);
            assert_eq!(restore(&list(&config), &list(&prior), &[Step::Index(0)]), list(&kept));
            assert_eq!(restore(&map(&config), &map(&prior), &[Step::Key("k".into())]), map(&kept));
        }
    }
}
