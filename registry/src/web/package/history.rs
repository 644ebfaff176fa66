//! A package's versions, and the difference between two of them.

use std::sync::Arc;

use maud::{Markup, html};
use wardian_interface::{Impact, Interface};
use wardian_package::{PackageName, Version};

use super::{Query, View, status};
use crate::db::{Database, StoredVersion};
use crate::error::{Error, Result};
use crate::web::widgets::{Tone, badge, date, grouped, pager, table};

const PAGE_SIZE: usize = 50;

/// Highest first, each with its position.
pub(super) fn on_page(
    versions: &[StoredVersion],
    page: u16,
) -> impl Iterator<Item = (usize, &StoredVersion)> {
    let skipped = usize::from(page.saturating_sub(1)) * PAGE_SIZE;
    versions.iter().enumerate().rev().skip(skipped).take(PAGE_SIZE)
}

pub(super) fn versions(view: &View) -> Markup {
    let rows = html! {
        @for (position, it) in on_page(&view.versions, view.query.page) {
            @let version = &it.listed.version;
            tr {
                th scope="row" { a href=(view.link_to(version, &[])) { (version) } }
                td {
                    (status(it.listed.status()))
                    @for (_, about) in it.listed.lifecycle.marks() { div.hint { (about) } }
                }
                td { (date(it.listed.published_at)) }
                td { (signers(view, it)) }
                td { @if let Some((_, Some(id))) = view.provenance.get(&it.id) { (commit(id)) } }
                td { (grouped(it.downloads)) }
                td {
                    @if position > 0 && view.details.interface.is_some() {
                        a href=(view.link_to(version, &[("tab", "compare")])) { "Changes" }
                    }
                }
            }
        }
    };
    let headings =
        ["Version", "Status", "Published", "Signed by", "Commit", "Downloads", "Interface"];
    let link = |page: &str| view.link(&[("tab", "versions"), ("page", page)]);
    html! {
        (table(&headings, rows))
        (pager(view.query.page, view.versions.len().div_ceil(PAGE_SIZE), link))
    }
}

pub(super) fn signers(view: &View, version: &StoredVersion) -> Markup {
    let keys = view.provenance.get(&version.id).into_iter().flat_map(|it| it.0.signers());
    html! { @for key in keys { code.key title=(key) { (key) } } }
}

pub(super) fn commit(id: &str) -> Markup {
    html! { code title=(id) { (format!("{id:.10}")) } }
}

/// The version that a caller leaves, and the one that it moves to.
pub(super) struct Comparison([(Version, Option<Arc<Interface>>); 2]);

impl Comparison {
    /// Unless the query says otherwise, of the shown version with the one below it.
    pub(super) async fn load(
        database: &Database,
        name: &PackageName,
        versions: &[StoredVersion],
        shown: usize,
        query: &Query,
    ) -> Result<Self> {
        let side = async |asked: &Option<Version>, position: usize| {
            let version = asked.as_ref().unwrap_or(&versions[position].listed.version);
            let details = database.details(name, version).await?;
            let details =
                details.ok_or_else(|| Error::not_found(format_args!("{name} {version}")))?;
            Result::Ok((version.clone(), details.interface))
        };
        Ok(Self([side(&query.from, shown.saturating_sub(1)).await?, side(&query.to, shown).await?]))
    }
}

pub(super) fn compare(view: &View) -> Markup {
    let Some(Comparison([(from, old), (to, new)])) = &view.comparison else { return html! {} };
    let changes =
        old.as_ref().zip(new.as_ref()).map(|(old, new)| wardian_interface::diff(old, new));
    let choice = |label: &str, name: &str, chosen: &Version| {
        html! {
            label {
                (label)
                select name=(name) {
                    @for version in view.versions.iter().rev().map(|it| &it.listed.version) {
                        option selected[version == chosen] { (version) }
                    }
                }
            }
        }
    };
    let impacts = [
        (Impact::Breaking, Tone::Danger, "Breaking", "A caller may stop working, or lose objects."),
        (
            Impact::Changed,
            Tone::Warning,
            "Changed",
            "Callers keep working, but may see another plan.",
        ),
        (Impact::Added, Tone::Good, "Added", "Callers can ignore these."),
    ];
    html! {
        form.fields action=(view.link(&[])) {
            input type="hidden" name="tab" value="compare";
            (choice("From", "from", from))
            (choice("To", "to", to))
            button.primary { "Compare" }
        }
        @match changes.as_deref() {
            None => p.empty { "One of these versions has no interface to compare." },
            Some([]) => p.empty { (from) " and " (to) " have the same interface." },
            Some(changes) => @for (impact, tone, title, meaning) in impacts {
                @let found = Vec::from_iter(changes.iter().filter(|it| it.impact == impact));
                @if !found.is_empty() {
                    div.card {
                        h2 { (title) " " (badge(tone, found.len())) }
                        p.muted { (meaning) }
                        ul.changes { @for change in found { li { code { (change) } } } }
                    }
                }
            },
        }
    }
}
