//! Packages, other people's archives, and the checksums that vouch for them.

use std::io::{Cursor, Write};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tar::{EntryType, Header};
use wardian_package::{Digest, Entry, Input, Packed, Packer, Version, read_archive};
use wardian_stock::{Download, Format, Wanted, unpack};
use zip::write::SimpleFileOptions;

use crate::{Seeds, samples};

const BLOCK_BYTES: usize = 512;

/// The input is a tar file. What is accepted stays in its root, and packs into the same tree.
pub fn package(input: &[u8]) {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    let archive = gzip.write_all(&mended(input)).and_then(|()| gzip.finish()).expect("memory");
    let mut files = std::collections::BTreeMap::new();
    let read = read_archive(&archive[..], |mut entry| {
        assert_inside(&entry);
        let kind = if entry.executable { Input::Executable } else { Input::Memory };
        let earlier = files.insert(entry.path.clone(), kind(entry.read_all()?));
        assert!(earlier.is_none(), "{} came twice", entry.path);
        Ok(())
    });
    if let Ok((tree, digest)) = read {
        assert_eq!(digest, Digest::of(&archive));
        assert_installs(&Packer::pack(&files).expect("files that were read"), tree.digest());
    }
}

/// The input is a tar or zip file. Whatever package comes of it can be installed.
pub fn stock(input: &[u8]) {
    let loose = match input {
        [b'P', b'K', ..] => unpack(Format::Zip, input),
        _ => unpack(Format::Tar, &mended(input)),
    };
    if let Ok((packed, _)) = loose.and_then(|loose| loose.pack()) {
        assert_installs(&packed, packed.tree.digest());
    }
}

fn assert_inside(entry: &Entry<'_>) {
    let mut parts = Path::new(entry.path.as_str()).components();
    assert!(parts.all(|part| matches!(part, Component::Normal(_))), "{} escapes", entry.path);
}

fn assert_installs(packed: &Packed, digest: Digest) {
    let read = read_archive(&packed.archive[..], |entry| {
        assert_inside(&entry);
        Ok(())
    });
    assert_eq!(read.expect("an archive that was packed").0.digest(), digest);
}

/// Corrects the checksum of each header, which would otherwise stop nearly every mutation.
fn mended(tar: &[u8]) -> Vec<u8> {
    let mut tar = tar.to_vec();
    for block in tar.as_chunks_mut::<BLOCK_BYTES>().0 {
        let mut header = Header::from_byte_slice(block).clone();
        if header.as_gnu().is_some() || header.as_ustar().is_some() {
            header.set_cksum();
            *block = *header.as_bytes();
        }
    }
    tar
}

/// An entry's type, its name, and its contents or target.
fn tar(entries: &[(EntryType, &str, &str)]) -> std::io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o755);
        if kind.is_symlink() || kind.is_hard_link() {
            header.set_size(0);
            tar.append_link(&mut header, name, text)?;
        } else {
            header.set_size(text.len() as u64);
            tar.append_data(&mut header, name, text.as_bytes())?;
        }
    }
    tar.into_inner()
}

pub fn tars() -> Seeds {
    use EntryType::{Directory, Link, Regular, Symlink, XHeader};
    let file = (Regular, "a/main.tf", "locals {}");
    let archives = [
        tar(&[file]),
        tar(&[(Directory, "a/", ""), file, (Regular, "a/é.tf", "")]),
        tar(&[(Regular, &"long/name".repeat(12), "")]),
        tar(&[(XHeader, "x", "13 path=b.tf\n10 size=9\n"), file]),
        tar(&[file, (Symlink, "b/c", "../a"), (Link, "d", "b/c/main.tf")]),
    ];
    archives.into_iter().collect::<Result<_, _>>().expect("memory")
}

pub fn tars_and_zip() -> Seeds {
    let zip = || -> zip::result::ZipResult<_> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default();
        zip.start_file("a/main.tf", options)?;
        zip.write_all(b"locals {}")?;
        zip.add_symlink("b", "a", options)?;
        Ok(zip.finish()?.into_inner())
    };
    [tars(), vec![zip().expect("memory")]].concat()
}

/// The input is `CHECKSUMS;KEY;SIGNATURE`. No sample signature covers a zip, so none may vouch.
pub fn checksums(input: &[u8]) {
    let parts: Vec<_> = input.splitn(3, |byte| *byte == b';').collect();
    let [checksums, key, signature] = parts[..] else { return };
    let keys = json!({"gpg_public_keys": [{"ascii_armor": String::from_utf8_lossy(key)}]});
    let download: Download = serde_json::from_value(json!({
        "os": "linux", "arch": "amd64", "filename": "a.zip", "shasum": Digest::of("").hex(),
        "download_url": "", "shasums_url": "", "signing_keys": keys,
    }))
    .expect("a registry's answer");
    let wanted = Wanted { name: "a", version: &Version::new(1, 0, 0), os: "linux", arch: "amd64" };
    assert!(download.verify(wanted, checksums, Some(signature)).is_err(), "a forgery passes");
    if let Ok(unsigned) = download.verify(wanted, checksums, None) {
        assert_eq!(unsigned.digest, Digest::of(""));
        let other = unsigned.sibling(Wanted { os: "darwin", ..wanted });
        assert!(other.is_none_or(|other| unsigned.files.iter().any(|(it, _)| *it == other)));
    }
}

pub fn signed_checksums() -> Seeds {
    let hex = Digest::of("").hex();
    let lines = format!("{hex}  a.zip\n{hex} *terraform-provider-a_1.0.0_darwin_amd64.zip\n");
    let sample = |name| samples::path("crates/stock/src/openpgp").join(name);
    let read = |name| std::fs::read(sample(name)).expect(name);
    let signed = |text: &str| [text.into(), read("ed25519.asc"), read("ed25519.sig")].join(&b';');
    vec![signed(&lines), signed("checksums\n")]
}
