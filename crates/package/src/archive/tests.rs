use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::read_dir;

/// A tar entry with none of the checks that a well-behaved writer makes.
fn raw(name: &str, kind: EntryType, size: u64, content: &[u8]) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn file(name: &str) -> Vec<u8> {
    raw(name, EntryType::Regular, 1, b"x")
}

fn gzip(entries: &[Vec<u8>]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(&entries.concat()).unwrap();
    encoder.write_all(&[0; 1024]).unwrap();
    encoder.finish().unwrap()
}

fn read(archive: &[u8]) -> Result<(Tree, Digest), TreeError> {
    read_archive(archive, |_| Ok(()))
}

#[test]
fn unsafe_archives_are_refused_with_the_reason() {
    let directories = (0..=limits::ENTRIES).map(|_| raw("d/", EntryType::Directory, 0, b""));
    let long_name = raw("././@LongLink", EntryType::GNULongName, 1 << 40, &[b'a'; 32 * 1024]);
    for (entries, reason) in [
        (vec![file("../x")], "leaves the package"),
        (vec![file("a/../../x")], "leaves the package"),
        (vec![raw("../", EntryType::Directory, 0, b"")], "leaves the package"),
        (vec![file("/tmp/x")], "is absolute"),
        (vec![file("a//b")], "empty"),
        (vec![file("..\\x")], "backslash"),
        (vec![file("a\nb")], "control character"),
        (vec![file("sub/.GIT/config")], "inside .git"),
        (vec![raw("l", EntryType::Symlink, 0, b"")], "is a link"),
        (vec![raw("l", EntryType::Link, 0, b"")], "is a link"),
        (vec![raw("f", EntryType::Fifo, 0, b"")], "not a plain file"),
        (vec![file("a"), file("a")], "appears twice"),
        (vec![file("a"), file("a/b")], "appears twice"),
        (vec![file("a/b"), file("a")], "appears twice"),
        (vec![file("main.tf"), file("MAIN.tf")], "ignores case"),
        (vec![file("a/x"), file("A/y")], "ignores case"),
        (vec![file("\u{e9}"), file("e\u{301}")], "ignores case"),
        (vec![raw("big", EntryType::Regular, limits::UNPACKED_BYTES + 1, b"")], "size limit"),
        (vec![raw("short", EntryType::Regular, 4096, b"x")], "damaged"),
        (vec![long_name], "header is past the size limit"),
        (vec![file("a"), vec![0; 512], file("hidden")], "after its last entry"),
        (directories.collect(), "more than the limit"),
    ] {
        let message = read(&gzip(&entries)).unwrap_err().to_string();
        assert!(message.contains(reason), "expected {reason:?} in {message:?}");
    }
}

#[test]
fn no_changed_or_missing_byte_goes_unnoticed() {
    let packed = Packer::pack_files(&[("main.tf", b"locals {}")]).unwrap();
    let original = read(&packed.archive).unwrap();
    for index in 0..packed.archive.len() {
        let mut changed = packed.archive.clone();
        changed[index] ^= 1;
        assert_ne!(read(&changed).ok().as_ref(), Some(&original), "changed byte {index}");
        assert!(read(&packed.archive[..index]).is_err(), "cut at {index}");
    }
}

#[test]
fn the_digest_is_the_documented_one() {
    let packed = Packer::pack_files(&[("b/c", b"2"), ("a", b"1")]).unwrap();
    let (one, two) = (Digest::of("1").hex(), Digest::of("2").hex());
    let listing = format!("wardian-tree-v1\n644 {one} a\n644 {two} b/c\n");
    assert_eq!(packed.tree.digest(), Digest::of(listing));
}

#[test]
fn a_directory_reports_what_was_done_to_it() {
    let dir = tempfile::tempdir().unwrap();
    for name in ["changed", "mode", "removed", "same"] {
        fs::write(dir.path().join(name), "x").unwrap();
    }
    let before = read_dir(dir.path(), |_| Ok(())).unwrap();
    fs::write(dir.path().join("changed"), "y").unwrap();
    fs::set_permissions(dir.path().join("mode"), fs::Permissions::from_mode(0o700)).unwrap();
    fs::rename(dir.path().join("removed"), dir.path().join("added")).unwrap();
    let after = read_dir(dir.path(), |_| Ok(())).unwrap();
    let changed: Vec<_> = after.changes_from(&before).map(|(path, _)| path.as_str()).collect();
    assert_eq!(changed, ["added", "changed", "mode", "removed"]);

    std::os::unix::fs::symlink("same", dir.path().join("link")).unwrap();
    assert!(matches!(read_dir(dir.path(), |_| Ok(())), Err(TreeError::Link(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn memory_directory_and_archive_agree(
        files in prop::collection::btree_map(
            "([a-c]{1,60}/){0,3}[x-zж ]{1,60}\\.tf",
            prop::collection::vec(any::<u8>(), 0..1100),
            0..6,
        ),
    ) {
        let dir = tempfile::tempdir()?;
        for (name, bytes) in &files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(path, bytes)?;
        }
        let listed: Vec<_> = files.iter().rev().map(|(name, bytes)| (&name[..], &bytes[..])).collect();
        let packed = Packer::pack_files(&listed)?;
        let on_disk = |path: &FilePath| (path.clone(), Input::Disk(dir.path().join(path.as_str())));
        let inputs = packed.tree.files().map(|(path, _)| on_disk(path)).collect();
        prop_assert_eq!(&Packer::pack(&inputs)?.archive, &packed.archive);
        prop_assert_eq!(&read_dir(dir.path(), |_| Ok(()))?, &packed.tree);

        let mut seen = std::collections::BTreeMap::new();
        let (tree, _) = read_archive(&packed.archive[..], |mut entry| {
            seen.insert(entry.path.to_string(), entry.read_all()?);
            Ok(())
        })?;
        prop_assert_eq!((tree, seen), (packed.tree, files));
    }
}
