//! Finds the patterns that overlap another, without a look at all of them.

use foldhash::HashMap;
use wardian_addr::{InstanceKey, Resource};

use super::pattern::Pattern;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name<'a> {
    Call(&'a str),
    Resource(&'a Resource),
}

fn parts(pattern: &Pattern) -> impl Iterator<Item = (Name<'_>, Option<&InstanceKey>)> {
    let calls = pattern.steps.iter().map(|(call, key)| (Name::Call(call), key.as_ref()));
    calls.chain(pattern.resource.iter().map(|(it, key)| (Name::Resource(it), key.as_ref())))
}

/// A tree of the patterns' parts, with its root first.
pub struct Index<'a>(Vec<Branch<'a>>);

#[derive(Default)]
struct Branch<'a> {
    /// The numbers of the patterns that end here.
    ends: Vec<usize>,
    next: HashMap<Name<'a>, HashMap<Option<&'a InstanceKey>, usize>>,
}

impl<'a> Index<'a> {
    pub fn of(patterns: impl Iterator<Item = &'a Pattern>) -> Self {
        let mut branches = vec![Branch::default()];
        for (number, pattern) in patterns.enumerate() {
            let mut at = 0;
            for (name, key) in parts(pattern) {
                let new = branches.len();
                at = *branches[at].next.entry(name).or_default().entry(key).or_insert(new);
                branches.extend((at == new).then(Branch::default));
            }
            branches[at].ends.push(number);
        }
        Self(branches)
    }

    /// The numbers of those that cover `pattern`, or that it covers.
    pub fn overlapping(&self, pattern: &'a Pattern) -> Vec<usize> {
        let parts: Vec<_> = parts(pattern).collect();
        let (mut found, mut unvisited) = (Vec::new(), vec![(0, 0)]);
        while let Some((at, depth)) = unvisited.pop() {
            let Branch { ends, next } = &self.0[at];
            found.extend(ends);
            let deeper = |&at: &usize| (at, depth + 1);
            match parts.get(depth).map(|(name, key)| (next.get(name), *key)) {
                None => unvisited.extend(next.values().flat_map(HashMap::values).map(deeper)),
                Some((None, _)) => {}
                Some((Some(keys), None)) => unvisited.extend(keys.values().map(deeper)),
                Some((Some(keys), key)) => {
                    unvisited.extend([None, key].iter().filter_map(|it| keys.get(it)).map(deeper))
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use wardian_addr::{ModulePath, ResourceInstance, Target};
    use wardian_state::State;

    use super::*;
    use crate::graph::tests::seeded;

    const MODULE: &str = r"module\.[mn](\[[01]\])?";

    fn pattern() -> impl Strategy<Value = Pattern> {
        let target = format!(r"({MODULE}\.){{0,2}}({MODULE}|x_y\.[ab](\[[01]\])?)");
        let target = prop::string::string_regex(&target).unwrap();
        (prop::option::of("[mn]"), target, any::<bool>()).prop_map(|(call, target, is_whole)| {
            let declared_in: ModulePath = call.into_iter().map(Into::into).collect();
            Pattern::new(&declared_in, &target.parse::<Target>().unwrap(), is_whole)
        })
    }

    /// With an object at each address that up to three calls lead to.
    fn full_state() -> State {
        let keys = ["", "[0]", "[1]"];
        let inside = |outer: &String| {
            let outer = outer.clone();
            ["m", "n"]
                .into_iter()
                .flat_map(move |it| keys.map(|key| format!("{outer}module.{it}{key}.")))
        };
        let levels = std::iter::successors(Some(vec![String::new()]), |outer| {
            Some(outer.iter().flat_map(inside).collect())
        });
        let one = r#"{"version": 4, "resources": [{"mode": "managed", "type": "x_y", "name": "a",
            "provider": "provider[\"x\"]", "instances": [{"attributes": {}}]}]}"#;
        let (_, object) = State::parse(one.as_bytes()).unwrap().objects.pop_first().unwrap();
        let addresses = levels.take(4).flatten().flat_map(|module| {
            ["a", "a[0]", "b[1]"].map(|it| format!("{module}x_y.{it}").parse::<ResourceInstance>())
        });
        let objects = addresses.map(|addr| (addr.unwrap().into(), object.clone())).collect();
        State { objects, ..State::default() }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn searches_find_what_a_look_at_everything_does(
            all in prop::collection::vec(pattern(), 0..40),
            one in pattern(),
        ) {
            let mut found = Index::of(all.iter()).overlapping(&one);
            found.sort_unstable();
            let overlaps = |&i: &usize| all[i].covers(&one) || one.covers(&all[i]);
            prop_assert_eq!(found, Vec::from_iter((0..all.len()).filter(overlaps)));

            let state = full_state();
            let matching = state.objects.keys().filter(|addr| one.matches(&addr.instance));
            prop_assert_eq!(one.objects(&state), Vec::from_iter(matching));
        }
    }
}
