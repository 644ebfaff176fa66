//! What a guest can do with `wasi:http` that the SDK never would.

use wardian_sdk::{Problem, Result};
use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{Fields, IncomingResponse, Method, OutgoingRequest, Scheme};

pub fn perform(act: &str, url: &str) -> Result {
    let outcome = match act {
        // Fails with no word of why, as a guest that knows only error codes has to.
        "plain" => response(url).map(drop),
        "stall" => stall(url),
        "hoard" => (0..100).map(|_| response(url)).collect::<Option<Vec<_>>>().map(drop),
        "open" => (0..100_000).map(|_| post(url)).collect::<Option<Vec<_>>>().map(drop),
        _ => None,
    };
    outcome.ok_or_else(|| Problem::error("Raw act failed", act))
}

fn post(url: &str) -> Option<OutgoingRequest> {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Post).ok()?;
    request.set_scheme(Some(&Scheme::Http)).ok()?;
    request.set_authority(url.strip_prefix("http://")).ok()?;
    request.set_path_with_query(Some("/")).ok()?;
    Some(request)
}

fn response(url: &str) -> Option<IncomingResponse> {
    let pending = handle(post(url)?, None).ok()?;
    pending.subscribe().block();
    pending.get()?.ok()?.ok()
}

/// Writes a body that nothing reads.
fn stall(url: &str) -> Option<()> {
    let request = post(url)?;
    let body = request.body().ok()?;
    let stream = body.write().ok()?;
    loop {
        stream.blocking_write_and_flush(&[0; 4096]).ok()?;
    }
}
