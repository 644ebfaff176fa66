//! Whether to try again, and when.

use std::thread;
use std::time::{Duration, SystemTime};

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// So that a pause of our own choosing is at most 32 seconds.
const MOST_DOUBLINGS: u32 = 7;
/// A server that asks for more has its response passed on.
const LONGEST_PAUSE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// Sending it twice does no more than sending it once.
    Freely,
    /// Only when the server cannot have acted: there was no connection, or it answered 429.
    IfUnheard,
    Never,
}

/// How often to try again, and bounds on the pauses in between.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub retries: u32,
    pub shortest_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { retries: 3, shortest_pause: Duration::ZERO, longest_pause: LONGEST_PAUSE }
    }
}

/// Sends a request, and again after a failure that may pass. Every status is an answer, not an
/// error. A body that is a stream is sent once.
pub fn send(request: RequestBuilder, repeat: Repeat) -> Result<Response, Error> {
    send_with(request, repeat, Patience::default())
}

pub fn send_with(
    request: RequestBuilder,
    repeat: Repeat,
    patience: Patience,
) -> Result<Response, Error> {
    let (client, request) = request.build_split();
    let mut request = request.map_err(|error| Error::of(None, error))?;
    let url = request.url().clone();
    let mut retried = 0;
    loop {
        let may_retry = repeat != Repeat::Never && retried < patience.retries;
        let again = may_retry.then(|| request.try_clone()).flatten();
        let outcome = client.execute(request).map_err(|error| Error::of(Some(&url), error));
        let pause = backoff(retried, outcome.as_ref().ok().map(Response::headers));
        match again {
            Some(again) if may_pass(&outcome, repeat) && pause <= LONGEST_PAUSE => request = again,
            _ => return outcome,
        }
        thread::sleep(pause.min(patience.longest_pause).max(patience.shortest_pause));
        retried += 1;
    }
}

fn may_pass(outcome: &Result<Response, Error>, repeat: Repeat) -> bool {
    match outcome.as_ref().map(|response| response.status().as_u16()) {
        Ok(429) | Err(Error::Unreachable { .. }) => true,
        Ok(500 | 502..=504) | Err(Error::Broken { .. }) => repeat == Repeat::Freely,
        _ => false,
    }
}

/// The pause before the next attempt: doubling, and no shorter than the answer asks for.
pub fn backoff(retried: u32, answer: Option<&HeaderMap>) -> Duration {
    // Chance spreads out the requests that failed together.
    let pause =
        (FIRST_PAUSE * (1 << retried.min(MOST_DOUBLINGS))).mul_f64(0.5 + fastrand::f64() / 2.0);
    pause.max(answer.and_then(retry_after).unwrap_or_default())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    if let Ok(seconds) = text(RETRY_AFTER)?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    // The server's clock may differ from ours.
    date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::{Http, Method, Url};

    /// It answers with these in turn. For 0 it hangs up.
    fn server(statuses: Vec<u16>) -> Url {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        thread::spawn(move || {
            for status in statuses {
                let (mut stream, _) = listener.accept().unwrap();
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                if status != 0 {
                    write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n").unwrap();
                }
            }
        });
        url
    }

    fn outcome(statuses: &[u16], repeat: Repeat) -> Option<u16> {
        let url = server(statuses.into());
        let response = send(Http::shared().request(Method::GET, &url).unwrap(), repeat);
        response.ok().map(|response| response.status().as_u16())
    }

    #[test]
    fn what_the_server_may_have_acted_on_is_repeated_only_when_that_is_harmless() {
        assert_eq!(outcome(&[0, 503, 200], Repeat::Freely), Some(200));
        assert_eq!(outcome(&[429, 503, 200], Repeat::IfUnheard), Some(503));
        assert_eq!(outcome(&[0, 200], Repeat::IfUnheard), None);
        assert_eq!(outcome(&[429, 200], Repeat::Never), Some(429));
    }

    #[test]
    fn every_retry_that_is_allowed_is_made() {
        let patience =
            Patience { retries: 12, longest_pause: Duration::ZERO, ..Patience::default() };
        let url = server([[503; 12].as_slice(), &[200]].concat());
        let request = Http::shared().request(Method::GET, &url).unwrap();
        assert_eq!(send_with(request, Repeat::Freely, patience).unwrap().status(), 200);
    }
}
