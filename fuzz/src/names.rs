//! Version constraints, addresses and module sources.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use wardian_addr::version::{Constraint, Version};
use wardian_addr::{
    ConfigResource, ModuleInstance, ModulePath, ProviderAddr, ProviderConfigAddr, Target,
};
use wardian_package::{Digest, Namespace, PackageAddr, PublicKey};
use wardian_resolve::Source;

use crate::{Seeds, samples};

/// The input is `VERSION;CONSTRAINT`.
pub fn constraint(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let Some((version, text)) = text.split_once(';') else { return };
    for parse in [Constraint::module, Constraint::provider] {
        let Ok(constraint) = parse(text) else { continue };
        let again = parse(&constraint.to_string()).expect("a printed constraint");
        assert!(again == constraint || constraint.is_any());
        let Ok(version) = version.parse::<Version>() else { continue };
        let is_allowed = constraint.allows(&version);
        assert_eq!(again.and(&constraint).allows(&version), is_allowed);
        let release = Version::new(version.major, version.minor, version.patch);
        assert!(!is_allowed || release >= constraint.floor(), "allowed below the floor");
    }
}

pub fn constraints() -> Seeds {
    samples::seeds([
        "1.2.9;~> 1.2, != 1.4.0",
        "1.4.0-rc.1;=1.4.0-rc.1",
        "1.0.0+b;>= v1, <= 1.0.0+b",
        "1.2.1;> 1.2.0-a, < 1.2.1.1",
    ])
}

pub fn address(input: &[u8]) {
    let text = &String::from_utf8_lossy(input);
    survives_printing::<Target>(text);
    survives_printing::<ConfigResource>(text);
    survives_printing::<ModuleInstance>(text);
    survives_printing::<ModulePath>(text);
    survives_printing::<ProviderAddr>(text);
    survives_printing::<ProviderConfigAddr>(text);
    survives_printing::<PackageAddr>(text);
    survives_printing::<Namespace>(text);
    survives_printing::<Digest>(text);
    survives_printing::<PublicKey>(text);
}

fn survives_printing<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(address) = text.parse::<T>() {
        assert_eq!(address.to_string().parse().ok(), Some(address));
    }
}

pub fn addresses() -> Seeds {
    samples::seeds([
        r#"module.m["k\n\u00e9$${"].module.n[0].data.a_b.c[1]"#,
        r#"module.m.provider["registry.opentofu.org/hashicorp/null"].east"#,
        "provider.aws",
        "resource.a_b.c",
        "[::1]:8443/acme/vpc/aws",
        "example.com:443/acme/dns",
        &Digest::of("").to_string(),
    ])
}

/// The lock keeps only the address, so that must name the same package again.
pub fn source(input: &[u8]) {
    let Ok(source) = Source::parse(&String::from_utf8_lossy(input)) else { return };
    assert!(source.subdir.split('/').all(|part| part != ".."), "{source} leaves its package");
    assert!(!source.to_string().contains(char::is_control));
    if let Some(git) = source.git() {
        assert!(!git.reference().is_some_and(|name| name.starts_with('-')), "a ref is an option");
    }
    if let Ok(again) = Source::parse(&source.address()) {
        assert_eq!(again.address(), source.address());
    }
}

pub fn sources() -> Seeds {
    samples::seeds([
        "example.com/acme/vpc/aws//a/../b",
        "github.com/a/b.git/c//d?ref=v1.2.0",
        "git@example.com:a/b.git//c?depth=1",
        "git::ssh://ci:secret@example.com:22/a?sshkey=secret",
        "https://ci:secret@example.com/a//*?archive=zip&checksum=md5:00112233445566778899aabbccddeeff",
        "b.s3.amazonaws.com/a.tgz",
        "gcs::https://www.googleapis.com/storage/v1/b/a.zip",
        "file:///srv/x/../a.tar.gz",
    ])
}
