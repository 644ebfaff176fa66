//! Whether to try again, and when.

use std::time::Duration;

use http::Method;

use crate::{Error, Fate, Response};

const AFTER_FAILURE: u32 = 3;
const WHEN_THROTTLED: u32 = 8;
/// A server that asks for more has its response passed on.
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

/// Whether sending it twice does no more than sending it once. PUT and DELETE promise that too,
/// but a second DELETE can hit an object that someone has made since.
pub fn is_safe(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD | Method::OPTIONS)
}

/// How long to wait before another attempt, if there is to be one.
pub fn pause(is_safe: bool, retried: u32, outcome: &Result<Response, Error>) -> Option<Duration> {
    let allowed = match outcome {
        Ok(response) if response.status() == 429 => WHEN_THROTTLED,
        Ok(response) if is_safe && matches!(response.status().as_u16(), 502..=504) => AFTER_FAILURE,
        Err(Error::Failed(Fate::Unreachable, _)) => AFTER_FAILURE,
        Err(Error::Failed(Fate::Broken, _)) if is_safe => AFTER_FAILURE,
        _ => 0,
    };
    if retried >= allowed {
        return None;
    }
    let answer = outcome.as_ref().ok().map(Response::headers);
    Some(wardian_net::backoff(retried, answer)).filter(|pause| *pause <= LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use http::header::{DATE, RETRY_AFTER};

    use super::*;

    fn answered(status: u16, retry_after: &str) -> Result<Response, Error> {
        let response = http::Response::builder().status(status).header(RETRY_AFTER, retry_after);
        Ok(response.header(DATE, "Sun, 06 Nov 1994 08:49:37 GMT").body("".into()).unwrap())
    }

    #[test]
    fn retry_after_is_honoured_in_both_forms_up_to_a_limit() {
        let seconds = |value| pause(false, 0, &answered(429, value)).map(|it| it.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:50:07 GMT"), Some(30));
        assert_eq!(seconds("soon"), Some(0));
        assert_eq!(seconds("18446744073709551615"), None);
        assert_eq!(pause(false, WHEN_THROTTLED, &answered(429, "0")), None);
    }

    #[test]
    fn only_a_safe_request_is_repeated_once_it_may_have_been_received() {
        let failed = |fate| Err(Error::Failed(fate, String::new()));
        for outcome in [failed(Fate::Broken), answered(502, ""), answered(503, "1")] {
            assert!(pause(true, 0, &outcome).is_some() && pause(false, 0, &outcome).is_none());
        }
        assert!(pause(false, 0, &failed(Fate::Unreachable)).is_some());
        assert!(pause(true, 0, &failed(Fate::Abandoned)).is_none());
    }
}
