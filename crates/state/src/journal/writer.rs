//! Appends to a journal.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};
use wardian_files as files;

use super::{Header, line};
use crate::format::Encoder;
use crate::keeper::Keeper;
use crate::unfinished::InFlight;
use crate::{Entry, Error};

pub struct Journal {
    file: Arc<JournalFile>,
    keeper: Arc<Keeper>,
    encoder: Encoder,
    /// Up to the end of the last whole record.
    length: usize,
}

struct JournalFile {
    file: File,
    path: PathBuf,
    written: AtomicU64,
    synced: Mutex<Synced>,
    sync_ended: Condvar,
}

#[derive(Default)]
struct Synced {
    /// How many of the written records are known to be on the disk.
    records: u64,
    is_under_way: bool,
}

/// A record that has been written, and can be waited for without holding up later ones.
pub struct Position(Arc<JournalFile>, u64);

impl Journal {
    /// Replaces any journal with one whose only record is the operations in flight and `first`.
    pub fn start(
        keeper: &Arc<Keeper>,
        header: &Header,
        in_flight: &InFlight,
        first: &[Entry],
    ) -> Result<Self, Error> {
        let (path, mut encoder) = (&keeper.journal_path, Encoder::default());
        line::encode_header(header, &mut encoder);
        let intents: Vec<Entry> = in_flight.values().cloned().map(Entry::from).collect();
        line::encode_record(intents.iter().chain(first), keeper.cipher(), &mut encoder)?;
        let durable = in_flight.values().any(|operation| !operation.repeatable);
        let file = create(path, &encoder.out, durable).map_err(Error::io("write", path))?;
        let (written, synced, sync_ended) = Default::default();
        let file = Arc::new(JournalFile { file, path: path.clone(), written, synced, sync_ended });
        Ok(Self { file, keeper: keeper.clone(), length: encoder.out.len(), encoder })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// One `write`, after which the record survives the process being killed.
    pub fn append(&mut self, entries: &[Entry]) -> Result<Position, Error> {
        let JournalFile { file, path, written, .. } = &*self.file;
        self.encoder.out.clear();
        line::encode_record(entries, self.keeper.cipher(), &mut self.encoder)?;
        // After a write that failed halfway, the next record takes its place.
        file.write_all_at(&self.encoder.out, self.length as u64)
            .map_err(Error::io("write", path))?;
        self.length += self.encoder.out.len();
        Ok(Position(self.file.clone(), written.fetch_add(1, Ordering::SeqCst) + 1))
    }
}

fn create(path: &Path, text: &[u8], durable: bool) -> io::Result<File> {
    std::fs::create_dir_all(files::directory(path))?;
    let file = files::write_private(path, |file| {
        file.write_all(text)?;
        if durable { file.sync_data() } else { Ok(()) }
    })?;
    if durable {
        files::sync_directory(path)?;
    }
    Ok(file)
}

impl Position {
    /// Returns once the record would survive a power cut. Threads that wait together share a sync.
    pub fn sync(self) -> io::Result<()> {
        let Self(journal, position) = self;
        let mut synced = journal.synced.lock();
        // Those whom a sync has covered must not queue behind the next one.
        journal.sync_ended.wait_while(&mut synced, |it| it.is_under_way && it.records < position);
        if synced.records >= position {
            return Ok(());
        }
        let (written, is_first) = (journal.written.load(Ordering::SeqCst), synced.records == 0);
        synced.is_under_way = true;
        let result = MutexGuard::unlocked(&mut synced, || {
            journal.file.sync_data()?;
            if is_first { files::sync_directory(&journal.path) } else { Ok(()) }
        });
        synced.is_under_way = false;
        journal.sync_ended.notify_all();
        result.map(|()| synced.records = written)
    }
}
