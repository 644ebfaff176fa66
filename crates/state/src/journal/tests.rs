use std::fs;
use std::path::Path;

use proptest::prelude::*;

use crate::testing::*;
use crate::{Entry, Error, Operation, Recorder, State};

fn intent(text: &str, operation: Operation, repeatable: bool) -> Vec<Entry> {
    vec![Entry::Intent { addr: addr(text), operation, repeatable }]
}

fn result(text: &str) -> Vec<Entry> {
    vec![Entry::Put(addr(text), object(text)), Entry::Settled(addr(text))]
}

/// Records, and never finishes.
fn crash(dir: &Path, records: Vec<Vec<Entry>>) {
    let mut session = open(dir);
    let prior = session.state().clone();
    let recording = session.record(&prior).unwrap();
    records.into_iter().for_each(|entries| recording.record(entries).unwrap());
}

fn journal(dir: &Path) -> std::path::PathBuf {
    dir.join("s.tfstate.journal")
}

#[test]
fn an_unresolved_create_blocks_every_apply_until_it_is_dismissed() {
    let dir = tempfile::tempdir().unwrap();
    let create = |text| intent(text, Operation::Create, false);
    crash(dir.path(), vec![create("x_a.done"), create("x_a.open"), result("x_a.done")]);
    for _ in 0..2 {
        let session = open(dir.path());
        assert_eq!(addresses(session.state()), ["x_a.done"]);
        let message = session.check_may_apply().unwrap_err().to_string();
        assert!(message.contains("wardian state dismiss 'x_a.open'"), "{message}");
    }
    let mut session = open(dir.path());
    assert!(session.dismiss(&addr("x_a.open").instance));
    session.flush().unwrap();
    assert!(!journal(dir.path()).exists());
}

#[test]
fn other_unresolved_operations_last_until_the_next_apply() {
    let dir = tempfile::tempdir().unwrap();
    let records = [(Operation::Create, true, "x_a.r"), (Operation::Delete, false, "x_a.s")];
    crash(dir.path(), records.map(|(op, repeatable, text)| intent(text, op, repeatable)).into());
    let mut session = open(dir.path());
    assert_eq!(session.unresolved().count(), 2);
    let recording = session.record(&State::default()).unwrap();
    recording.finish(Default::default(), Default::default(), Vec::new()).unwrap();
    assert!(!journal(dir.path()).exists());
}

#[test]
fn a_call_that_never_settles_outlives_a_checkpoint_and_a_finished_apply() {
    let dir = tempfile::tempdir().unwrap();
    let mut session = open(dir.path());
    let recording = session.record(&state_of(&["x_a.imported"])).unwrap();
    recording.record(intent("x_a.trapped", Operation::Create, false)).unwrap();
    recording.checkpoint().unwrap();
    recording.record(result("x_a.later")).unwrap();
    recording.finish(Default::default(), Default::default(), Vec::new()).unwrap();
    drop(session);
    let session = open(dir.path());
    assert_eq!(addresses(session.state()), ["x_a.imported", "x_a.later"]);
    assert!(matches!(session.check_may_apply(), Err(Error::Unresolved(_))));
}

#[test]
fn a_journal_of_another_state_is_kept_and_not_applied() {
    let dir = tempfile::tempdir().unwrap();
    crash(dir.path(), vec![intent("x_a.lost", Operation::Create, false), result("x_a.lost")]);
    let recorded = fs::read(journal(dir.path())).unwrap();
    let foreign = State { lineage: "other".into(), serial: 1, ..state_of(&["x_a.theirs"]) };
    foreign.write(&mut fs::File::create(dir.path().join("s.tfstate")).unwrap()).unwrap();

    let session = open(dir.path());
    assert_eq!(addresses(session.state()), ["x_a.theirs"]);
    let (copy, stranded) = session.stranded().unwrap();
    assert_eq!((fs::read(copy).unwrap(), stranded), (recorded, &[addr("x_a.lost")][..]));
    drop(session);
    assert!(open(dir.path()).check_may_apply().is_err());
}

#[test]
fn a_journal_that_the_state_already_covers_goes_quietly() {
    let dir = tempfile::tempdir().unwrap();
    crash(dir.path(), vec![intent("x_a.r", Operation::Create, false), result("x_a.r")]);
    let recorded = fs::read(journal(dir.path())).unwrap();
    drop(open(dir.path()));
    fs::write(journal(dir.path()), recorded).unwrap();
    let session = open(dir.path());
    assert!(session.stranded().is_none() && session.check_may_apply().is_ok());
    assert_eq!(session.state().serial, 1);
}

#[test]
fn records_after_a_hole_are_named_and_not_applied() {
    let dir = tempfile::tempdir().unwrap();
    crash(dir.path(), ["x_a.first", "x_a.hole", "x_a.last"].map(result).into());
    let text = fs::read_to_string(journal(dir.path())).unwrap();
    fs::write(journal(dir.path()), text.replace("x_a.hole", "x_a.mole")).unwrap();
    let session = open(dir.path());
    assert_eq!(addresses(session.state()), ["x_a.first"]);
    assert_eq!(session.stranded().unwrap().1, [addr("x_a.last")]);
}

#[test]
fn a_newer_journal_is_refused_and_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let header = r#"{"version":2}"#;
    let text = format!("{:08x} {header}\n", crc32fast::hash(header.as_bytes()));
    fs::write(journal(dir.path()), &text).unwrap();
    assert!(matches!(try_open(dir.path()), Err(Error::NewerJournal { version: 2, .. })));
    assert_eq!(fs::read_to_string(journal(dir.path())).unwrap(), text);
}

fn any_record() -> impl Strategy<Value = Vec<Entry>> {
    let entry = prop_oneof![
        3 => (any_addr(), any_object()).prop_map(|(addr, object)| Entry::Put(addr, object)),
        1 => any_addr().prop_map(Entry::Remove),
    ];
    prop::collection::vec(entry, 1..3)
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_journal_cut_anywhere_gives_exactly_its_whole_records(
        mut expected in any_state(),
        records in prop::collection::vec(any_record(), 1..6),
        cut in any::<prop::sample::Index>(),
    ) {
        let dir = tempfile::tempdir().unwrap();
        open(dir.path()).save(expected.clone()).unwrap();
        crash(dir.path(), records.clone());
        let text = fs::read(journal(dir.path())).unwrap();
        let end = cut.index(text.len());
        fs::write(journal(dir.path()), &text[..end]).unwrap();

        // A line that lacks only its line feed is whole. The first two are not our records.
        let whole = text[..=end].iter().filter(|&&byte| byte == b'\n').count().saturating_sub(2);
        for entry in records.into_iter().take(whole).flatten() {
            super::take_step(entry, &mut expected, &mut Default::default());
        }
        drop(open(dir.path()));
        prop_assert!(!journal(dir.path()).exists());
        prop_assert!(open(dir.path()).state().same_content(&expected));
    }

    #[test]
    fn a_crash_keeps_what_the_plan_changed(stored in any_state(), prior in any_state()) {
        let dir = tempfile::tempdir().unwrap();
        let mut session = open(dir.path());
        session.save(stored).unwrap();
        drop(session.record(&prior).unwrap());
        drop(session);
        prop_assert!(open(dir.path()).state().steps_to(&prior).is_empty());
    }
}
