//! Which types convert to which, and finding one type that several convert to.

use foldhash::HashSet;

use crate::{Fields, Type};

/// Whether some values of the type `from` convert to `to`.
pub fn convertible(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (_, Type::Dynamic) | (Type::Dynamic, _) => true,
        (Type::String, other) | (other, Type::String) => other.is_primitive(),
        (Type::Bool, Type::Bool) | (Type::Number, Type::Number) => true,
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => convertible(from, to),
        (Type::Tuple(_), Type::List(element) | Type::Set(element))
        | (Type::Object(_), Type::Map(element)) => match **element {
            Type::Dynamic => common_element(from).is_some(),
            _ => from.children().iter().all(|child| convertible(child, element)),
        },
        (Type::Tuple(from), Type::Tuple(to)) => {
            from.len() == to.len()
                && from.iter().zip(to.iter()).all(|(from, to)| convertible(from, to))
        }
        (Type::Object(from), Type::Object(to)) => {
            to.iter().all(|(name, to)| from.get(name).is_some_and(|from| convertible(from, to)))
        }
        (Type::Map(from), Type::Object(to)) => to.values().iter().all(|to| convertible(from, to)),
        _ => false,
    }
}

/// The element type that a tuple or object takes on as a collection of `any`.
pub(crate) fn common_element(structure: &Type) -> Option<Type> {
    let children = structure.children();
    if children.iter().all(|child| *child == Type::Dynamic) {
        return Some(Type::Dynamic);
    }
    unify(children)
        .filter(|element| *element != Type::Dynamic || matches!(structure, Type::Object(_)))
}

/// The one type that values of all `types` should be converted to, if there is one.
pub fn unify(types: &[Type]) -> Option<Type> {
    unify_all(types.iter())
}

pub(crate) fn unify_all<'a>(types: impl Iterator<Item = &'a Type>) -> Option<Type> {
    let mut types: Vec<&Type> = types.collect();
    types.dedup();
    if types.len() > 2 {
        let mut seen = HashSet::default();
        types.retain(|ty| seen.insert(*ty));
    }
    unify_distinct(&types)
}

fn unify_distinct(types: &[&Type]) -> Option<Type> {
    let concrete: Vec<&Type> = types.iter().copied().filter(|ty| **ty != Type::Dynamic).collect();
    let ([first, ..], [_, _, ..]) = (&*concrete, types) else {
        return types.first().copied().cloned();
    };
    let has_dynamic = concrete.len() < types.len();
    let only = |a: &str, b: &str| concrete.iter().all(|ty| ty.keyword() == a || ty.keyword() == b);

    if !first.is_primitive() && only(first.keyword(), first.keyword()) {
        return if has_dynamic { Some(Type::Dynamic) } else { unify_alike(first, types) };
    }
    let merged = match has_dynamic {
        false if only("map", "object") => unify_mixed(types, Type::map),
        false if only("list", "tuple") => unify_mixed(types, Type::list),
        _ => None,
    };
    if merged.is_some() {
        return merged;
    }
    if ["object", "tuple"].iter().all(|keyword| types.iter().any(|ty| ty.keyword() == *keyword)) {
        return None;
    }
    let mut candidates = types.to_vec();
    candidates.sort_by_cached_key(|ty| preference(ty));
    candidates.into_iter().find(|candidate| accepts_all(candidate, types)).cloned()
}

fn accepts_all(target: &Type, types: &[&Type]) -> bool {
    types.iter().all(|ty| convertible(ty, target))
}

/// Unifies collections or structures that are all of the same kind as `first`.
fn unify_alike(first: &Type, types: &[&Type]) -> Option<Type> {
    let column = |position: usize| unify_all(types.iter().map(|ty| &ty.children()[position]));
    match first {
        Type::Object(attributes)
            if types.iter().all(|ty| ty.attributes().is_some_and(|a| a.same_keys(attributes))) =>
        {
            let columns = (0..attributes.len()).map(column).collect::<Option<_>>()?;
            Some(Fields::with_keys(attributes.keys().clone(), columns).into())
        }
        Type::Tuple(elements) if types.iter().all(|ty| ty.children().len() == elements.len()) => {
            (0..elements.len()).map(column).collect::<Option<Vec<_>>>().map(Type::tuple)
        }
        Type::Map(_) | Type::Object(_) => unify_as(types, Type::map),
        Type::Set(_) => unify_as(types, Type::set),
        _ => unify_as(types, Type::list),
    }
}

/// One collection type for everything directly inside `types`.
fn unify_as(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let element = unify_all(types.iter().flat_map(|ty| ty.children()))?;
    Some(collection(element)).filter(|target| accepts_all(target, types))
}

/// Unifies maps with objects, or lists with tuples, by first making the structures into one collection.
fn unify_mixed(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let (collections, structures): (Vec<&Type>, Vec<&Type>) =
        types.iter().partition(|ty| ty.element().is_some());
    let merged = unify_as(&structures, collection)?;
    unify_all(collections.into_iter().chain([&merged]))
}

/// Sorts first the types that lose least when others are converted to them.
fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String | Type::List(_) | Type::Map(_) => 0,
        Type::Bool | Type::Number | Type::Tuple(_) | Type::Object(_) => 1,
        Type::Set(_) => 2,
        Type::Dynamic => 3,
    };
    [rank].into_iter().chain(ty.children().iter().flat_map(preference)).collect()
}
