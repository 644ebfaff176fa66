//! Wardian's own HTTP requests, to registries, buckets, forges and webhooks. Providers' requests
//! leave through the egress gate instead. Everything here blocks.
//!
//! ```text
//! let request = Http::shared().request(Method::GET, &url)?.bearer_auth(token);
//! let body = read(send(request, Repeat::Freely)?, LIMIT)?;
//! ```

pub mod address;
mod client;
mod error;
mod retry;
mod sigv4;

use std::io::Read;

pub use client::{Http, choose_crypto, is_loopback, may_redirect};
pub use error::{Error, origin, root_cause};
pub use reqwest::blocking::{Body, ClientBuilder, RequestBuilder, Response};
pub use reqwest::{Method, StatusCode, header};
pub use retry::{Patience, Repeat, backoff, send, send_with};
pub use sigv4::SigV4;
pub use url::Url;

/// The whole body, unless it is longer than `limit` bytes.
pub fn read(response: Response, limit: u64) -> Result<Vec<u8>, Error> {
    let origin = error::origin(response.url());
    let mut body = Vec::new();
    if let Err(error) = response.take(limit.saturating_add(1)).read_to_end(&mut body) {
        return Err(Error::Broken { origin, cause: error::root_cause(&error) });
    }
    if body.len() as u64 > limit { Err(Error::TooLarge { origin, limit }) } else { Ok(body) }
}
