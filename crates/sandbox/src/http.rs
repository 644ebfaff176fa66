//! `wasi:http` and the `network` interface.

use wasmtime::{Result, bail};

use crate::session::Session;
use crate::wit::network::{self, Failure, Options};

impl network::Host for Session {
    fn prepare(&mut self, _: Options) -> Result<()> {
        bail!("this version gives providers no network")
    }

    fn last_failure(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn endpoint(&mut self, _: String) -> Result<Result<String, Failure>> {
        bail!("this version gives providers no network")
    }
}
