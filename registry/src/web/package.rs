//! A package's page. All its sections share a head and a side column, and one version.

mod graph;
mod history;
mod module;
mod provider;
mod side;
mod users;

use std::collections::{BTreeMap, HashMap};

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::get;
use maud::{Markup, html};
use serde::Deserialize;
use tokio::sync::Semaphore;
use wardian_interface::module::Module;
use wardian_interface::{Interface, descend};
use wardian_package::api::{self, ListedVersion, Mark, VersionUsage};
use wardian_package::{Envelope, Kind, PackageAddr, PackageName, Version, release_version};

use super::widgets::{self, Tone, badge, notice, with_query};
use super::{Page, Routes, Viewer};
use crate::db::{Details, StoredVersion};
use crate::error::{Error, Result};
use crate::http::{PackagePath, Parameters, Registry, Segment, Shared, is_example};
use crate::markdown;

/// A long README or a large schema takes time and memory, so few pages are made at once.
static TURNS: Semaphore = Semaphore::const_new(4);

pub(super) fn routes() -> Routes {
    let bases = ["/modules/{namespace}/{name}/{system}", "/providers/{namespace}/{name}"];
    bases.into_iter().fold(Routes::new(), |routes, base| {
        routes.route(base, get(show)).route(&format!("{base}/{{version}}"), get(show))
    })
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tab {
    #[default]
    Readme,
    Inputs,
    Outputs,
    Resources,
    Dependencies,
    Docs,
    Changelog,
    Versions,
    Compare,
    Users,
}

impl Tab {
    /// Its name in a query, and its label.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Readme => ("", "Overview"),
            Self::Inputs => ("inputs", "Inputs"),
            Self::Outputs => ("outputs", "Outputs"),
            Self::Resources => ("resources", "Resources"),
            Self::Dependencies => ("dependencies", "Dependencies"),
            Self::Docs => ("docs", "Documentation"),
            Self::Changelog => ("changelog", "Changelog"),
            Self::Versions => ("versions", "Versions"),
            Self::Compare => ("compare", "Compare"),
            Self::Users => ("users", "Used by"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    tab: Tab,
    /// A submodule or an example.
    dir: String,
    /// A part of a provider's documentation.
    doc: String,
    from: Option<Version>,
    to: Option<Version>,
    page: u16,
}

#[derive(Deserialize)]
struct VersionSegment {
    version: Option<String>,
}

/// All that a page shows. What its tab does not need is left empty.
struct View {
    address: PackageAddr,
    query: Query,
    /// Lowest first, with the downloads that are not yet saved.
    versions: Vec<StoredVersion>,
    shown: usize,
    details: Details,
    provenance: HashMap<i64, (Envelope, Option<String>)>,
    documents: BTreeMap<String, String>,
    usage: Vec<VersionUsage>,
    sees_roots: bool,
    comparison: Option<history::Comparison>,
}

async fn show(
    State(registry): Shared,
    viewer: Viewer,
    PackagePath(name): PackagePath,
    Segment(VersionSegment { version }): Segment<VersionSegment>,
    Parameters(query): Parameters<Query>,
    headers: HeaderMap,
) -> Result<Page> {
    let version = version.as_deref().map(release_version).transpose().map_err(Error::invalid)?;
    let address = PackageAddr { host: registry.host(&headers)?, name };
    let turn = TURNS.acquire().await?;
    let view = View::load(&registry, &viewer, address, version, query).await?;
    tokio::task::spawn_blocking(move || (view.page(), turn)).await?.0
}

pub(super) fn path(name: &PackageName) -> String {
    format!("/{}s/{name}", name.kind())
}

pub(super) fn status(status: &str) -> Markup {
    let tone = match status {
        "active" => Tone::Good,
        "deprecated" => Tone::Warning,
        _ => Tone::Danger,
    };
    badge(tone, status)
}

impl View {
    async fn load(
        registry: &Registry,
        viewer: &Viewer,
        address: PackageAddr,
        version: Option<Version>,
        query: Query,
    ) -> Result<Self> {
        let (name, database, caller) = (&address.name, &registry.database, viewer.caller());
        let hidden = || Error::not_found(format_args!("package {name}, or you may not read it"));
        if !registry.sight(caller.cloned()).await?.reads(name.namespace()) {
            return Err(hidden());
        }
        let mut versions = database.versions(name).await?;
        let current = api::current(versions.iter().map(|it| &it.listed)).ok_or_else(hidden)?;
        let version = version.unwrap_or_else(|| current.version.clone());
        let missing = || Error::not_found(format_args!("{name} {version}"));
        let shown = versions.iter().position(|it| it.listed.version == version);
        let shown = shown.ok_or_else(missing)?;
        let details = database.details(name, &version).await?.ok_or_else(missing)?;
        let StoredVersion { id, listed, .. } = &versions[shown];

        let mut ids = vec![*id];
        if query.tab == Tab::Versions {
            ids.extend(history::on_page(&versions, query.page).map(|(_, it)| it.id));
        }
        let has_modules = matches!(details.interface.as_deref(), Some(Interface::Modules(_)));
        let reads_documents = match query.tab {
            Tab::Readme if has_modules => !query.dir.is_empty(),
            Tab::Readme => name.kind() == Kind::Module,
            tab => tab == Tab::Docs,
        };
        if query.dir.contains(char::is_control) {
            return Err(Error::invalid("a directory's name is plain text"));
        }
        let documents = match reads_documents {
            true => database.documents(*id, &query.dir).await?,
            false => BTreeMap::new(),
        };
        let usage = match query.tab == Tab::Users || !listed.lifecycle.is_empty() {
            true => registry.usage(&address, &versions, caller.cloned()).await?,
            false => Vec::new(),
        };
        let comparison = match query.tab {
            Tab::Compare => {
                Some(history::Comparison::load(database, name, &versions, shown, &query).await?)
            }
            _ => None,
        };
        let provenance = database.provenance(&ids).await?;
        for version in &mut versions {
            version.downloads = registry.downloads_of(version);
        }
        let sees_roots = caller.is_some_and(|it| it.role_in(name.namespace()).is_some());
        Ok(Self {
            address,
            query,
            versions,
            shown,
            details,
            provenance,
            documents,
            usage,
            sees_roots,
            comparison,
        })
    }

    fn listed(&self) -> &ListedVersion {
        &self.versions[self.shown].listed
    }

    fn modules(&self) -> Option<&BTreeMap<String, Module>> {
        match self.details.interface.as_deref() {
            Some(Interface::Modules(modules)) => Some(modules),
            _ => None,
        }
    }

    /// The directory that is shown, unless the package has no module there.
    fn module(&self) -> Option<&Module> {
        self.modules()?.get(&self.query.dir)
    }

    fn is_policy_set(&self) -> bool {
        self.address.name.system() == Some("policy")
    }

    fn link_to(&self, version: &Version, parameters: &[(&str, &str)]) -> String {
        with_query(&format!("{}/{version}", path(&self.address.name)), parameters)
    }

    fn link(&self, parameters: &[(&str, &str)]) -> String {
        self.link_to(&self.listed().version, parameters)
    }

    fn page(&self) -> Result<Page> {
        let (name, Query { tab, dir, .. }) = (&self.address.name, &self.query);
        let version = &self.listed().version;
        if !dir.is_empty() && self.module().is_none() {
            return Err(Error::not_found(format_args!("such directory in {name} {version}")));
        }
        let section = match (tab, self.module()) {
            (Tab::Readme, _) => self.overview(),
            (Tab::Inputs, Some(module)) => module::inputs(module),
            (Tab::Outputs, Some(module)) => module::outputs(module),
            (Tab::Resources, Some(module)) => module::resources(module),
            (Tab::Dependencies, Some(module)) => module::dependencies(self, module),
            (Tab::Docs, _) => provider::docs(self)?,
            (Tab::Changelog, _) => self.document(self.details.changelog.as_deref(), "changelog"),
            (Tab::Versions, _) => history::versions(self),
            (Tab::Compare, _) => history::compare(self),
            (Tab::Users, _) => users::all(self),
            (_, None) => return Err(Error::not_found(format_args!("such page of {name}"))),
        };
        let kind = if self.is_policy_set() { "policy set" } else { name.kind().as_str() };
        let namespace = name.namespace();
        let content = html! {
            h1.package {
                a.muted href={ "/namespaces/" (namespace) } { (namespace) }
                span.muted { "/" }
                a href=(self.link(&[])) { (name.to_string()[namespace.len() + 1..]) }
                @if !dir.is_empty() { span.muted { "//" } (dir) }
            }
            p.facts {
                (badge(Tone::Plain, kind))
                strong { (version) }
                (status(self.listed().status()))
                @if dir.is_empty() { span { (self.details.description) } }
            }
            (self.notices())
            (self.tabs())
            @if matches!(tab, Tab::Readme | Tab::Changelog) {
                div.columns { section { (section) } aside { (side::column(self)) } }
            } @else {
                section { (section) }
            }
        };
        Ok(Page::new(format!("{name} {version}"), content))
    }

    fn tabs(&self) -> Markup {
        let mut tabs = vec![(Tab::Readme, None)];
        if let Some(module) = self.module() {
            tabs.extend([
                (Tab::Inputs, Some(module.variables.len())),
                (Tab::Outputs, Some(module.outputs.len())),
                (Tab::Resources, Some(module::managed(module).count())),
                (Tab::Dependencies, None),
            ]);
        }
        let has_schema = matches!(self.details.interface.as_deref(), Some(Interface::Provider(_)));
        tabs.extend(has_schema.then_some((Tab::Docs, None)));
        tabs.extend(self.details.changelog.is_some().then_some((Tab::Changelog, None)));
        tabs.push((Tab::Versions, Some(self.versions.len())));
        tabs.extend(self.details.interface.is_some().then_some((Tab::Compare, None)));
        tabs.push((Tab::Users, None));
        widgets::tabs(tabs.into_iter().map(|(tab, count)| {
            let (name, label) = tab.names();
            let label = html! { (label) @if let Some(count) = count { " " small { (count) } } };
            (label, self.link(&[("tab", name), ("dir", &self.query.dir)]), tab == self.query.tab)
        }))
    }

    fn notices(&self) -> Markup {
        let listed = self.listed();
        let current = api::current(self.versions.iter().map(|it| &it.listed));
        html! {
            @for (position, (mark, about)) in listed.lifecycle.marks().enumerate() {
                @let tone = if mark == Mark::Deprecated { Tone::Warning } else { Tone::Danger };
                (notice(tone, html! {
                    p { strong { "This version is " (mark) ". " } (about) }
                    @if position == 0 { (users::left(self)) }
                }))
            }
            @if listed.needs_countersigning {
                (notice(Tone::Danger, "Only compromised keys have signed this version. It cannot \
                                       be installed until a publisher countersigns it."))
            }
            @if let Some(reason) = &self.details.notes.guard_override {
                (notice(Tone::Warning, html! {
                    strong { "This version may break callers, despite its number. " } (reason)
                }))
            }
            @if let Some(current) = current.filter(|it| it.version > listed.version) {
                p.muted {
                    "The current version is "
                    a href=(path(&self.address.name)) { (current.version) } "."
                }
            }
        }
    }

    fn overview(&self) -> Markup {
        let dir = &self.query.dir;
        let files = self.documents.iter().filter(|(path, _)| {
            let is_here = path.rsplit_once('/').is_some_and(|(parent, _)| parent == dir);
            is_here || path.ends_with(".rego") && dir.is_empty()
        });
        let (readmes, code): (Vec<_>, Vec<_>) =
            files.partition(|(path, _)| path.to_lowercase().ends_with("/readme.md"));
        let is_provider = self.address.kind() == Kind::Provider;
        let readme = match dir.is_empty() {
            true => self.details.readme.as_ref(),
            false => readmes.first().map(|(_, text)| *text),
        };
        html! {
            @if is_provider { (provider::access(self)) (provider::contents(self)) }
            @if readme.is_some() || code.is_empty() && !is_provider {
                (self.document(readme.map(String::as_str), "README"))
            }
            @for (path, text) in code.iter().filter(|_| is_example(dir) || self.is_policy_set()) {
                h2.file { code { (path) } }
                pre tabindex="0" { code { (text) } }
            }
        }
    }

    fn document(&self, text: Option<&str>, what: &str) -> Markup {
        let locate = |link: &str| {
            let target = descend(&self.query.dir, link.split(['#', '?']).next()?)?;
            let dir = match target.rsplit_once('/').unwrap_or(("", &target)) {
                (dir, "README.md") => dir,
                _ => &target,
            };
            self.modules()?.contains_key(dir).then(|| self.link(&[("dir", dir)]))
        };
        match text {
            Some(text) => html! { article.readme { (markdown::render(text, &locate)) } },
            None => html! { p.empty { "There is no " (what) "." } },
        }
    }
}
