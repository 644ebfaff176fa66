//! `wardian-registry export`, `import`, `verify` and `gc`, on SQLite and the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use wardian_package::Digest;
use wardian_tests::{Backend, Project, Registry, Run, files_under};

use crate::api::support::publish;

fn stored(dir: &Path, bytes: &[u8]) -> PathBuf {
    let hex = Digest::of(bytes).hex();
    dir.join("archives").join(&hex[..2]).join(hex)
}

fn operator(project: &Project, args: &[&str]) -> Run {
    Run::of(Backend::Local.command(&project.dir()).args(args))
}

#[test]
fn a_backup_is_private_and_restores_only_into_an_empty_registry() {
    let (registry, elsewhere) = (Registry::start(), Project::new());
    publish(&registry, "acme/app/any", "1.0.0");
    let backup = registry.dir().join("backup");
    let path = backup.to_str().unwrap();
    registry.admin(["export", path]).exits(0).says("1 archives");
    registry.admin(["export", path]).exits(1).says("not empty");
    registry.admin(["import", path]).exits(1).says("holds a registry");
    assert_eq!(backup.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let holds_token = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&registry.token);
    assert!(!files_under(&backup).values().any(holds_token));

    operator(&elsewhere, &["export", "nothing"]).exits(1).says("holds no registry");
    operator(&elsewhere, &["verify", path]).exits(0);
    operator(&elsewhere, &["import", path]).exits(0);
    operator(&elsewhere, &["verify"]).exits(0).says("1 archives");
}

#[test]
fn a_damaged_backup_is_refused_and_the_import_can_be_repeated() {
    let (registry, elsewhere) = (Registry::start(), Project::new());
    let upload = publish(&registry, "acme/app/any", "1.0.0");
    let backup = registry.dir().join("backup");
    let path = backup.to_str().unwrap();
    registry.admin(["export", path]).exits(0);
    for (file, text, reason) in [
        (backup.join("backup.json"), None, "not a finished backup"),
        (backup.join("backup.json"), Some(r#"{"format": 99}"#), "format 99"),
        (backup.join("tables/versions.jsonl"), Some(""), "versions is missing or damaged"),
        (backup.join("tables/members.jsonl"), None, "members is missing or damaged"),
        (stored(&backup, &upload.archive), Some("other"), "it is damaged"),
        (stored(&backup, &upload.archive), None, "it is missing"),
    ] {
        let sound = fs::read(&file).unwrap();
        text.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
        operator(&elsewhere, &["verify", path]).exits(1).says(reason);
        operator(&elsewhere, &["import", path]).exits(1).says(reason);
        assert!(files_under(&elsewhere.path("data/archives")).is_empty());
        fs::write(file, sound).unwrap();
    }
    operator(&elsewhere, &["import", path]).exits(0);
}

#[test]
fn verify_names_a_damaged_version_and_publishing_again_mends_it() {
    let registry = Registry::start();
    publish(&registry, "acme/app/any", "1.0.0");
    let upload = publish(&registry, "acme/app/any", "1.0.1");
    fs::write(stored(&registry.data(), &upload.archive), "rot").unwrap();
    registry.admin(["verify"]).exits(1).says("acme/app/any 1.0.1: archive").never_says("1.0.0");
    registry.admin(["export", "backup"]).exits(1).says("it is damaged");
    registry.admin(["verify", "backup"]).exits(1).says("not a finished backup");
    assert_eq!(upload.send(registry.replica(0), &registry.token).unwrap(), 200);
    registry.admin(["verify"]).exits(0).says("2 archives");
}

#[test]
fn gc_deletes_only_old_archives_that_nothing_names() {
    let registry = Registry::start();
    let (orphan, stranger) = (stored(&registry.data(), b"orphan"), "archives/notes.txt");
    fs::create_dir_all(orphan.parent().unwrap()).unwrap();
    fs::write(&orphan, "orphan").unwrap();
    fs::write(registry.data().join(stranger), "").unwrap();
    registry.admin(["gc", "--grace=0s"]).exits(1).says("may be another registry's");

    publish(&registry, "acme/app/any", "1.0.0");
    registry.admin(["gc"]).exits(0).says("Deleted 0");
    registry.admin(["gc", "--grace=0s", "--dry-run"]).exits(0).says("Would delete 1");
    assert!(orphan.exists());
    registry.admin(["gc", "--grace=0s"]).exits(0).says("Deleted 1 unused archives (6 bytes)");
    assert!(!orphan.exists() && registry.data().join(stranger).exists());
    registry.admin(["verify"]).exits(0);
}

#[test]
fn a_database_url_is_never_repeated() {
    for url in ["mysql://ada:hunter2@127.0.0.1/x", "postgres://ada:hunter2@127.0.0.1:port/x"] {
        let run = operator(&Project::new(), &["verify", "--database", url]);
        run.exits(1).says("--database").never_says("hunter2");
    }
}
