//! What a provider's answers must satisfy. No message quotes a value, since it may be secret.

use wardian_value::{Kind, Path, PathError, Step, Type, Value, conforms};

use crate::{Block, Field, Nesting};

type Checked = Result<(), PathError>;

fn broken(message: &str) -> Checked {
    Err(PathError { path: Path(Vec::new()), message: message.to_owned() })
}

fn inside(step: impl FnOnce() -> Step, checked: Checked) -> Checked {
    checked.map_err(|mut error| {
        error.path.0.insert(0, step());
        error
    })
}

/// Checks that a planned object does what its configuration says.
pub fn check_plan(block: &Block, prior: &Value, config: &Value, planned: &Value) -> Checked {
    let (Some(configs), Some(plans)) = (block.attributes_of(config), block.attributes_of(planned))
    else {
        let agree =
            config.is_null() == planned.is_null() && config.is_known() == planned.is_known();
        return if agree { Ok(()) } else { broken("is not planned as it is configured") };
    };
    let priors = block.attributes_of(prior);
    let absent = Value::null(Type::Dynamic);
    for (i, (name, field)) in block.fields().iter().enumerate() {
        let prior = priors.map_or(&absent, |priors| &priors[i]);
        inside(|| Step::Attr(name.clone()), check_field(field, prior, &configs[i], &plans[i]))?;
    }
    Ok(())
}

fn check_field(field: &Field, prior: &Value, config: &Value, planned: &Value) -> Checked {
    if let Some(attribute) = field.as_attribute() {
        if attribute.write_only {
            return if planned.is_null() {
                Ok(())
            } else {
                broken("is write-only, yet is planned")
            };
        }
        if config.is_null() {
            let allowed = attribute.computed || planned.is_null();
            return if allowed { Ok(()) } else { broken("is planned, but not set or computed") };
        }
        // Keeping the prior value says that the configured one means the same.
        if attribute.nested.is_none() && (planned == config || planned == prior && !prior.is_null())
        {
            return Ok(());
        }
    }
    let Some((nesting, block)) = field.nested() else {
        return broken("is planned with another value than the configured one");
    };
    if matches!(nesting, Nesting::Single | Nesting::Group) {
        return check_plan(block, prior, config, planned);
    }
    if nesting == Nesting::Set {
        // Members cannot be paired up, and unknown ones may turn out to be equal.
        let sizes = [config, planned].map(|set| set.elements().map(<[Value]>::len));
        let comparable = config.is_wholly_known() && planned.is_wholly_known();
        let differs = comparable && sizes[0] != sizes[1];
        return if differs { broken("is planned with another number of members") } else { Ok(()) };
    }
    let absent = Value::null(Type::Dynamic);
    each_pair(config, planned, |step, config, planned| {
        check_plan(block, prior.at(&[step()]).unwrap_or(&absent), config, planned)
    })
}

/// Checks that `actual` keeps every known part of `promised`.
pub fn check_kept_promise(promised: &Value, actual: &Value) -> Checked {
    match promised.kind() {
        _ if promised == actual => Ok(()),
        Kind::Unknown(unknown) if unknown.refinements().not_null && actual.is_null() => {
            broken("is null, though the plan said that it would not be")
        }
        Kind::Unknown(_) if actual.is_null() => Ok(()),
        Kind::Unknown(_) => conforms(actual, &promised.ty()),
        Kind::Null(_) if actual.is_null() => Ok(()),
        Kind::Set(members) if !promised.is_wholly_known() => {
            let found = actual.elements().unwrap_or_default();
            #[allow(clippy::mutable_key_type, reason = "the cached type is not in the hash")]
            let index: std::collections::HashSet<_> = found.iter().collect();
            let mut known = members.iter().filter(|member| member.is_wholly_known());
            let kept = found.len() <= members.len() && known.all(|member| index.contains(member));
            if kept && !found.is_empty() {
                Ok(())
            } else {
                broken("has other members than planned")
            }
        }
        Kind::List(_) | Kind::Set(_) | Kind::Tuple(_) | Kind::Map(_) | Kind::Object(_) => {
            each_pair(promised, actual, |_, promised, actual| check_kept_promise(promised, actual))
        }
        _ => broken("has another value than planned"),
    }
}

/// Checks that two collections have the same indexes or keys, then each pair of elements.
fn each_pair(
    expected: &Value,
    found: &Value,
    check: impl Fn(&dyn Fn() -> Step, &Value, &Value) -> Checked,
) -> Checked {
    let visit =
        |step: &dyn Fn() -> Step, expected, found| inside(step, check(step, expected, found));
    match (expected.elements().zip(found.elements()), expected.fields().zip(found.fields())) {
        (Some((expected, found)), _) if expected.len() == found.len() => (0..)
            .zip(expected.iter().zip(found))
            .try_for_each(|(i, (expected, found))| visit(&|| Step::Index(i), expected, found)),
        (_, Some((expected, found))) if expected.keys() == found.keys() => {
            expected.iter().zip(found.values()).try_for_each(|((key, expected), found)| {
                visit(&|| Step::Attr(key.clone()), expected, found)
            })
        }
        _ if expected.is_null() && found.is_null() => Ok(()),
        _ if !expected.is_known() && !found.is_known() => Ok(()),
        _ => broken("has gained or lost elements"),
    }
}
