//! The zip that stock clients install in place of a component.

use std::fs::File;
use std::io::Seek;

use axum::http::HeaderMap;
use wardian_package::{Launcher, Manifest, NativeRelease, OpenPgp, ReleaseStatement, read_archive};

use crate::error::{Error, Result};

/// The publisher's signature of the launcher, and an empty file to build it in.
pub(super) struct Order {
    signature: OpenPgp,
    zip: File,
}

pub(super) struct Built {
    pub(super) launcher: Launcher,
    pub(super) release: NativeRelease,
    /// Rewound.
    pub(super) zip: File,
}

impl Order {
    pub(super) fn read(
        headers: &HeaderMap,
        scratch: impl FnOnce() -> Result<File>,
    ) -> Result<Option<Self>> {
        let Some(header) = headers.get(Launcher::HEADER) else { return Ok(None) };
        let signature = serde_json::from_slice(header.as_bytes()).map_err(Error::invalid)?;
        Ok(Some(Self { signature, zip: scratch()? }))
    }

    /// `archive` has been checked, and is left rewound.
    pub(super) fn build(mut self, archive: &mut File, signed: &ReleaseStatement) -> Result<Built> {
        let mut launcher = None;
        archive.rewind()?;
        read_archive(&mut *archive, |entry| {
            if entry.path.as_str() == Manifest::COMPONENT_FILE && signed.package.system().is_none()
            {
                launcher = Some(Launcher::write(&mut self.zip, &signed.package, entry.content)?);
            }
            Ok(())
        })?;
        archive.rewind()?;
        let launcher = launcher.ok_or_else(|| Error::invalid("only a component has a launcher"))?;
        let release = launcher.release(&signed.package, &signed.version, self.signature);
        let release = release.map_err(|_| {
            Error::invalid(
                "the launcher's signature does not fit this component; publish with the same \
                 version of Wardian as the registry's",
            )
        })?;
        Ok(Built { launcher, release, zip: self.zip })
    }
}
