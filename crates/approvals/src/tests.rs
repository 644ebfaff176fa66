use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use wardian_grants::Settings;
use wardian_package::{Digest, SigningKey};

use crate::*;

const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn keys<const N: usize>() -> [SigningKey; N] {
    std::array::from_fn(|_| SigningKey::generate().unwrap())
}

fn entry(name: &str, keys: &[&SigningKey]) -> String {
    let keys = Vec::from_iter(keys.iter().map(|key| key.public().to_string()));
    format!("approvers.{name} = {{ keys = {keys:?}, groups = [\"all\"] }}\n")
}

fn rules(carried: Rules, text: &str) -> Result<Rules, Error> {
    carried.and(&Settings::parse("wardian.toml", text)?)
}

fn carried(rules: &Rules) -> Rules {
    serde_json::from_value(serde_json::json!(rules)).unwrap()
}

/// Of a plan that is `age` old.
fn assess(
    rules: &Rules,
    by: &[&SigningKey],
    emergency: Option<&str>,
    age: SignedDuration,
) -> Result<Assessment, Error> {
    let (now, digest) = (Timestamp::now(), Digest::of("plan"));
    let emergency = emergency.map(String::from);
    let approval = Approval { plan: digest, signed: now, expires: now + HOUR, emergency };
    let signed = |key: &&SigningKey| Signed {
        approval: approval.clone(),
        key: key.public(),
        path: "approval.json".into(),
    };
    let plan = Proposal { digest, made: now - age, deletes: false, author: None };
    rules.assess(plan, by.iter().map(signed).collect(), now)
}

#[test]
fn names_that_are_linked_by_keys_or_by_case_are_one_person() {
    let [a, b, c, d] = keys();
    let people = [
        entry("a", &[&a]),
        entry("b", &[&b]),
        entry("both", &[&a, &b]),
        entry("A", &[&c]),
        entry("d", &[&d]),
    ];
    let text = people.concat() + "approvals.required = [{ count = 2 }]";
    let two = rules(Rules::default(), &text).unwrap();
    assert!(!assess(&two, &[&a, &a, &b, &c], None, HOUR).unwrap().is_sufficient());
    assert!(assess(&two, &[&c, &d], None, HOUR).unwrap().is_sufficient());
    let three = rules(Rules::default(), &text.replace("count = 2", "count = 3"));
    assert!(three.unwrap_err().to_string().contains("there are 2"));
}

#[test]
fn a_plan_cannot_bring_its_own_approvers_or_emergency_group() {
    let [real, forged] = keys();
    let file =
        |key| entry("a", &[key]) + "[approvals]\nrequired = [{ count = 1 }]\nemergency = \"all\"";
    let mut claimed = carried(&rules(Rules::default(), &file(&forged)).unwrap());
    let replaced = rules(carried(&claimed), &file(&real)).unwrap();
    assert!(matches!(
        assess(&replaced, &[&forged], None, HOUR),
        Err(Error::UnknownApprover { .. })
    ));
    claimed.books[0].authority = Authority::Ceiling;
    let both = rules(claimed, &file(&real)).unwrap();
    for emergency in [None, Some("Outage")] {
        let assessment = assess(&both, &[&forged], emergency, HOUR).unwrap();
        assert!(!assessment.is_sufficient() && assessment.emergency.is_none());
    }
}

#[test]
fn a_plan_is_neither_too_old_nor_from_the_future() {
    let [key] = keys();
    let rules =
        rules(Rules::default(), &(entry("a", &[&key]) + "approvals.plan_hours = 2")).unwrap();
    let passes = |hours| assess(&rules, &[], None, HOUR * hours).unwrap().is_sufficient();
    assert_eq!([-1, 0, 1, 3].map(passes), [false, true, true, false]);
}

#[test]
fn the_commit_is_found_in_a_worktree_with_packed_references() {
    let (dir, id) = (tempfile::tempdir().unwrap(), "a".repeat(40));
    let write = |path: &str, text: &str| {
        fs::create_dir_all(dir.path().join(Path::new(path).parent().unwrap())).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    };
    write("tree/.git", "gitdir: ../git/worktrees/tree\n");
    write("git/worktrees/tree/HEAD", "ref: refs/heads/main\n");
    write("git/worktrees/tree/commondir", "../..\n");
    let other = "b".repeat(40);
    write("git/packed-refs", &format!("{other} refs/x/refs/heads/main\n{id} refs/heads/main\n"));
    let Checkout { commit, root } = Checkout::of(&dir.path().join("tree/envs/prod"));
    assert_eq!((commit, root.as_str()), (Some(id), "envs/prod"));
}
