//! Reads other people's archives. Nothing is written to the disk.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;
use tar::EntryType;
use wardian_package::{TreeError, limits};

use crate::loose::{LONGEST_PATH, Loose};

/// Why a device or a pipe is left out.
pub const SPECIAL: &str = "is not a plain file";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    TarGz,
    Tar,
    Zip,
}

pub fn unpack(format: Format, bytes: &[u8]) -> Result<Loose, String> {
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
            entry.take(LONGEST_PATH as u64 + 1).read_to_end(&mut target).map_err(damaged)?;
            loose.add_link(&name, &target)?;
        } else {
            loose.add_file(&name, entry.unix_mode().unwrap_or(0), &mut entry)?;
        }
    }
    Ok(loose)
}

fn damaged(error: impl Into<io::Error>) -> String {
    TreeError::Damaged(error.into()).to_string()
}
