//! Fetches the files that a registry or a mirror links to. They get no token, as with stock clients.

use std::fs::File;

use wardian_net::{Http, Response, Url, root_cause};
use wardian_package::limits::MIB;
use wardian_syntax::Diagnostic;

use super::Build;
use crate::discovery::no_answer;
use crate::{Result, transfer};

pub(super) const ZIP_BYTES: u64 = 2048 * MIB;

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
    match transfer::save(|| get(url), (build.to_string(), ZIP_BYTES), to)? {
        Ok(..=ZIP_BYTES) => Ok(()),
        Ok(_) => Err(failed(url, &format!("it is over {} MiB", ZIP_BYTES / MIB))),
        Err(error) => Err(failed(url, &root_cause(&error))),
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
