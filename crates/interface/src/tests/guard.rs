use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wardian_package::Version;

use super::package;
use crate::guard::{Neighbours, check, next_version, same_line};
use crate::{Change, Interface, diff};

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

/// A module with an output for each letter.
fn with_outputs(names: &str) -> Interface {
    package(
        &names.chars().map(|name| format!("output {name} {{ value = 1 }};")).collect::<String>(),
    )
}

#[test]
fn neighbours_are_the_nearest_releases_in_the_line() {
    let existing = ["0.0.1", "0.3.0", "1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0-rc.1"].map(version);
    for (new, before, after) in [
        ("0.0.2", None, None),
        ("0.3.1", Some("0.3.0"), None),
        ("0.4.0", None, None),
        ("1.1.0", Some("1.0.0"), Some("1.2.0")),
        ("1.2.0-rc.1", Some("1.0.0"), None),
        ("1.3.0-rc.2", Some("1.2.0"), None),
        ("1.3.0", Some("1.2.0"), None),
        ("2.0.0", None, None),
    ] {
        let expected = Neighbours { before: before.map(version), after: after.map(version) };
        assert_eq!(Neighbours::among(&version(new), existing.iter()), expected, "{new}");
    }
}

#[test]
fn the_next_version_follows_cargos_rule() {
    for (last, expected) in [
        ("1.2.3", ["2.0.0", "1.3.0", "1.2.4"]),
        ("0.2.3", ["0.3.0", "0.2.4", "0.2.4"]),
        ("0.0.3", ["0.0.4", "0.0.4", "0.0.4"]),
    ] {
        let next =
            |new| next_version(&version(last), &diff(&with_outputs("a"), &with_outputs(new)));
        assert_eq!(["", "ab", "a"].map(next), expected.map(version));
    }
}

#[test]
fn a_release_between_two_answers_only_for_its_own_breaks() {
    let neighbours = Neighbours {
        before: Some((version("1.0.0"), with_outputs("ab"))),
        after: Some((version("1.2.0"), with_outputs("a"))),
    };
    let broken = |outputs| {
        let breaches = check(&version("1.0.1"), &with_outputs(outputs), &neighbours);
        Vec::from_iter(breaches.iter().map(|it| format!("{} {}", it.to, it.changes[0])))
    };
    assert_eq!(broken("ab"), [""; 0]);
    assert_eq!(broken("a"), ["1.0.1 output b was removed"]);
    assert_eq!(broken("abc"), ["1.2.0 output c was removed"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn no_order_of_publishing_lets_a_line_break(
        attempts in prop::collection::vec(("[01]\\.[0-2]\\.[0-2]", "a?b?c?"), 12),
    ) {
        let mut published = std::collections::BTreeMap::<Version, Interface>::new();
        for (number, outputs) in attempts {
            let (new, interface) = (version(&number), with_outputs(&outputs));
            let Neighbours { before, after } = Neighbours::among(&new, published.keys());
            let load = |it: Option<Version>| it.map(|it| (it.clone(), published[&it].clone()));
            let neighbours = Neighbours { before: load(before), after: load(after) };
            if check(&new, &interface, &neighbours).is_empty() {
                published.entry(new).or_insert(interface);
            }
        }
        for (from, old) in &published {
            for (_, new) in published.range(from..).filter(|(to, _)| same_line(from, to)) {
                prop_assert!(!diff(old, new).iter().any(Change::is_breaking));
            }
        }
    }
}
