//! What is recorded about a release beside its archive, and the semver guard that reads it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use wardian_interface::Interface;
use wardian_interface::guard::{self, Breach, Neighbours};
use wardian_package::api::GuardOverride;
use wardian_package::{PackageName, ReleaseNotes, ReleaseStatement, Version};

use super::query::On;
use super::{Database, Event, NewRelease, Transaction, sql};

#[derive(Default, Serialize)]
pub struct Details {
    #[serde(flatten)]
    pub notes: ReleaseNotes,
    pub description: String,
    pub readme: Option<String>,
    pub changelog: Option<String>,
    pub interface: Option<Arc<Interface>>,
    /// Only on the way in. [`Database::documents`] reads them.
    #[serde(skip)]
    pub documents: BTreeMap<String, String>,
}

/// What the guard found, and the releases that it holds for.
pub struct Verdict {
    neighbours: Neighbours<Version>,
    pub breaches: Vec<Breach>,
}

type Text = Option<String>;

impl Database {
    pub async fn details(&self, name: &PackageName, version: &Version) -> Result<Option<Details>> {
        let row =
            sql("SELECT source_url, source_commit, guard_override, interface, readme, changelog,
                        coalesce(description, '')
                       FROM packages p JOIN versions v ON v.package_id = p.id
                       LEFT JOIN release_details d ON d.version_id = v.id
                       WHERE p.name = $1 AND v.version = $2");
        let row = row.bind(name).bind(version);
        let row: Option<(Text, Text, Text, Text, Text, Text, String)> = row.optional(self).await?;
        let Some((source, commit, guard_override, interface, readme, changelog, description)) = row
        else {
            return Ok(None);
        };
        let interface = interface.as_deref().map(Interface::from_json).transpose()?.map(Into::into);
        let notes = ReleaseNotes { source, commit, guard_override };
        Ok(Some(Details { notes, description, readme, changelog, interface, ..Details::default() }))
    }

    /// Lowest first.
    pub async fn guard_overrides(&self, name: &PackageName) -> Result<Vec<GuardOverride>> {
        let rows = sql("SELECT v.version, guard_override
                        FROM packages p JOIN versions v ON v.package_id = p.id
                        JOIN release_details d ON d.version_id = v.id
                        WHERE p.name = $1 AND guard_override IS NOT NULL");
        let rows: Vec<(String, String)> = rows.bind(name).all(self).await?;
        let read = |(version, reason): (String, _)| {
            Ok(GuardOverride { version: version.parse()?, reason })
        };
        let mut overrides = rows.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        overrides.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(overrides)
    }

    /// Compares a release with its neighbours, without holding up other writers.
    pub async fn verdict(&self, new: &NewRelease) -> Result<Verdict> {
        let neighbours = neighbours(self, &new.statement).await?;
        let interfaces = interfaces(self, &new.statement.package, &neighbours).await?;
        judge(new, neighbours, interfaces).await
    }
}

impl Transaction {
    /// Judges again if another publish has landed next to this one since `earlier`.
    pub(super) async fn verdict(&mut self, new: &NewRelease, earlier: Verdict) -> Result<Verdict> {
        let neighbours = neighbours(&mut *self, &new.statement).await?;
        if neighbours == earlier.neighbours {
            return Ok(earlier);
        }
        let interfaces = interfaces(self, &new.statement.package, &neighbours).await?;
        judge(new, neighbours, interfaces).await
    }

    pub(super) async fn insert_details(&mut self, new: &NewRelease) -> Result<()> {
        let ReleaseStatement { package, version, .. } = &new.statement;
        let Details { notes, description, readme, changelog, interface, documents } = &new.details;
        let id = sql("INSERT INTO release_details
             (version_id, source_url, source_commit, guard_override, interface, readme, changelog,
              description)
             SELECT v.id, $3, $4, $5, $6, $7, $8, $9
             FROM packages p JOIN versions v ON v.package_id = p.id
             WHERE p.name = $1 AND v.version = $2 RETURNING version_id")
        .bind(package)
        .bind(version)
        .bind(notes.source.clone())
        .bind(notes.commit.clone())
        .bind(notes.guard_override.clone())
        .bind(interface.as_deref().map(Interface::to_json))
        .bind(readme.clone())
        .bind(changelog.clone())
        .bind(description)
        .value(&mut *self)
        .await?;
        self.insert_documents(id, documents).await?;
        if let Some(interface) = interface {
            self.insert_dependencies(id, interface).await?;
        }
        let Some(reason) = &notes.guard_override else { return Ok(()) };
        let event = Event::new("version.override-guard", format!("{package} {version}"));
        self.audit(&new.publisher, event.namespace(package.namespace()).detail(reason)).await
    }
}

async fn neighbours(on: impl Into<On<'_>>, new: &ReleaseStatement) -> Result<Neighbours<Version>> {
    let rows = sql("SELECT version FROM versions JOIN packages ON packages.id = package_id
                    WHERE packages.name = $1");
    let rows = rows.bind(&new.package).values::<String>(on).await?;
    let versions = rows.iter().map(|text| text.parse()).collect::<Result<Vec<Version>, _>>()?;
    Ok(Neighbours::among(&new.version, versions.iter()))
}

/// Each version and its interface, as they are stored.
async fn interfaces(
    on: impl Into<On<'_>>,
    package: &PackageName,
    neighbours: &Neighbours<Version>,
) -> Result<Vec<(String, String)>> {
    let rows = sql("SELECT v.version, interface
                    FROM packages p JOIN versions v ON v.package_id = p.id
                    JOIN release_details d ON d.version_id = v.id
                    WHERE p.name = $1 AND v.version IN ($2, $3) AND interface IS NOT NULL");
    let [before, after] =
        [&neighbours.before, &neighbours.after].map(|it| it.as_ref().map(Version::to_string));
    rows.bind(package).bind(before).bind(after).all(on).await
}

async fn judge(
    new: &NewRelease,
    neighbours: Neighbours<Version>,
    stored: Vec<(String, String)>,
) -> Result<Verdict> {
    let is_guarded = new.details.notes.guard_override.is_none();
    let (kind, version) = (new.statement.package.kind(), new.statement.version.clone());
    let interface = new.details.interface.clone();
    let judging = tokio::task::spawn_blocking(move || {
        let Some(interface) = guard::offered(kind, interface.as_deref()).filter(|_| is_guarded)
        else {
            return Ok(Verdict { neighbours, breaches: Vec::new() });
        };
        let read = |version: &Option<Version>| {
            let json = |version: &Version| stored.iter().find(|row| row.0 == version.to_string());
            let found = version.clone().and_then(|version| Some((json(&version)?, version)));
            found
                .map(|(row, version)| Interface::from_json(&row.1).map(|it| (version, it)))
                .transpose()
        };
        let around =
            Neighbours { before: read(&neighbours.before)?, after: read(&neighbours.after)? };
        Ok(Verdict { breaches: guard::check(&version, interface, &around), neighbours })
    });
    judging.await?
}
