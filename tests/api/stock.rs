//! The stock protocols, and native providers.

use serde_json::{Value, json};
use wardian_package::{Digest, Envelope, NativeRelease, Packer, PlatformZip, ReleaseStatement};
use wardian_tests::{Registry, zip_of};

use super::support::{Upload, as_admin, eventually, publish};
use crate::deployment;

const APP: &str = "acme/app/any";

/// Follows a link with no token, on another replica than the one that made it.
fn follow(registry: &Registry, link: &str) -> (u16, Vec<u8>) {
    let path = link.strip_prefix(&format!("http://{}", registry.host)).unwrap();
    registry.replica(1).request(&format!("GET {path}"), &[], b"")
}

fn module_link(registry: &Registry, version: &str) -> String {
    let head = registry.head(&format!("/v1/modules/Acme/App/any/{version}/download"), &[]);
    assert_eq!(head.status, 204);
    head.headers["x-terraform-get"].clone()
}

#[test]
fn a_link_gives_its_own_module_and_no_other() {
    let registry = deployment();
    let uploads = ["1.0.0", "1.1.0"].map(|version| publish(&registry, APP, version));
    let link = module_link(&registry, "1.0.0");
    assert!(link.ends_with(&format!("&checksum={}", Digest::of(&uploads[0].archive))), "{link}");
    assert_eq!(follow(&registry, &link), (200, uploads[0].archive.clone()));
    for altered in [
        link.replace("/1.0.0/", "/1.1.0/"),
        link.replace("/acme/", "/absent/"),
        link.replace("expires=", "expires=1"),
        link.split_once('?').unwrap().0.to_owned(),
    ] {
        assert_eq!(follow(&registry, &altered).0, 403, "{altered}");
    }
}

#[test]
fn a_yanked_or_revoked_version_is_hidden_at_once_and_soon_everywhere() {
    let registry = deployment();
    for version in ["1.0.0", "1.1.0"] {
        publish(&registry, APP, version);
    }
    let listed = |replica| {
        let line = format!("GET /v1/modules/{APP}/versions");
        let (_, answer) = registry.replica(replica).call(&registry.token, &line, Value::Null);
        answer["modules"][0]["versions"].as_array().unwrap().len()
    };
    for (command, version, left) in [("yank", "1.1.0", 1), ("revoke", "1.0.0", 0)] {
        let link = module_link(&registry, version);
        assert_eq!((listed(0), listed(1)), (left + 1, left + 1));
        let address = registry.address(APP);
        registry.publisher.ok([command, &address, "--version", version, "--reason=Bad"]);
        assert_eq!(listed(0), left);
        eventually(|| listed(1) == left);
        assert_eq!(follow(&registry, &link).0, 404);
    }
}

#[test]
fn what_a_client_holds_is_not_sent_again_until_it_changes() {
    let registry = deployment();
    publish(&registry, APP, "1.0.0");
    let lists = [format!("/api/v1/modules/{APP}"), format!("/v1/modules/{APP}/versions")];
    let release = ["", "/archive"].map(|rest| format!("/api/v1/modules/{APP}/1.0.0{rest}"));
    let paths = [lists, release].concat();
    let held = |path: &String| format!("\"a\", W/{}", registry.head(path, &[]).headers["etag"]);
    let held: Vec<_> = paths.iter().map(held).collect();
    let statuses = || {
        let status = |(path, held): (&String, &String)| {
            registry.head(path, &[("If-None-Match", held)]).status
        };
        paths.iter().zip(&held).map(status).collect::<Vec<_>>()
    };
    assert_eq!(statuses(), [304; 4]);
    publish(&registry, APP, "1.0.1");
    assert_eq!(statuses(), [200, 200, 304, 304]);
}

#[test]
fn a_native_provider_is_served_with_its_checksums() {
    let registry = deployment();
    let large = vec![7; 6 << 20];
    let programs = [("linux_amd64", &large[..]), ("darwin_arm64", b"small")];
    let manifest = r#"{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}"#;
    registry.publisher.write("terraform-registry-manifest.json", manifest);
    registry.publish_native("dns", "1.0.0", &programs).says("Published");
    registry.publish_native("dns", "1.0.0", &programs).says("already published");

    let get =
        |rest| as_admin(&registry, &format!("GET /v1/providers/acme/dns/{rest}"), Value::Null);
    let platforms = json!([{"os": "darwin", "arch": "arm64"}, {"os": "linux", "arch": "amd64"}]);
    let expected = json!([{"version": "1.0.0", "protocols": ["6.0"], "platforms": platforms}]);
    assert_eq!(get("versions")["versions"], expected);
    let found = get("1.0.0/download/linux/amd64");
    let file = |field: &str| follow(&registry, found[field].as_str().unwrap()).1;
    let zip = zip_of("terraform-provider-dns_v1.0.0", &large);
    assert!(file("download_url") == zip);
    let line = format!("{}  terraform-provider-dns_1.0.0_linux_amd64.zip\n", Digest::of(zip).hex());
    assert!(file("shasums_url").ends_with(line.as_bytes()));
    let elsewhere = "GET /v1/providers/acme/dns/1.0.0/download/linux/arm";
    assert_eq!(registry.replica(0).call(&registry.token, elsewhere, Value::Null).0, 404);
}

#[test]
fn a_directory_that_is_no_sound_release_is_refused() {
    let registry = deployment();
    let (user, address) = (&registry.publisher, registry.address("acme/dns"));
    let dist = user.write_native("dns", "1.0.0", &[("linux_amd64", b"program")]);
    let publish =
        |version| user.fails(["publish", dist.to_str().unwrap(), &address, "--version", version]);
    let file = |end| dist.join(format!("terraform-provider-dns_1.0.0_{end}"));
    publish("1.0.1").says("must be named terraform-provider-dns_1.0.1_OS_ARCH.zip");
    user.write(file("SHA256SUMS"), "");
    publish("1.0.0").says("does not match the SHA256SUMS");
    user.write(file("linux_amd64.zip"), zip_of("terraform-provider-other", b""));
    publish("1.0.0").says("starts with terraform-provider-dns");
    user.write(file("linux_amd64.zip"), &zip_of("terraform-provider-dns", b"")[..90]);
    publish("1.0.0").says("not a whole zip");
}

#[test]
fn a_release_names_only_sound_zips_that_were_sent_for_it() {
    let registry = deployment();
    registry.publish_native("dns", "1.0.0", &[("linux_amd64", b"program")]);
    let (zip, key) = (zip_of("terraform-provider-dns_v1.0.0", b"program"), registry.key());
    let (package, version) = ("other/dns".parse().unwrap(), "1.0.0".parse().unwrap());
    let (os, arch, digest) = ("linux".into(), "amd64".into(), Digest::of(&zip));
    let zips = vec![PlatformZip { os, arch, digest, size: zip.len() as u64 }];
    let native = NativeRelease::sign(&package, &version, vec!["5.0".into()], zips, &key).unwrap();
    let packed = Packer::pack_files(&[(NativeRelease::FILE, native.to_json().as_bytes())]).unwrap();
    let statement = ReleaseStatement { package, version, digest: packed.tree.digest() };
    let (path, envelope) =
        ("/api/v1/providers/other/dns", Envelope::sign(&statement, &key).to_json());
    let send = |path, body: &[u8]| {
        let upload = Upload { path, envelope: envelope.clone(), archive: body.to_vec() };
        upload.send(registry.replica(0), &registry.token).unwrap()
    };
    assert_eq!(send(format!("{path}/1.0.0"), &packed.archive), 400);
    assert_eq!(send(format!("{path}/zips/{}", Digest::of("other")), &zip), 400);
    assert_eq!(send(format!("{path}/zips/{}", Digest::of("text")), b"text"), 400);
    assert_eq!(send(format!("{path}/zips/{digest}"), &zip), 204);
    assert_eq!(send(format!("{path}/1.0.0"), &packed.archive), 201);
}
