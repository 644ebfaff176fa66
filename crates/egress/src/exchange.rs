//! One attempt: a request sent, and its whole response read.

use std::error::Error as StdError;
use std::io::{self, Read};
use std::iter::successors;

use flate2::read::MultiGzDecoder;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, RANGE};
use http::{HeaderMap, HeaderValue, Method};
use reqwest::Client;
use rustls::AlertDescription::{
    BadCertificate, CertificateExpired, CertificateRequired, UnknownCA,
};
use wardian_grants::Refusal;

use crate::client::CONNECT_TIMEOUT;
use crate::rules::Outgoing;
use crate::{Caller, Error, Fate, Response};

/// Asks for what [`unpack`] can read.
pub fn ask_for_gzip(request: &mut Outgoing) {
    let is_whole = request.method != Method::HEAD && !request.headers.contains_key(RANGE);
    match is_whole {
        true => request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
        false => request.headers.remove(ACCEPT_ENCODING),
    };
}

/// `headers` stand in for the request's own.
pub async fn run(
    caller: &Caller,
    client: &Client,
    request: &Outgoing,
    headers: HeaderMap,
) -> Result<Response, Error> {
    let mut prepared = reqwest::Request::new(request.method.clone(), request.url.clone());
    *prepared.headers_mut() = headers;
    *prepared.body_mut() = (!request.body.is_empty()).then(|| request.body.clone().into());
    let failed = |error| explain(request, &error);
    let mut incoming = client.execute(prepared).await.map_err(failed)?;

    let mut body = Vec::new();
    while let Some(chunk) = incoming.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > caller.limits.answer {
            return Err(too_large(caller, request));
        }
        body.extend_from_slice(&chunk);
    }
    let mut response = Response::new(body.into());
    *response.status_mut() = incoming.status();
    *response.headers_mut() = std::mem::take(incoming.headers_mut());
    Ok(response)
}

/// Undoes gzip, and says whether the body is then plain.
pub fn unpack(caller: &Caller, request: &Outgoing, response: &mut Response) -> Result<bool, Error> {
    let codings = response.headers().get_all(CONTENT_ENCODING).iter();
    let codings: Vec<_> = codings.map(|it| it.as_bytes().to_ascii_lowercase()).collect();
    match &*codings.join(&b',') {
        _ if response.body().is_empty() => return Ok(true),
        b"" | b"identity" => return Ok(true),
        b"gzip" | b"x-gzip" => {}
        _ => return Ok(false),
    }
    let (limit, mut plain) = (caller.limits.answer, Vec::new());
    match MultiGzDecoder::new(&response.body()[..]).take(limit as u64 + 1).read_to_end(&mut plain) {
        Ok(length) if length > limit => return Err(too_large(caller, request)),
        Ok(_) => *response.body_mut() = plain.into(),
        Err(error) => {
            let what = request.describe();
            return Err(Error::abandoned(format!("The response to {what} is not gzip: {error}.")));
        }
    }
    response.headers_mut().remove(CONTENT_ENCODING);
    response.headers_mut().remove(CONTENT_LENGTH);
    Ok(true)
}

fn too_large(caller: &Caller, request: &Outgoing) -> Error {
    let limit = format!("size limit of {} MB", caller.limits.answer >> 20);
    let what = format!("The response to {}", request.describe());
    Error::abandoned(caller.past_limit(&what, &limit, "answer_mb"))
}

fn explain(request: &Outgoing, error: &reqwest::Error) -> Error {
    let causes = || successors(Some(error as &(dyn StdError + 'static)), |it| cause(*it));
    if let Some(refusal) = causes().find_map(|it| it.downcast_ref::<Refusal>()) {
        return refusal.clone().into();
    }
    let fate = match causes().find_map(|it| it.downcast_ref()) {
        // In TLS 1.3 a server turns a client down after the client has begun to send.
        Some(rustls::Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | UnknownCA,
        )) => Fate::Unsendable,
        Some(_) if error.is_connect() => Fate::Unsendable,
        _ if error.is_builder() => Fate::Unsendable,
        _ if error.is_connect() => Fate::Unreachable,
        _ => Fate::Broken,
    };
    // The outermost error would quote the query.
    let reason = match causes().skip(1).last() {
        _ if error.is_connect() && error.is_timeout() => {
            format!("there was no connection within {CONNECT_TIMEOUT:?}")
        }
        cause => cause.map_or_else(|| "it failed".into(), ToString::to_string),
    };
    let what = request.describe();
    let message = match fate.may_have_been_received() {
        true => format!("{what} got no whole answer, and may have been received: {reason}."),
        false => format!("{what} could not be sent: {reason}."),
    };
    Error::Failed(fate, message)
}

/// The `source` of an I/O error skips the error that it wraps.
pub(crate) fn cause<'a>(
    error: &'a (dyn StdError + 'static),
) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
