//! Looks at the certificates that a server shows, without sending it a request.

use std::sync::Arc;

use url::Url;
use wardian_grants::Act;

use crate::exchange::cause;
use crate::rules::Outgoing;
use crate::tls::Witness;
use crate::{Caller, Error, Trust, client};

/// The server's certificates as DER, its own first. The caller needs the right to reach `url`.
pub async fn certificates(caller: &Caller, url: &str, verify: bool) -> Result<Vec<Vec<u8>>, Error> {
    let request = http::Request::head(url).body(Default::default());
    let request = Outgoing::parse(request.map_err(|_| Error::unsent("The URL is not valid."))?)?;
    let act = Act::Request { method: "TLS", url: request.url.as_str(), status: None };
    caller.rights.recorded(caller.actor(), act, caller.may_reach(&request.url))?;
    caller.unless_stopped(shake_hands(caller, &request.url, verify)).await
}

async fn shake_hands(caller: &Caller, url: &Url, verify: bool) -> Result<Vec<Vec<u8>>, Error> {
    let origin = url.origin().ascii_serialization();
    let failed =
        |why: String| Error::unsent(format!("Cannot get the certificates of {origin}: {why}."));
    if url.scheme() != "https" {
        return Err(failed("it does not use TLS".into()));
    }
    let witness = Arc::new(Witness::default());
    let trust = Trust { insecure: !verify, ..Trust::default() };
    let tls = trust.config(Some(witness.clone())).map_err(failed)?;
    let proxy = client::proxy(url, None).map_err(failed)?;
    let client = client::build(tls, proxy.as_ref(), &caller.guard(url)).map_err(failed)?;
    // The witness breaks the handshake off, so this never succeeds.
    let error = client.head(&origin).send().await.err();
    witness.proven_chain().ok_or_else(|| {
        let first = error.as_ref().map(|error| error as &(dyn std::error::Error + 'static));
        let last = std::iter::successors(first, |&error| cause(error)).last();
        failed(last.map(ToString::to_string).unwrap_or_default())
    })
}
