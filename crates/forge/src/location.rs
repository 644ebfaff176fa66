//! Where a repository's API is, and the token for it.
//!
//! Nothing here comes from the repository's files: a pull request could edit those, and so send
//! the token elsewhere.

use std::str::FromStr;

use wardian_net::{Url, is_loopback};

use crate::Error;

const OWN_VARIABLE: &str = "WARDIAN_FORGE_TOKEN";
/// Every variable that a token is read from.
pub const TOKEN_VARIABLES: [&str; 4] = [OWN_VARIABLE, "GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN"];

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
}

/// What the user has said, which beats what the environment and the remote suggest.
#[derive(Default)]
pub struct Overrides {
    pub kind: Option<Kind>,
    pub api: Option<String>,
    pub repository: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub(crate) kind: Kind,
    pub(crate) api: Url,
    /// `OWNER/NAME`, with any subgroups between the two.
    pub(crate) repository: String,
}

/// It has no `Debug` or `Display`, so it is never printed by accident.
#[derive(Clone)]
pub struct Token(String);

impl Location {
    /// `remote` is a git remote's URL.
    pub fn of(remote: &str, overrides: &Overrides, variable: Environment) -> Result<Self, Error> {
        let unknown = |what: &str, option: &str| {
            Error::Settings(format!("the remote does not show {what}. Pass {option}"))
        };
        let remote = web_address(remote);
        let host = remote.as_ref().and_then(Url::host_str).unwrap_or_default();
        let kind = match (overrides.kind, host) {
            (Some(kind), _) => kind,
            (_, "github.com") => Kind::GitHub,
            (_, "gitlab.com") => Kind::GitLab,
            _ if variable("GITHUB_API_URL").is_some() => Kind::GitHub,
            _ if variable("CI_API_V4_URL").is_some() => Kind::GitLab,
            _ => return Err(unknown("which forge this is", "--forge github or --forge gitlab")),
        };
        let (api_variable, name_variable, path) = match kind {
            Kind::GitHub => ("GITHUB_API_URL", "GITHUB_REPOSITORY", "/api/v3"),
            Kind::GitLab => ("CI_API_V4_URL", "CI_PROJECT_PATH", "/api/v4"),
        };
        let api = match overrides.api.clone().or_else(|| variable(api_variable)) {
            Some(api) => api.parse().ok(),
            None if host == "github.com" || host.ends_with(".ghe.com") => {
                format!("https://api.{host}").parse().ok()
            }
            None => remote.as_ref().and_then(|remote| remote.join(path).ok()),
        };
        let api: Url = api.ok_or_else(|| unknown("where the API is", "a valid --api-url"))?;
        // The remote comes before the job's own repository, which may have checked out another.
        let repository = overrides.repository.clone().or_else(|| {
            let root = api.path().trim_end_matches('/').strip_suffix(path).unwrap_or_default();
            let name = remote.as_ref()?.path().strip_prefix(root)?.trim_matches('/');
            Some(name.strip_suffix(".git").unwrap_or(name).to_owned())
        });
        let is_part = |part: &str| {
            let is_plain = part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            is_plain && !["", ".", ".."].contains(&part)
        };
        let repository = (repository.or_else(|| variable(name_variable)))
            .filter(|name| name.contains('/') && name.split('/').all(is_part))
            .ok_or_else(|| unknown("the repository's name", "--repository OWNER/NAME"))?;
        Ok(Self { kind, api, repository })
    }

    pub fn token(&self, variable: Environment) -> Result<Token, Error> {
        let names: &[&str] = match self.kind {
            Kind::GitHub => &[OWN_VARIABLE, "GITHUB_TOKEN", "GH_TOKEN"],
            Kind::GitLab => &[OWN_VARIABLE, "GITLAB_TOKEN"],
        };
        let mut tokens = names.iter().filter_map(|name| Some(variable(name)?.trim().to_owned()));
        let missing = || Error::Settings(format!("there is no token. Set {}", names.join(" or ")));
        tokens.find(|token| !token.is_empty()).map(Token).ok_or_else(missing)
    }

    /// The origin at which git may present the token: the remote's, if that is this forge.
    pub fn git_origin(&self, remote: &str) -> Option<String> {
        let remote: Url = remote.parse().ok()?;
        let origin = remote.origin().ascii_serialization();
        let api = self.api.origin().ascii_serialization();
        let is_ours = origin == api || origin == api.replacen("://api.", "://", 1);
        (is_ours && (remote.scheme() == "https" || is_loopback(&remote))).then_some(origin)
    }
}

/// A remote as a web address, without its credentials. `None` for a local path.
fn web_address(remote: &str) -> Option<Url> {
    let url: Url = match remote.contains("://") {
        true => remote.parse().ok()?,
        false => {
            let (host, path) = remote.split_once(':').filter(|(host, _)| !host.contains('/'))?;
            format!("ssh://{host}/{path}").parse().ok()?
        }
    };
    let origin = match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        _ => format!("https://{}", url.host_str()?),
    };
    format!("{origin}{}", url.path()).parse().ok()
}

impl Token {
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn redact(&self, text: &str) -> String {
        text.replace(&self.0, "(token)")
    }
}

impl FromStr for Kind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "github" => Ok(Self::GitHub),
            "gitlab" => Ok(Self::GitLab),
            _ => Err("the forges are github and gitlab"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remote_shows_the_api_and_whether_git_may_use_the_token() {
        for (remote, kind, expected) in [
            ("git@github.com:a/b.git", None, "https://api.github.com/ a/b -"),
            ("https://github.com/a/b", None, "https://api.github.com/ a/b https://github.com"),
            ("ssh://git@gitlab.com:22/a/b/c.git", None, "https://gitlab.com/api/v4 a/b/c -"),
            (
                "https://ci:secret@git.test:8443/a/b.git/",
                Some(Kind::GitHub),
                "https://git.test:8443/api/v3 a/b https://git.test:8443",
            ),
            ("http://git.test/a/b", Some(Kind::GitLab), "http://git.test/api/v4 a/b -"),
            ("https://ci:secret@git.test/a/b", None, "--forge gitlab"),
            ("/srv/a/b.git", Some(Kind::GitLab), "--api-url"),
        ] {
            let found = Location::of(remote, &Overrides { kind, ..Default::default() }, &|_| None);
            let found = found.map_or_else(
                |error| error.to_string(),
                |it| {
                    let origin = it.git_origin(remote).unwrap_or("-".into());
                    format!("{} {} {origin}", it.api, it.repository)
                },
            );
            assert!(found.ends_with(expected) && !found.contains("secret"), "{remote}: {found}");
        }
    }
}
