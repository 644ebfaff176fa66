use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use wardian_package::api::Problem;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a request failed.
#[derive(Debug)]
pub enum Error {
    /// The request is at fault, and its sender is told why.
    Refused(StatusCode, String),
    /// The registry is at fault. The cause goes to the log, and not to the client.
    Internal(anyhow::Error),
}

impl Error {
    pub fn refused(status: StatusCode, reason: impl Display) -> Self {
        Self::Refused(status, reason.to_string())
    }

    pub fn invalid(reason: impl Display) -> Self {
        Self::refused(StatusCode::BAD_REQUEST, reason)
    }

    pub fn forbidden(reason: impl Display) -> Self {
        Self::refused(StatusCode::FORBIDDEN, reason)
    }

    pub fn conflict(reason: impl Display) -> Self {
        Self::refused(StatusCode::CONFLICT, reason)
    }

    pub fn bad_token() -> Self {
        Self::refused(StatusCode::UNAUTHORIZED, "the token is unknown or revoked")
    }

    /// The one answer for a namespace that is absent and for one that is private.
    pub fn hidden_namespace(name: &str) -> Self {
        Self::not_found(format_args!("namespace {name}, or this token may not read it"))
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::refused(StatusCode::NOT_FOUND, format_args!("there is no {what}"))
    }
}

impl<E: Into<anyhow::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Internal(error.into())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, reason) = match self {
            Self::Refused(status, reason) => (status, reason),
            Self::Internal(error) => {
                tracing::error!("{error:#}");
                (StatusCode::INTERNAL_SERVER_ERROR, "the registry's log has the cause".to_owned())
            }
        };
        let problem = Problem { errors: vec![reason] };
        let mut response = (status, Json(&problem)).into_response();
        // For the web pages, which show it in their own way.
        response.extensions_mut().insert(problem);
        if status == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static("Bearer");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}
