//! Downloads that start again when they break off.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};
use wardian_net::Response;

use crate::Result;

pub(crate) const RETRIES: u32 = 3;
const PROGRESS: &str = "{msg} {wide_bar} {bytes}/{total_bytes}";

/// Repeats `attempt` while its outcome `may_pass`, with growing pauses.
pub(crate) fn repeating<T>(may_pass: impl Fn(&T) -> bool, mut attempt: impl FnMut() -> T) -> T {
    for retried in 0..RETRIES {
        let outcome = attempt();
        if !may_pass(&outcome) {
            return outcome;
        }
        thread::sleep(wardian_net::backoff(retried, None));
    }
    attempt()
}

/// Has `read` take the body of what `get` asks for. The inner error is that of the last reading.
pub(crate) fn whole<T>(
    get: impl Fn() -> Result<Response>,
    mut read: impl FnMut(Response) -> io::Result<T>,
) -> Result<io::Result<T>> {
    repeating(|outcome| matches!(outcome, Ok(Err(_))), || get().map(&mut read))
}

/// The same for a large file, with progress on a terminal. It stops one byte past `limit`.
pub(crate) fn save(
    get: impl Fn() -> Result<Response>,
    (name, limit): (String, u64),
    to: &mut File,
) -> Result<io::Result<u64>> {
    whole(get, |response| {
        to.set_len(0)?;
        to.rewind()?;
        let style = ProgressStyle::with_template(PROGRESS).expect("the template is valid");
        let bar = ProgressBar::new(response.content_length().unwrap_or(0)).with_style(style);
        bar.set_message(name.clone());
        let copied = io::copy(&mut bar.wrap_read(response).take(limit.saturating_add(1)), to);
        bar.finish_and_clear();
        copied
    })
}
