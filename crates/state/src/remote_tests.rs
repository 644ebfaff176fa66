//! A session against a remote store that loses requests, answers and locks.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::testing::*;
use crate::*;

#[derive(Default)]
struct Bucket {
    state: Option<Vec<u8>>,
    generation: u64,
    lock: Option<LockInfo>,
    records: BTreeMap<String, Vec<u8>>,
    /// What happens to the next writes.
    mishaps: VecDeque<Mishap>,
    refuses_unlock: bool,
    requests: usize,
}

enum Mishap {
    Refused,
    AnswerLost,
    /// The answer is lost, and the store's retry fails its condition.
    Repeated,
}

#[derive(Clone, Default)]
struct Remote(Arc<Mutex<Bucket>>);

struct Client {
    remote: Remote,
    journal: PathBuf,
    seen: u64,
}

impl Remote {
    fn try_open(
        &self,
        machine: &TempDir,
        cipher: Option<Arc<dyn Cipher>>,
    ) -> Result<Session, Error> {
        let journal = machine.path().join("journal");
        let locking = Locking::Locked { operation: "test", timeout: Duration::ZERO };
        let options = Options { cipher, ..Options::default() };
        Session::open_with(
            Box::new(Client { remote: self.clone(), journal, seen: 0 }),
            locking,
            options,
        )
    }

    fn open(&self, machine: &TempDir) -> Session {
        self.try_open(machine, None).unwrap()
    }

    /// As a stock client would, which drops the keys that it does not know.
    fn rewrite(&self) {
        let mut bucket = self.0.lock();
        let old = State::parse(bucket.state.as_ref().unwrap()).unwrap();
        let new = State { serial: old.serial + 1, unfinished: None, ..old };
        (bucket.state, bucket.generation) = (new.seal(None).ok(), bucket.generation + 1);
    }

    fn request(&self) -> parking_lot::MutexGuard<'_, Bucket> {
        let mut bucket = self.0.lock();
        bucket.requests += 1;
        bucket
    }
}

fn outage() -> Error {
    Error::remote("reach", "the bucket", "It is down.")
}

impl Store for Client {
    fn location(&self) -> String {
        "the bucket".into()
    }

    fn journal_path(&self) -> &Path {
        &self.journal
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), Error> {
        self.remote.request().lock = Some(info.clone());
        Ok(())
    }

    fn heartbeat(&mut self, info: &LockInfo) -> Result<(), Error> {
        let is_held = self.remote.request().lock.as_ref().is_some_and(|it| it.id == info.id);
        is_held.then_some(()).ok_or_else(|| Error::LockLost(self.location()))
    }

    fn unlock(&mut self) -> Result<(), Error> {
        let mut bucket = self.remote.request();
        (!bucket.refuses_unlock).then(|| bucket.lock = None).ok_or_else(outage)
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Error> {
        self.unlock()
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let bucket = self.remote.request();
        self.seen = bucket.generation;
        Ok(bucket.state.clone())
    }

    fn write(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        let mut bucket = self.remote.request();
        let mishap = bucket.mishaps.pop_front();
        if bucket.generation != self.seen {
            return Err(Error::Conflict(self.location()));
        }
        if !matches!(mishap, Some(Mishap::Refused)) {
            (bucket.state, bucket.generation) = (Some(bytes), bucket.generation + 1);
        }
        match mishap {
            Some(Mishap::Refused | Mishap::AnswerLost) => return Err(outage()),
            Some(Mishap::Repeated) => return Err(Error::Conflict(self.location())),
            None => self.seen = bucket.generation,
        }
        Ok(())
    }

    fn records(&mut self) -> Option<&mut dyn Records> {
        Some(&mut self.remote)
    }
}

impl Records for Remote {
    fn get(&mut self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.request().records.get(name).cloned())
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        self.request().records.insert(name.into(), bytes);
        Ok(())
    }

    fn delete(&mut self, name: &str) -> Result<(), Error> {
        self.request().records.remove(name);
        Ok(())
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<String>, Error> {
        Ok(self.request().records.keys().filter(|it| it.starts_with(prefix)).cloned().collect())
    }
}

fn machine() -> TempDir {
    TempDir::new().unwrap()
}

fn announce<'a>(session: &'a mut Session, creates: &[&str]) -> Recording<'a> {
    let recording = session.record(&session.state().clone()).unwrap();
    let create = |text: &&str| Unresolved::new(addr(text), Operation::Create, false);
    recording.announce(creates.iter().map(create).collect()).unwrap();
    recording
}

fn begin(recording: &Recording<'_>, text: &str) -> std::io::Result<()> {
    let (addr, operation) = (addr(text), Operation::Create);
    recording.record(vec![Entry::Intent { addr, operation, repeatable: false }])
}

fn create(recording: &Recording<'_>, text: &str) {
    begin(recording, text).unwrap();
    recording
        .record(vec![Entry::Settled(addr(text)), Entry::Put(addr(text), object(text))])
        .unwrap();
}

fn finish(recording: Recording<'_>) -> Result<(), Error> {
    recording.finish(BTreeMap::new(), BTreeMap::new(), Vec::new())
}

fn named(session: &Session) -> Vec<String> {
    session.unresolved().map(|operation| operation.addr.to_string()).collect()
}

/// `a` is in a checkpoint, `b` only in the journal, `c` in flight and `d` never begun.
fn crash(remote: &Remote, machine: &TempDir, cipher: Option<Arc<dyn Cipher>>) {
    let mut session = remote.try_open(machine, cipher).unwrap();
    let recording = announce(&mut session, &["x_a.a", "x_a.b", "x_a.c", "x_a.d"]);
    create(&recording, "x_a.a");
    begin(&recording, "x_a.c").unwrap();
    recording.checkpoint().unwrap();
    create(&recording, "x_a.b");
}

#[test]
fn a_journal_narrows_down_what_other_machines_must_suspect() {
    let (remote, first) = (Remote::default(), machine());
    crash(&remote, &first, None);
    let elsewhere = remote.open(&machine());
    assert_eq!(addresses(elsewhere.state()), ["x_a.a"]);
    assert_eq!(named(&elsewhere), ["x_a.b", "x_a.c", "x_a.d"]);
    drop(elsewhere);
    for machine in [first, machine()] {
        let session = remote.open(&machine);
        assert_eq!(addresses(session.state()), ["x_a.a", "x_a.b"]);
        assert_eq!(named(&session), ["x_a.c"]);
    }
}

#[test]
fn a_stock_clients_write_does_not_erase_the_suspects() {
    let (remote, first) = (Remote::default(), machine());
    crash(&remote, &first, None);
    remote.rewrite();
    assert_eq!(named(&remote.open(&machine())), ["x_a.b", "x_a.c", "x_a.d"]);
    let mut session = remote.open(&first);
    assert_eq!(named(&session), ["x_a.b", "x_a.c"]);
    assert_eq!(session.stranded().unwrap().1, [addr("x_a.b")]);
    assert!(["x_a.b", "x_a.c"].iter().all(|text| session.dismiss(&addr(text).instance)));
    session.flush().unwrap();
    drop(session);
    remote.rewrite();
    assert!(named(&remote.open(&machine())).is_empty());
}

#[test]
fn suspects_that_only_the_witness_names_can_be_dismissed() {
    let remote = Remote::default();
    crash(&remote, &machine(), None);
    remote.rewrite();
    let mut session = remote.open(&machine());
    assert!(named(&session).iter().all(|text| session.dismiss(&addr(text).instance)));
    session.flush().unwrap();
    drop(session);
    assert!(named(&remote.open(&machine())).is_empty());
}

#[test]
fn a_journal_shorter_than_its_checkpoint_undoes_nothing() {
    let (remote, first) = (Remote::default(), machine());
    let mut session = remote.open(&first);
    let recording = announce(&mut session, &["x_a.a"]);
    create(&recording, "x_a.a");
    let synced = std::fs::read(first.path().join("journal")).unwrap();
    recording.record(vec![Entry::Remove(addr("x_a.a"))]).unwrap();
    recording.checkpoint().unwrap();
    drop(recording);
    drop(session);
    std::fs::write(first.path().join("journal"), synced).unwrap();
    assert!(remote.open(&first).state().objects.is_empty());
}

#[test]
fn requests_do_not_grow_with_the_apply_and_nothing_is_left_behind() {
    let requests = |count: usize| {
        let (remote, machine) = (Remote::default(), machine());
        let mut session = remote.open(&machine);
        let names: Vec<_> = (0..count).map(|index| format!("x_a.r[{index}]")).collect();
        let recording = announce(&mut session, &Vec::from_iter(names.iter().map(String::as_str)));
        names.iter().for_each(|name| create(&recording, name));
        finish(recording).unwrap();
        session.close().unwrap();
        let bucket = remote.0.lock();
        assert!(State::parse(bucket.state.as_ref().unwrap()).unwrap().unfinished.is_none());
        assert!(bucket.records.is_empty() && bucket.lock.is_none());
        bucket.requests
    };
    assert_eq!([requests(1), requests(20)], [10, 10]);
}

#[test]
fn a_write_whose_answer_was_lost_is_not_taken_for_another_runs() {
    let (remote, first) = (Remote::default(), machine());
    let mut session = remote.open(&first);
    remote.0.lock().mishaps.extend([Mishap::Repeated, Mishap::AnswerLost]);
    let recording = announce(&mut session, &["x_a.a", "x_a.b"]);
    create(&recording, "x_a.a");
    while recording.checkpoint_if_due(Duration::ZERO).is_ok() {}
    assert!(begin(&recording, "x_a.b").is_err());
    finish(recording).unwrap();
    drop(session);
    let session = remote.open(&machine());
    assert_eq!((addresses(session.state()), named(&session).len()), (vec!["x_a.a".into()], 0));
}

#[test]
fn a_run_that_lost_its_lock_starts_nothing_and_writes_nothing() {
    let (remote, first) = (Remote::default(), machine());
    let mut session = remote.open(&first);
    let recording = announce(&mut session, &["x_a.a", "x_a.b"]);
    create(&recording, "x_a.a");
    remote.0.lock().lock = Some(LockInfo::new("another"));
    assert!(matches!(recording.checkpoint(), Err(Error::LockLost(_))));
    assert!(begin(&recording, "x_a.b").is_err());
    assert!(matches!(finish(recording), Err(Error::LockLost(_))));
    drop(session);
    let bucket = remote.0.lock();
    assert_eq!((bucket.generation, &bucket.lock.as_ref().unwrap().operation[..]), (1, "another"));
}

#[test]
fn a_lock_that_cannot_be_released_is_named() {
    let remote = Remote::default();
    let session = remote.open(&machine());
    remote.0.lock().refuses_unlock = true;
    let message = session.close().unwrap_err().to_string();
    let id = remote.0.lock().lock.take().unwrap().id;
    assert!(message.contains(&format!("wardian force-unlock {id}")), "{message}");
}

#[test]
fn a_rescued_copy_can_be_pushed_unless_another_run_has_written() {
    for (has_journal, is_overtaken) in [(true, false), (false, false), (false, true)] {
        let (remote, first) = (Remote::default(), machine());
        let mut session = remote.open(&first);
        let recording = announce(&mut session, &["x_a.a", "x_a.b", "x_a.c"]);
        create(&recording, "x_a.a");
        begin(&recording, "x_a.b").unwrap();
        remote.0.lock().mishaps.push_back(Mishap::Refused);
        finish(recording).unwrap_err();
        let copy = std::fs::read(session.rescue(first.path()).unwrap()).unwrap();
        drop(session);
        if is_overtaken {
            remote.open(&machine()).save(state_of(&["x_a.theirs"])).unwrap();
        }
        let machine = if has_journal { first } else { machine() };
        let pushed = remote.open(&machine).push(State::parse(&copy).unwrap());
        let session = remote.open(&machine);
        assert_eq!(pushed.is_err(), is_overtaken);
        assert_eq!(addresses(session.state()), [if is_overtaken { "x_a.theirs" } else { "x_a.a" }]);
        assert_eq!(named(&session).len(), if is_overtaken { 3 } else { 1 });
    }
}

#[test]
fn an_import_deposes_the_old_object_only_if_it_is_another_and_may_exist() {
    for (deletes_first, id, deposes) in
        [(false, "new", true), (false, "x_a.r", false), (true, "new", false)]
    {
        let (remote, first, at) = (Remote::default(), machine(), addr("x_a.r"));
        let mut session = remote.open(&first);
        let create = Unresolved::new(at.clone(), Operation::Create, false);
        let recording = session.record(&state_of(&["x_a.r"])).unwrap();
        recording.announce(vec![Unresolved { deletes_first, ..create }]).unwrap();
        drop(recording);
        drop(session);

        let mut session = remote.open(&machine());
        let advice = session.check_may_apply().unwrap_err().to_string();
        assert!(advice.contains(r#"x_a.r (besides "x_a.r" in the state)"#), "{advice}");
        let mut state = session.state_for_import(&at.instance);
        assert!(state.objects.insert(at.clone(), object(id)).is_none());
        assert_eq!(session.save_import(&at.instance, state).unwrap(), deposes);
        assert_eq!(session.state().objects.len(), 1 + usize::from(deposes));
        session.check_may_apply().unwrap();
    }
}

struct Base64;

impl Cipher for Base64 {
    fn seal(&self, plain: Vec<u8>, _: Content<'_>) -> Result<Vec<u8>, CipherError> {
        Ok(serde_json::to_vec(&BTreeMap::from([("data", BASE64_STANDARD.encode(plain))]))?)
    }

    fn open(&self, stored: Vec<u8>) -> Result<Opened, CipherError> {
        let envelope: BTreeMap<String, String> = serde_json::from_slice(&stored)?;
        Ok(Opened { plain: BASE64_STANDARD.decode(&envelope["data"])?, outdated: false })
    }
}

#[test]
fn a_cipher_covers_the_state_the_journal_and_the_records() {
    let (remote, first) = (Remote::default(), machine());
    crash(&remote, &first, Some(Arc::new(Base64)));
    let mut stored = vec![std::fs::read(first.path().join("journal")).unwrap()];
    stored.extend(remote.0.lock().state.clone());
    stored.extend(remote.0.lock().records.values().cloned());
    assert_eq!(stored.len(), 3);
    assert!(stored.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains("x_a")));
    let session = remote.try_open(&first, Some(Arc::new(Base64))).unwrap();
    assert_eq!((addresses(session.state()).len(), named(&session)), (2, vec!["x_a.c".into()]));
}
