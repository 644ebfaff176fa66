//! Keeping count of the changes that nobody knows the outcome of.

use std::sync::atomic::{AtomicUsize, Ordering};

use http::StatusCode;

use crate::rules::Outgoing;
use crate::{Caller, Error, Response};

/// Shares a word with the count, so that no request can leave unseen as its call ends.
const CLOSED: usize = 1 << (usize::BITS - 1);

/// Counts a call's unsafe requests that have left and have not been answered.
#[derive(Default)]
pub struct Doubts(AtomicUsize);

impl Doubts {
    /// Lets no more requests leave, and says whether any change is in doubt.
    pub fn close(&self) -> bool {
        self.0.fetch_or(CLOSED, Ordering::SeqCst) & !CLOSED > 0
    }
}

/// An attempt that is under way. One that is dropped before it lands stays in doubt.
pub struct Flight<'a> {
    caller: &'a Caller,
    /// Until it has been recorded.
    request: Option<&'a Outgoing>,
    doubts: usize,
}

impl<'a> Flight<'a> {
    pub fn depart(caller: &'a Caller, request: &'a Outgoing, is_safe: bool) -> Result<Self, Error> {
        let doubts = usize::from(!is_safe);
        match caller.doubts.0.fetch_add(doubts, Ordering::SeqCst) & CLOSED {
            0 => Ok(Self { caller, request: Some(request), doubts }),
            _ => Err(Error::unsent("The call that made the request has ended.")),
        }
    }

    pub fn land(mut self, outcome: Result<Response, Error>) -> Result<Response, Error> {
        if let Some(request) = self.request.take() {
            self.caller.record(request, outcome.as_ref())?;
        }
        let is_in_doubt = match &outcome {
            // A gateway's way to say that the server never answered.
            Ok(response) => response.status() == StatusCode::GATEWAY_TIMEOUT,
            Err(error) => error.may_have_been_received(),
        };
        if !is_in_doubt {
            self.caller.doubts.0.fetch_sub(self.doubts, Ordering::SeqCst);
        }
        outcome
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        if let Some(request) = self.request {
            // Nobody is left to tell if this fails.
            drop(self.caller.record(request, Err(&Error::abandoned(""))));
        }
    }
}
