//! Which root must run before which.

use std::collections::{BTreeMap, BTreeSet};

use crate::links::{Links, Place};

/// Roots are known by their indices.
pub struct Order {
    /// The roots whose states each one reads. There may be cycles among those with faults.
    pub needs: Vec<BTreeSet<usize>>,
    /// Why each has no safe place in the order.
    pub faults: Vec<Option<String>>,
    /// Each read of a state that none of the roots keeps.
    pub outside: Vec<(usize, String)>,
    is_incomplete: Vec<bool>,
}

impl Order {
    pub fn of(names: &[String], links: &[Links]) -> Self {
        let mut keepers = BTreeMap::<&str, Vec<usize>>::new();
        let mut homeless = Vec::new();
        for (root, links) in links.iter().enumerate() {
            match &links.home {
                Some(home) => keepers.entry(&home.location).or_default().push(root),
                None => homeless.push(root),
            }
        }
        let at = |place: &Place| keepers.get(&*place.location).cloned().unwrap_or_default();
        let exactly_at = |place: &Place| {
            Vec::from_iter(
                at(place).into_iter().filter(|it| links[*it].home.as_ref() == Some(place)),
            )
        };
        let is_incomplete = links.iter().map(|links| links.errors.is_some()).collect();
        let (needs, faults, outside) = Default::default();
        let mut order = Self { needs, faults, outside, is_incomplete };
        for (root, Links { home, reads, errors, .. }) in links.iter().enumerate() {
            let mut needs = BTreeSet::new();
            for read in reads {
                let found = [exactly_at(read), at(read)].into_iter().find(|it| !it.is_empty());
                if found.is_none() && homeless.is_empty() {
                    order.outside.push((root, read.location.clone()));
                }
                // Any root whose own state is unknown may be the one.
                needs.extend(found.as_ref().unwrap_or(&homeless).iter().filter(|it| **it != root));
            }
            order.needs.push(needs);
            let shared = home.as_ref().and_then(|home| {
                let other = exactly_at(home).into_iter().find(|other| *other != root)?;
                Some(format!(
                    "Error: {} keeps its state at {} too, so each would delete the other's \
                     objects. Give each its own.",
                    names[other], home.location
                ))
            });
            let unknown = errors.as_ref().map(|errors| {
                format!(
                    "{errors}\nUntil that is mended, this root's place in the order is unknown."
                )
            });
            order.faults.push(unknown.or(shared));
        }
        while let Some(cycle) = order.cycle() {
            let path = Vec::from_iter(cycle.iter().chain(&cycle[..1]).map(|root| &*names[*root]));
            let fault = format!(
                "Error: these roots read each other's states in a cycle: {}. Remove one of the \
                 terraform_remote_state blocks, or run each root by itself.",
                path.join(" -> ")
            );
            cycle.into_iter().for_each(|root| order.faults[root] = Some(fault.clone()));
        }
        order
    }

    /// What each root waits for, without cycles: one with a fault waits for nothing.
    pub fn forwards(&self) -> Vec<BTreeSet<usize>> {
        let sound = |(needs, fault): (&BTreeSet<_>, &Option<_>)| {
            if fault.is_none() { needs.clone() } else { BTreeSet::new() }
        };
        self.needs.iter().zip(&self.faults).map(sound).collect()
    }

    /// The order for destroying, in which readers go first.
    pub fn backwards(&self) -> Vec<BTreeSet<usize>> {
        reversed(&self.forwards())
    }

    /// These roots, and all that read their states or might, however indirectly.
    pub fn with_dependants(&self, mut roots: Vec<usize>) -> BTreeSet<usize> {
        if !roots.is_empty() {
            roots.extend((0..self.needs.len()).filter(|root| self.is_incomplete[*root]));
        }
        let (readers, mut found) = (reversed(&self.needs), BTreeSet::new());
        while let Some(root) = roots.pop() {
            if found.insert(root) {
                roots.extend(&readers[root]);
            }
        }
        found
    }

    /// What is left when all that can run is taken away leads to a cycle.
    fn cycle(&self) -> Option<Vec<usize>> {
        let mut left = self.forwards();
        let readers = reversed(&left);
        let mut free = Vec::from_iter((0..left.len()).filter(|root| left[*root].is_empty()));
        while let Some(root) = free.pop() {
            let frees = |reader: &usize| left[*reader].remove(&root) && left[*reader].is_empty();
            free.extend(readers[root].iter().copied().filter(frees));
        }
        let (mut path, mut root) = (Vec::new(), left.iter().position(|it| !it.is_empty())?);
        while !path.contains(&root) {
            path.push(root);
            root = *left[root].first()?;
        }
        Some(path.into_iter().skip_while(|earlier| *earlier != root).collect())
    }
}

pub(crate) fn reversed(needs: &[BTreeSet<usize>]) -> Vec<BTreeSet<usize>> {
    let mut readers = vec![BTreeSet::new(); needs.len()];
    for (reader, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|root| _ = readers[*root].insert(reader));
    }
    readers
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use parking_lot::Mutex;
    use proptest::collection::{btree_set, vec};
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::schedule::{Outcome, schedule};

    fn links(home: &str, reads: &[&str]) -> Links {
        let place = |text: &str| {
            let (location, site) = text.split_once('@').unwrap_or((text, ""));
            Place { location: location.into(), site: site.into() }
        };
        let reads = reads.iter().map(|text| place(text)).collect();
        Links { home: (!home.is_empty()).then(|| place(home)), reads, ..Links::default() }
    }

    fn order(links: &[Links]) -> Order {
        Order::of(&Vec::from_iter((0..links.len()).map(|root| root.to_string())), links)
    }

    #[test]
    fn a_doubtful_read_waits_for_every_root_that_it_could_mean() {
        let (exact, vague, unknown) =
            (links("c", &["a@2"]), links("d", &["a@3"]), links("e", &["x"]));
        let order =
            order(&[links("a@1", &[]), links("a@2", &[]), links("", &[]), exact, vague, unknown]);
        assert_eq!(order.needs[3..], [[1].into(), [0, 1].into(), [2].into()]);
    }

    #[test]
    fn two_roots_may_not_share_a_state() {
        let order = order(&[links("a", &[]), links("a", &[]), links("b", &[])]);
        assert_eq!(Vec::from_iter(order.faults.iter().map(Option::is_some)), [true, true, false]);
    }

    proptest::proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn a_root_runs_exactly_if_all_that_it_reads_has_succeeded(
            reads in vec(btree_set("[0-7]", 0..3), 8),
            failing in 0..12usize,
        ) {
            let of = |(root, reads): (usize, &BTreeSet<String>)| {
                links(&root.to_string(), &Vec::from_iter(reads.iter().map(String::as_str)))
            };
            let order = order(&Vec::from_iter(reads.iter().enumerate().map(of)));
            let done = Mutex::new(BTreeSet::new());
            let outcomes = schedule(&order.forwards(), 3, &AtomicBool::new(false), &|root| {
                if order.faults[root].is_some() || root == failing {
                    return Outcome::Failed;
                }
                assert!(order.needs[root].is_subset(&done.lock()));
                done.lock().insert(root);
                Outcome::Done
            });
            for (root, outcome) in outcomes.into_iter().enumerate() {
                let is_free = order.faults[root].is_some() || order.needs[root].is_subset(&done.lock());
                assert_eq!(matches!(outcome, Outcome::Done | Outcome::Failed), is_free);
            }
        }
    }
}
