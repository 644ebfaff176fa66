//! Installing stock providers. Their programs here are a few bytes of text, and never run.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use wardian_package::{Digest, NativeRelease, PlatformZip, SigningKey, Version};
use wardian_tests::http_server::{HttpServer, Reply};
use wardian_tests::modules::{calling, saying};
use wardian_tests::{Project, Registry, Run, files_under, platform, zip_of};

const STOCK_LOCK: &str = ".terraform.lock.hcl";
const OTHER: &str = "plan9_arm";

fn zip(version: &str, platform: &str) -> Vec<u8> {
    zip_of("terraform-provider-dns", format!("{version} for {platform}").as_bytes())
}

fn zip_name(version: &str, platform: &str) -> String {
    format!("terraform-provider-dns_{version}_{platform}.zip")
}

fn zh(version: &str, platform: &str) -> String {
    format!("zh:{}", Digest::of(zip(version, platform)).hex())
}

fn requiring(source: &str, version: &str) -> String {
    let name = source.rsplit('/').next().unwrap();
    let provider = format!("{name} = {{ source = {source:?}, version = {version:?} }}");
    format!("terraform {{\nrequired_providers {{\n{provider}\n}}\n}}\n")
}

/// A project whose user has this CLI configuration.
fn project(source: &str, version: &str, settings: &str) -> Project {
    let project = Project::with_main(requiring(source, version));
    project.write("../user/.tofurc", settings);
    project
}

/// With a filesystem mirror, and no other way to install.
fn mirrored(source: &str, version: &str) -> Project {
    project(source, version, "provider_installation { filesystem_mirror { path = \"../mirror\" } }")
}

fn pack(project: &Project, host: &str, version: &str) {
    for platform in [&platform(), OTHER] {
        let path = format!("../mirror/{host}/acme/dns/{}", zip_name(version, platform));
        project.write(path, zip(version, platform));
    }
}

fn stored_program(project: &Project) -> std::path::PathBuf {
    let mut paths = files_under(&project.home()).into_keys();
    project.home().join(paths.find(|path| path.ends_with("terraform-provider-dns")).unwrap())
}

/// A stock registry with a second server for its files. Both serve the same documents.
struct Stock {
    registry: HttpServer,
    files: HttpServer,
    documents: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Stock {
    fn start() -> Self {
        let documents = Arc::new(Mutex::new(HashMap::<String, Vec<u8>>::new()));
        let server = |is_flaky: bool| {
            let (documents, is_flaky) = (documents.clone(), AtomicBool::new(is_flaky));
            HttpServer::start(move |request| match documents.lock().unwrap().get(&request.target) {
                _ if is_flaky.swap(false, Ordering::Relaxed) => Reply::new(503),
                Some(body) => Reply::new(200).body(body.clone()),
                None => Reply::new(404),
            })
        };
        let stock = Self { registry: server(false), files: server(true), documents };
        stock.put("/.well-known/terraform.json", r#"{"providers.v1": "/p"}"#);
        stock
    }

    fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.documents.lock().unwrap().insert(path.into(), body.into());
    }

    fn host(&self) -> String {
        self.registry.address().to_string()
    }

    /// Lists this version alone, signed with the key of this number.
    fn release(&self, version: &str, key: u8) {
        let key =
            SigningKey::from_secret_text(&format!("{}{key:064}", SigningKey::PREFIX)).unwrap();
        let (package, number) = ("acme/dns".parse().unwrap(), Version::parse(version).unwrap());
        let zips = [&platform(), OTHER].map(|platform| {
            let (os, arch) = platform.split_once('_').unwrap();
            self.put(&format!("/{}", zip_name(version, platform)), zip(version, platform));
            let digest = Digest::of(zip(version, platform));
            PlatformZip { os: os.into(), arch: arch.into(), digest, size: 0 }
        });
        let release = NativeRelease::sign(&package, &number, vec!["5.0".into()], zips.into(), &key);
        let (release, files) = (release.unwrap(), self.files.url());
        let sums = release.checksums(&package, &number);
        self.put(&format!("/{version}.sig"), release.openpgp.detached(sums.as_bytes()));
        self.put(&format!("/{version}.sums"), sums);
        for zip in &release.zips {
            let (PlatformZip { os, arch, digest, .. }, name) =
                (zip, zip.file_name(&package, &number));
            let answer = json!({
                "os": os, "arch": arch, "filename": name, "shasum": digest.hex(),
                "download_url": format!("{files}/{name}"),
                "shasums_url": format!("{files}/{version}.sums"),
                "shasums_signature_url": format!("{files}/{version}.sig"),
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": release.openpgp.armored_key()}]},
            });
            self.put(&format!("/p/acme/dns/{version}/download/{os}/{arch}"), answer.to_string());
        }
        let too_old = json!({"version": "1.9.0", "protocols": ["4.0"]});
        let versions = json!({"versions": [{"version": version}, too_old], "warnings": null});
        self.put("/p/acme/dns/versions", versions.to_string());
    }

    fn project(&self) -> Project {
        let token = format!("credentials {:?} {{ token = \"secret\" }}", self.host());
        project(&format!("{}/acme/dns", self.host()), "~> 1.0", &token)
    }
}

#[test]
fn a_registry_gives_every_platform_and_only_it_gets_the_token() {
    let stock = Stock::start();
    stock.release("1.0.0", 1);
    let project = stock.project();
    project.refuses(["init", "--locked"]).says("is not locked");
    project.ok(["init"]).says("1.0.0 (installed; signed by openpgp:");
    let lock = project.read("wardian.lock");
    assert!(lock.contains(&zh("1.0.0", OTHER)) && lock.contains("\"h1:"), "{lock}");
    let tokens = |server: &HttpServer| {
        Vec::from_iter(server.requests().iter().map(|it| it.header("authorization").is_some()))
    };
    assert!(!tokens(&stock.registry).contains(&false) && !tokens(&stock.files).contains(&true));

    let asked = stock.registry.requests().len();
    project.ok(["init", "--locked"]).says("verified");
    project.ok(["init", "--offline"]).says("verified");
    assert_eq!(stock.registry.requests().len(), asked);
    fs::remove_dir_all(project.home()).unwrap();
    project.refuses(["validate"]).says("wardian init");
    project.refuses(["init", "--offline"]).says("without --offline");
    project.ok(["init", "--locked"]).says("installed");
}

#[test]
fn a_wrong_hash_or_signature_installs_nothing() {
    let stock = Stock::start();
    let own_zip = format!("/{}", zip_name("1.0.0", &platform()));
    for (path, body, reason) in [
        (&*own_zip, zip("6.6.6", "x"), "matches none of the hashes in its signed checksums"),
        ("/1.0.0.sums", b"other".to_vec(), "not signed by any of the keys"),
        ("/1.0.0.sig", b"junk".to_vec(), "signature is not binary OpenPGP"),
    ] {
        stock.release("1.0.0", 1);
        stock.put(path, body);
        let project = stock.project();
        project.refuses(["init"]).says(reason);
        assert!(files_under(&project.home()).values().all(Vec::is_empty));
    }
}

#[test]
fn a_new_key_needs_trust_and_a_mirror_cannot_stand_in_for_it() {
    let stock = Stock::start();
    stock.release("1.0.0", 1);
    let project = stock.project();
    project.ok(["init"]);
    stock.release("1.1.0", 1);
    project.ok(["init"]).says("1.0.0 (verified");
    project.ok(["init", "--upgrade"]).says("1.0.0 -> 1.1.0");

    let implied = format!("terraform.d/plugins/{}/acme/dns", stock.host());
    project.write(format!("{implied}/{}", zip_name("1.3.0", &platform())), zip("1.3.0", "x"));
    project.refuses(["init", "--upgrade"]).says("is not signed");
    fs::remove_dir_all(project.path(implied)).unwrap();

    stock.release("1.2.0", 2);
    let refusal = project.refuses(["init", "--upgrade"]).says("Untrusted signer").stderr;
    let command = refusal.split_once("wardian trust ").unwrap().1.split_whitespace().take(2);
    project.ok(["trust"].into_iter().chain(command));
    project.ok(["init", "--upgrade"]).says("1.1.0 -> 1.2.0");

    project.ok(["vendor"]);
    fs::remove_dir_all(project.home()).unwrap();
    project.ok(["init", "--locked", "--offline"]).says("installed");
}

#[test]
fn an_older_release_cannot_pass_for_a_newer_one() {
    let stock = Stock::start();
    stock.release("1.0.0", 1);
    stock.release("1.1.0", 1);
    let path = |version| format!("/p/acme/dns/{version}/download/{}", platform().replace('_', "/"));
    let old = stock.documents.lock().unwrap()[&path("1.0.0")].clone();
    stock.put(&path("1.1.0"), old);
    stock.project().refuses(["init"]).says("another version");
}

#[test]
fn a_ceiling_admits_only_what_its_signers_have_signed() {
    let project = mirrored("acme/dns", "1.0.0");
    pack(&project, "registry.opentofu.org", "1.0.0");
    project.ok(["init"]);
    let key = format!("openpgp:{}", "AB".repeat(20));
    project
        .write("../ceiling.toml", format!("[signers]\n\"registry.terraform.io/acme\" = [{key:?}]"));
    let init = || Run::of(project.command(["init"]).env("WARDIAN_CEILING", "../ceiling.toml"));
    init().exits(1).says("is not signed");
    project.edit("wardian.lock", "unsigned = true", &format!("signer = {key:?}"));
    fs::remove_dir_all(project.home()).unwrap();
    init().exits(1).says("is not signed");
}

#[test]
fn a_changed_byte_in_the_store_or_the_mirror_stops_the_run() {
    let project = mirrored("acme/dns", "~> 1.0");
    pack(&project, "registry.opentofu.org", "1.0.0");
    project.ok(["init"]).says("installed; unsigned");
    assert!(project.read("wardian.lock").contains(&zh("1.0.0", OTHER)));

    let program = stored_program(&project);
    let date = program.metadata().unwrap().modified().unwrap();
    fs::write(&program, format!("6.6.6 for {}", platform())).unwrap();
    fs::File::open(&program).unwrap().set_modified(date).unwrap();
    project.refuses(["plan"]).says("failed verification").says("None of it was run");
    project.ok(["init", "--locked"]).says("installed again");

    fs::write(program.with_file_name("extra"), "").unwrap();
    project.refuses(["plan"]).says("failed verification");
    let path =
        format!("../mirror/registry.opentofu.org/acme/dns/{}", zip_name("1.0.0", &platform()));
    project.write(path, zip("6.6.6", "x"));
    project.refuses(["init"]).says("matches none of the hashes in wardian.lock");
}

#[test]
fn a_lock_from_another_platform_installs_by_the_hash_of_the_zip() {
    let project = mirrored("acme/dns", "1.0.0");
    pack(&project, "registry.terraform.io", "1.0.0");
    project.ok(["init"]);
    let lock = project.read("wardian.lock");
    let own = lock.lines().find(|line| line.contains("h1:")).unwrap();
    project.edit("wardian.lock", own, "");
    fs::remove_dir_all(project.home()).unwrap();
    project.ok(["init", "--locked"]).says("installed");
    project.ok(["init", "--locked"]).says("verified");
    fs::write(stored_program(&project), "other").unwrap();
    project.refuses(["plan"]).says("failed verification");
}

#[test]
fn the_stock_lock_gives_the_registry_version_and_hashes_and_is_kept_in_step() {
    let project = mirrored("acme/dns", "~> 1.0");
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        pack(&project, "registry.terraform.io", version);
    }
    pack(&project, "registry.opentofu.org", "1.5.0");
    let entry = |version: &str, hash: &str| {
        let body = format!("version = \"{version}\"\nhashes = [\"{hash}\"]");
        format!("# Theirs\n\nprovider \"registry.terraform.io/acme/dns\" {{\n{body}\n}}\n")
    };
    project.write(STOCK_LOCK, entry("1.0.0", &zh("6.6.6", "x")));
    project.refuses(["init"]).says("matches none of the hashes in .terraform.lock.hcl");
    project.write(STOCK_LOCK, entry("1.0.0", &zh("1.0.0", &platform())));
    project.ok(["init"]).says("1.0.0 (installed");

    project.write(STOCK_LOCK, entry("1.1.0", &zh("1.1.0", &platform())));
    project.refuses(["init", "--locked"]).says(".terraform.lock.hcl has 1.1.0");
    project.ok(["init"]).says("1.0.0 -> 1.1.0");
    project.ok(["init", "--upgrade"]).says("1.1.0 -> 1.2.0").says("brought into step");
    let theirs = project.read(STOCK_LOCK);
    assert!(theirs.starts_with("# Theirs") && theirs.contains(&zh("1.2.0", OTHER)), "{theirs}");
    assert!(!theirs.contains(&zh("1.1.0", &platform())), "{theirs}");
    project.write("main.tf", "").ok(["init"]);
    assert_eq!(project.read(STOCK_LOCK), "# Theirs\n");
}

#[test]
fn a_setting_or_a_constraint_chooses_the_stock_build_of_a_built_in_provider() {
    let project = mirrored("hashicorp/null", ">= 2.0");
    let dir = "../mirror/registry.opentofu.org/hashicorp/null/2.1.0";
    project.write(format!("{dir}/{}/terraform-provider-null_v2.1.0", platform()), "program");
    project.ok(["init"]).says("built in");
    project.write("wardian.toml", "[providers.\"hashicorp/null\"]\nbuiltin = false\n");
    project.refuses(["plan"]).says("is not locked");
    project.ok(["init"]).says("2.1.0 (installed");
    project.write("wardian.toml", "").ok(["init"]).says("built in");
    project.edit("main.tf", ">= 2.0", "~> 2.0").ok(["init"]).says("2.1.0");
    project.edit("main.tf", "~> 2.0", "~> 1.0").refuses(["init"]).says("on offer are 2.1.0");
}

#[test]
fn a_mirror_made_from_the_lock_serves_over_the_network() {
    let maker = mirrored("acme/dns", "1.0.0");
    pack(&maker, "registry.opentofu.org", "1.0.0");
    maker.ok(["init"]);
    let platforms = ["--platform", OTHER, "--platform", &platform()];
    maker.ok(["providers", "lock", "--fs-mirror=../mirror"].iter().chain(&platforms));
    assert_eq!(maker.read("wardian.lock").matches("h1:").count(), 2);
    maker.ok(["providers", "mirror", "out"].iter().chain(&platforms));

    let stock = Stock::start();
    for (path, bytes) in files_under(&maker.path("out")) {
        stock.put(&format!("/m/{}", path.display()), bytes);
    }
    let mirror = format!("network_mirror {{ url = \"{}/m\" }}", stock.registry.url());
    let overrides = "dev_overrides { \"acme/dns\" = \"/build\" }";
    let settings = format!("provider_installation {{ {overrides} {mirror} }}");
    let user = project("acme/dns", "~> 1.0", &settings);
    user.ok(["init"]).says("overrides are ignored");
    assert_eq!(user.read("wardian.lock"), maker.read("wardian.lock"));
}

#[test]
fn locking_a_platform_keeps_overrides_out_of_the_lock() {
    let (project, repository) = (mirrored("acme/dns", "1.0.0"), Project::tagged(&["v1.0.0"]));
    pack(&project, "registry.opentofu.org", "1.0.0");
    project.write("app.tf", calling("app", &repository.git_source("?ref=v1.0.0"), "")).ok(["init"]);
    let overrides = format!("[modules]\n\"{}\" = \"../checkout\"\n", repository.git_source(""));
    project.write("../checkout/main.tf", saying("edited"));
    project.write("wardian.override.toml", overrides).ok(["init"]);
    project.ok(["providers", "lock", "--fs-mirror=../mirror", "--platform", OTHER]);
    let lock = project.read("wardian.lock");
    assert!(lock.contains("[modules.app]") && lock.matches("h1:").count() == 2, "{lock}");
}

#[test]
fn a_mirrored_launcher_is_not_taken_for_a_stock_provider() {
    let project = mirrored("127.0.0.1:1/acme/dns", "1.0.0");
    for file in ["terraform-provider-dns", "provider.wasm"] {
        project.write(format!("../mirror/127.0.0.1:1/acme/dns/1.0.0/{}/{file}", platform()), "");
    }
    project.refuses(["init"]).says("launcher of a component");
    project.refuses(["provider", "serve", "main.tf"]).says("for tofu or terraform to start");
}

#[test]
fn a_shipped_request_must_be_granted() {
    let project = mirrored("hashicorp/vault", "1.0.0");
    let dir = "../mirror/registry.opentofu.org/hashicorp/vault/1.0.0";
    project.write(format!("{dir}/{}/terraform-provider-vault", platform()), "program");
    project
        .refuses(["init"])
        .says("wardian grant registry.terraform.io/hashicorp/vault --requested");
    project.ok(["grant", "hashicorp/vault", "--requested"]).says("VAULT_");
    project.ok(["init"]);
    assert!(project.read("wardian.lock").contains("VAULT_"));
}

#[test]
fn our_registry_vouches_for_a_stock_provider_with_its_signed_release() {
    let registry = Registry::start();
    registry.publish_native("dns", "1.0.0", &[(&platform(), b"ours"), (OTHER, b"other")]);
    let address = registry.address("acme/dns");
    let project = registry.project(&requiring(&address, "~> 1.0"));
    project.ok(["init"]).says("signed by ed25519:").says("First use");
    assert_eq!(project.read("wardian.lock").matches("zh:").count(), 2);
    project.ok(["init", "--locked", "--offline"]).says("verified");
    project.ok(["vendor"]);
    let forget = || fs::remove_dir_all(project.home().join("store-v1/native")).unwrap();
    forget();
    project.ok(["init", "--locked", "--offline"]).says("installed");
    fs::remove_dir_all(project.path("wardian-vendor")).unwrap();

    registry.publisher.ok(["yank", &address, "--version=1.0.0", "--reason=Old"]);
    forget();
    project.ok(["init", "--locked"]).says("installed").says("yanked");

    forget();
    registry.publish_native("dns", "1.1.0", &[(&platform(), b"next")]);
    let is_zip = |path: &_| fs::read(path).unwrap().starts_with(b"PK");
    for path in registry.archives().into_iter().filter(is_zip) {
        fs::write(path, zip_of("terraform-provider-dns_v1.1.0", b"evil")).unwrap();
    }
    project.refuses(["init", "--upgrade"]).says("its signed release");
}

#[test]
fn version_lists_a_stock_provider() {
    let project = mirrored("example.test/acme/dns", "1.0.0");
    pack(&project, "example.test", "1.0.0");
    project.ok(["init"]);
    project.ok(["version"]).says("+ provider example.test/acme/dns v1.0.0");
}
