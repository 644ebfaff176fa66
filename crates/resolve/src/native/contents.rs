//! The files of a stock provider's package, in a directory or a zip, and their `h1:` hash.
//!
//! Programs can be over a gigabyte, so every file is streamed.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use walkdir::WalkDir;
use wardian_package::{Digest, FilePath, Hashing, limits};
use zip::ZipArchive;

const UNPACKED_BYTES: u64 = 4096 * limits::MIB;
const BUFFER_BYTES: usize = 256 * 1024;

/// The files at or below `path`, by their paths from it. Links are followed, as stock clients do.
pub(super) fn list(path: &Path) -> io::Result<BTreeMap<String, Metadata>> {
    let mut files = BTreeMap::new();
    for (count, entry) in WalkDir::new(path).follow_links(true).into_iter().enumerate() {
        let entry = entry?;
        let name = entry.path().strip_prefix(path).ok().and_then(Path::to_str);
        match name {
            _ if count > limits::ENTRIES => return Err(too_many()),
            _ if entry.file_type().is_dir() => {}
            Some(name) if entry.file_type().is_file() => {
                files.insert(name.to_owned(), entry.metadata()?);
            }
            _ => return Err(io::Error::other(format!("{:?} is not a plain file", entry.path()))),
        }
    }
    Ok(files)
}

/// Hashes a directory's files, and copies them if there is somewhere `to` put them.
pub(super) fn read_dir(dir: &Path, to: Option<&Path>) -> io::Result<Digest> {
    let mut files = Files::new(to);
    for (name, metadata) in list(dir)? {
        files.add(&name, metadata.mode(), File::open(dir.join(&name))?)?;
    }
    Ok(files.digest())
}

/// The same for the files in a zip.
pub(super) fn read_zip(zip: &Path, to: Option<&Path>) -> io::Result<Digest> {
    let mut archive = ZipArchive::new(BufReader::with_capacity(BUFFER_BYTES, File::open(zip)?))?;
    if archive.len() > limits::ENTRIES {
        return Err(too_many());
    }
    let mut files = Files::new(to);
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = entry.name()?.trim_start_matches("./").to_owned();
        if entry.is_symlink() {
            return Err(io::Error::other(format!("{name:?} is a link")));
        } else if !entry.is_dir() {
            files.add(&name, entry.unix_mode().unwrap_or(0), entry)?;
        }
    }
    Ok(files.digest())
}

/// The hash of one file's own bytes.
pub(super) fn hash_file(path: &Path) -> io::Result<Digest> {
    Ok(pour(File::open(path)?, io::sink())?.0)
}

fn pour(from: impl Read, to: impl io::Write) -> io::Result<(Digest, u64)> {
    let (mut from, mut to) = (Hashing::new(from), BufWriter::with_capacity(BUFFER_BYTES, to));
    io::copy(&mut from, &mut to)?;
    to.into_inner().map_err(io::IntoInnerError::into_error)?;
    from.finish()
}

struct Files<'a> {
    to: Option<&'a Path>,
    digests: BTreeMap<String, Digest>,
    bytes_left: u64,
}

impl<'a> Files<'a> {
    fn new(to: Option<&'a Path>) -> Self {
        Self { to, digests: BTreeMap::new(), bytes_left: UNPACKED_BYTES }
    }

    fn add(&mut self, name: &str, mode: u32, content: impl Read) -> io::Result<()> {
        let path = FilePath::new(name.as_bytes()).map_err(io::Error::other)?;
        let content = content.take(self.bytes_left + 1);
        let (digest, length) = match self.to {
            None => pour(content, io::sink())?,
            Some(dir) => {
                // Zips made on Windows have no modes.
                let runs = mode & 0o111 != 0 || name.starts_with("terraform-provider-");
                fs::create_dir_all(dir.join(path.split().0))?;
                let mut options = File::options();
                options.write(true).create_new(true).mode(if runs { 0o755 } else { 0o644 });
                pour(content, options.open(dir.join(name))?)?
            }
        };
        self.bytes_left = self.bytes_left.checked_sub(length).ok_or_else(|| {
            io::Error::other(format!("it unpacks to over {} MiB", UNPACKED_BYTES / limits::MIB))
        })?;
        self.digests.insert(name.to_owned(), digest);
        Ok(())
    }

    fn digest(&self) -> Digest {
        let line = |(name, digest): (&String, &Digest)| format!("{}  {name}\n", digest.hex());
        Digest::of(self.digests.iter().map(line).collect::<String>())
    }
}

fn too_many() -> io::Error {
    io::Error::other(format!("it has over {} files", limits::ENTRIES))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::write::SimpleFileOptions;

    use super::*;

    fn zip_in(dir: &Path, names: &[&str]) -> std::path::PathBuf {
        let path = dir.join("package.zip");
        let mut zip = zip::ZipWriter::new(File::create(&path).unwrap());
        for name in names {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(name.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        path
    }

    #[test]
    fn a_zip_and_its_files_have_one_hash() {
        let dir = tempfile::tempdir().unwrap();
        let (zip, files) = (zip_in(dir.path(), &["b/é", "a"]), dir.path().join("files"));
        let lines = format!("{}  a\n{}  b/é\n", Digest::of("a").hex(), Digest::of("b/é").hex());
        assert_eq!(read_zip(&zip, Some(&files)).unwrap(), Digest::of(&lines));
        assert_eq!(read_dir(&files, None).unwrap(), Digest::of(&lines));
    }

    #[test]
    fn nothing_is_unpacked_outside_the_directory() {
        let dir = tempfile::tempdir().unwrap();
        let (files, outside) = (dir.path().join("files"), dir.path().join("outside"));
        for name in ["../outside", "a/../../outside", outside.to_str().unwrap()] {
            assert!(read_zip(&zip_in(dir.path(), &[name]), Some(&files)).is_err(), "{name}");
            assert!(!outside.exists());
        }
    }
}
