//! A provider's description of itself, kept so that no later command has to ask for it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use bytes::Bytes;
use prost::Message;
use wardian_wire::Protocol;
use wardian_wire::proto::{IdentitySchemasResponse, SchemaResponse};

use crate::Program;

/// Names the directory, and so the format of its files: a CRC-32, then a [`Description`].
const DIRECTORY: &str = "schemas-v1";

/// An argument that a variable can stand in for is required only while that variable is unset,
/// so the names of those that the provider gets are part of the key.
pub fn path(cache: &Path, program: &Program) -> PathBuf {
    let granted = program.rights.settings().provider(&program.provider);
    let set = env::vars_os().filter(|(_, value)| !value.is_empty());
    let mut names: Vec<_> = set.filter_map(|(name, _)| name.into_string().ok()).collect();
    names.retain(|name| granted.has_variable(name));
    names.sort();
    let names = crc32fast::hash(names.join("=").as_bytes());
    cache.join(DIRECTORY).join(format!("{}-{names:08x}", program.digest))
}

#[derive(Clone, PartialEq, Message)]
pub struct Description {
    #[prost(uint32, tag = "1")]
    pub protocol: u32,
    #[prost(message, required, tag = "2")]
    pub schemas: SchemaResponse,
    #[prost(message, required, tag = "3")]
    pub identities: IdentitySchemasResponse,
}

impl Description {
    pub fn protocol(&self) -> Option<Protocol> {
        Protocol::from_number(self.protocol.try_into().ok()?)
    }

    /// `None` for a file that is missing or damaged. The schemas of types are not decoded or copied.
    pub fn load(path: &Path) -> Option<Self> {
        let file = Bytes::from(fs::read(path).ok()?);
        let (checksum, encoded) = file.split_first_chunk()?;
        let is_whole = u32::from_le_bytes(*checksum) == crc32fast::hash(encoded);
        is_whole.then(|| Self::decode(file.slice_ref(encoded)).ok())?
    }

    pub fn store(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(wardian_files::directory(path))?;
        let encoded = self.encode_to_vec();
        let checksum = crc32fast::hash(&encoded).to_le_bytes();
        let fill =
            |file: &mut fs::File| file.write_all(&checksum).and_then(|()| file.write_all(&encoded));
        wardian_files::write_private(path, fill).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_is_not_used() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join(DIRECTORY).join("digest");
        let description = Description { protocol: 5, ..Description::default() };
        description.store(&path).unwrap();
        assert_eq!(Description::load(&path), Some(description));

        let mut bytes = fs::read(&path).unwrap();
        bytes[5] = 6;
        fs::write(&path, bytes).unwrap();
        assert_eq!(Description::load(&path), None);
    }
}
