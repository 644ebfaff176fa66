//! Who uses a package: other packages, and the roots that report their locks.

use std::collections::{HashMap, HashSet};

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use wardian_addr::version::Constraint;
use wardian_package::api::{LockReport, LockedRelease, Usage, VersionUsage};
use wardian_package::{Host, Kind, PackageAddr, PackageName, Version};
use wardian_text::is_unprintable;

use super::{Need, PackagePath, Payload, Registry, Route, Shared};
use crate::caller::Caller;
use crate::db::StoredVersion;
use crate::error::{Error, Result};

const ROOT_NAME_BYTES: usize = 300;
const RELEASES_PER_REPORT: usize = 1000;

pub(super) fn routes() -> Vec<Route> {
    let package = PackageName::new("acme", "vpc", Some("aws"));
    let locked = package.map(|package| LockedRelease { package, version: Version::new(1, 2, 0) });
    let example = LockReport { root: "platform/prod".into(), releases: Vec::from_iter(locked) };
    let mut routes = Route::for_packages(|base| {
        let route = Route::get(format!("{base}/usage"), Need::Reader, usage)
            .summary("Show each version's downloads, and who uses it")
            .returns("Usage");
        vec![route]
    });
    routes.push(
        Route::put("/api/v1/roots", Need::Token, report)
            .summary("Report what a root module has locked")
            .takes("LockReport", "The root's name, and its releases from this registry", example)
            .answers(204, "Done"),
    );
    routes
}

async fn usage(
    State(registry): Shared,
    caller: Option<Caller>,
    PackagePath(name): PackagePath,
    headers: HeaderMap,
) -> Result<Json<Usage>> {
    let versions = registry.database.versions(&name).await?;
    if versions.is_empty() {
        return Err(Error::not_found(format_args!("{} {name}", name.kind())));
    }
    let address = PackageAddr { host: registry.host(&headers)?, name };
    Ok(Json(Usage { versions: registry.usage(&address, &versions, caller).await? }))
}

async fn report(
    State(registry): Shared,
    caller: Caller,
    Payload(mut report): Payload<LockReport>,
) -> Result<StatusCode> {
    let LockReport { root, releases } = &mut report;
    if root.trim().is_empty() || root.len() > ROOT_NAME_BYTES || root.contains(is_unprintable) {
        let rule = format_args!("a root's name is one line of 1 to {ROOT_NAME_BYTES} bytes");
        return Err(Error::invalid(rule));
    }
    if releases.len() > RELEASES_PER_REPORT {
        let rule = format_args!("a report lists up to {RELEASES_PER_REPORT} releases");
        return Err(Error::invalid(rule));
    }
    // What is hidden is passed over as what is absent is, so the answer tells nothing.
    let sight = registry.sight(Some(caller.clone())).await?;
    releases.retain(|release| sight.reads(release.package.namespace()));
    registry.database.record_lock(&caller, &report).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl Registry {
    /// The host in the addresses of this registry's packages.
    pub fn host(&self, request: &HeaderMap) -> Result<Host> {
        let origin = self.links.origin(request)?;
        origin.rsplit('/').next().unwrap_or_default().parse().map_err(Error::invalid)
    }

    pub fn downloads_of(&self, version: &StoredVersion) -> i64 {
        version.downloads + self.downloads.unsaved(version.id)
    }

    /// An entry for each of the package's `versions`. A root's name is private, so only the
    /// members of the package's namespace see it, and whoever reported it.
    pub async fn usage(
        &self,
        address: &PackageAddr,
        versions: &[StoredVersion],
        caller: Option<Caller>,
    ) -> Result<Vec<VersionUsage>> {
        let name = &address.name;
        let unused = |it: &StoredVersion| VersionUsage {
            version: it.listed.version.clone(),
            downloads: self.downloads_of(it),
            packages: Vec::new(),
            roots: Vec::new(),
        };
        let mut usage = Vec::from_iter(versions.iter().map(unused));
        if let Some(caller) = &caller {
            let positions: HashMap<_, _> = versions.iter().map(|it| it.id).zip(0..).collect();
            let (is_member, mut seen) =
                (caller.role_in(name.namespace()).is_some(), HashSet::new());
            for (version, root) in self.database.roots(name).await? {
                if let Some(&position) = positions.get(&version)
                    && (is_member || root.account == caller.account)
                    && seen.insert((version, root.name.clone()))
                {
                    let entry: &mut VersionUsage = &mut usage[position];
                    entry.roots.push(root);
                }
            }
        }
        let sight = self.sight(caller).await?;
        for dependant in self.database.dependants(address).await? {
            if dependant.package != *name
                && sight.reads(dependant.package.namespace())
                && let Some(position) = chosen(name.kind(), &dependant.requirement, versions)
            {
                usage[position].packages.push(dependant);
            }
        }
        Ok(usage)
    }
}

/// The version that a requirement leads to: the highest that it allows, and a withdrawn one only
/// if there is no other.
fn chosen(kind: Kind, requirement: &str, versions: &[StoredVersion]) -> Option<usize> {
    let constraint = match kind {
        _ if requirement.is_empty() => Constraint::default(),
        Kind::Module => Constraint::module(requirement).ok()?,
        Kind::Provider => Constraint::provider(requirement).ok()?,
    };
    let allowed =
        versions.iter().enumerate().filter(|(_, it)| constraint.allows(&it.listed.version));
    allowed.max_by_key(|(position, it)| (!it.listed.is_withdrawn(), *position)).map(|it| it.0)
}
