//! The gate through which providers' HTTP requests leave.
//!
//! [`Gate::send`] checks a request against the [`Caller`]'s rights, adds the secret for its origin,
//! keeps to the rate limit, retries what is safe to retry, and takes secrets out of the response.
//! It knows nothing of WebAssembly, and starts nothing until the first request.
//!
//! A stock provider makes its own requests, so [`Tunnels`] holds it to hosts and ports.

mod caller;
mod client;
mod endpoint;
mod error;
mod exchange;
mod flight;
mod gate;
mod handshake;
mod kubeconfig;
mod oauth;
mod pace;
mod redact;
mod retry;
mod route;
mod rules;
mod secret;
mod tls;
mod tunnel;

use wardian_net::address;

pub use caller::{Caller, Commands, Holder};
pub use error::{Error, Fate};
pub use flight::Doubts;
pub use gate::{Gate, Options, Request, Response};
pub use handshake::certificates;
pub use kubeconfig::{Mentions, mentions as kubeconfig_mentions};
pub use tls::{Identity, Trust};
pub use tunnel::Tunnels;
