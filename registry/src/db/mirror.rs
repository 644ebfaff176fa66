//! What the mirror has seen of its upstreams. Nothing here is cached in memory.

use anyhow::Result;
use wardian_package::{Digest, PackageAddr, Version};

use super::query::On;
use super::{Database, Event, Reservation, Transaction, now, sql};

type Release<'a> = (&'a PackageAddr, &'a Version);

/// One part of a version: a module's files, or one platform's zip.
#[derive(Clone)]
pub struct Pin {
    /// `OS_ARCH`, or empty for a module.
    pub platform: String,
    pub digest: Digest,
    pub subdir: String,
    pub archive: Option<Digest>,
}

impl Pin {
    fn contents(&self) -> String {
        let parts = [&*self.platform, &self.digest.to_string(), &self.subdir].join(" ");
        parts.trim().to_owned()
    }
}

/// What was true when the upstream was last asked, whether or not it answered.
pub struct Checked<T> {
    pub value: T,
    pub at: i64,
}

impl Database {
    /// The versions, as JSON.
    pub async fn mirrored_list(&self, package: &PackageAddr) -> Result<Option<Checked<String>>> {
        let row = sql("SELECT versions, checked_at FROM mirror_lists WHERE package = $1");
        let row = row.bind(package).optional(self).await?;
        Ok(row.map(|(value, at)| Checked { value, at }))
    }

    /// With `None`, the list stays as it is and counts as checked.
    pub async fn keep_list(&self, package: &PackageAddr, versions: Option<&str>) -> Result<()> {
        let write = match versions {
            Some(versions) => sql("
                INSERT INTO mirror_lists (versions, checked_at, package) VALUES ($1, $2, $3)
                ON CONFLICT (package) DO UPDATE SET versions = $1, checked_at = $2")
            .bind(versions),
            None => sql("UPDATE mirror_lists SET checked_at = $1 WHERE package = $2"),
        };
        let mut tx = self.write().await?;
        write.bind(now()).bind(package).run(&mut tx).await?;
        tx.commit().await
    }

    pub async fn pins(&self, release: Release<'_>) -> Result<Option<Checked<Vec<Pin>>>> {
        pins(self, release).await
    }

    pub async fn count_as_checked(&self, (package, version): Release<'_>) -> Result<()> {
        let mut tx = self.write().await?;
        let update =
            sql("UPDATE mirror_pins SET checked_at = $1 WHERE package = $2 AND version = $3");
        update.bind(now()).bind(package).bind(version).run(&mut tx).await?;
        tx.commit().await
    }

    /// Takes or renews a lease, unless another holder's is still running.
    pub async fn lease_fetch(&self, name: &str, holder: i64, seconds: i64) -> Result<bool> {
        let taken =
            sql("SELECT 1 FROM mirror_leases WHERE name = $1 AND holder <> $2 AND until >= $3");
        if taken.bind(name).bind(holder).bind(now()).exists(self).await? {
            return Ok(false);
        }
        let mut tx = self.write().await?;
        let take = sql("INSERT INTO mirror_leases (name, holder, until) VALUES ($1, $2, $3)
                        ON CONFLICT (name) DO UPDATE SET holder = $2, until = $3
                        WHERE mirror_leases.holder = $2 OR mirror_leases.until < $4");
        let take = take.bind(name).bind(holder).bind(now() + seconds).bind(now());
        let is_held = take.run(&mut tx).await? > 0;
        tx.commit().await.map(|()| is_held)
    }

    pub async fn release_fetch(&self, name: &str, holder: i64) -> Result<()> {
        let mut tx = self.write().await?;
        let release = sql("DELETE FROM mirror_leases WHERE name = $1 AND holder = $2");
        release.bind(name).bind(holder).run(&mut tx).await?;
        tx.commit().await
    }

    /// Pins the parts that are new, and notes the archives that have been `stored` for them. If
    /// any part differs from its pin, this audits that, takes nothing, and returns false.
    pub async fn pin(
        &self,
        release: Release<'_>,
        (seen, provenance): (&[Pin], &str),
        stored: Option<Reservation>,
    ) -> Result<bool> {
        let mut tx = self.write().await?;
        if let Some(reservation) = stored {
            tx.redeem(reservation).await?;
        }
        let known = pins(&mut tx, release).await?.map(|it| it.value).unwrap_or_default();
        let (mut is_same, mut new) = (true, Vec::new());
        for part in seen {
            match known.iter().find(|pin| pin.platform == part.platform) {
                None => new.push(part.contents()),
                Some(pin) if pin.contents() == part.contents() => {}
                Some(pin) => {
                    is_same = false;
                    tx.refuse(release, pin, part).await?;
                }
            }
        }
        if is_same {
            for part in seen {
                tx.insert_pin(release, part).await?;
            }
            if !new.is_empty() {
                let detail = format!("{}, {provenance}", new.join(", "));
                tx.audit(None, event("mirror.pin", release).detail(detail)).await?;
            }
        }
        tx.commit().await.map(|()| is_same)
    }
}

impl Transaction {
    async fn insert_pin(&mut self, (package, version): Release<'_>, pin: &Pin) -> Result<()> {
        sql("INSERT INTO mirror_pins (package, version, platform, digest, subdir, archive, checked_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (package, version, platform)
             DO UPDATE SET archive = COALESCE(mirror_pins.archive, $6)")
        .bind(package)
        .bind(version)
        .bind(&pin.platform)
        .bind(pin.digest)
        .bind(&pin.subdir)
        .bind(pin.archive.map(|name| name.to_string()))
        .bind(now())
        .run(self)
        .await
        .map(drop)
    }

    async fn refuse(&mut self, release: Release<'_>, pin: &Pin, offered: &Pin) -> Result<()> {
        let note = sql("UPDATE mirror_pins SET refused = $1
                        WHERE package = $2 AND version = $3 AND platform = $4
                          AND COALESCE(refused, '') <> $1");
        let note = note.bind(offered.contents()).bind(release.0);
        if note.bind(release.1).bind(&pin.platform).run(&mut *self).await? == 0 {
            return Ok(());
        }
        let detail = format!("pinned {}, but offered {}", pin.contents(), offered.contents());
        self.audit(None, event("mirror.refuse", release).detail(detail)).await
    }
}

async fn pins(
    on: impl Into<On<'_>>,
    (package, version): Release<'_>,
) -> Result<Option<Checked<Vec<Pin>>>> {
    let rows = sql("SELECT platform, digest, subdir, archive, checked_at FROM mirror_pins
                    WHERE package = $1 AND version = $2");
    let rows = rows.bind(package).bind(version);
    let rows: Vec<(String, String, String, Option<String>, i64)> = rows.all(on).await?;
    let Some(at) = rows.iter().map(|row| row.4).min() else { return Ok(None) };
    let mut value = Vec::new();
    for (platform, digest, subdir, archive, _) in rows {
        let archive = archive.map(|name| name.parse()).transpose()?;
        value.push(Pin { platform, digest: digest.parse()?, subdir, archive });
    }
    Ok(Some(Checked { value, at }))
}

fn event(action: &'static str, (package, version): Release<'_>) -> Event {
    Event::new(action, format_args!("{package} {version}"))
}
