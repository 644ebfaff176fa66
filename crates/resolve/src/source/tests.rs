use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn every_spelling_has_one_form_without_credentials() {
    for (text, shown) in [
        ("[::1]:80/Acme/vpc/aws//a/../b/", "[::1]:80/acme/vpc/aws//b"),
        ("acme/vpc/aws//sub", "registry.opentofu.org/acme/vpc/aws//sub"),
        ("github.com/a/b", "git::https://github.com/a/b.git"),
        ("github.com/a/b.git/c//d?ref=v1", "git::https://github.com/a/b.git//c/d?ref=v1"),
        ("bitbucket.org/a/b//c", "git::https://bitbucket.org/a/b.git//c"),
        ("git@example.com:a/b.git//c?depth=1", "git::ssh://git@example.com/a/b.git//c"),
        ("git::ci@example.com:a/b.git", "git::ssh://ci@example.com/a/b.git"),
        ("git::ssh://ci:secret@example.com:22/a?sshkey=secret", "git::ssh://ci@example.com:22/a"),
        ("git::https://secret@example.com/a?ref=x%2Fy", "git::https://example.com/a?ref=x/y"),
        ("git::file:///srv/a//b", "git::file:///srv/a//b"),
        ("git::/srv/a b", "git::file:///srv/a%20b"),
        ("https://ci:secret@example.com/a.zip//*?token=secret", "https://example.com/a.zip//*"),
        ("b.s3.amazonaws.com/a.zip", "s3::https://b.s3.amazonaws.com/a.zip"),
        (
            "s3::https://example.com/b/a.tgz?aws_access_key_secret=secret",
            "s3::https://example.com/b/a.tgz",
        ),
        (
            "www.googleapis.com/storage/v1/b/a.zip",
            "gcs::https://www.googleapis.com/storage/v1/b/a.zip",
        ),
        ("/srv/x/../a//b", "/srv/a//b"),
        ("file:///srv/a.zip", "file:///srv/a.zip"),
    ] {
        let source = Source::parse(text).unwrap();
        assert_eq!(source.to_string(), shown);
        assert_eq!(Source::parse(&source.address()).unwrap().address(), source.address());
        assert_eq!(may_hold_secret(text), text.contains("secret"), "{text}");
    }
}

#[test]
fn a_source_cannot_carry_an_option_or_a_helper_or_leave_its_package() {
    for (text, reason) in [
        ("git::ext::helper secret", "A git repository is"),
        ("git::fd::7", "A git repository is"),
        ("git::helper://example.com/a", "A git repository is"),
        ("git::--upload-pack=x", "A git repository is"),
        ("git::-oOption=x:a", "A git repository is"),
        ("git::ssh://-oOption/a", "A git repository is"),
        ("git::ssh://%2doOption@example.com/a", "A git repository is"),
        ("git::https://example.com/a?ref=--upload-pack=x", "Its ref"),
        ("git::https://example.com/a?ref=a:b", "Its ref"),
        ("git::https://example.com/a?ref=a%0Ab", "Its ref"),
        ("git::https://example.com/a?depth=--x", "takes only"),
        ("git::https://example.com/a//../b", "leaves the package"),
        ("github.com/a/b/../../c", "leaves the package"),
        ("git::http://ci:secret@example.com/a", "Plain text"),
        ("http://example.com/a.zip", "Plain text"),
        ("https://example.com/a.tar.xz", "An archive is"),
        ("https://example.com/a.zip?checksum=sha256:00", "A checksum is"),
        ("hg::https://example.com/a", "A source is"),
        ("modules/vpc", "A source is"),
        ("example.com/acme/vpc/aws?token=secret", "A source is"),
        ("example.com/acme/vpc/a-b", "system"),
    ] {
        let detail = Source::parse(text).unwrap_err().detail;
        assert!(detail.contains(reason) && !detail.contains("secret"), "{text}: {detail}");
    }
}

#[test]
fn an_address_names_the_place_that_is_fetched() {
    let address = |text| Source::parse(text).map(|source| source.address());
    assert_eq!(address("git::/srv/trusted/../other").unwrap(), "git::file:///srv/other");
    for text in ["git::example.com:a://b", r"https://example.com/a.zip\\b.zip"] {
        assert!(address(text).unwrap_err().detail.contains("empty part"), "{text}");
    }
}

#[test]
fn only_a_query_that_may_choose_the_file_is_locked() {
    let digest =
        |query| Source::parse(&format!("https://a.test/m.zip?{query}")).unwrap().query_digest();
    assert_eq!(digest("private_token=a&X-Amz-Date=1"), None);
    assert_eq!(digest("v=1&token=a"), digest("v=1&token=b"));
    assert_ne!(digest("v=1"), digest("v=2"));
}

#[test]
fn a_tag_splits_into_a_prefix_and_a_version() {
    let split = |tag| GitSource::split_tag(tag).map(|(prefix, it)| format!("{prefix}|{it}"));
    assert_eq!(split("v1.2.0-rc.1").unwrap(), "|1.2.0-rc.1");
    assert_eq!(split("modules/my-vpc/1.2.0").unwrap(), "modules/my-vpc/|1.2.0");
    assert_eq!(split("vpc-v1.2.0").unwrap(), "vpc-|1.2.0");
    assert_eq!(split("stable"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_text_yields_a_directory_outside_or_an_option(
        text in r"(git::|s3::|)(https://|ssh://|git@|github.com/|/|)(a|é|\.\.|-|/|//|\\|:|@|\?ref=|%2d){0,9}",
    ) {
        if let Ok(source) = Source::parse(&text) {
            prop_assert!(!source.subdir.split('/').any(|part| part == ".."));
            if let Some(git) = source.git() {
                prop_assert!(!git.reference().unwrap_or("").starts_with('-'));
                prop_assert!(git.url.scheme() != "ssh" || !git.url.authority().starts_with('-'));
            }
        }
    }
}
