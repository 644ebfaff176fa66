//! Publishing: authorise, verify, store the archive, and only then record the version.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use wardian_interface::guard;
use wardian_package::api::{ENVELOPE_HEADER, Release, Role};
use wardian_package::{Envelope, NotedRelease, ReleaseStatement, Verified, limits};

use super::{Need, ReleasePath, Route, Shared, details, launcher, upload};
use crate::caller::Caller;
use crate::db::{Admission, NewRelease};
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    Route::for_packages(|base| {
        let route = Route::put(format!("{base}/{{version}}"), Need::Publisher, publish)
            .summary("Publish the archive in the body, signed in the Wardian-Envelope header")
            .returns("Release")
            .answers(201, "The new version")
            .answers(200, "The version exists, with the same files")
            .answers(409, "The version exists, with other files")
            .answers(422, "The version is too small a step for its changes");
        vec![route]
    })
}

async fn publish(
    State(registry): Shared,
    publisher: Caller,
    ReleasePath(package, version): ReleasePath,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Release>)> {
    let envelope = headers.get(ENVELOPE_HEADER).ok_or_else(|| {
        Error::invalid(format_args!("a signature is required, in the header {ENVELOPE_HEADER}"))
    })?;
    let envelope = Envelope::from_json(envelope.as_bytes()).map_err(Error::invalid)?;
    let Verified { statement: NotedRelease { release: statement, notes }, signers } =
        envelope.verify_release(&package, &version).map_err(Error::invalid)?;
    notes.check().map_err(Error::invalid)?;
    if notes.guard_override.is_some() && publisher.role_in(package.namespace()) < Some(Role::Owner)
    {
        return Err(Error::forbidden(format_args!(
            "only an owner of the namespace {} can override the semver guard",
            package.namespace()
        )));
    }

    let order = launcher::Order::read(&headers, || registry.uploads.scratch())?;
    let file = registry.uploads.receive(body, limits::ARCHIVE_BYTES).await?;
    let signed = statement.clone();
    let inspect = move || {
        let mut checked = upload::check(file, &signed)?;
        let built = order.map(|order| order.build(&mut checked.file, &signed)).transpose()?;
        Ok((details::read(&mut checked.file, signed.package.kind(), notes)?, checked, built))
    };
    let ((details, checked, built), _turn) = registry.uploads.in_turn(inspect).await?;
    let upload::Checked { file, archive, native } = checked;
    let native = native.or_else(|| Some(built.as_ref()?.release.clone()));

    let release = Release { envelope, archive };
    let new = NewRelease { statement, signers, release, publisher, native, details };
    let mut admission = registry.database.admission(&new).await?;
    let is_launched = built.is_some();
    let store = async {
        for (digest, file) in
            built.map(|it| (it.launcher.digest, it.zip)).into_iter().chain([(archive, file)])
        {
            registry.blobs.put_archive(digest, tokio::fs::File::from_std(file)).await?;
        }
        Result::<_>::Ok(())
    };
    match &admission {
        Admission::Admitted => {
            let verdict = registry.database.verdict(&new).await?;
            if !verdict.breaches.is_empty() {
                return answer(Admission::Breaking(verdict.breaches), new);
            }
            let zips = new.native.iter().flat_map(|native| &native.zips);
            let blobs: Vec<_> = zips.map(|zip| zip.digest).chain([archive]).collect();
            let reservation = registry.database.reserve(&blobs).await?;
            registry.check_zips(&new, is_launched).await?;
            store.await?;
            admission = registry.database.add_release(&new, reservation, verdict).await?;
        }
        // Storing the same bytes again lets a publisher mend a damaged archive.
        Admission::Repeat(existing) if existing.archive == archive => store.await?,
        _ => {}
    }
    answer(admission, new)
}

fn answer(admission: Admission, new: NewRelease) -> Result<(StatusCode, Json<Release>)> {
    let ReleaseStatement { package, version, digest } = new.statement;
    let namespace = package.namespace();
    match admission {
        Admission::Admitted => {
            tracing::info!(%package, %version, %digest, account = new.publisher.account, "published");
            Ok((StatusCode::CREATED, Json(new.release)))
        }
        Admission::Repeat(existing) => Ok((StatusCode::OK, Json(existing))),
        Admission::Conflict(existing) => Err(Error::refused(
            StatusCode::CONFLICT,
            format_args!(
                "{package} {version} already exists with other contents ({existing}, not \
                 {digest}). A version is immutable, so publish under a new one"
            ),
        )),
        Admission::Breaking(breaches) => Err(Error::refused(
            StatusCode::UNPROCESSABLE_ENTITY,
            guard::refusal(&version, &breaches).join("\n"),
        )),
        Admission::Withdrawn => {
            Err(Error::forbidden("the token lost its right to publish during the upload"))
        }
        Admission::NoNamespace => Err(Error::forbidden(format_args!(
            "there is no namespace {namespace}, and only an admin token can start one"
        ))),
        Admission::RefusedSigner(reason) => Err(Error::forbidden(reason)),
    }
}
