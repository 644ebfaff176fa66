//! One exchange over `wasi:http`.

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::io::streams::{OutputStream, StreamError};

use super::{Error, ErrorKind, Request, Response, Tls, url};
use crate::bindings::wardian::provider::network;

const READ_BYTES: u64 = 1 << 20;

pub fn exchange(request: &Request) -> Result<Response, Error> {
    let outgoing = head(request).map_err(|message| Error { kind: ErrorKind::NotSent, message })?;
    let body = outgoing.body().map_err(|()| broken())?;
    network::prepare(&options(request));
    let pending = outgoing_handler::handle(outgoing, None).map_err(failed)?;
    // If the body cannot be written, the response says why.
    if body.write().is_ok_and(|stream| write(&stream, &request.body).is_ok()) {
        drop(OutgoingBody::finish(body, None));
    } else {
        drop(body);
    }
    pending.subscribe().block();
    let response = pending.get().and_then(Result::ok).ok_or_else(broken)?.map_err(failed)?;
    read(&response).ok_or_else(broken)
}

fn head(request: &Request) -> Result<OutgoingRequest, String> {
    let invalid_url = || "The URL must be valid, and start with http:// or https://.".to_owned();
    let (scheme, authority, target) = url::split(&request.url).ok_or_else(invalid_url)?;
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        _ => return Err(invalid_url()),
    };
    let headers = Fields::new();
    for (name, value) in &request.headers {
        (headers.append(name, value.as_bytes()))
            .map_err(|_| format!("The header {name:?} is not valid, or is the host's to set."))?;
    }
    let outgoing = OutgoingRequest::new(headers);
    (outgoing.set_method(&Method::Other(request.method.clone())))
        .map_err(|()| format!("{:?} is not an HTTP method.", request.method))?;
    (outgoing.set_scheme(Some(&scheme)))
        .and_then(|()| outgoing.set_authority(Some(authority)))
        .and_then(|()| outgoing.set_path_with_query(Some(&url::request_target(target))))
        .map_err(|()| invalid_url())?;
    Ok(outgoing)
}

fn options(request: &Request) -> network::Options {
    let Tls { ca_pem, insecure, client_cert_pem, client_key_pem } = request.tls.clone();
    let tls = network::Tls { ca_pem, insecure, client_cert_pem, client_key_pem };
    network::Options {
        tls: (request.tls != Tls::default()).then_some(tls),
        timeout_nanoseconds: request.timeout.map(|it| it.as_nanos().try_into().unwrap_or(u64::MAX)),
        retries: request.retries,
    }
}

fn write(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), StreamError> {
    while !bytes.is_empty() {
        match stream.check_write()?.min(bytes.len() as u64) as usize {
            0 => stream.subscribe().block(),
            room => {
                stream.write(&bytes[..room])?;
                bytes = &bytes[room..];
            }
        }
    }
    Ok(())
}

fn read(response: &IncomingResponse) -> Option<Response> {
    let entries = response.headers().entries().into_iter();
    let headers = entries.map(|(name, value)| (name, String::from_utf8_lossy(&value).into_owned()));
    let incoming = response.consume().ok()?;
    let (stream, mut body) = (incoming.stream().ok()?, Vec::new());
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => body.extend(chunk),
            Err(StreamError::Closed) => break,
            Err(StreamError::LastOperationFailed(_)) => return None,
        }
    }
    Some(Response { status: response.status(), headers: headers.collect(), body })
}

fn failed(code: ErrorCode) -> Error {
    let kind = match code {
        ErrorCode::HttpRequestDenied => ErrorKind::Refused,
        ErrorCode::ConfigurationError
        | ErrorCode::ConnectionRefused
        | ErrorCode::HttpRequestMethodInvalid
        | ErrorCode::HttpRequestUriInvalid
        | ErrorCode::TlsCertificateError => ErrorKind::NotSent,
        _ => ErrorKind::MaybeReceived,
    };
    Error { kind, message: network::last_failure().unwrap_or_else(|| "The request failed.".into()) }
}

fn broken() -> Error {
    Error { kind: ErrorKind::MaybeReceived, message: "The response could not be read.".into() }
}
