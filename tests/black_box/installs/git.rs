use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use wardian_tests::modules::{calling, saying};
use wardian_tests::{Project, Run};

use super::applied;

#[test]
fn tags_branches_and_commits_are_pinned_to_commit_and_content() {
    let repository = Project::tagged(&["v1.0.0", "v1.1.0"]);
    repository.git(["tag", "--annotate", "--message=Release", "stable", "v1.0.0"]);
    let first = repository.git(["rev-parse", "v1.0.0"]);
    let refs =
        [("tag", "stable"), ("branch", "main&depth=1"), ("id", &first), ("short", &first[..8])];
    let calls =
        refs.map(|(name, at)| calling(name, &repository.git_source(&format!("?ref={at}")), ""));
    let project =
        Project::with_main(calls.concat() + &calling("head", &repository.git_source(""), ""));
    let run = applied(&project).says("tag = \"v1.0.0\"").says("id = \"v1.0.0\"");
    run.says("short = \"v1.0.0\"").says("branch = \"v1.1.0\"").says("head = \"v1.1.0\"");
    let lock = project.read("wardian.lock");
    assert_eq!((lock.matches(&first).count(), lock.matches("unsigned = true").count()), (3, 5));

    repository.write("main.tf", saying("later")).commit(&[]);
    project.forget_packages().ok(["init", "--locked"]);
    project.ok(["plan", "-detailed-exitcode"]);
    project.ok(["init", "--upgrade", "module.branch"]);
    applied(&project).says("branch = \"later\"").says("head = \"v1.1.0\"");
}

#[test]
fn a_version_chooses_among_tags() {
    let repository = Project::tagged(&["v1.0.0", "1.2.0", "v1.3.0-rc.1", "v2.0.0"]);
    repository.write("modules/vpc/main.tf", saying("own series")).commit(&["vpc/v1.0.1"]);
    let call = |name, rest| calling(name, &repository.git_source(rest), "version = \"~> 1.0\"");
    let project = Project::with_main(call("app", "") + &call("vpc", "//modules/vpc"));
    applied(&project).says("app = \"1.2.0\"").says("vpc = \"own series\"");
    repository.write("main.tf", saying("new")).commit(&["v1.4.0"]);
    project.ok(["init"]).never_says("1.4.0");
    project.ok(["init", "--upgrade", &repository.git_source("")]).says("1.2.0 -> 1.4.0");
    project.edit("main.tf", "~> 1.0", "~> 3.0").refuses(["init"]).says("The repository has 2.0.0");
}

#[test]
fn a_moved_tag_is_an_error_that_shows_both_commits() {
    for (rest, more) in [("?ref=v1.0.0", ""), ("", "version = \"1.0.0\"")] {
        let repository = Project::tagged(&["v1.0.0"]);
        let project = Project::with_main(calling("app", &repository.git_source(rest), more));
        project.ok(["init"]);
        let before = repository.git(["rev-parse", "HEAD"]);
        repository.commit(&[]).git(["tag", "--force", "v1.0.0"]);
        let after = repository.git(["rev-parse", "HEAD"]);
        project.refuses(["init"]).says("A tag has moved").says(&before).says(&after);
        project.refuses(["init", "--upgrade"]).says(&before).says(&after);
        project.forget_packages().refuses(["init", "--locked"]).says(&before).says(&after);
        project.ok(["init", "--upgrade", "module.app"]).says("Accepting a change");
        assert!(project.read("wardian.lock").contains(&after));
    }
}

#[test]
fn forge_and_ssh_spellings_use_the_users_own_git_setup() {
    let repository = Project::tagged(&["v1.0.0"]);
    let sources = [
        ("github.com/acme/app?ref=v1.0.0", "https://github.com/acme/app.git"),
        ("bitbucket.org/acme/app", "https://bitbucket.org/acme/app.git"),
        ("git@example.test:acme/app.git", "ssh://git@example.test/acme/app.git"),
        ("git::https://ci:hunter2@example.test/app", "https://ci:hunter2@example.test/app"),
    ];
    let calls =
        sources.iter().zip("abcd".chars()).map(|((it, _), n)| calling(&n.to_string(), it, ""));
    let project = Project::with_main(calls.collect::<String>());
    // Every URL leads to the local repository, and git may use no other protocol.
    let rewrites: String = sources.iter().map(|(_, url)| format!("insteadOf = {url}\n")).collect();
    let settings = format!("[url \"file://{}\"]\n{rewrites}", repository.dir().display());
    project.write("../user/.gitconfig", settings + "[http]\nproxy = http://127.0.0.1:1\n");
    let mut init = project.command(["init"]);
    Run::of(init.env("GIT_SSH_COMMAND", "false")).exits(0).never_says("hunter2");
    let lock = project.read("wardian.lock");
    assert!(lock.contains("git::https://github.com/acme/app.git") && !lock.contains("hunter2"));
    project.ok(["sbom"]).never_says("hunter2");
    project.ok(["tree"]).never_says("hunter2");
}

#[test]
fn a_real_repository_gives_the_same_files_whatever_the_git_settings() {
    let (library, repository) = (Project::tagged(&["v1.0.0"]), Project::tagged(&["v0.1.0"]));
    let url = library.dir().display().to_string();
    repository.git(["-c", "protocol.file.allow=always", "submodule", "add", &url, "library"]);
    repository.write("app/main.tf", calling("said", "../library", "")).write("odd:name", "");
    repository.write(".gitattributes", "*.tf text eol=crlf export-ignore\n").write("run.sh", "");
    fs::set_permissions(repository.path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../run.sh", repository.path("app/inside")).unwrap();
    symlink(library.path("main.tf"), repository.path("app/outside")).unwrap();
    repository.commit(&["v1.0.0"]);

    let project =
        Project::with_main(calling("app", &repository.git_source("//app?ref=v1.0.0"), ""));
    project.ok(["init"]).says("Files left out").says("app/outside").says("odd:name");
    project.write("../user/.gitconfig", "[core]\nautocrlf = true\nsymlinks = false\n");
    project.forget_packages().ok(["init", "--locked"]);
    applied(&project).says("app = \"v1.0.0\"");
    let installed = Path::new(".terraform/modules/app");
    let copy = fs::symlink_metadata(project.path(installed.join("app/inside"))).unwrap();
    assert!(copy.is_file() && copy.permissions().mode() & 0o100 != 0);
    assert!(!project.read(installed.join("main.tf")).contains('\r'));
    assert!(!project.has(installed.join("app/outside")) && !project.has(installed.join(".git")));
}

#[test]
fn a_source_cannot_inject_an_option_or_leave_its_directory() {
    let repository = Project::tagged(&["v1.0.0"]);
    repository.write("up/main.tf", calling("said", "../../other", "")).commit(&[]);
    let project = Project::new();
    for (source, reason) in [
        (repository.git_source("?ref=--upload-pack=touch%20ran"), "Its ref is not"),
        ("git::--upload-pack=touch ran".into(), "A git repository is"),
        ("git::ext::touch ran".into(), "A git repository is"),
        (repository.git_source("//../.."), "leaves the package"),
        (repository.git_source("//up"), "leaves its package"),
        (repository.git_source("?ref=missing"), "no tag or branch"),
    ] {
        project.write("main.tf", calling("app", &source, "")).refuses(["init"]).says(reason);
    }
}

#[test]
fn a_git_module_is_confined_and_can_be_granted() {
    let repository = Project::new();
    let command = "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"true\" }\n}\n";
    repository.write("main.tf", saying("ran") + command).commit(&["v1.0.0"]);
    let source = repository.git_source("?ref=v1.0.0");
    let project = Project::with_main(calling("app", &source, ""));
    project.ok(["init"]);
    project.fails(["apply", "-auto-approve"]).says("wardian grant").says(repository.git_source(""));
    project.ok(["grant", &source, "--exec"]);
    project.ok(["apply", "-auto-approve"]).says("app = \"ran\"");
    project
        .write(".terraform/modules/app/main.tf", "")
        .refuses(["plan"])
        .says("main.tf was changed");
}
