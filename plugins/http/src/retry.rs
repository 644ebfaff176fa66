//! The `retry` block, which takes the place of the host's own retries.

use std::time::Duration;

use wardian_sdk::http::{ErrorKind, Request, Response};
use wardian_sdk::validators::require;
use wardian_sdk::{Result, Schema, clock};

use crate::failed;

/// Tries again after a failure to get a response, or a status that is an error.
#[derive(Schema, Clone, Copy, Default)]
pub struct Retry {
    /// How many attempts may follow the first.
    attempts: Option<u64>,
    /// The first wait, which then doubles. The default is 1000.
    min_delay_ms: Option<u64>,
    /// The longest wait, unless the server asks for more. The default is 30000.
    max_delay_ms: Option<u64>,
}

impl Retry {
    pub fn validate(self) -> Result {
        let in_order = self.max_delay_ms.is_none_or(|max| Some(max) >= self.min_delay_ms);
        require(in_order, || "must be at least \"min_delay_ms\"")
            .map_err(|problem| problem.at(Self::MAX_DELAY_MS))
    }

    pub fn send(self, request: &Request) -> Result<Response> {
        let mut backoff = self.min_delay_ms.unwrap_or(1000);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (reason, asked) = match request.send() {
                Ok(response) if !matches!(response.status, 429 | 500 | 502..) => {
                    return Ok(response);
                }
                Ok(response) => {
                    (format!("The server answered {}.", response.status), retry_after(&response))
                }
                Err(error) if error.kind == ErrorKind::Refused => return Err(error.into()),
                Err(error) => (error.message, None),
            };
            if attempts > self.attempts.unwrap_or(0) {
                return Err(failed(format!("Giving up after {attempts} attempt(s). {reason}")));
            }
            let delay = Duration::from_millis(backoff.min(self.max_delay_ms.unwrap_or(30_000)));
            clock::sleep(asked.unwrap_or(delay))?;
            backoff = backoff.saturating_mul(2);
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.header("retry-after").filter(|_| matches!(response.status, 429 | 503));
    seconds?.parse().ok().map(Duration::from_secs)
}
