use wardian_net::StatusCode;

/// No text here holds a setting's value, which may be a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Net(#[from] wardian_net::Error),
    #[error("the setting {name:?} {problem}")]
    Setting { name: String, problem: String },
    #[error("cannot get {cloud} credentials: {cause}")]
    Credentials { cloud: &'static str, cause: String },
    /// `code` is the service's name for the error, and may be empty.
    #[error("the server answered {status}{}{}", after(" (", code, ")"), after(": ", message, ""))]
    Refused { status: StatusCode, code: String, message: String },
    #[error("the server's answer makes no sense: {0}")]
    Garbled(String),
}

impl Error {
    pub fn setting(name: &str, problem: impl ToString) -> Self {
        Self::Setting { name: name.into(), problem: problem.to_string() }
    }

    pub fn has_code(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(status.as_u16()) } else { None }
    }

    /// SDKs say what went wrong only in an error's sources.
    pub(crate) fn credentials(cloud: &'static str, error: &dyn std::error::Error) -> Self {
        let chain = std::iter::successors(Some(error), |error| (*error).source());
        Self::Credentials {
            cloud,
            cause: chain.map(ToString::to_string).collect::<Vec<_>>().join(": "),
        }
    }
}

fn after(opening: &str, text: &str, closing: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{opening}{text}{closing}") }
}
