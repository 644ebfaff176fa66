//! `wardian-registry gc`

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use jiff::SignedDuration;
use object_store::{ObjectMeta, ObjectStoreExt};
use wardian_package::Digest;

use super::Place;
use crate::blobs::{PREFIX, location};
use crate::db::now;

/// Publishes wait while a blob is deleted.
const LONGEST_DELETE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian-registry gc --dry-run --data /var/lib/wardian")]
pub struct Args {
    /// Spare what is younger than this; a publish that takes longer may have to be repeated
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    grace: SignedDuration,
    /// List the archives, and delete nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: Place,
}

pub async fn run(Args { grace, dry_run, place }: Args) -> Result<()> {
    ensure!(!grace.is_negative(), "--grace cannot be negative");
    let (database, blobs) = place.open().await?;
    database.require_current_schema().await?;
    let named = database.named_blobs().await?;
    let cutoff = now() - grace.as_secs();

    let (mut unnamed, mut is_ours) = (Vec::new(), false);
    let mut listing = blobs.store().list(Some(&PREFIX.into()));
    while let Some(object) = listing.try_next().await.context("cannot list the archives")? {
        match blob_name(&object) {
            Some(name) if named.contains(&name) => is_ours = true,
            Some(name) if object.last_modified.timestamp() <= cutoff => {
                unnamed.push((name, object.size));
            }
            _ => {}
        }
    }
    ensure!(
        is_ours || unnamed.is_empty(),
        "the database names none of the stored archives, so they may be another registry's; \
         nothing was deleted"
    );

    if !dry_run {
        database.cancel_reservations(cutoff).await?;
    }
    let (mut out, mut count, mut bytes) = (io::stdout(), 0, 0);
    for (name, size) in unnamed {
        let delete = async {
            match tokio::time::timeout(LONGEST_DELETE, blobs.store().delete(&location(name))).await
            {
                // Another gc was faster.
                Ok(Err(object_store::Error::NotFound { .. })) => Ok(()),
                deleted => Ok(deleted.context("the storage is too slow")??),
            }
        };
        if dry_run || database.if_unneeded(name, delete).await? {
            writeln!(out, "{name}")?;
            (count, bytes) = (count + 1, bytes + size);
        }
    }
    let verb = if dry_run { "Would delete" } else { "Deleted" };
    Ok(writeln!(out, "{verb} {count} unused archives ({bytes} bytes).")?)
}

/// `None` for an object that the registry did not put there.
fn blob_name(object: &ObjectMeta) -> Option<Digest> {
    let name = format!("sha256:{}", object.location.filename()?).parse().ok()?;
    (location(name) == object.location).then_some(name)
}
