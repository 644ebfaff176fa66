//! Counts downloads in memory, so that serving one never waits for the database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::db::Database;

/// A crash loses the counts of at most this long.
const SAVE_EVERY: Duration = Duration::from_secs(60);

/// The downloads that are not yet saved, by the id of their version.
#[derive(Default)]
pub struct Downloads(Mutex<HashMap<i64, i64>>);

impl Downloads {
    pub fn count(&self, version: i64) {
        *self.0.lock().entry(version).or_default() += 1;
    }

    pub fn unsaved(&self, version: i64) -> i64 {
        self.0.lock().get(&version).copied().unwrap_or(0)
    }

    pub async fn keep_saving(self: Arc<Self>, database: Database) {
        loop {
            tokio::time::sleep(SAVE_EVERY).await;
            self.save(&database).await;
        }
    }

    /// What cannot be saved now is kept for the next time.
    pub async fn save(&self, database: &Database) {
        let counts = self.0.lock().clone();
        if counts.is_empty() {
            return;
        }
        match database.add_downloads(&counts).await {
            Ok(()) => self.0.lock().retain(|version, count| {
                *count -= counts.get(version).unwrap_or(&0);
                *count > 0
            }),
            Err(error) => tracing::error!("cannot save the download counts: {error:#}"),
        }
    }
}
