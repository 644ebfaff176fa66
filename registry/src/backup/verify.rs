//! `wardian-registry verify`

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use tokio::io::AsyncWriteExt;
use wardian_package::{Digest, Envelope, read_archive};

use super::directory::Backup;
use super::{CONCURRENCY, Place, read_blob};
use crate::blobs::Blobs;
use crate::db::RecordedVersion;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  wardian-registry verify --data /var/lib/wardian
  wardian-registry verify /backups/monday")]
pub struct Args {
    /// Check this backup instead of a registry
    #[arg(value_name = "BACKUP")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

/// Who uses each archive: a version's name, and the digest of the files that it was signed for.
type Users = BTreeMap<Digest, Vec<(String, Digest)>>;

pub async fn run(Args { dir, place }: Args) -> Result<()> {
    let (count, faults) = match dir {
        Some(dir) => check_backup(&dir).await?,
        None => check_registry(&place).await?,
    };
    let mut out = io::stdout();
    faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
    ensure!(
        faults.is_empty(),
        "faults found: {}. To mend an archive, publish the same files again or restore it",
        faults.len()
    );
    Ok(writeln!(out, "Checked {count} archives, and found no fault.")?)
}

async fn check_backup(dir: &Path) -> Result<(usize, Vec<String>)> {
    let Backup { blobs, .. } = Backup::open(dir).await?;
    Ok((blobs.len(), check_blobs(&Blobs::on_disk(dir)?, &blobs, &Users::new()).await))
}

async fn check_registry(place: &Place) -> Result<(usize, Vec<String>)> {
    let (database, blobs) = place.open().await?;
    database.require_current_schema().await?;
    let (mut users, mut faults) = (Users::new(), Vec::new());
    let mut versions = database.recorded_versions(0).await?;
    while let Some(last) = versions.last() {
        for version in &versions {
            let name = format!("{} {}", version.package, version.version);
            match check_signature(version) {
                Ok((archive, signed)) => users.entry(archive).or_default().push((name, signed)),
                Err(error) => faults.push(format!("{name}: {error:#}")),
            }
        }
        versions = database.recorded_versions(last.id).await?;
    }
    let named = database.named_blobs().await?;
    faults.extend(check_blobs(&blobs, &named, &users).await);
    Ok((named.len(), faults))
}

/// Returns the name of the version's archive, and the digest that was signed.
fn check_signature(recorded: &RecordedVersion) -> Result<(Digest, Digest)> {
    let envelope = Envelope::from_json(recorded.envelope.as_bytes())?;
    let verified =
        envelope.verify_release(&recorded.package.parse()?, &recorded.version.parse()?)?;
    let signed = verified.statement.release.digest;
    ensure!(signed.to_string() == recorded.digest, "its digest is not the one that was signed");
    Ok((recorded.archive.parse()?, signed))
}

async fn check_blobs(blobs: &Blobs, names: &BTreeSet<Digest>, users: &Users) -> Vec<String> {
    let check = async |&name: &Digest| {
        let users = users.get(&name).map_or(&[][..], Vec::as_slice);
        let error = check_blob(blobs, name, users).await.err()?;
        let users: String = users.iter().map(|(user, _)| format!("{user}: ")).collect();
        Some(format!("{users}archive {name}: {error:#}"))
    };
    let checked = stream::iter(names).map(check).buffered(CONCURRENCY);
    checked.filter_map(std::future::ready).collect().await
}

async fn check_blob(blobs: &Blobs, name: Digest, users: &[(String, Digest)]) -> Result<()> {
    let mut bytes = read_blob(blobs, name).await?;
    if users.is_empty() {
        return Ok(tokio::io::copy(&mut bytes, &mut tokio::io::sink()).await.map(drop)?);
    }
    let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
    tokio::io::copy(&mut bytes, &mut file).await?;
    file.flush().await?;
    let mut file = file.into_std().await;
    file.rewind()?;
    let (tree, _) = tokio::task::spawn_blocking(move || read_archive(file, |_| Ok(()))).await??;
    let is_signed = users.iter().all(|(_, signed)| *signed == tree.digest());
    ensure!(is_signed, "it does not hold the files that were signed");
    Ok(())
}
