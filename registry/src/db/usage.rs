//! Downloads, dependencies, and the locks that roots report.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use wardian_interface::Interface;
use wardian_interface::module::Callee;
use wardian_package::api::{Dependant, LockReport, ReportedRoot};
use wardian_package::{PackageAddr, PackageName};

use super::query::dynamic;
use super::{BATCH_ROWS, Database, Transaction, now, sql};
use crate::caller::Caller;
use crate::error::{self, Error};

/// A root that has been silent for this long is taken to be gone.
pub const REPORT_DAYS: i64 = 90;
const LOCKS_PER_ACCOUNT: i64 = 200_000;
const DEPENDENCIES_PER_RELEASE: usize = 500;
/// Both databases index an address with its requirement, and PostgreSQL only if they are short.
const DEPENDENCY_BYTES: usize = 1024;

fn oldest_report() -> i64 {
    now() - REPORT_DAYS * 86_400
}

impl Database {
    /// Takes counts by the id of their version.
    pub async fn add_downloads(&self, counts: &HashMap<i64, i64>) -> Result<()> {
        let rows = Vec::from_iter(counts.iter().map(|(id, count)| format!("({id}, {count})")));
        let mut tx = self.write().await?;
        for batch in rows.chunks(BATCH_ROWS) {
            let upsert = dynamic(format!(
                "INSERT INTO downloads VALUES {} ON CONFLICT (version_id)
                 DO UPDATE SET total = downloads.total + excluded.total",
                batch.join(", ")
            ));
            upsert.run(&mut tx).await?;
        }
        tx.commit().await
    }

    /// The packages whose current version asks for this one.
    pub async fn dependants(&self, address: &PackageAddr) -> Result<Vec<Dependant>> {
        let rows = sql("SELECT p.name, v.version, d.requirement FROM dependencies d
                        JOIN versions v ON v.id = d.version_id
                        JOIN packages p ON p.id = v.package_id AND p.current_version = v.version
                        WHERE d.address = $1 ORDER BY p.name, d.requirement");
        let dependant = |(name, version, requirement): (String, _, _)| {
            Ok(Dependant { package: name.parse()?, version, requirement })
        };
        rows.bind(address).all(self).await?.into_iter().map(dependant).collect()
    }

    /// Each root with the id of a version that it has locked, by name and then newest first.
    pub async fn roots(&self, package: &PackageName) -> Result<Vec<(i64, ReportedRoot)>> {
        let rows = sql("SELECT v.id, l.root, a.name, l.reported_at FROM packages p
                        JOIN versions v ON v.package_id = p.id
                        JOIN root_locks l ON l.version_id = v.id
                        JOIN accounts a ON a.id = l.account_id
                        WHERE p.name = $1 AND l.reported_at > $2
                        ORDER BY l.root, l.reported_at DESC");
        let rows = rows.bind(package).bind(oldest_report()).all(self).await?;
        let root =
            |(id, name, account, reported_at)| (id, ReportedRoot { name, account, reported_at });
        Ok(rows.into_iter().map(root).collect())
    }

    /// Replaces what the caller said of the root before, and what anybody said of it in the
    /// caller's own namespaces. A release that does not exist is passed over.
    pub async fn record_lock(&self, by: &Caller, report: &LockReport) -> error::Result<()> {
        let LockReport { root, releases } = report;
        let mut tx = self.write().await?;
        let own = sql("DELETE FROM root_locks
                       WHERE account_id = $1 AND (root = $2 OR reported_at <= $3)");
        own.bind(by.account_id).bind(root).bind(oldest_report()).run(&mut tx).await?;
        let others = sql("SELECT DISTINCT v.id, n.name FROM root_locks l
                          JOIN versions v ON v.id = l.version_id
                          JOIN packages p ON p.id = v.package_id
                          JOIN namespaces n ON n.id = p.namespace_id WHERE l.root = $1");
        for (version, namespace) in others.bind(root).all::<(i64, String)>(&mut tx).await? {
            if by.role_in(&namespace).is_some() {
                let delete = sql("DELETE FROM root_locks WHERE root = $1 AND version_id = $2");
                delete.bind(root).bind(version).run(&mut tx).await?;
            }
        }
        let held = sql("SELECT count(*) FROM root_locks WHERE account_id = $1");
        let held: i64 = held.bind(by.account_id).value(&mut tx).await?;
        if held + releases.len() as i64 > LOCKS_PER_ACCOUNT {
            let limit = format_args!("an account's roots may lock {LOCKS_PER_ACCOUNT} releases");
            return Err(Error::conflict(limit));
        }
        for release in releases {
            let insert = sql("
                INSERT INTO root_locks SELECT $1, v.id, $2, $3
                FROM packages p JOIN versions v ON v.package_id = p.id
                WHERE p.name = $4 AND v.version = $5 ON CONFLICT DO NOTHING");
            let insert = insert.bind(root).bind(by.account_id).bind(now());
            let insert = insert.bind(&release.package).bind(&release.version);
            insert.run(&mut tx).await?;
        }
        Ok(tx.commit().await?)
    }
}

impl Transaction {
    pub(super) async fn insert_dependencies(&mut self, id: i64, of: &Interface) -> Result<()> {
        let is_sound = |(address, requirement): &(String, String)| {
            address.len() + requirement.len() <= DEPENDENCY_BYTES && !requirement.contains('\0')
        };
        let sound = Vec::from_iter(dependencies(of).into_iter().filter(is_sound));
        for (address, requirement) in sound.into_iter().take(DEPENDENCIES_PER_RELEASE) {
            let insert = sql("INSERT INTO dependencies VALUES ($1, $2, $3)");
            insert.bind(id).bind(address).bind(requirement).run(&mut *self).await?;
        }
        Ok(())
    }
}

/// Each address and requirement that a caller of the package can meet. Examples do not count.
fn dependencies(interface: &Interface) -> BTreeSet<(String, String)> {
    let mut found = BTreeSet::new();
    let Interface::Modules(modules) = interface else { return found };
    let public = modules.iter().filter(|(_, module)| module.public);
    let mut pending = Vec::from_iter(public.map(|(path, _)| path.as_str()));
    let mut seen = BTreeSet::from_iter(pending.clone());
    // One provider serves all of a package's modules, so its constraints hold together.
    let mut providers = HashMap::<_, BTreeSet<&str>>::new();
    while let Some(module) = pending.pop().and_then(|path| modules.get(path)) {
        pending.extend(module.local_calls().filter(|path| seen.insert(path)));
        for block in module.blocks.values() {
            if let Some(Callee::External { package: Some(package), version, .. }) = &block.calls {
                found.insert((package.to_string(), version.clone().unwrap_or_default()));
            }
        }
        for (address, needs) in &module.providers {
            providers.entry(address).or_default().extend(needs.versions.iter().map(String::as_str));
        }
    }
    let providers = providers.into_iter();
    found.extend(providers.map(|(at, all)| (at.to_string(), Vec::from_iter(all).join(", "))));
    found
}
