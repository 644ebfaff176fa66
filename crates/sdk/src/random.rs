//! Randomness from the operating system, fit for keys and passwords.

use std::cell::RefCell;

/// How many bytes to fetch at once, since each fetch leaves the sandbox.
const BATCH: u64 = 512;

pub fn fill(bytes: &mut [u8]) {
    thread_local!(static UNUSED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    UNUSED.with_borrow_mut(|unused| {
        for chunk in bytes.chunks_mut(BATCH as usize) {
            if unused.len() < chunk.len() {
                *unused = crate::sys::get_random_bytes(BATCH);
            }
            let rest = unused.len() - chunk.len();
            chunk.copy_from_slice(&unused[rest..]);
            unused.truncate(rest);
        }
    });
}

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes);
    bytes
}

/// A number from zero to `max` inclusive, each as likely as the next.
pub fn up_to(max: u64) -> u64 {
    let mask = u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
    loop {
        let candidate = u64::from_le_bytes(bytes()) & mask;
        if candidate <= max {
            return candidate;
        }
    }
}
