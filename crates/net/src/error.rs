//! Why a request got no answer.

use std::iter;

use url::Url;

/// Each names only the origin, since the rest of a URL can hold a password or a signature.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{origin} is neither HTTPS nor on this machine; use an https:// address")]
    Insecure { origin: String },
    #[error("cannot make a request to {origin}: {cause}")]
    Unsendable { origin: String, cause: String },
    #[error("cannot reach {origin}: {cause}")]
    Unreachable { origin: String, cause: String },
    /// The server may have acted on the request.
    #[error("the exchange with {origin} broke off: {cause}")]
    Broken { origin: String, cause: String },
    #[error("{origin} sent more than the limit of {limit} bytes")]
    TooLarge { origin: String, limit: u64 },
    #[error("{origin} redirects too often, or to an invalid address")]
    BadRedirect { origin: String },
}

impl Error {
    pub fn of(url: Option<&Url>, error: reqwest::Error) -> Self {
        let origin = url.map_or_else(|| "the server".into(), origin);
        let error = error.without_url();
        let cause = if error.is_timeout() { "it timed out".into() } else { root_cause(&error) };
        if error.is_builder() {
            Self::Unsendable { origin, cause }
        } else if error.is_connect() {
            Self::Unreachable { origin, cause }
        } else {
            Self::Broken { origin, cause }
        }
    }
}

/// The part of a URL that is safe to show.
pub fn origin(url: &Url) -> String {
    match url.origin() {
        origin if origin.is_tuple() => origin.ascii_serialization(),
        _ => format!("a {}: address", url.scheme()),
    }
}

/// An HTTP error says little until its innermost cause.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
