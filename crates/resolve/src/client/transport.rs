//! How requests reach one registry: over HTTPS, or for a loopback host over plain HTTP until the
//! registry answers that it has TLS turned on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use reqwest::blocking::{Client, Request, RequestBuilder, Response};
use reqwest::{Method, StatusCode};
use wardian_net::{Error, Http, Url};

use crate::transfer::RETRIES;

const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) struct Transport {
    origin: Url,
    first: &'static Client,
    needs_tls: AtomicBool,
}

impl Transport {
    pub(super) fn new(origin: &str) -> Result<Self, Error> {
        let origin = Url::parse(origin).map_err(|error| Error::Unsendable {
            origin: origin.to_owned(),
            cause: error.to_string(),
        })?;
        Ok(Self { first: Http::shared().client(&origin)?, origin, needs_tls: false.into() })
    }

    pub(super) fn request(&self, method: Method, url: String) -> RequestBuilder {
        self.first.request(method, url)
    }

    /// Repeats a GET after a failure that may pass. A registry that is simply absent is not waited
    /// for, since a locked install can do without it.
    pub(super) fn send_patiently(&self, request: RequestBuilder) -> Result<Response, Error> {
        let failed = |error| Error::of(Some(&self.origin), error);
        let request = request.build().map_err(failed)?;
        for retried in 0..RETRIES {
            let Some(copy) = request.try_clone().filter(|it| it.method() == Method::GET) else {
                break;
            };
            let outcome = self.send(copy)?;
            let pause = wardian_net::backoff(retried, outcome.as_ref().ok().map(Response::headers));
            let may_pass = match &outcome {
                Ok(response) => matches!(response.status().as_u16(), 429 | 500 | 502..=504),
                Err(error) => !error.is_connect() && !error.is_timeout(),
            };
            if !may_pass || pause > LONGEST_PAUSE {
                return outcome.map_err(failed);
            }
            thread::sleep(pause);
        }
        self.send(request)?.map_err(failed)
    }

    /// The outer error means that TLS cannot be set up on this machine.
    fn send(&self, mut request: Request) -> Result<reqwest::Result<Response>, Error> {
        if !self.needs_tls.load(Ordering::Relaxed) {
            let again = (self.origin.scheme() == "http").then(|| request.try_clone()).flatten();
            request = match (self.first.execute(request), again) {
                (Ok(response), Some(again))
                    if response.status() == StatusCode::UPGRADE_REQUIRED =>
                {
                    again
                }
                (outcome, _) => return Ok(outcome),
            };
            self.needs_tls.store(true, Ordering::Relaxed);
        }
        request.url_mut().set_scheme("https").expect("an http URL can become an https one");
        Ok(Http::shared().client(request.url())?.execute(request))
    }
}
