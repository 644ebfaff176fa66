//! The life of a pull request, on both forges.

use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use wardian_tests::forge::{Flavour, Forge, Pull};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::{Project, Registry, Run, files_under};

use super::{APP, NET, call, publish, repository, versions_in};

/// `APP` is at 1.0.0, and 1.1.0 is out.
fn behind(flavour: Flavour) -> (Registry, Project, Forge) {
    let registry = Registry::start();
    publish(&registry, APP, &["1.0.0"]);
    publish(&registry, NET, &["1.0.0"]);
    let main = call("app", APP, "1.0.0") + &call("net", NET, "~> 1.0");
    let project = repository(&registry, &[("envs/dev/main.tf", &main)]);
    let forge = Forge::hosting(&project, flavour);
    publish(&registry, APP, &["1.1.0"]);
    (registry, project, forge)
}

#[test]
fn a_missing_remote_branch_or_host_is_named() {
    let (registry, project, _forge) = behind(Flavour::GitHub);
    project.fails(["bump", APP]).says(format!("such as {}", registry.address(APP)));
    let propose = ["bump", "--pr", "--dry-run", "--remote=fork"];
    project.fails(propose).says(r#"no remote "fork""#);
    project.git(["init", "--bare", "../fork"]);
    project.git(["remote", "add", "fork", "../fork"]);
    project.fails(propose).says("no branch yet");
}

fn locked_on(forge: &Forge, branch: &str) -> String {
    versions_in(&forge.remote.git(["show", &format!("{branch}:envs/dev/wardian.lock")]))
}

fn life_of_a_request(flavour: Flavour) {
    let (registry, project, forge) = behind(flavour);
    project.write("envs/dev/main.tf", "unfinished {").write("staged", "").git(["add", "staged"]);
    let own_work = || {
        let mut files = files_under(&project.dir());
        files.retain(|path, _| !path.starts_with(".git") || path.ends_with("index"));
        (files, project.git(["branch", "--verbose"]))
    };
    let (work, branches) = (own_work(), forge.branches());
    forge.bump(&project, &["--dry-run"]).exits(0).says("Would open: Bump acme/app/any to 1.1.0");
    project.ok(["bump", "--pr", "--dry-run"]).says("| `1.0.0` | `1.1.0` | `envs/dev` |");
    assert_eq!((forge.writes(), forge.branches()), (0, branches));

    forge.bump(&project, &[]).exits(0).says("Opened: Bump acme/app/any to 1.1.0");
    let first = forge.open().remove(0);
    assert_eq!(locked_on(&forge, &first.branch), "1.1.0 1.0.0");
    assert!(own_work() == work);

    // Newer requests push it to a later page, and forks copy its branch and its body.
    for is_closed in [false, false, false, true] {
        forge.records().pulls.push(Pull { is_from_fork: true, is_closed, ..first.clone() });
    }
    project.git(["checkout", "envs"]);
    project.commit(&[]).git(["push", "origin", "HEAD:main"]);
    let branches = forge.branches();
    forge.bump(&project, &[]).exits(0).says("Up to date");
    assert_eq!((forge.writes(), forge.branches()), (1, branches));

    publish(&registry, APP, &["1.2.0"]);
    forge.bump(&project, &[]).exits(0).says("Updated");
    assert_eq!(forge.titles(), ["Bump acme/app/any to 1.2.0"]);
    assert_eq!(locked_on(&forge, &first.branch), "1.2.0 1.0.0");

    forge.records().pulls[0].is_closed = true;
    forge.bump(&project, &[]).exits(0).says("Declined before");
    assert!(forge.open().is_empty());
    publish(&registry, APP, &["1.3.0"]);
    forge.bump(&project, &[]).exits(0).says("Opened: Bump acme/app/any to 1.3.0");

    // A broken root supersedes nothing. A new group does, and that is no refusal.
    let push =
        |path, text| project.write(path, text).commit(&[]).git(["push", "origin", "HEAD:main"]);
    push("envs/dev/more.tf", "broken {");
    forge.bump(&project, &[]).exits(1).never_says("Closed");
    push("envs/dev/more.tf", "");
    push("wardian.toml", "[[bump.groups]]\nname = 'all'\npackages = ['*']");
    forge.bump(&project, &[]).exits(0).says("Closed as superseded: Bump acme/app/any to 1.3.0");
    assert_eq!(forge.titles(), ["Bump the all group"]);
    assert!(!forge.branches().contains(&first.branch));
    push("wardian.toml", "");
    forge.bump(&project, &[]).exits(0);
    assert_eq!(forge.titles(), ["Bump acme/app/any to 1.3.0"]);
}

#[test]
fn on_github_a_request_is_opened_updated_declined_and_superseded() {
    life_of_a_request(Flavour::GitHub);
}

#[test]
fn on_gitlab_a_request_is_opened_updated_declined_and_superseded() {
    life_of_a_request(Flavour::GitLab);
}

#[test]
fn a_persons_commits_are_never_overwritten() {
    let (registry, project, forge) = behind(Flavour::GitHub);
    forge.bump(&project, &[]).exits(0);
    let branch = forge.open().remove(0).branch;
    let (ours, tip) =
        (forge.remote.git(["rev-parse", &branch]), || forge.remote.git(["rev-parse", &branch]));
    publish(&registry, APP, &["1.2.0"]);
    for how in ["--amend", "--allow-empty"] {
        project.git(["checkout", "--detach", &ours]);
        project.write("fix", how).git(["add", "fix"]);
        project.git(["commit", how, "--reuse-message=HEAD"]);
        project.git(["push", "--force", "origin", &format!("HEAD:{branch}")]);
        forge.bump(&project, &[]).exits(0).says("has someone else's commits");
        assert_eq!(tip(), project.git(["rev-parse", "HEAD"]));
    }

    // The person's push lands after the branch was examined, just before ours.
    let (theirs, reference) = (tip(), format!("refs/heads/{branch}"));
    forge.remote.git(["update-ref", &reference, &ours]);
    let racing = format!(
        "#!/bin/sh\ngit -C \"$1\" update-ref {reference} {theirs}\nexec git receive-pack \"$1\"\n"
    );
    let script = project.write(".git/racing", racing).path(".git/racing");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    project.git(["config", "remote.origin.receivepack", script.to_str().unwrap()]);
    forge.bump(&project, &[]).exits(1).says("stale info");
    assert_eq!((tip(), forge.writes()), (theirs, 1));

    // Once merged, the commits are safe and the branch is free again.
    project.git(["config", "--unset", "remote.origin.receivepack"]);
    forge.merge(&branch);
    forge.bump(&project, &[]).exits(0).says("Opened: Bump acme/app/any to 1.2.0");
}

#[test]
fn rate_limits_are_waited_out_and_errors_are_explained() {
    for (flavour, status, prefix) in [(Flavour::GitHub, 403, "x-"), (Flavour::GitLab, 429, "")] {
        let (registry, project, forge) = behind(flavour);
        publish(&registry, NET, &["1.1.0"]);
        let trouble = |replies: &[Reply]| forge.records().troubles.extend(replies.iter().cloned());
        let used_up = |seconds: u64| {
            let reset = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds;
            let reply = Reply::new(status).header(&format!("{prefix}ratelimit-remaining"), "0");
            let reply = reply.header(&format!("{prefix}ratelimit-reset"), reset.to_string());
            if status == 429 { reply.header("retry-after", seconds.to_string()) } else { reply }
        };
        trouble(&[used_up(3600)]);
        forge.bump(&project, &[]).exits(1).says("rate limit is used up");
        let mut wrong = forge.command(&project, &[]);
        Run::of(wrong.env("WARDIAN_FORGE_TOKEN", "expired"))
            .exits(1)
            .says("Check that the token is current");
        project.fails(["bump", "--pr"]).says("--forge github");
        trouble(&[Reply::new(200).body("<html>")]);
        forge.bump(&project, &[]).exits(1).says("not what the API describes");

        // The first request cannot be made, in an answer that repeats the token. The second can.
        let none = Reply::new(200).body("[]");
        let refusal = format!(r#"{{"message": ["No for {}"]}}"#, Forge::TOKEN);
        trouble(&[used_up(1), Reply::new(502), none.clone(), none, Reply::new(422).body(refusal)]);
        forge.bump(&project, &[]).exits(1).says("No for (token)");
        assert_eq!(forge.titles(), ["Bump acme/net/any to 1.1.0"]);
        forge.bump(&project, &[]).exits(0).says("Opened: Bump acme/app/any to 1.1.0");
    }
}

#[test]
fn git_presents_the_token_to_the_forge_and_to_no_other_host() {
    let project = Project::with_main("");
    let forge = Forge::hosting(&project, Flavour::GitLab);
    let other = HttpServer::start(|_| Reply::new(404));
    let logins = |server: &HttpServer| {
        project.git(["remote", "set-url", "origin", &format!("{}/acme/infra.git", server.url())]);
        forge.bump(&project, &[]).exits(1).says("`git ls-remote` said");
        server.requests()[0].headers.iter().filter(|(name, _)| name == "authorization").count()
    };
    assert_eq!((logins(&forge.server), logins(&other)), (1, 0));
}
