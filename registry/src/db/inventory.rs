//! Every version, as it was recorded, for `verify`.

use anyhow::Result;

use super::{Database, sql};

/// Not parsed, since any of it may be damaged.
pub struct RecordedVersion {
    pub id: i64,
    pub package: String,
    pub version: String,
    pub digest: String,
    pub envelope: String,
    pub archive: String,
}

impl Database {
    /// Some of the versions whose ids follow `after`. None are left when it is empty.
    pub async fn recorded_versions(&self, after: i64) -> Result<Vec<RecordedVersion>> {
        let rows = sql("SELECT v.id, p.name, v.version, v.digest, v.envelope, v.archive
                        FROM versions v JOIN packages p ON p.id = v.package_id
                        WHERE v.id > $1 ORDER BY v.id LIMIT 500");
        let recorded = |(id, package, version, digest, envelope, archive)| RecordedVersion {
            id,
            package,
            version,
            digest,
            envelope,
            archive,
        };
        Ok(rows.bind(after).all(self).await?.into_iter().map(recorded).collect())
    }
}
