//! Pull requests on GitHub and merge requests on GitLab, hosted or self-hosted.
//!
//! [`Location`] works out where a repository's API is. [`Forge`] speaks to it, and hides the few
//! ways in which the two differ.

mod api;
mod github;
mod gitlab;
mod location;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use wardian_net::{Method, StatusCode};

use api::Api;
pub use location::{Kind, Location, Overrides, TOKEN_VARIABLES, Token};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error(transparent)]
    Network(#[from] wardian_net::Error),
    #[error("{request} was answered with {status}: {message}{advice}")]
    Refused { request: String, status: StatusCode, message: String, advice: &'static str },
    #[error("the API's rate limit is used up for the next {seconds} seconds. Run this again then")]
    RateLimited { seconds: u64 },
    #[error("the answer to {request} is not what the API describes: {reason}")]
    Malformed { request: String, reason: String },
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub branch: String,
    /// The last commit of the branch that it has seen.
    pub head: String,
    pub is_merged: bool,
    is_from_fork: bool,
}

pub struct Text {
    pub title: String,
    pub body: String,
}

/// The pull requests of one repository. Those from forks are never listed, since anyone can give
/// a fork's branch any name.
pub struct Forge {
    location: Location,
    api: Api,
}

impl Forge {
    pub fn new(location: Location, token: Token) -> Self {
        let Location { kind, api, repository } = &location;
        let path = match kind {
            Kind::GitHub => format!("repos/{repository}/pulls"),
            Kind::GitLab => {
                let id = utf8_percent_encode(repository, NON_ALPHANUMERIC);
                format!("projects/{id}/merge_requests")
            }
        };
        let mut url = api.clone();
        url.set_path(&format!("{}/{path}", api.path().trim_end_matches('/')));
        Self { api: Api::new(url, *kind, token), location }
    }

    /// The open requests to merge into `base`.
    pub fn open(&self, base: &str) -> Result<Vec<PullRequest>, Error> {
        match self.location.kind {
            Kind::GitHub => self.list(&[("state", "open"), ("base", base)]),
            Kind::GitLab => self.list(&[("state", "opened"), ("target_branch", base)]),
        }
    }

    /// Every request that a branch has had, open or not.
    pub fn history(&self, branch: &str) -> Result<Vec<PullRequest>, Error> {
        let owner = self.location.repository.split('/').next().unwrap_or_default();
        match self.location.kind {
            Kind::GitHub => self.list(&[("state", "all"), ("head", &format!("{owner}:{branch}"))]),
            Kind::GitLab => self.list(&[("state", "all"), ("source_branch", branch)]),
        }
    }

    pub fn create(&self, branch: &str, base: &str, text: &Text) -> Result<PullRequest, Error> {
        let Text { title, body } = text;
        Ok(match self.location.kind {
            Kind::GitHub => {
                let fields = json!({ "head": branch, "base": base, "title": title, "body": body });
                self.api.write::<github::Pull>(Method::POST, None, &fields)?.into()
            }
            Kind::GitLab => {
                let fields = json!({
                    "source_branch": branch, "target_branch": base, "title": title,
                    "description": body, "remove_source_branch": true,
                });
                self.api.write::<gitlab::MergeRequest>(Method::POST, None, &fields)?.into()
            }
        })
    }

    pub fn update(&self, request: &PullRequest, Text { title, body }: &Text) -> Result<(), Error> {
        match self.location.kind {
            Kind::GitHub => self.edit(request, &json!({ "title": title, "body": body })),
            Kind::GitLab => self.edit(request, &json!({ "title": title, "description": body })),
        }
    }

    /// Closes a request and replaces its body, in one step.
    pub fn close(&self, request: &PullRequest, body: &str) -> Result<(), Error> {
        let fields = match self.location.kind {
            Kind::GitHub => json!({ "state": "closed", "body": body }),
            Kind::GitLab => json!({ "state_event": "close", "description": body }),
        };
        self.edit(request, &fields)
    }

    fn edit(&self, request: &PullRequest, fields: &Value) -> Result<(), Error> {
        let method = if self.location.kind == Kind::GitHub { Method::PATCH } else { Method::PUT };
        self.api.write::<Value>(method, Some(request.number), fields).map(drop)
    }

    fn list(&self, query: &[(&str, &str)]) -> Result<Vec<PullRequest>, Error> {
        let mut requests = match self.location.kind {
            Kind::GitHub => self.api.list::<github::Pull>(query)?,
            Kind::GitLab => self.api.list::<gitlab::MergeRequest>(query)?,
        };
        requests.retain(|request| !request.is_from_fork);
        Ok(requests)
    }
}

impl PullRequest {
    /// Forges trim a body, and their editors change its line ends.
    pub fn reads(&self, text: &Text) -> bool {
        self.title == text.title && self.body.trim().lines().eq(text.body.trim().lines())
    }
}
