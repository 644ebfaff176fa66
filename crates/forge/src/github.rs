//! A pull request, as GitHub's REST API gives it.

use serde::Deserialize;

use crate::PullRequest;

#[derive(Deserialize)]
pub(crate) struct Pull {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    merged_at: Option<String>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    r#ref: String,
    sha: String,
    /// Null once a fork has been deleted.
    repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    id: u64,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        Self {
            number: pull.number,
            url: pull.html_url,
            title: pull.title,
            body: pull.body.unwrap_or_default(),
            is_from_fork: pull.head.repo != pull.base.repo,
            branch: pull.head.r#ref,
            head: pull.head.sha,
            is_merged: pull.merged_at.is_some(),
        }
    }
}
