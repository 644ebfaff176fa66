//! A component as a provider for stock clients: a zip of the component, and of a script that hands
//! it to `wardian provider serve`.
//!
//! The zip follows from the component byte for byte. The publisher signs it and the registry builds
//! it again, so a release cannot carry a script of its own, which would run outside the sandbox.

use std::io::{self, Read, Seek, SeekFrom, Write};

use flate2::CrcReader;

use super::{FORMAT, NativeError, NativeRelease, OpenPgp, PlatformZip, program};
use crate::{Digest, Hashing, Manifest, PackageName, SigningKey, Version};

/// Clients show the first line of a plugin's output when it is not a handshake.
const SCRIPT: &str = r#"#!/bin/sh
if ! command -v wardian >/dev/null 2>&1; then
  echo "This provider is a WebAssembly component, which Wardian runs. Install wardian, on the PATH."
  exit 1
fi
unset TF_CLI_ARGS TF_CLI_ARGS_provider TF_CLI_ARGS_provider_serve
exec wardian provider serve -- "${0%/*}/provider.wasm"
"#;
const SYSTEMS: [&str; 2] = ["darwin", "linux"];
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

/// The one zip, which serves every platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launcher {
    pub digest: Digest,
    size: u64,
}

impl Launcher {
    /// The request header that carries the publisher's [`OpenPgp`] signature.
    pub const HEADER: &str = "wardian-launcher";

    /// Writes the zip to an empty file, and rewinds it.
    pub fn write(
        to: &mut (impl Read + Write + Seek),
        package: &PackageName,
        mut component: impl Read,
    ) -> io::Result<Self> {
        let script = add(to, &program(package), 0o755, &mut SCRIPT.as_bytes())?;
        let directory =
            [script, add(to, Manifest::COMPONENT_FILE, 0o644, &mut component)?].concat();
        let (size, offset) = (narrow(directory.len() as u64)?, narrow(to.stream_position()?)?);
        let one_disk_of_two_files = b"PK\x05\x06\0\0\0\0\x02\0\x02\0";
        to.write_all(&[&directory[..], one_disk_of_two_files, &size, &offset, &[0; 2]].concat())?;
        to.rewind()?;
        let (digest, size) = Hashing::new(&mut *to).finish()?;
        to.rewind().map(|()| Self { digest, size })
    }

    pub fn sign(self, package: &PackageName, version: &Version, key: &SigningKey) -> OpenPgp {
        OpenPgp::sign(super::checksums(&self.zips(), package, version).as_bytes(), key)
    }

    /// What stock clients are offered, if the signature is of this zip.
    pub fn release(
        self,
        package: &PackageName,
        version: &Version,
        openpgp: OpenPgp,
    ) -> Result<NativeRelease, NativeError> {
        let (protocols, zips) = (vec!["6.0".to_owned()], self.zips());
        let release = NativeRelease { format: FORMAT, protocols, zips, openpgp };
        release.check(package, version).map(|()| release)
    }

    fn zips(self) -> Vec<PlatformZip> {
        let Self { digest, size } = self;
        let zip =
            |os: &str, arch: &str| PlatformZip { os: os.into(), arch: arch.into(), digest, size };
        SYSTEMS.iter().flat_map(|os| ARCHITECTURES.map(|arch| zip(os, arch))).collect()
    }
}

/// Writes one file, uncompressed so that no library's version shows in the bytes. Returns its
/// record for the zip's directory.
fn add(
    to: &mut (impl Write + Seek),
    name: &str,
    mode: u32,
    content: &mut dyn Read,
) -> io::Result<Vec<u8>> {
    let start = to.stream_position()?;
    let description = |crc: u32, size: [u8; 4]| {
        // Version 2.0, no flags, stored, and dated 1 January 1980.
        let fixed = b"\x14\0\0\0\0\0\0\0\x21\0";
        let name_length = (name.len() as u16).to_le_bytes();
        [&fixed[..], &crc.to_le_bytes(), &size, &size, &name_length, &[0; 2]].concat()
    };
    let header = |description: &[u8]| [b"PK\x03\x04", description, name.as_bytes()].concat();
    to.write_all(&header(&description(0, [0; 4])))?;
    let mut content = CrcReader::new(content);
    let size = narrow(io::copy(&mut content, to)?)?;
    let description = description(content.crc().sum(), size);
    to.seek(SeekFrom::Start(start))?;
    to.write_all(&header(&description))?;
    to.seek(SeekFrom::End(0))?;
    let (made_on_unix, mode) = (b"PK\x01\x02\x14\x03", ((0o100_000 | mode) << 16).to_le_bytes());
    Ok([&made_on_unix[..], &description, &[0; 6], &mode, &narrow(start)?, name.as_bytes()].concat())
}

fn narrow(number: u64) -> io::Result<[u8; 4]> {
    u32::try_from(number).map(u32::to_le_bytes).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn a_signature_fits_only_the_zip_of_its_own_component() {
        let (package, version) = ("acme/dns".parse().unwrap(), Version::new(1, 0, 0));
        let key =
            SigningKey::from_secret_text(&format!("{}{:064}", SigningKey::PREFIX, 7)).unwrap();
        let mut zip = Cursor::new(Vec::new());
        let launcher = Launcher::write(&mut zip, &package, &b"one"[..]).unwrap();
        assert_eq!(PlatformZip::inspect(zip, &package).unwrap(), (launcher.digest, launcher.size));

        let signature = launcher.sign(&package, &version, &key);
        assert_eq!(launcher.release(&package, &version, signature.clone()).unwrap().zips.len(), 4);
        let other = Launcher::write(&mut Cursor::new(Vec::new()), &package, &b"two"[..]).unwrap();
        assert!(other.release(&package, &version, signature).is_err());
    }
}
