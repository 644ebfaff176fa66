//! The lock and saved plans.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wardian_addr::ResourceInstance;
use wardian_lang::{Config, LocalModules};
use wardian_plan::{Action, BackendSettings, Change, Import, OutputChange, Plan, SavedPlan};
use wardian_resolve::Lock;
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
    let Ok(lock) = read_from_file(input, Lock::read) else { return };
    for call in lock.modules.keys() {
        assert_eq!(Path::new(call).file_name(), Some(call.as_ref()), "not one directory's name");
    }
    assert_eq!(read_from_file(lock.render().as_bytes(), Lock::read).expect("a written lock"), lock);
}

pub fn locks() -> Seeds {
    let lock = include_str!("../seeds/wardian.lock").replace("HEX", &"ab".repeat(32));
    read_from_file(lock.as_bytes(), Lock::read).expect("a valid seed");
    let entries = lock.split("\n\n").skip(1).map(|entry| format!("version = 1\n{entry}"));
    samples::seeds(entries.chain([lock.clone()]))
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
