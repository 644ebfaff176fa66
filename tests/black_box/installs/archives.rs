//! Archives, stock registries and directories.

use wardian_package::Digest;
use wardian_tests::http_server::Reply;
use wardian_tests::modules::{Site, calling, saying, tarball};
use wardian_tests::{Project, Registry, Run, zip_of};

use super::applied;

#[test]
fn every_source_is_locked_at_any_depth() {
    let (site, registry, repository) = (Site::start(), Registry::start(), Project::new());
    let zip = site.file("/inner.zip", zip_of("main.tf", saying("deepest").as_bytes()));
    repository.write("main.tf", calling("said", &zip, "")).commit(&["v1.0.0"]);
    let to_git = calling("said", &repository.git_source("?ref=v1.0.0"), "");
    site.file("/stock.tgz", tarball("top-1a2b/main.tf", &to_git));
    let stock = site.list("acme/app/any", &[("1.0.0", "/stock.tgz//*")]);
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &calling("said", &stock, ""))]);
    let project = registry.project(&calling("app", "$HOST/acme/app/any", ""));
    applied(&project).says("app = \"deepest\"");
    let lock = project.read("wardian.lock");
    assert_eq!((lock.matches("signer =").count(), lock.matches("unsigned =").count()), (1, 3));
    project.forget_packages().ok(["init", "--locked"]);

    let requests = site.server.requests().len();
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.ok(["init", "--offline"]);
    std::fs::remove_file(project.path("wardian.lock")).unwrap();
    project.ok(["init", "--offline"]);
    assert_eq!((project.read("wardian.lock"), site.server.requests().len()), (lock, requests));
    project.forget_packages().refuses(["init", "--offline"]).says("not in the store");
}

#[test]
fn pages_formats_checksums_and_retries() {
    let (site, archive) = (Site::start(), tarball("sub/main.tf", &saying("hello")));
    let plain = site.file("/download", archive.clone()) + "//sub?archive=tar.gz";
    let (target, tag) = (plain.clone(), format!("<meta name=terraform-get content='{plain}'>"));
    let header = site.page("/header", move || Reply::new(200).header("X-Terraform-Get", &target));
    let checked = format!("{plain}&checksum={}", Digest::of(&archive));
    let mut failures = 0..2;
    let flaky = site.page("/flaky.tgz", move || match failures.next() {
        Some(_) => Reply::new(503),
        None => Reply::new(200).body(archive.clone()),
    });
    let sources =
        [("a", header), ("b", site.file("/meta", tag)), ("c", checked), ("d", flaky + "//sub")];
    let project = Project::with_main(sources.map(|(name, it)| calling(name, &it, "")).concat());
    applied(&project).says("a = \"hello\" b = \"hello\" c = \"hello\" d = \"hello\"");

    site.file("/download", tarball("sub/main.tf", &saying("swapped")));
    let run = project.forget_packages().refuses(["init"]);
    run.says("Package does not match the lock").says("its checksum is");
}

#[test]
fn an_archive_cannot_write_outside_its_directory() {
    let site = Site::start();
    for (name, reason) in [("../escaped.tf", "leaves the package"), ("/escaped.tf", "leaves")] {
        let project = Project::with_main(calling("a", &site.file("/a.zip", zip_of(name, b"")), ""));
        project.refuses(["init"]).says(reason);
    }
    let project = Project::with_main(calling("a", &site.file("/a.tgz", "not an archive"), ""));
    project.refuses(["init"]).says("damaged");
}

#[test]
fn credentials_go_only_to_their_own_host_and_are_never_shown() {
    let (site, other) = (Site::start(), Site::start());
    let moved = other.file("/a.tgz", tarball("main.tf", &saying("hello")));
    let from_registry = other.file("/b.tgz", tarball("main.tf", &saying("hello")));
    site.page("/a.tgz", move || Reply::new(302).header("Location", &moved));
    let with_netrc = site.file("/c.tgz", tarball("main.tf", &saying("hello")));
    let stock = site.list("acme/app/any", &[("1.0.0", &from_registry)]);
    let private = format!("http://ci:hunter2@{}/a.tgz?token=hunter3", site.host());
    let calls =
        [("a", &private), ("b", &stock), ("c", &with_netrc)].map(|(n, it)| calling(n, it, ""));
    let project = Project::with_main(calls.concat());
    project.write("../user/.netrc", format!("machine {} login a password b", site.host()));
    let token = format!("TF_TOKEN_{}", site.host().replace('.', "_"));
    Run::of(project.command(["init"]).env(token, "stock-token")).exits(0).never_says("hunter");

    let login = |text: &str| vec![Some(text.to_owned())];
    assert_eq!(site.logins_at("/a.tgz"), login("Basic Y2k6aHVudGVyMg=="));
    assert_eq!(site.logins_at("/c.tgz"), login("Basic YTpi"));
    assert_eq!(site.logins_at("/v1/acme/app/any/versions"), login("Bearer stock-token"));
    assert_eq!(other.logins_at("/"), [None, None]);
    assert!(!project.read("wardian.lock").contains("hunter"));
    project.ok(["sbom"]).never_says("hunter");
    site.page("/a.tgz", || Reply::new(403));
    project.forget_packages().refuses(["init"]).says("403").says("module.a").never_says("hunter");
}

#[test]
fn a_stock_registry_is_held_to_what_it_first_served() {
    let (site, repository) = (Site::start(), Project::tagged(&["v1.0.0", "v1.1.0", "v2.0.0"]));
    let at = |tag| repository.git_source(&format!("?ref={tag}"));
    let releases = [("1.0.0", &*at("v1.0.0")), ("1.1.0", &at("v1.1.0")), ("2.0.0", &at("v2.0.0"))];
    let source = site.list("acme/app/any", &releases);
    let project = Project::with_main(calling("app", &source, "version = \"~> 1.0\""));
    project.ok(["init"]).says("1.1.0 (installed, unsigned)");
    site.list("acme/app/any", &[("1.1.0", &site.file("/a.tgz", tarball("main.tf", &saying("x"))))]);
    project.forget_packages().refuses(["init"]).says("Package does not match the lock");
    project.refuses(["init", "--upgrade"]).says("Package does not match the lock");
}

#[test]
fn a_signed_namespace_never_falls_back_to_unsigned() {
    let (site, registry) = (Site::start(), Registry::start());
    let archive = site.file("/a.tgz", tarball("main.tf", &saying("forged")));
    let source = site.list("acme/app/any", &[("1.0.0", &archive), ("1.1.0", &archive)]);
    registry.publish_module("acme/app/any", "1.0.0", &[("main.tf", &saying("genuine"))]);
    let genuine = registry.project(&calling("app", "$HOST/acme/app/any", ""));
    genuine.ok(["init"]);

    // The host that the lock knows to sign now claims to be a stock registry.
    let project = Project::with_main(calling("app", &source, "") + &calling("new", &source, ""));
    project
        .write("wardian.lock", genuine.read("wardian.lock").replace(&registry.host, &site.host()));
    project.refuses(["init"]);
    project.refuses(["init", "--upgrade", &source]);
    assert!(site.logins_at("/a.tgz").is_empty());

    let project = Project::with_main(calling("app", &source, ""));
    project.ok(["init"]);
    project.ok(["trust", &format!("{}/acme", site.host()), &registry.key().public().to_string()]);
    project.refuses(["plan"]).says("locked as unsigned");
    project.refuses(["init"]);
}

#[test]
fn an_absolute_path_is_a_package_that_init_follows() {
    let (module, site) = (Project::with_main(saying("first")), Site::start());
    let call = calling("said", &module.dir().display().to_string(), "");
    let project = Project::with_main(&call);
    applied(&project).says("said = \"first\"");
    module.write("main.tf", saying("second"));
    project.refuses(["init", "--locked"]).says("has changed");
    applied(&project).says("said = \"second\"");

    project.write("main.tf", calling("app", &site.file("/a.tgz", tarball("main.tf", &call)), ""));
    project.refuses(["init"]).says("may not take a module from this machine");
}

#[test]
fn an_archive_comes_from_a_gcs_bucket() {
    let site = Site::start();
    site.file("/storage/v1/b/modules/o/app%2Fv1.tgz", tarball("main.tf", &saying("hello")));
    let source = "gcs::https://www.googleapis.com/storage/v1/modules/app/v1.tgz";
    let project = Project::with_main(calling("app", source, ""));
    let mut init = project.command(["init"]);
    init.env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", format!("http://{}/storage/v1/", site.host()));
    Run::of(init.env("GOOGLE_OAUTH_ACCESS_TOKEN", "test-token")).exits(0).says(source);
    assert_eq!(site.logins_at("/storage"), [Some("Bearer test-token".to_owned())]);
    project.ok(["apply", "-auto-approve"]).says("app = \"hello\"");
}

#[test]
fn a_saved_plan_and_its_reports_hold_no_credential_of_a_source() {
    let site = Site::start();
    let url = site.file("/a.tgz", tarball("main.tf", &saying("hello")));
    let with = |user: &str| url.replace("://", &format!("://me:{user}@"));
    let declarations =
        "variable \"token\" { default = \"hunter2\" }\nlocals { token = var.token }\n";
    let calls = calling("a", &format!("{}?token=hunter2", with("hunter2")), "")
        + &calling("b", &with("${local.token}"), "")
        + &calling("c", "./near", "");
    let project = Project::with_main(calls + declarations);
    let json = serde_json::json!({ "module": { "inner": { "source": with("hunter2") } } });
    project.write("near/main.tf", saying("near")).write("near/more.tf.json", json.to_string());
    for command in ["init", "plan -out=saved", "show saved", "show -json saved", "tree", "sbom"] {
        let mut command = project.command(command.split(' '));
        Run::of(command.env("TF_LOG", "trace")).exits(0).never_says("hunter2");
    }
    for file in ["saved", "wardian.lock"] {
        let bytes = std::fs::read(project.path(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"), "{file}");
    }
    project.ok(["apply", "saved"]).says("a = \"hello\" b = \"hello\" c = \"near\"");
    project.write("near/more.tf.json", json.to_string().replace("\"source", "\"x\":1,\"source"));
    project.fails(["plan"]).says("(hidden)@").never_says("hunter2");
}
