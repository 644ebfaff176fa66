//! Packages as `.tar.gz` files.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::tree::{TreeBuilder, is_executable};
use crate::{Digest, Entry, FilePath, Hashing, Tree, TreeError, limits};

/// Room for the headers before one entry, or the padding after the last. The tar library reads a
/// long name into memory whatever size it claims, so it is never allowed more than this.
const HEADER_BYTES: u64 = 16 * 1024;

/// Reads an archive once, in constant memory but for its names, and shows each file to `visit`.
///
/// Returns the files' tree and the digest of the archive's own bytes. Nothing that `visit` saw can
/// be trusted before those have been checked.
pub fn read_archive(
    input: impl Read,
    visit: impl FnMut(Entry<'_>) -> io::Result<()>,
) -> Result<(Tree, Digest), TreeError> {
    let mut compressed = input.take(limits::ARCHIVE_BYTES + 1);
    let mut hashing = Hashing::new(&mut compressed);
    let result = read_tar(MultiGzDecoder::new(&mut hashing), visit)
        .and_then(|tree| Ok((tree, hashing.finish().map_err(TreeError::Damaged)?.0)));
    if compressed.limit() == 0 { Err(TreeError::ArchiveTooLarge) } else { result }
}

fn read_tar(
    input: impl Read,
    mut visit: impl FnMut(Entry<'_>) -> io::Result<()>,
) -> Result<Tree, TreeError> {
    let (budget, failed) = (Cell::new(HEADER_BYTES), Cell::new(false));
    let mut archive = tar::Archive::new(Metered { inner: input, budget: &budget, failed: &failed });
    let mut builder = TreeBuilder::default();
    for (index, entry) in archive.entries().map_err(TreeError::Damaged)?.enumerate() {
        let mut entry = entry.map_err(TreeError::Damaged)?;
        if index == limits::ENTRIES {
            return Err(TreeError::TooManyEntries);
        }
        let name = entry.path_bytes().into_owned();
        let shown = || String::from_utf8_lossy(&name).into_owned();
        match entry.header().entry_type() {
            EntryType::Directory if entry.size() == 0 => {
                builder.add_directory(&FilePath::new(name.strip_suffix(b"/").unwrap_or(&name))?)?;
            }
            EntryType::Regular => {
                let executable = is_executable(entry.header().mode().map_err(TreeError::Damaged)?);
                let (path, size) = (&FilePath::new(&name)?, entry.size());
                budget.set(size);
                let file = Entry { path, executable, size, content: &mut entry };
                builder.add_file(file, &mut visit).map_err(|error| match error {
                    TreeError::Io { error, .. } if failed.get() => TreeError::Damaged(error),
                    other => other,
                })?;
            }
            EntryType::Link | EntryType::Symlink => return Err(TreeError::Link(shown())),
            _ => return Err(TreeError::Special(shown())),
        }
        budget.set(HEADER_BYTES);
    }
    // Reaching the end checks gzip's own checksum, and that no other tar reader could find more.
    let mut padding = Vec::new();
    archive.into_inner().read_to_end(&mut padding).map_err(TreeError::Damaged)?;
    if padding.iter().any(|byte| *byte != 0) {
        return Err(TreeError::Damaged(io::Error::other("there is data after its last entry")));
    }
    Ok(builder.finish())
}

/// Fails once more than `budget` bytes are asked of it, and remembers that the input was at fault.
struct Metered<'a, R> {
    inner: R,
    budget: &'a Cell<u64>,
    failed: &'a Cell<bool>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = match self.budget.get() {
            _ if buffer.is_empty() => return Ok(0),
            0 => Err(io::Error::other("a header is past the size limit")),
            budget => (&mut self.inner).take(budget).read(buffer),
        };
        match result {
            Ok(0) | Err(_) => self.failed.set(true),
            Ok(count) => self.budget.set(self.budget.get() - count as u64),
        }
        result
    }
}

/// An archive and the tree that it holds.
pub struct Packed {
    pub tree: Tree,
    pub archive: Vec<u8>,
}

/// Writes archives that depend only on the files: sorted, with no times and no owners.
pub struct Packer {
    builder: TreeBuilder,
    tar: Tar,
}

type Tar = tar::Builder<GzEncoder<Vec<u8>>>;

/// Where a file of a package comes from.
pub enum Input {
    Disk(PathBuf),
    /// Never executable.
    Memory(Vec<u8>),
    Executable(Vec<u8>),
}

impl Packer {
    pub fn pack(files: &BTreeMap<FilePath, Input>) -> Result<Packed, TreeError> {
        let mut packer = Self::new();
        for (path, input) in files {
            let append = |entry: Entry<'_>| append(&mut packer.tar, entry);
            match input {
                Input::Disk(full) => packer.builder.add_from_disk(full, path, append)?,
                Input::Memory(bytes) | Input::Executable(bytes) => {
                    let (size, content) = (bytes.len() as u64, &mut &bytes[..]);
                    let executable = matches!(input, Input::Executable(_));
                    let entry = Entry { path, executable, size, content };
                    packer.builder.add_file(entry, append)?;
                }
            }
        }
        packer.finish()
    }

    /// Packs files that are in memory.
    pub fn pack_files(files: &[(&str, &[u8])]) -> Result<Packed, TreeError> {
        let mut inputs = BTreeMap::new();
        for (name, bytes) in files {
            let input = Input::Memory(bytes.to_vec());
            if inputs.insert(FilePath::new(name.as_bytes())?, input).is_some() {
                return Err(TreeError::Duplicate((*name).to_owned()));
            }
        }
        Self::pack(&inputs)
    }

    fn new() -> Self {
        let gzip = GzEncoder::new(Vec::new(), Compression::default());
        Self { builder: TreeBuilder::default(), tar: tar::Builder::new(gzip) }
    }

    fn finish(self) -> Result<Packed, TreeError> {
        let archive = self.tar.into_inner().and_then(GzEncoder::finish);
        let archive = archive.map_err(TreeError::Damaged)?;
        if archive.len() as u64 > limits::ARCHIVE_BYTES {
            return Err(TreeError::ArchiveTooLarge);
        }
        Ok(Packed { tree: self.builder.finish(), archive })
    }
}

fn append(tar: &mut Tar, entry: Entry<'_>) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::Regular);
    header.set_mode(if entry.executable { 0o755 } else { 0o644 });
    header.set_size(entry.size);
    header.set_uid(0);
    header.set_gid(0);
    tar.append_data(&mut header, entry.path.as_str(), entry.content)
}

#[cfg(test)]
mod tests;
