//! Appends to a journal.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::{Header, InFlight, line};
use crate::format::Encoder;
use crate::{Entry, files};

pub struct Journal {
    file: Arc<JournalFile>,
    /// The last write failed, and may have left half a line.
    torn: bool,
}

struct JournalFile {
    file: File,
    path: PathBuf,
    written: AtomicU64,
    /// How many of the written records are known to be on the disk.
    synced: Mutex<u64>,
}

/// A record that has been written, and can be waited for without holding up later ones.
pub struct Position(Arc<JournalFile>, u64);

impl Journal {
    /// Replaces any journal at `path` with one that holds only the operations in flight.
    pub fn start(path: &Path, header: &Header, in_flight: &InFlight) -> io::Result<Self> {
        let mut encoder = Encoder::default();
        line::encode_header(header, &mut encoder);
        let intents: Vec<Entry> = in_flight.values().cloned().map(Entry::from).collect();
        line::encode_record(&intents, &mut encoder);
        let durable = in_flight.values().any(|operation| !operation.repeatable);
        std::fs::create_dir_all(files::directory(path))?;
        let file = files::write_private(path, |file| {
            file.write_all(&encoder.out)?;
            if durable { file.sync_data() } else { Ok(()) }
        })?;
        if durable {
            files::sync_directory(path)?;
        }
        let (written, synced) = Default::default();
        let file = Arc::new(JournalFile { file, path: path.to_owned(), written, synced });
        Ok(Self { file, torn: false })
    }

    /// One `write`, after which the record survives the process being killed.
    pub fn append(&mut self, record: &[u8]) -> io::Result<Position> {
        let mut file = &self.file.file;
        if self.torn {
            file.write_all(b"\n")?;
        }
        let result = file.write_all(record);
        self.torn = result.is_err();
        result?;
        Ok(Position(self.file.clone(), self.file.written.fetch_add(1, Ordering::SeqCst) + 1))
    }
}

impl Position {
    /// Returns once the record would survive a power cut. Threads that wait together share a sync.
    pub fn sync(self) -> io::Result<()> {
        let Self(journal, position) = self;
        let mut synced = journal.synced.lock();
        if *synced < position {
            let written = journal.written.load(Ordering::SeqCst);
            journal.file.sync_data()?;
            if *synced == 0 {
                files::sync_directory(&journal.path)?;
            }
            *synced = written;
        }
        Ok(())
    }
}
