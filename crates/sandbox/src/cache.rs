//! Compiled components on disk, keyed by the component's digest and the engine.
//!
//! An entry is wasmtime's own format followed by a CRC-32. It is written aside and renamed in, so
//! it never changes once it has a name. One that is damaged is compiled again.

use std::borrow::Cow;
use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use wasmtime::Engine;
use wasmtime::component::Component;

const FORMAT: &str = "v1";

/// The CRC-32 of any bytes that end in their own little-endian CRC-32.
const INTACT: u32 = 0x2144_df1c;

/// A component that has not been loaded yet.
pub struct Code {
    /// The SHA-256 of the bytes, in hexadecimal.
    pub digest: Cow<'static, str>,
    pub bytes: Cow<'static, [u8]>,
    /// What the build script made of a built-in, which only has to be copied into the cache.
    pub compiled: Option<&'static [u8]>,
}

impl Code {
    #[allow(unsafe_code)]
    fn compile(&self, engine: &Engine) -> wasmtime::Result<Component> {
        match self.compiled {
            // SAFETY: this is wasmtime's own output, and a part of this program's file.
            Some(compiled) => unsafe { Component::deserialize(engine, compiled) },
            None => Component::from_binary(engine, &self.bytes),
        }
    }
}

pub fn load(engine: &Engine, directory: Option<&Path>, code: &Code) -> wasmtime::Result<Component> {
    let Some(directory) = directory else { return code.compile(engine) };
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let path = directory.join(format!("{FORMAT}-{}-{:016x}.cwasm", code.digest, settings.finish()));
    if let Ok(component) = read(engine, &path) {
        return Ok(component);
    }

    // Runs that start together wait for one of them to compile. Nothing else relies on the lock.
    let _lock = lock(directory, &path);
    if let Ok(component) = read(engine, &path) {
        return Ok(component);
    }
    let component = code.compile(engine)?;
    if let Err(error) = write(directory, &path, &component.serialize()?) {
        tracing::warn!("cannot keep compiled code in {}: {error}", directory.display());
    }
    Ok(component)
}

#[allow(unsafe_code)]
fn read(engine: &Engine, path: &Path) -> wasmtime::Result<Component> {
    wasmtime::ensure!(checksum(&File::open(path)?)? == INTACT, "the entry is damaged");
    // SAFETY: the file must be wasmtime's own output and must not change while it is mapped. Only
    // `write` makes entries, in a directory of the user's that no grant covers. It never alters
    // one, and the checksum has just ruled out damage.
    unsafe { Component::deserialize_file(engine, path) }
}

fn checksum(file: &File) -> io::Result<u32> {
    let (mut reader, mut checksum) =
        (BufReader::with_capacity(1 << 15, file), crc32fast::Hasher::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        checksum.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(checksum.finalize())
}

fn lock(directory: &Path, entry: &Path) -> io::Result<File> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)?;
    let lock = File::create(entry.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn write(directory: &Path, path: &Path, compiled: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(compiled)?;
    file.write_all(&crc32fast::hash(compiled).to_le_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
