//! Standard output, buffered.

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;

const BUFFER_BYTES: usize = 16 << 10;

/// Writing never fails, so that a closed pipe or a full disk cannot stop an apply halfway.
#[derive(Clone, Default)]
pub struct Out(Arc<Mutex<Buffer>>);

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    /// The first write that failed. All later output is dropped.
    error: Option<io::Error>,
}

impl Buffer {
    /// Sends what is waiting, then `more`.
    fn send(&mut self, more: &[u8]) {
        if self.error.is_none() {
            let mut stdout = io::stdout().lock();
            let written = stdout.write_all(&self.bytes).and_then(|()| stdout.write_all(more));
            self.error = written.and_then(|()| stdout.flush()).err();
        }
        self.bytes.clear();
    }
}

impl Out {
    pub(super) fn send(&self) {
        self.0.lock().send(&[]);
    }

    /// Why output was lost. A reader that has left, such as `head`, lost nothing that it wanted.
    pub(super) fn take_error(&self) -> Option<io::Error> {
        self.0.lock().error.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut buffer = self.0.lock();
        if buffer.bytes.len() + bytes.len() > BUFFER_BYTES {
            buffer.send(bytes);
        } else {
            buffer.bytes.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send();
        Ok(())
    }
}
