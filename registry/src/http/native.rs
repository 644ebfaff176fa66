//! Publishing a native provider: each zip is sent by itself, and then the release that names them.

use std::io::Seek;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use wardian_package::{NativeError, PlatformZip, limits};

use super::answer::Held;
use super::input::Segment;
use super::{FileName, Need, PackagePath, Registry, ReleasePath, Route, Shared};
use crate::db::NewRelease;
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::put("/api/v1/providers/{namespace}/{name}/zips/{file}", Need::Publisher, put_zip)
            .summary("Send one zip of a native provider, named sha256:HEX, ahead of its release")
            .answers(204, "The zip is stored")
            .answers(408, "The upload is too slow")
            .answers(413, "The zip is too large"),
        Route::get("/api/v1/providers/{namespace}/{name}/{version}/zips/{file}", Need::Reader, zip)
            .summary("Download one zip of a native provider, named sha256:HEX")
            .answers(200, "The zip"),
    ]
}

async fn zip(
    State(registry): Shared,
    ReleasePath(package, version): ReleasePath,
    Segment(FileName { file }): Segment<FileName>,
    held: Held,
) -> Result<Response> {
    let named = file.parse().map_err(Error::invalid)?;
    let found = registry.find(&package, &version).await?;
    let zips = found.native.iter().flat_map(|native| &native.zips);
    let digest = zips.map(|zip| zip.digest).find(|digest| *digest == named);
    let missing = || Error::not_found(format_args!("such zip in {package} {version}"));
    registry.send_blob(digest.ok_or_else(missing)?, "application/zip", &held).await
}

async fn put_zip(
    State(registry): Shared,
    PackagePath(package): PackagePath,
    Segment(FileName { file: name }): Segment<FileName>,
    body: Body,
) -> Result<StatusCode> {
    let named = name.parse().map_err(Error::invalid)?;
    let mut file = registry.uploads.receive(body, limits::ZIP_BYTES).await?;
    let provider = package.clone();
    let inspect = move || match PlatformZip::inspect(&mut file, &provider) {
        Ok((digest, _)) if digest == named => Ok(file.rewind().map(|()| file)?),
        Ok((digest, _)) => Err(Error::invalid(format_args!("the zip is {digest}, not {named}"))),
        Err(NativeError::Io(error)) => Err(error.into()),
        Err(error) => Err(Error::invalid(error)),
    };
    let (file, _turn) = registry.uploads.in_turn(inspect).await?;
    // Left to lapse, this keeps `gc` away from the zip until its release has had time to arrive.
    registry.database.reserve(&[named]).await?;
    registry.blobs.put_archive(named, tokio::fs::File::from_std(file)).await?;
    registry.database.record_zip(&package, named).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl Registry {
    /// Checks that a native release can be served as it is. Its zips must be reserved already.
    /// A launcher is built here, and not sent.
    pub(super) async fn check_zips(&self, new: &NewRelease, is_launcher: bool) -> Result<()> {
        let (Some(native), package) = (&new.native, &new.statement.package) else { return Ok(()) };
        if !new.signers.contains(&native.openpgp.key) {
            return Err(Error::invalid("the checksums and the release have different signers"));
        }
        for zip in native.zips.iter().filter(|_| !is_launcher) {
            if !self.database.was_zip_sent(package, zip.digest).await?
                || self.blobs.size(zip.digest).await? != Some(zip.size)
            {
                let (platform, size) = (zip.platform(), zip.size);
                return Err(Error::invalid(format_args!(
                    "no zip of {size} bytes has been sent for {platform}; publish again"
                )));
            }
        }
        Ok(())
    }
}
