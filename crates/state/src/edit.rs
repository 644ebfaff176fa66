//! Changes that users make to a state by hand. One that is refused changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use wardian_addr::{
    ConfigResource, InstanceKey, Mode, ProviderAddr, ProviderConfigAddr, ResourceInstance, Target,
};

use crate::{Error, ObjectAddr, State};

fn refuse<T>(reason: String) -> Result<T, Error> {
    Err(Error::Refused(reason))
}

fn instances<'a>(state: &'a State, targets: &[Target]) -> Vec<&'a ResourceInstance> {
    let selected = |instance: &&ResourceInstance| {
        targets.is_empty() || targets.iter().any(|target| target.contains(instance))
    };
    let mut found: Vec<_> =
        state.objects.keys().map(|addr| &addr.instance).filter(selected).collect();
    found.dedup();
    found
}

/// The instances within `targets`, each of which must match something, or all if there are none.
pub fn select<'a>(
    state: &'a State,
    targets: &[Target],
) -> Result<Vec<&'a ResourceInstance>, Error> {
    let found = instances(state, targets);
    match targets.iter().find(|target| !found.iter().any(|instance| target.contains(instance))) {
        Some(target) => Err(Error::NotInState(target.to_string())),
        None => Ok(found),
    }
}

/// Forgets what [`select`] finds.
pub fn remove(state: &mut State, targets: &[Target]) -> Result<Vec<ResourceInstance>, Error> {
    let found: Vec<_> = select(state, targets)?.into_iter().cloned().collect();
    state.objects.retain(|addr, _| found.binary_search(&addr.instance).is_err());
    Ok(found)
}

/// An instance's old and new address.
pub type Move = (ResourceInstance, ResourceInstance);

/// Moves a module, a block or an instance, to `destination` if given, else within `source`.
pub fn relocate(
    source: &mut State,
    destination: Option<&mut State>,
    from: &Target,
    to: &Target,
) -> Result<Vec<Move>, Error> {
    let moves = plan_moves(source, destination.as_deref().unwrap_or(source), from, to)?;
    let new_address = |old: &ResourceInstance| {
        moves.binary_search_by(|(from, _)| from.cmp(old)).ok().map(|at| moves[at].1.clone())
    };
    let moved: Vec<_> = (source.objects)
        .extract_if(.., |addr, _| new_address(&addr.instance).is_some())
        .filter_map(|(addr, object)| {
            Some((ObjectAddr { instance: new_address(&addr.instance)?, ..addr }, object))
        })
        .collect();
    match destination {
        Some(destination) => destination.objects.extend(moved),
        None => {
            source.objects.extend(moved);
            follow_dependencies(source, &moves);
        }
    }
    Ok(moves)
}

fn plan_moves(
    source: &State,
    destination: &State,
    from: &Target,
    to: &Target,
) -> Result<Vec<Move>, Error> {
    let found = instances(source, std::slice::from_ref(from));
    let mut existing = destination.objects.keys().map(|addr| &addr.instance);
    let (moves, occupied): (Vec<Move>, bool) = match (from, to) {
        (Target::Module(from), Target::Module(to)) => {
            let rebase = |old: &ResourceInstance| {
                let inner = old.module.steps().strip_prefix(from.steps())?;
                let module = to.steps().iter().chain(inner).cloned().collect();
                Some((old.clone(), ResourceInstance { module, ..old.clone() }))
            };
            let moves = found.into_iter().filter_map(rebase).collect();
            (moves, existing.any(|other| other.module == *to))
        }
        (Target::Resource(old), Target::Resource(new)) => {
            let kind = |i: &ResourceInstance| (i.resource.mode(), i.resource.type_name().clone());
            if kind(old) != kind(new) {
                return refuse(format!("Cannot move {from} to {to}: they are of different types."));
            }
            if found == [old] {
                (vec![(old.clone(), new.clone())], false)
            } else if new.key == InstanceKey::None || found.is_empty() {
                let rename =
                    |i: &ResourceInstance| (i.clone(), new.block().instance(i.key.clone()));
                (found.into_iter().map(rename).collect(), existing.any(|other| to.contains(other)))
            } else {
                return refuse(format!(
                    "Cannot move all of {from} to the single instance {to}. Give both a key, or \
                     neither."
                ));
            }
        }
        _ => return refuse(format!("Cannot move {from} to {to}: only one of them is a module.")),
    };
    if moves.is_empty() {
        return Err(Error::NotInState(from.to_string()));
    }
    if occupied || moves.iter().any(|(_, new)| destination.objects_of(new).next().is_some()) {
        return refuse(format!(
            "Cannot move {from} to {to}: the state already has something there."
        ));
    }
    Ok(moves)
}

/// Whatever came after a moved object still has to be deleted before it.
fn follow_dependencies(state: &mut State, moves: &[Move]) {
    let renames: BTreeSet<_> =
        moves.iter().map(|(old, new)| (old.config(), new.config())).collect();
    let renames: Vec<_> = renames.into_iter().filter(|(old, new)| old != new).collect();
    let blocks: BTreeSet<_> = state.objects.keys().map(|addr| addr.instance.config()).collect();
    let renamed = |block: &ConfigResource| {
        renames.binary_search_by(|(old, _)| old.cmp(block)).ok().map(|at| renames[at].1.clone())
    };
    for (addr, object) in &mut state.objects {
        if !object.dependencies.iter().any(|block| renamed(block).is_some()) {
            continue;
        }
        let own = addr.instance.config();
        let kept =
            object.dependencies.iter().filter(|b| renamed(b).is_none() || blocks.contains(b));
        let added = object.dependencies.iter().filter_map(&renamed);
        let mut list: Vec<_> = kept.cloned().chain(added).filter(|block| *block != own).collect();
        list.sort_by_cached_key(ToString::to_string);
        list.dedup();
        Arc::make_mut(object).dependencies = list.into();
    }
}

/// Hands every object of one provider to another, and returns the instances that changed.
pub fn replace_provider(
    state: &mut State,
    from: &ProviderAddr,
    to: &ProviderAddr,
) -> Vec<ResourceInstance> {
    let mut changed = Vec::new();
    for (addr, object) in &mut state.objects {
        if object.provider.provider == *from {
            let config = ProviderConfigAddr { provider: to.clone(), ..(*object.provider).clone() };
            Arc::make_mut(object).provider = Arc::new(config);
            changed.push(addr.instance.clone());
        }
    }
    changed.dedup();
    changed
}

/// A tainted object is replaced by the next apply.
pub fn set_tainted(
    state: &mut State,
    instance: &ResourceInstance,
    tainted: bool,
) -> Result<(), Error> {
    if instance.resource.mode() != Mode::Managed {
        return refuse(format!("{instance} is not a managed resource, so it is never replaced."));
    }
    match state.objects.get_mut(&instance.clone().into()) {
        None => Err(Error::NotInState(instance.to_string())),
        Some(object) if !tainted && !object.tainted => {
            refuse(format!("{instance} is not tainted."))
        }
        Some(object) => {
            Arc::make_mut(object).tainted = tainted;
            Ok(())
        }
    }
}

/// Refuses a state that is not a later version of the current one.
pub(crate) fn check_push(current: &State, pushed: &State) -> Result<(), Error> {
    let problem = if current.objects.is_empty() && current.outputs.is_empty() {
        return Ok(());
    } else if pushed.lineage != current.lineage {
        format!("has the lineage {:?}, not {:?}", pushed.lineage, current.lineage)
    } else if pushed.serial < current.serial {
        format!("has serial {}, which is older than {}", pushed.serial, current.serial)
    } else if pushed.serial == current.serial && !pushed.same_content(current) {
        format!("differs from the current one, yet has the same serial, {}", current.serial)
    } else {
        return Ok(());
    };
    refuse(format!("The pushed state {problem}. Use -force to overwrite the current state anyway."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn moved(before: &[&str], from: &str, to: &str) -> Result<Vec<String>, Error> {
        let mut state = state_of(before);
        relocate(&mut state, None, &from.parse().unwrap(), &to.parse().unwrap())?;
        Ok(addresses(&state))
    }

    #[test]
    fn modules_blocks_and_instances_move() {
        let nested = ["module.a.module.b.x_a.r"];
        assert_eq!(
            moved(&nested, "module.a", "module.a[0]").unwrap(),
            ["module.a[0].module.b.x_a.r"]
        );
        let counted = ["x_a.r[0]", "x_a.r[1]"];
        assert_eq!(moved(&counted, "x_a.r", "x_a.s").unwrap(), ["x_a.s[0]", "x_a.s[1]"]);
        assert_eq!(moved(&counted, "x_a.r[1]", "x_a.s").unwrap(), ["x_a.r[0]", "x_a.s"]);
        assert_eq!(moved(&["x_a.r"], "x_a.r", "x_a.r[0]").unwrap(), ["x_a.r[0]"]);
    }

    #[test]
    fn a_move_never_overwrites_or_merges() {
        let state = ["x_a.r[0]", "x_a.s[1]", "module.a.x_a.r", "module.b.x_a.s"];
        let cases = [
            ("x_a.r[0]", "x_a.s[1]"),
            ("x_a.r", "x_a.s"),
            ("x_a.r", "x_a.t[0]"),
            ("module.a", "module.b"),
        ];
        for (from, to) in cases {
            assert!(moved(&state, from, to).is_err(), "{from} to {to}");
        }
    }

    #[test]
    fn dependants_follow_a_moved_block() {
        let mut state = state_of(&["x_a.old", "x_a.user"]);
        let user = state.objects.get_mut(&addr("x_a.user")).unwrap();
        Arc::make_mut(user).dependencies = ["x_a.old".parse().unwrap()].into();
        relocate(&mut state, None, &"x_a.old".parse().unwrap(), &"x_a.new".parse().unwrap())
            .unwrap();
        assert_eq!(*state.objects[&addr("x_a.user")].dependencies, ["x_a.new".parse().unwrap()]);
    }

    #[test]
    fn only_a_later_version_may_be_pushed() {
        let version = |lineage: &str, serial, name| State {
            lineage: lineage.into(),
            serial,
            ..state_of(&[name])
        };
        let allowed = |pushed| check_push(&version("a", 2, "x_a.r"), &pushed).is_ok();
        assert!(allowed(version("a", 3, "x_a.s")) && allowed(version("a", 2, "x_a.r")));
        assert!(!allowed(version("b", 3, "x_a.r")));
        assert!(!allowed(version("a", 1, "x_a.r")));
        assert!(!allowed(version("a", 2, "x_a.s")));
    }
}
