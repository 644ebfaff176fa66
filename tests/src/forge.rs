//! A mock of the pull request APIs of GitHub and GitLab, written from their published
//! descriptions, beside a real bare repository.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::http_server::{HttpServer, Reply, Request};
use crate::{Project, Run};

/// Far fewer than a client asks for, so that any list has several pages.
const PAGE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    GitHub,
    GitLab,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    pub head: String,
    pub is_closed: bool,
    pub is_merged: bool,
    pub is_from_fork: bool,
}

#[derive(Default)]
pub struct Records {
    /// A request's number is its index plus one.
    pub pulls: Vec<Pull>,
    /// Given to the next calls, in place of their answers.
    pub troubles: VecDeque<Reply>,
}

pub struct Forge {
    flavour: Flavour,
    pub server: HttpServer,
    records: Arc<Mutex<Records>>,
    pub remote: Project,
}

impl Forge {
    pub const TOKEN: &str = "forge-token-0123456789";

    /// Commits the project, and pushes it to `main` of a new remote.
    pub fn hosting(project: &Project, flavour: Flavour) -> Self {
        let remote = Project::new();
        remote.git(["init", "--bare", "--initial-branch=main"]);
        project.commit(&[]).git(["remote", "add", "origin", remote.dir().to_str().unwrap()]);
        project.git(["push", "origin", "HEAD:refs/heads/main"]);
        let records = Arc::<Mutex<Records>>::default();
        let shared = records.clone();
        let server = HttpServer::start(move |it| flavour.answer(it, &mut shared.lock().unwrap()));
        Self { flavour, server, records, remote }
    }

    /// `wardian bump --pr`, with the variables of this forge's CI.
    pub fn command(&self, project: &Project, more: &[&str]) -> Command {
        let ([api, name, token], path) = match self.flavour {
            Flavour::GitHub => (["GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN"], "v3"),
            Flavour::GitLab => (["CI_API_V4_URL", "CI_PROJECT_PATH", "GITLAB_TOKEN"], "v4"),
        };
        let mut command = project.command(["bump", "--pr"].iter().chain(more));
        command.env(api, format!("{}/api/{path}", self.server.url())).env("CI", "true");
        command.env(name, "acme/infra").env(token, Self::TOKEN);
        command
    }

    #[track_caller]
    pub fn bump(&self, project: &Project, more: &[&str]) -> Run {
        Run::of(&mut self.command(project, more)).never_says(Self::TOKEN)
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn open(&self) -> Vec<Pull> {
        let is_open = |pull: &&Pull| !pull.is_closed && !pull.is_from_fork;
        self.records().pulls.iter().filter(is_open).cloned().collect()
    }

    pub fn titles(&self) -> Vec<String> {
        self.open().into_iter().map(|pull| pull.title).collect()
    }

    pub fn writes(&self) -> usize {
        self.server.requests().iter().filter(|request| request.method != "GET").count()
    }

    pub fn branches(&self) -> String {
        self.remote.git(["for-each-ref"])
    }

    /// Fast-forwards `main` to an open request, and keeps its branch.
    pub fn merge(&self, branch: &str) {
        let head = self.remote.git(["rev-parse", branch]);
        self.remote.git(["update-ref", "refs/heads/main", &head]);
        let mut records = self.records();
        let pull = records.pulls.iter_mut().rfind(|pull| pull.branch == branch).unwrap();
        (pull.head, pull.is_closed, pull.is_merged) = (head, true, true);
    }
}

impl Flavour {
    fn pick<T>(self, github: T, gitlab: T) -> T {
        if self == Self::GitHub { github } else { gitlab }
    }

    fn answer(self, request: &Request, records: &mut Records) -> Reply {
        let error = |status, message| reply(status, &json!({ "message": message }));
        if let Some(trouble) = records.troubles.pop_front() {
            return trouble;
        } else if request.header("authorization") != Some(&format!("Bearer {}", Forge::TOKEN)) {
            return error(401, self.pick("Bad credentials", "401 Unauthorized"));
        } else if request.header("user-agent").is_none() {
            return error(403, "A User-Agent header is required");
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let collection = self
            .pick("/api/v3/repos/acme/infra/pulls", "/api/v4/projects/acme%2Finfra/merge_requests");
        let fields: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let field = |github, gitlab| fields[self.pick(github, gitlab)].as_str().map(str::to_owned);
        let pulls = &mut records.pulls;
        let index = match (request.method.as_str(), path.strip_prefix(collection)) {
            ("GET", Some("")) => return self.list(pulls, query),
            ("POST", Some("")) => {
                let branch = field("head", "source_branch").unwrap();
                if pulls.iter().any(|it| it.branch == branch && !it.is_closed && !it.is_from_fork) {
                    return error(self.pick(422, 409), "A request already exists");
                }
                let base = field("base", "target_branch").unwrap();
                pulls.push(Pull { branch, base, ..Pull::default() });
                pulls.len() - 1
            }
            (method, Some(number)) if method == self.pick("PATCH", "PUT") => {
                number[1..].parse::<usize>().unwrap() - 1
            }
            _ => return error(404, "Not Found"),
        };
        let pull = &mut pulls[index];
        if let Some(title) = field("title", "title") {
            pull.title = title;
        }
        if let Some(body) = field("body", "description") {
            if body.chars().count() > self.pick(65_536, 1_048_576) {
                return error(self.pick(422, 400), "The body is too long");
            }
            pull.body = body.trim_end().to_owned();
        }
        if let Some(state) = field("state", "state_event") {
            pull.is_closed = state == self.pick("closed", "close");
        }
        reply(if request.method == "POST" { 201 } else { 200 }, &self.show(index, pull))
    }

    fn list(self, pulls: &[Pull], query: &str) -> Reply {
        let query = query.replace("%2F", "/").replace("%3A", ":");
        let given = |name| query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let is_wanted = |(_, pull): &(usize, &Pull)| {
            let owner = if pull.is_from_fork { "stranger:" } else { "acme:" };
            let head = [self.pick(owner, ""), &pull.branch].concat();
            let state = if pull.is_closed { "closed" } else { self.pick("open", "opened") };
            ["all", state].contains(&given("state").unwrap_or(self.pick("open", "all")))
                && given(self.pick("head", "source_branch")).is_none_or(|it| it == head)
                && given(self.pick("base", "target_branch")).is_none_or(|it| it == pull.base)
        };
        let newest_first = pulls.iter().enumerate().rev().filter(is_wanted);
        let all: Vec<Value> = newest_first.map(|(index, pull)| self.show(index, pull)).collect();
        let page: usize = given("page").map_or(1, |page| page.parse().unwrap());
        let reply = reply(200, &json!(all.chunks(PAGE).nth(page - 1).unwrap_or_default()));
        match page * PAGE < all.len() {
            true => reply.header("link", format!("<?page={}>; rel=\"next\"", page + 1)),
            false => reply,
        }
    }

    fn show(self, index: usize, pull: &Pull) -> Value {
        let Pull { title, body, branch, base, head, is_closed, is_merged, is_from_fork } = pull;
        let (number, source) = (index + 1, if *is_from_fork { 2 } else { 1 });
        let url = format!("https://forge.test/acme/infra/{number}");
        let body = Some(body).filter(|body| !body.is_empty());
        let state = if *is_closed { "closed" } else { self.pick("open", "opened") };
        self.pick(
            json!({
                "id": 9000 + number, "number": number, "html_url": url, "title": title,
                "body": body, "state": state,
                "merged_at": is_merged.then_some("2026-01-01T00:00:00Z"),
                "head": { "ref": branch, "sha": head, "repo": { "id": source } },
                "base": { "ref": base, "sha": "", "repo": { "id": 1 } },
            }),
            json!({
                "id": 9000 + number, "iid": number, "web_url": url, "title": title,
                "description": body, "state": if *is_merged { "merged" } else { state },
                "source_branch": branch, "target_branch": base, "sha": head,
                "source_project_id": source, "target_project_id": 1,
            }),
        )
    }
}

fn reply(status: u16, body: &Value) -> Reply {
    Reply::new(status).header("content-type", "application/json").body(body.to_string())
}
