//! A merge request, as version 4 of GitLab's API gives it.

use serde::Deserialize;

use crate::PullRequest;

#[derive(Deserialize)]
pub(crate) struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    source_branch: String,
    sha: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: u64,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        Self {
            number: request.iid,
            url: request.web_url,
            title: request.title,
            body: request.description.unwrap_or_default(),
            branch: request.source_branch,
            head: request.sha.unwrap_or_default(),
            is_merged: request.state == "merged",
            is_from_fork: request.source_project_id != Some(request.target_project_id),
        }
    }
}
