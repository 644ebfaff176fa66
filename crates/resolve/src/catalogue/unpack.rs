//! Reads other people's archives and directories. Nothing is written to the disk.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use tar::EntryType;
use wardian_package::{TreeError, limits};

use super::loose::Loose;
use crate::source::Format;

const SPECIAL: &str = "is not a plain file";

pub(super) fn archive(format: Format, bytes: &[u8]) -> Result<Loose, String> {
    match format {
        Format::TarGz => tar(MultiGzDecoder::new(bytes)),
        Format::Tar => tar(bytes),
        Format::Zip => zip(bytes),
    }
}

fn tar(input: impl Read) -> Result<Loose, String> {
    let mut loose = Loose::default();
    // The library reads headers into memory, whatever size they claim.
    let mut archive = tar::Archive::new(input.take(limits::UNPACKED_BYTES + 32 * limits::MIB));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path_bytes().into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => loose.charge(&name, 0)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                loose.add_file(&name, entry.header().mode().map_err(damaged)?, &mut entry)?;
            }
            EntryType::Symlink => loose.add_link(&name, &target)?,
            // A hard link names its target from the top.
            EntryType::Link => {
                let parts = name.split(|byte| *byte == b'/');
                let depth = parts.filter(|part| !matches!(*part, b"" | b".")).skip(1).count();
                loose.add_link(&name, &[b"../".repeat(depth), target].concat())?;
            }
            _ => loose.omit(&name, SPECIAL)?,
        }
    }
    Ok(loose)
}

fn zip(bytes: &[u8]) -> Result<Loose, String> {
    let mut loose = Loose::default();
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        // Some Windows tools separate with backslashes.
        let slashed = |byte: &u8| if *byte == b'\\' { b'/' } else { *byte };
        let name: Vec<u8> = entry.name_raw().iter().map(slashed).collect();
        if name.ends_with(b"/") {
            loose.charge(&name, 0)?;
        } else if entry.is_symlink() {
            let mut target = Vec::new();
            entry.take(limits::PATH_BYTES as u64).read_to_end(&mut target).map_err(damaged)?;
            loose.add_link(&name, &target)?;
        } else {
            loose.add_file(&name, entry.unix_mode().unwrap_or(0), &mut entry)?;
        }
    }
    Ok(loose)
}

/// Skips what the tools that were run in the directory have left there.
pub(super) fn directory(top: &Path) -> Result<Loose, String> {
    let mut loose = Loose::default();
    let walk = walkdir::WalkDir::new(top).min_depth(1).into_iter();
    for entry in walk.filter_entry(|it| wardian_grants::off_limits(it.file_name()).is_none()) {
        let entry = entry.map_err(|error| error.to_string())?;
        let (path, kind) = (entry.path(), entry.file_type());
        let name = path.strip_prefix(top).unwrap_or(path).as_os_str().as_bytes();
        let unreadable = |error: io::Error| format!("{}: {error}", path.display());
        if kind.is_symlink() {
            let target = fs::read_link(path).map_err(unreadable)?;
            loose.add_link(name, target.as_os_str().as_bytes())?;
        } else if kind.is_file() {
            let file = File::open(path).map_err(unreadable)?;
            loose.add_file(
                name,
                file.metadata().map_err(unreadable)?.permissions().mode(),
                file,
            )?;
        } else if !kind.is_dir() {
            loose.omit(name, SPECIAL)?;
        }
    }
    Ok(loose)
}

fn damaged(error: impl Into<io::Error>) -> String {
    TreeError::Damaged(error.into()).to_string()
}
