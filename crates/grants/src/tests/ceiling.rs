//! The ceiling, with the hosts and variables that it caps.

use super::*;
use crate::{Reach, SettingsError};

const SECRET: &str = "secrets.'https://a.example' = { bearer = { env = 'TOKEN' } }";

fn table(body: &str) -> String {
    format!("[providers.\"{PROVIDER}\"]\n{body}")
}

/// `$TOP` in either text is the directory above the project.
fn capped(settings: &str, ceiling: &str) -> Result<World, SettingsError> {
    let world = World::new("");
    let (top, root) = (world.temporary.path().canonicalize().unwrap(), world.path(""));
    for (path, text) in [(FILE_NAME, settings), ("../ceiling.toml", ceiling)] {
        fs::write(world.path(path), text.replace("$TOP", top.to_str().unwrap())).unwrap();
    }
    let settings = Settings::find(&root)?.under(&top.join("ceiling.toml"), &root)?;
    Ok(World { rights: Rights::new(&root, settings, "../home"), ..world })
}

#[test]
fn each_kind_of_entry_is_capped() {
    let ceiling = table(&format!(
        "hosts = ['https://*.example']\nread = ['$TOP/project/a']\nenv = ['A']\n{SECRET}\n\
         limits.memory_mb = 600"
    ));
    for within in ["hosts = ['https://a.example']", "read = ['a/b']", "env = ['A']", SECRET] {
        capped(&table(within), &ceiling).unwrap();
    }
    for (above, excess) in [
        ("hosts = ['*']", "hosts \"*\""),
        ("read = ['a/../b']", "read \"a/../b\""),
        ("write = ['a']", "write \"a\""),
        ("env = ['B']", "env \"B\""),
        ("exec = true", "exec"),
        ("limits.memory_mb = 601", "a higher `memory_mb`"),
        ("limits.cpu_seconds = 31", "a higher `cpu_seconds`"),
        (&SECRET.replace("TOKEN", "OTHER"), "the secret for https://a.example"),
    ] {
        refused(capped(&table(above), &ceiling), &format!("may not have {excess}"));
    }
    refused(capped("[modules.m]\nexec = true", &ceiling), "[modules.\"m\"]");
}

#[test]
fn a_lower_limit_in_the_ceiling_applies_without_being_repeated() {
    let world = capped("", &table("limits.memory_mb = 8")).unwrap();
    assert_eq!(world.rights.settings().limits(&PROVIDER.parse().unwrap()).memory, 8 << 20);
}

#[test]
fn a_ceiling_with_signers_leaves_no_namespace_open() {
    let ceiling = "[signers]\n'h/acme' = ['one', 'two']";
    refused(capped("[signers]\n'h/ACME' = ['three']", ceiling), "the signer three");
    let world = capped("", ceiling).unwrap();
    assert_eq!(world.rights.settings().signers("h/acme").unwrap(), ["one", "two"]);
    assert!(world.rights.settings().signers("h/other").unwrap().is_empty());
    refused(world.rights.settings().clone().trust("h/other", "one"), "the signer one");
}

#[test]
fn a_grant_spelled_within_the_ceiling_cannot_lead_above_it() {
    let grants = table("read = ['.env', '$TOP/project/link']");
    let world = capped(&grants, &table("read = ['.']")).unwrap();
    symlink("../outside", world.path("link")).unwrap();
    refused(world.provider("/", Read, "link/a"), "the ceiling does not allow it");
    refused(world.provider(".env", Read, ".env"), "the ceiling does not allow it");
}

#[test]
fn a_host_is_named_only_if_the_ceiling_names_it_too() {
    let grants = table("hosts = ['https://a.example', 'https://b.test']");
    let world = capped(&grants, &table("hosts = ['*', 'https://b.test']")).unwrap();
    let connect = |requests: &str, host| {
        let requested = Capabilities { hosts: vec![requests.into()], ..Default::default() };
        let actor = Actor::Provider { address: &PROVIDER.parse().unwrap(), requested: &requested };
        world.rights.may_connect(actor, "https", host, 443)
    };
    assert_eq!(connect("*", "a.example"), Ok(Reach::Matched));
    assert_eq!(connect("*", "b.test"), Ok(Reach::Named));
    refused(connect("*", "c.test"), "--host https://c.test");
    refused(connect("https://*.example", "b.test"), "the hosts that it requests");
    let project = Actor::Module(&Origin::Project);
    refused(world.rights.may_connect(project, "https", "b.test", 443), "under [project]");
}

#[test]
fn no_grant_covers_the_source_of_a_secret() {
    let file = "secrets.'https://b.example' = { bearer = { file = 'notes/token' } }";
    let grants = table(&format!("env = ['TOKEN']\nread = ['notes']\n{SECRET}\n{file}"));
    let world = capped(&grants, &grants).unwrap();
    let requested = Capabilities { env: vec!["TOKEN".into()], ..Default::default() };
    let actor = Actor::Provider { address: &PROVIDER.parse().unwrap(), requested: &requested };
    refused(world.rights.may_read_variable(actor, "TOKEN"), "only the host may see");
    refused(world.provider("notes", Read, "notes/token"), "bound secrets");
}
