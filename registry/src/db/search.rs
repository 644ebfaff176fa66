//! Finding packages by name.

use anyhow::Result;
use wardian_package::api::FoundPackage;

use super::{Database, sql};
use crate::caller::Caller;

impl Database {
    /// Leaves out what the caller may not read before it counts, so that not even the length of
    /// a page tells of a private package.
    pub async fn search(
        &self,
        caller: Option<&Caller>,
        text: &str,
        after: &str,
        limit: i64,
    ) -> Result<Vec<FoundPackage>> {
        let reads_all = caller.is_some_and(|c| c.is_admin_account && c.token.namespaces.is_empty());
        let readable = caller.iter().flat_map(|caller| {
            let named = caller.memberships.keys().chain(&caller.token.namespaces);
            named.filter(|name| caller.role_in(name).is_some())
        });
        let readable = readable.fold(String::from(" "), |list, name| list + name + " ");
        // The two dialects share no function that finds text, but both can replace it.
        let rows = sql("
            SELECT p.name, p.kind FROM packages p JOIN namespaces n ON n.id = p.namespace_id
            WHERE p.name > $1 AND ($2 = '' OR replace(p.name, $2, '') <> p.name)
              AND (n.is_public = 1 OR $3 = 1 OR replace($4, ' ' || n.name || ' ', '') <> $4)
            ORDER BY p.name LIMIT $5");
        let rows = rows.bind(after).bind(text).bind(reads_all).bind(readable).bind(limit);
        let rows = rows.all(self).await?;
        Ok(rows.into_iter().map(|(name, kind)| FoundPackage { name, kind }).collect())
    }
}
