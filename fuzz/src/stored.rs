//! The lock, with or without a merge conflict, and saved plans.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wardian_addr::ResourceInstance;
use wardian_lang::{Config, LocalModules};
use wardian_plan::{Action, BackendSettings, Change, Import, OutputChange, Plan, SavedPlan};
use wardian_resolve::{Home, Lock, LockedProvider, Project};
use wardian_syntax::Sources;
use wardian_value::{Step, Value};

use crate::values::assert_sound;
use crate::{Seeds, samples, syntax};

/// The magic and the version, which the input leaves out. So it does the checksum.
const PLAN_START: &[u8] = b"WARDPLAN\x01\0\0\0";

fn read_from_file<T>(bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let file = NamedTempFile::new().expect("a file");
    fs::write(&file, bytes).expect("a file");
    read(file.path())
}

pub fn lock(input: &[u8]) {
    read_from_file(input, Lock::read).iter().for_each(assert_usable);
}

fn assert_usable(lock: &Lock) {
    for call in lock.modules.keys() {
        assert_eq!(Path::new(call).file_name(), Some(call.as_ref()), "not one directory's name");
    }
    assert_eq!(
        read_from_file(lock.render().as_bytes(), Lock::read).expect("a written lock"),
        *lock
    );
}

fn sample_lock() -> String {
    let lock = include_str!("../seeds/wardian.lock").replace("HEX", &"ab".repeat(32));
    read_from_file(lock.as_bytes(), Lock::read).expect("a valid seed");
    lock
}

pub fn locks() -> Seeds {
    let lock = sample_lock();
    let entries = lock.split("\n\n").skip(1).map(|entry| format!("version = 1\n{entry}"));
    samples::seeds(entries.chain([lock.clone()]))
}

/// The input is what two locks share, then the rest of each, with zeros between them. A merge
/// loses no entry, invents none, and is refused or not whichever side comes first.
pub fn lock_merge(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let [common, ours, theirs] = Vec::from_iter(text.splitn(3, '\0'))[..] else {
        return merged(&text).iter().for_each(assert_usable);
    };
    let conflict = |a, b| merged(&format!("{common}\n<<<<<<< a\n{a}\n=======\n{b}\n>>>>>>> b\n"));
    let outcomes = [conflict(ours, theirs), conflict(theirs, ours)];
    outcomes.iter().flatten().for_each(assert_usable);
    if ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| text.contains(marker)) {
        return;
    }
    assert_eq!(outcomes[0].is_some(), outcomes[1].is_some(), "the order of the sides matters");
    let Some(lock) = &outcomes[0] else { return };

    let side = |own| read_from_file(format!("{common}\n{own}\n").as_bytes(), Lock::read);
    // Blanks stand for the other side, which shows in a string that runs across the markers.
    let (Ok(ours), Ok(theirs), false) = (side(ours), side(theirs), has_long_string(&text)) else {
        return;
    };
    assert_union(&lock.modules, [&ours.modules, &theirs.modules], PartialEq::eq);
    assert_union(&lock.providers, [&ours.providers, &theirs.providers], |kept, given| {
        match (kept, given) {
            (LockedProvider::Native { pin: kept, .. }, LockedProvider::Native { pin, .. }) => {
                (&kept.version, &kept.signer) == (&pin.version, &pin.signer)
                    && kept.hashes.is_superset(&pin.hashes)
            }
            _ => kept == given,
        }
    });
    for (namespace, keys) in ours.compromised.iter().chain(&theirs.compromised) {
        assert!(lock.compromised[namespace].is_superset(keys), "a compromised key is forgotten");
    }
}

fn has_long_string(toml: &str) -> bool {
    toml.contains("\"\"\"") || toml.contains("'''")
}

fn merged(text: &str) -> Option<Lock> {
    let root = tempfile::tempdir().expect("a directory");
    let root = root.path();
    fs::write(root.join(Lock::FILE_NAME), text).expect("a file");
    let project = Project::open_merging(root, root, &Home::at(root), &Default::default());
    project.ok().map(|project| project.lock().clone())
}

fn assert_union<K: Ord, V>(
    merged: &BTreeMap<K, V>,
    sides: [&BTreeMap<K, V>; 2],
    comes_from: impl Fn(&V, &V) -> bool,
) {
    let keys: BTreeSet<_> = sides.iter().flat_map(|side| side.keys()).collect();
    assert!(merged.keys().eq(keys), "an entry is lost or invented");
    for (key, kept) in merged {
        let mut given = sides.iter().filter_map(|side| side.get(key));
        assert!(given.any(|given| comes_from(kept, given)), "an entry is neither side's");
    }
}

/// Each entry against the next, against itself in another version, and with other digests and keys.
pub fn lock_merges() -> Seeds {
    let lock = sample_lock();
    let entries = Vec::from_iter(lock.split("\n\n").skip(1));
    let rivals = entries.iter().zip(entries.iter().cycle().skip(1)).flat_map(|(ours, next)| {
        let changed = [ours.replace("version = \"", "version = \"1"), ours.replace("abab", "cdcd")];
        changed
            .into_iter()
            .chain([next.to_string()])
            .map(move |it| format!("version = 1\0{ours}\0{it}"))
    });
    let with_base = format!("<<<<<<< a\n{lock}||||||| base\n=======\n{lock}>>>>>>> b\n");
    merged(&with_base).expect("a valid seed");
    samples::seeds(rivals.chain([with_base]))
}

pub fn plan(input: &[u8]) {
    let Some(saved) = read_plan(input) else { return };
    let Plan { changes, drift, outputs, variables, .. } = &saved.plan;
    let sides = changes.iter().chain(drift).flat_map(|change| [&change.before, &change.after]);
    let outputs = outputs.values().flat_map(|output| [&output.before, &output.after]);
    sides.chain(outputs).chain(variables.values()).for_each(assert_sound);
    saved.configuration.load(&Sources::default());

    let written = write_plan(&saved);
    let again = read_plan(&written).expect("a written plan");
    assert_eq!(again.plan.variables, *variables);
    assert!(write_plan(&again) == written, "{saved:?} became {again:?}");
}

fn read_plan(content: &[u8]) -> Option<SavedPlan> {
    let mut file = [PLAN_START, content].concat();
    file.extend(Sha256::digest(&file));
    read_from_file(&file, |path| SavedPlan::read(path, None).ok())
}

fn write_plan(saved: &SavedPlan) -> Vec<u8> {
    let file = read_from_file(b"", |path| saved.write(path, None).and_then(|()| fs::read(path)));
    let file = file.expect("a file");
    let content = file.strip_prefix(PLAN_START).expect("the current version");
    content[..content.len() - Sha256::output_size()].to_vec()
}

pub fn plans() -> Seeds {
    let root = Arc::new(syntax::module("main.tf", b""));
    let (config, _) = Config::load(&Sources::default(), root, &mut LocalModules);
    let saved = |plan| SavedPlan {
        plan,
        configuration: config.snapshot(),
        workspace: "w".into(),
        backend: BackendSettings { kind: "local".into(), config: Value::bool(true) },
        lock_digest: String::new(),
        grants_digest: String::new(),
        policies: String::new(),
    };
    let plans = samples::values()
        .map(|value| Plan { variables: [("v".into(), value)].into(), ..Plan::default() });
    plans.chain([plan_with_a_change()]).map(|plan| write_plan(&saved(plan))).collect()
}

fn plan_with_a_change() -> Plan {
    let instance: ResourceInstance = r#"module.m["k"].a_b.c[0]"#.parse().expect("an address");
    let (action, before, after) = (Action::Update, Value::number(1), Value::dynamic());
    let change = Change {
        addr: instance.clone().into(),
        previous: Some(instance.into()),
        provider: Arc::new("provider.a".parse().expect("an address")),
        action,
        reason: None,
        before: before.clone(),
        after: after.clone(),
        replace_paths: vec![wardian_value::Path(vec![Step::Attr("a".into()), Step::Index(1)])],
        private: vec![1],
        import: Some(Import { id: Value::string("id"), generated_config: None }.into()),
    };
    Plan {
        changes: vec![change],
        outputs: [("o".into(), OutputChange { action, before, after })].into(),
        targets: vec!["module.m".parse().expect("an address")],
        ..Plan::default()
    }
}
