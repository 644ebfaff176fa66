//! Credentials and signed requests for AWS, Google Cloud and Azure, from the settings and variables
//! that stock clients read. Everything blocks, and nothing is fetched until the first request.
//!
//! ```text
//! let settings = Settings::new(&[aws::SETTINGS], &given)?;
//! let reply = aws::Session::new(&settings)?.call(aws::KMS, "TrentService.Decrypt", &input)?;
//! ```

pub mod aws;
pub mod azure;
mod error;
mod exchange;
pub mod google;
mod platform;
mod settings;

pub use error::Error;
pub use exchange::{Answer, Request, Transport, escape, escape_path};
pub use settings::{Given, Kind, Setting, Settings};
