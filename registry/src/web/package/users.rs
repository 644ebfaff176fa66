//! Who uses each version.

use maud::{Markup, html};
use wardian_package::api::VersionUsage;

use super::{View, path, status};
use crate::db::REPORT_DAYS;
use crate::web::widgets::{Tone, badge, count, date, snippet, table};

/// How many names a notice gives.
const NAMED: usize = 8;

pub(super) fn all(view: &View) -> Markup {
    let used = view.versions.iter().zip(&view.usage).rev().filter(|(_, usage)| usage.users() > 0);
    let used = Vec::from_iter(used);
    html! {
        @if used.is_empty() { p.empty { "No package or root that you can see uses this." } }
        @for (version, usage) in used {
            h2 {
                a href=(view.link_to(&usage.version, &[])) { (usage.version) } " "
                (status(version.listed.status())) " "
                small.hint { (count(usage.users() as i64, "user")) }
            }
            div.stacking.even { (table(&["Name", "Kind", "How it is known"], rows(usage))) }
        }
        div.card.note {
            h2 { "Who is listed" }
            p {
                "A package is listed under the highest version that its own current version "
                "accepts. A root module is listed for " (REPORT_DAYS) " days after "
                code { "wardian init" } " reports its lock. To turn that on, add this to "
                code { "wardian.toml" } ":"
            }
            (snippet("[usage]\nreport_as = \"TEAM/REPOSITORY\""))
            @if !view.sees_roots {
                p.muted { "Only members of this namespace see other people's roots." }
            }
        }
    }
}

fn rows(usage: &VersionUsage) -> Markup {
    html! {
        @for it in &usage.packages {
            tr {
                th scope="row" { a href=(path(&it.package)) { (it.package) } }
                td { (badge(Tone::Plain, "package")) }
                td {
                    (it.version) " asks for "
                    @match it.requirement.as_str() {
                        "" => "any version",
                        requirement => code { (requirement) },
                    }
                }
            }
        }
        @for it in &usage.roots {
            tr {
                th scope="row" { (it.name) }
                td { (badge(Tone::Plain, "root")) }
                td { "Reported by " (it.account) " on " (date(it.reported_at)) }
            }
        }
    }
}

/// Who has yet to leave the shown version.
pub(super) fn left(view: &View) -> Markup {
    let Some(usage) = view.usage.get(view.shown) else { return html! {} };
    let packages = usage.packages.iter().map(|it| it.package.to_string());
    let names = packages.chain(usage.roots.iter().map(|it| it.name.clone())).take(NAMED);
    html! {
        p {
            @match usage.users() {
                0 => "Nobody that you can see still uses it.",
                users => {
                    a href=(view.link(&[("tab", "users")])) { "Still used by" } " "
                    (Vec::from_iter(names).join(", "))
                    @if users > NAMED { " and " (users - NAMED) " more" } "."
                },
            }
        }
    }
}
