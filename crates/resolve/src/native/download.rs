//! Fetches the files that a registry or a mirror links to. They get no token, as with stock clients.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};
use wardian_net::{Http, Response, Url};
use wardian_package::limits::MIB;
use wardian_syntax::Diagnostic;

use super::Build;
use crate::Result;
use crate::discovery::no_answer;

pub(super) const ZIP_BYTES: u64 = 2048 * MIB;
const ATTEMPTS: u32 = 3;
const PROGRESS: &str = "{msg} {wide_bar} {bytes}/{total_bytes}";

/// A link in the document at `base`. A server elsewhere may not point at this machine.
pub(super) fn link(base: &Url, text: &str) -> Result<Url> {
    let is_allowed = |url: &Url| wardian_net::is_loopback(base) || !wardian_net::is_loopback(url);
    base.join(text).ok().filter(is_allowed).ok_or_else(|| {
        let detail = format!("{} gave an invalid link.", base.origin().ascii_serialization());
        Diagnostic::error("Unexpected answer from the registry", detail)
    })
}

pub(super) fn small(url: &Url) -> Result<Vec<u8>> {
    wardian_net::read(get(url)?, MIB).map_err(|error| no_answer(&error))
}

pub(super) fn zip(url: &Url, build: &Build, to: &mut File) -> Result<()> {
    let mut attempts = 0;
    loop {
        let response = get(url)?;
        let style = ProgressStyle::with_template(PROGRESS).expect("the template is valid");
        let bar = ProgressBar::new(response.content_length().unwrap_or(0)).with_style(style);
        bar.set_message(build.to_string());
        let mut body = bar.wrap_read(response).take(ZIP_BYTES + 1);
        let copied =
            to.set_len(0).and_then(|()| to.rewind()).and_then(|()| io::copy(&mut body, to));
        bar.finish_and_clear();
        attempts += 1;
        match copied {
            Ok(..=ZIP_BYTES) => return Ok(()),
            Ok(_) => return Err(failed(url, &format!("it is over {} MiB", ZIP_BYTES / MIB))),
            Err(error) if attempts == ATTEMPTS => return Err(failed(url, &error.to_string())),
            Err(_) => thread::sleep(wardian_net::backoff(attempts, None)),
        }
    }
}

fn get(url: &Url) -> Result<Response> {
    let response = Http::shared().follow(url, |_, request| request);
    match response.map_err(|error| no_answer(&error))? {
        response if response.status().is_success() => Ok(response),
        response => Err(failed(url, &format!("the answer was {}", response.status()))),
    }
}

/// Leaves out the query, which can hold a signature.
fn failed(url: &Url, reason: &str) -> Diagnostic {
    let detail = format!("{}{}: {reason}.", url.origin().ascii_serialization(), url.path());
    Diagnostic::error("Download failed", detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_may_link_to_this_machine() {
        let follow = |base: &str, text| link(&base.parse().unwrap(), text).map(String::from).ok();
        assert_eq!(follow("https://a.test/x/y", "z.zip").unwrap(), "https://a.test/x/z.zip");
        assert!(follow("http://127.0.0.1:1/", "http://127.0.0.1:2/").is_some());
        assert_eq!(follow("https://a.test/", "http://127.0.0.1:2/"), None);
    }
}
