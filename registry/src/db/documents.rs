//! The files of a release that its pages show.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Database, Transaction, sql};

impl Database {
    /// The text of the files in or below a directory, by path. `""` is the package's top.
    pub async fn documents(&self, version: i64, below: &str) -> Result<BTreeMap<String, String>> {
        let prefix = if below.is_empty() { String::new() } else { format!("{below}/") };
        let rows = sql("SELECT path, content FROM release_documents
                        WHERE version_id = $1 AND substr(path, 1, length($2)) = $2");
        Ok(rows.bind(version).bind(prefix).all(self).await?.into_iter().collect())
    }
}

impl Transaction {
    pub(super) async fn insert_documents(
        &mut self,
        version: i64,
        documents: &BTreeMap<String, String>,
    ) -> Result<()> {
        for (path, content) in documents {
            let insert = sql("INSERT INTO release_documents VALUES ($1, $2, $3)");
            insert.bind(version).bind(path).bind(content).run(&mut *self).await?;
        }
        Ok(())
    }
}
