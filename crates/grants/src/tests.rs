mod ceiling;
mod stock;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wardian_addr::{Origin, ProviderAddr};

use crate::Access::{Read, Remove, Write};
use crate::{Access, Actor, Capabilities, FILE_NAME, Grantee, Modes, Permit, Rights, Settings};

const PROVIDER: &str = "example.com/acme/notes";
const MODULE: &str = "example.com/acme/app/aws";
const MODES: Modes = Modes { file: 0o666, directory: 0o777 };

/// A project at `project/`, with `outside/` and `home/` beside it.
struct World {
    temporary: TempDir,
    rights: Rights,
}

impl World {
    fn new(grants: &str) -> Self {
        let temporary = TempDir::new().unwrap();
        let root = temporary.path().join("project");
        for dir in ["notes", ".terraform/modules/app", "../outside", "../home"] {
            fs::create_dir_all(root.join(dir)).unwrap();
        }
        let text =
            format!("[providers.\"{PROVIDER}\"]\n{grants}\n[modules.\"{MODULE}\"]\n{grants}");
        let rights = Rights::new(&root, Settings::parse(FILE_NAME, text).unwrap(), "../home");
        Self { temporary, rights }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.temporary.path().join("project").join(relative)
    }

    fn provider(&self, requests: &str, access: Access, path: &str) -> Result<Permit, String> {
        let (address, paths) = (PROVIDER.parse().unwrap(), vec![requests.to_owned()]);
        let requested = Capabilities { read: paths.clone(), write: paths, ..Default::default() };
        let actor = Actor::Provider { address: &address, requested: &requested };
        Ok(self.rights.file(actor, access, Path::new(path))?)
    }

    fn module(&self, access: Access, path: &str) -> Result<Permit, String> {
        Ok(self.rights.file(Actor::Module(&installed()), access, Path::new(path))?)
    }
}

fn installed() -> Origin {
    Origin::Installed { address: MODULE.into(), dir: ".terraform/modules/app".into() }
}

#[track_caller]
fn refused<T>(result: Result<T, impl ToString>, text: &str) {
    let refusal = result.err().expect("it was allowed").to_string();
    assert!(refusal.contains(text), "expected {text:?} in: {refusal}");
}

#[test]
fn a_provider_gets_what_it_requests_and_is_granted() {
    let world = World::new("read = ['notes']\nwrite = ['notes/new', 'other']");
    world.provider("notes", Write, "notes/new/deep/a").unwrap().write(b"hello", MODES).unwrap();
    let permit = world.provider("notes", Read, "./notes/x/../new/deep/a").unwrap();
    assert_eq!(permit.read(5).unwrap(), b"hello");
    refused(permit.read(4), "larger than");
    assert_eq!(world.provider("notes", Read, "notes").unwrap().list().unwrap(), ["new"]);

    refused(world.provider("notes", Write, "other/a"), "outside the paths that it requests");
    refused(world.provider(".", Read, "notes2/a"), "no grant covers it");
    let command = format!("wardian grant {PROVIDER} --write 'notes/a b'");
    refused(world.provider("notes", Write, "notes/a b"), &command);
}

#[test]
fn no_spelling_leaves_a_grant() {
    let world = World::new("read = ['notes', 'linked']\nwrite = ['notes', 'linked']");
    symlink("../../outside", world.path("notes/out")).unwrap();
    symlink(world.path("../outside/new"), world.path("notes/dangling")).unwrap();
    symlink("../outside", world.path("linked")).unwrap();
    let absolute = world.path("../outside/a").display().to_string();
    for path in [
        "notes/../a",
        "../outside/a",
        &absolute,
        "notes/out/a",
        "notes/out/../a",
        "notes/dangling",
        "linked/a",
    ] {
        refused(world.provider("/", Read, path), "no grant covers it");
        refused(world.provider("/", Write, path), "no grant covers it");
    }
    symlink("circle", world.path("notes/circle")).unwrap();
    refused(world.provider("/", Read, "notes/circle"), "too many symbolic links");

    world.provider("/", Remove, "notes/out").unwrap().remove().unwrap();
    assert!(world.path("../outside").exists() && !world.path("notes/out").exists());
}

#[test]
fn a_link_that_appears_after_the_check_leads_nowhere() {
    let world = World::new("write = ['notes']");
    let permit = world.provider("notes", Write, "notes/later/a").unwrap();
    symlink("../../outside", world.path("notes/later")).unwrap();
    assert!(permit.write(b"x", MODES).is_err());
    assert!(!world.path("../outside/a").exists());
}

#[test]
fn some_files_are_beyond_every_grant() {
    let world = World::new("read = ['/']\nwrite = ['/']");
    world.rights.protect("custom.json");
    symlink("../terraform.tfstate", world.path("notes/innocent")).unwrap();
    let hidden = [
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "main.json.history/1.tfstate",
        "terraform.tfstate.d/dev/x",
        "A.TFSTATE",
        ".git/config",
        "sub/.git/hooks/x",
        ".terraform/modules/other/a",
        "../home/signing.key",
        "custom.json",
        "custom.json.backup",
        ".custom.json.lock.info",
        "notes/innocent",
    ];
    for (path, access) in hidden.iter().flat_map(|path| [Read, Write, Remove].map(|a| (path, a))) {
        if (*path, access) != ("notes/innocent", Remove) {
            refused(world.provider("/", access, path), "no grant covers");
            refused(world.module(access, path), "no grant covers");
        }
    }
    let configuration = [
        "main.tf",
        "sub/a.tf.json",
        "a.tofu",
        "A.TF",
        "x.auto.tfvars",
        "a.tftest.hcl",
        "wardian.toml",
        "../wardian.toml",
        "wardian.lock",
        ".terraform.lock.hcl",
    ];
    for path in configuration {
        refused(world.provider("/", Write, path), "no write grant covers configuration");
        refused(world.module(Remove, path), "no write grant covers configuration");
    }
}

#[test]
fn an_installed_module_reads_its_package_and_ordinary_files() {
    let world = World::new("");
    symlink("../../../.env", world.path(".terraform/modules/app/link")).unwrap();
    for path in ["main.tf", "files/a.txt", ".terraform/modules/app/example.tfvars"] {
        world.module(Read, path).unwrap();
    }
    for path in [".env", "sub/.env.local", "prod.tfvars", "tfplan", ".terraform/modules/app/link"] {
        refused(world.module(Read, path), "it may hold secrets");
    }
    refused(world.module(Read, ".terraform/modules/app/.git/config"), "no grant covers");
    refused(world.module(Read, "../outside/a"), "no grant covers it");
    refused(world.module(Write, "a.txt"), &format!("wardian grant {MODULE} --write a.txt"));
    refused(world.module(Write, ".terraform/modules/app/a"), "the data directory");
}

#[test]
fn a_secret_needs_a_grant_that_names_it() {
    refused(World::new("read = ['.']").module(Read, ".env"), "--read .env");
    World::new("read = ['.env']").module(Read, ".env").unwrap();
}

#[test]
fn the_projects_own_code_is_not_confined() {
    let world = World::new("");
    let project = Actor::Module(&Origin::Project);
    for path in ["generated.tf", "../outside/a", ".git/x"] {
        world.rights.file(project, Write, Path::new(path)).unwrap().write(b"x", MODES).unwrap();
        assert!(world.path(path).exists());
    }
    world.rights.may_execute(project).unwrap();
}

#[test]
fn switches_need_their_grants() {
    let (bare, origin) = (World::new("").rights, installed());
    refused(bare.may_execute(Actor::Module(&origin)), &format!("wardian grant {MODULE} --exec"));
    refused(bare.may_read_remote_state(&origin), "--remote-state");
    refused(bare.may_configure_providers(&origin), "--provider-blocks");

    let (granted, address) = (World::new("exec = true").rights, PROVIDER.parse().unwrap());
    granted.may_execute(Actor::Module(&origin)).unwrap();
    let modest = Actor::Provider { address: &address, requested: Capabilities::NONE };
    refused(granted.may_execute(modest), "it does not request that");
}

#[test]
fn a_request_is_missing_unless_a_grant_is_at_or_above_it() {
    let read = |path: &str| Capabilities { read: vec![path.into()], ..Default::default() };
    let covered = |request, grant| read(request).missing_from(&read(grant)).is_empty();
    assert!(covered("notes/a", "./notes/") && covered("notes", ".") && covered("../a/b", "../a"));
    assert!(!covered("notes", "notes/a") && !covered("notes/../a", "notes"));
    assert!(!covered("../a", ".") && !covered("/etc", ".") && !covered("../../a", ".."));
}

#[test]
fn settings_that_would_do_nothing_are_errors() {
    for (text, message) in [
        ("\n[grants]", "wardian.toml:2: unknown field `grants`"),
        ("[providers.'a/b']\n\nraed = []", "wardian.toml:3: unknown field `raed`"),
        ("[providers.'a/b']\nhosts = ['example.com']", "must be an origin"),
        ("[providers.'a/b']\nenv = ['AWS_*_KEY']", "must be one name"),
        ("[providers.'a/b']\nenv = ['*']", "must be one name"),
        ("[providers.'a/b']\nenv = ['WARDIAN_TOKEN']", "Wardian's own variables"),
        ("[modules.m]\nenv = ['A']", "is for providers"),
        ("[project]\nexec = true", "only a ceiling"),
        ("[providers.'a/b']\nread = ['']", "cannot be empty"),
        ("[providers.'a/b']\nlimits.cpu_seconds = nan", "a time must be"),
        ("[providers.'a/b']\nlimits.memory_mb = 0", "a size must be"),
        ("[providers.'a/b']\n[providers.'A/B']", "listed twice"),
        ("[providers.local]\nwrite = ['a']", "grant the module"),
        ("[modules.m]\nlimits = {}", "is for providers"),
        ("[signers]\nacme = []", "HOST/NAMESPACE"),
    ] {
        refused(Settings::parse(FILE_NAME, text), message);
    }
}

#[test]
fn a_grant_edits_the_nearest_file_and_keeps_its_layout() {
    let temporary = TempDir::new().unwrap();
    let (root, file) = (temporary.path().join("envs/prod"), temporary.path().join(FILE_NAME));
    fs::create_dir_all(&root).unwrap();
    let original = "# Reviewed.\r\n[providers.\"acme/notes\"]\r\nread = [\"a\"] # why\r\n";
    fs::write(&file, format!("\u{feff}{original}")).unwrap();

    let mut settings = Settings::find(&root).unwrap();
    let digest = settings.digest();
    settings.trust("example.com/acme", "ed25519:key").unwrap();
    assert_eq!(settings.digest(), digest);
    let address: ProviderAddr = "acme/notes".parse().unwrap();
    let wanted =
        Capabilities { read: vec!["a/b".into(), "c".into()], exec: true, ..Default::default() };
    let added = settings.grant(&Grantee::Provider(address), &wanted).unwrap();
    assert_eq!(added.to_string(), "read \"c\", exec");
    assert_ne!(settings.digest(), digest);

    let expected = original.replace("[\"a\"] # why", "[\"a\", \"c\"] # why\r\nexec = true");
    assert!(fs::read_to_string(&file).unwrap().contains(&expected));
    let reread = Settings::find(&root).unwrap();
    assert_eq!(reread.signers("example.com/ACME").unwrap(), ["ed25519:key"]);
    assert_eq!(reread.digest(), settings.digest());
}
