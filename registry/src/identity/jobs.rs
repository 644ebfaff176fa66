//! CI jobs: what GitHub Actions and GitLab say of them, and which of them a namespace trusts.

use std::fmt;

use anyhow::Context;
use clap::ValueEnum;
use openidconnect::IssuerUrl;
use wardian_package::api::{self, Role, TrustedIdentity};
use wardian_text::{fits, is_unprintable};

use super::issuer::{Claims, Issuer, issuer_url, refusal};
use crate::error::{Error, Result};

const LONGEST_FIELD: usize = 255;

#[derive(clap::Args)]
#[group(id = "jobs")]
pub(super) struct Args {
    /// An issuer whose CI jobs namespaces may trust, as github=URL or gitlab=URL; repeat it for more
    #[arg(long, value_name = "PLATFORM=URL", value_parser = allowed, value_delimiter = ',')]
    #[arg(env = "WARDIAN_REGISTRY_CI_ISSUER")]
    #[arg(
        default_value = "github=https://token.actions.githubusercontent.com,gitlab=https://gitlab.com"
    )]
    ci_issuer: Vec<(Platform, IssuerUrl)>,
    /// Accept no CI job's identity token
    #[arg(long, env = "WARDIAN_REGISTRY_NO_CI_ISSUERS")]
    no_ci_issuers: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Platform {
    Github,
    Gitlab,
}

fn allowed(text: &str) -> anyhow::Result<(Platform, IssuerUrl)> {
    let shape = "write github=URL or gitlab=URL";
    let (platform, url) = text.split_once('=').context(shape)?;
    let platform = Platform::from_str(platform, true).ok().context(shape)?;
    Ok((platform, issuer_url(url.trim_end_matches('/'))?))
}

impl Args {
    pub(super) fn open(&self, origin: Option<&str>) -> JobIssuers {
        let allowed = self.ci_issuer.iter().filter(|_| !self.no_ci_issuers);
        JobIssuers {
            allowed: allowed.map(|(platform, url)| (*platform, Issuer::new(url.clone()))).collect(),
            audience: origin.and_then(|it| it.split_once("://")).map(|it| api::audience(it.1)),
        }
    }
}

/// The issuers that the operator allows. No other is ever contacted.
pub struct JobIssuers {
    allowed: Vec<(Platform, Issuer)>,
    audience: Option<String>,
}

impl JobIssuers {
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().map(|(_, issuer)| issuer.url.as_str())
    }

    pub fn audience(&self) -> Result<&str> {
        let reason =
            "the registry needs --public-url before it can accept CI jobs; ask its operator";
        self.audience.as_deref().ok_or_else(|| Error::conflict(reason))
    }

    pub async fn verify(&self, token: &str) -> Result<Job> {
        let claimed = Claims::unverified(token)?;
        let claimed = claimed.required("iss")?;
        let issuer = self.allowed.iter().find(|(_, issuer)| issuer.url.as_str() == claimed);
        let (platform, issuer) =
            issuer.ok_or_else(|| refusal("is from an issuer that the registry does not allow"))?;
        Job::described(*platform, &issuer.verify(token, self.audience()?).await?)
    }

    /// Puts an identity in the form that is stored, unless it is unsafe or could match no job.
    pub fn checked(&self, mut identity: TrustedIdentity) -> Result<TrustedIdentity> {
        self.audience()?;
        let (named, url) = (Platform::from_str(&identity.issuer, true), &identity.issuer);
        let mut issuers = self.allowed.iter().filter(|(platform, issuer)| {
            named == Ok(*platform) || issuer.url.as_str() == url.trim_end_matches('/')
        });
        let (Some((_, issuer)), None) = (issuers.next(), issuers.next()) else {
            let urls = Vec::from_iter(self.urls()).join(", ");
            return Err(Error::invalid(format_args!(
                "name one of the issuers that the operator allows with --ci-issuer: [{urls}]"
            )));
        };
        identity.issuer = issuer.url.as_str().to_owned();
        identity.repository.make_ascii_lowercase();
        flaw(&identity).map_or(Ok(identity), |flaw| Err(Error::invalid(flaw)))
    }
}

fn flaw(identity: &TrustedIdentity) -> Option<&'static str> {
    let TrustedIdentity { repository, repository_id, git_ref, environment, role, .. } = identity;
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_line =
        |text: &String| (1..=LONGEST_FIELD).contains(&text.len()) && !text.contains(is_unprintable);
    let mut fields = [repository_id, git_ref, environment].into_iter().flatten();
    Some(if !is_line(repository) || !fields.all(is_line) {
        "each field is one line of 1 to 255 bytes"
    } else if !repository.contains('/') || !repository.split('/').all(is_name) {
        "write the repository as OWNER/NAME, with no host and no wildcard"
    } else if repository_id.as_ref().is_some_and(|id| !id.bytes().all(|b| b.is_ascii_digit())) {
        "a repository's id is a number"
    } else if git_ref.as_ref().is_some_and(|name| !name.starts_with("refs/")) {
        "write the ref in full, such as refs/heads/main or refs/tags/v*"
    } else if *role > Role::Publisher {
        "a job is a reader or a publisher"
    } else if *role == Role::Publisher && identity.pull_requests {
        "a pull request runs code that nobody has reviewed, so it may only read"
    } else if *role == Role::Publisher && git_ref.is_none() && environment.is_none() {
        "name the ref or the environment that may publish, or every branch could"
    } else {
        return None;
    })
}

/// What a verified identity token says.
pub struct Job {
    pub issuer: String,
    /// Names the identity token, which is good for one trade.
    pub jti: String,
    pub expires_at: i64,
    /// In lower case.
    pub repository: String,
    pub repository_id: String,
    /// The number under which the platform shows the job's log.
    pub run: String,
    git_ref: String,
    environment: Option<String>,
    is_pull_request: bool,
}

impl Job {
    fn described(platform: Platform, claims: &Claims) -> Result<Self> {
        let [repository, repository_id, git_ref, trigger, run] = match platform {
            Platform::Github => ["repository", "repository_id", "ref", "event_name", "run_id"],
            Platform::Gitlab => {
                ["project_path", "project_id", "ref_path", "pipeline_source", "job_id"]
            }
        }
        .map(|name| claims.required(name).map(str::to_owned));
        let (repository_id, git_ref, trigger) = (repository_id?, git_ref?, trigger?);
        // The ref alone does not tell: `pull_request_target` and `workflow_run` show the default
        // branch, and a merge request shows its source branch.
        let is_pull_request = trigger.contains("pull_request")
            || ["merge_request_event", "workflow_run"].contains(&trigger.as_str())
            || ["refs/pull/", "refs/merge-requests/"].iter().any(|it| git_ref.starts_with(it))
            || claims.text("job_project_id").is_some_and(|runs_in| runs_in != repository_id);
        Ok(Self {
            issuer: claims.required("iss")?.to_owned(),
            jti: claims.required("jti")?.to_owned(),
            expires_at: claims.time("exp").ok_or_else(|| refusal("lacks the claim exp"))?,
            repository: repository?.to_ascii_lowercase(),
            repository_id,
            run: run?,
            git_ref,
            environment: claims.text("environment").map(str::to_owned),
            is_pull_request,
        })
    }

    pub fn is(&self, trusted: &TrustedIdentity) -> bool {
        trusted.issuer == self.issuer
            && trusted.repository == self.repository
            && trusted.repository_id.as_ref().is_none_or(|id| *id == self.repository_id)
            && trusted.git_ref.as_ref().is_none_or(|pattern| fits(pattern, &self.git_ref))
            && (trusted.environment.is_none() || trusted.environment == self.environment)
            && (trusted.pull_requests || !self.is_pull_request)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { repository, repository_id, issuer, git_ref, .. } = self;
        write!(f, "{repository} (id {repository_id}) at {issuer}, on {git_ref}")?;
        if let Some(environment) = &self.environment {
            write!(f, ", in the environment {environment}")?;
        }
        f.write_str(if self.is_pull_request { ", for a pull request" } else { "" })
    }
}
