//! The column beside a README: how to use the package, and where it came from.

use maud::{Markup, html};
use wardian_package::Kind;

use super::{View, history};
use crate::http::is_example;
use crate::web::widgets::{date, grouped, snippet};

pub(super) fn column(view: &View) -> Markup {
    let (shown, notes) = (&view.versions[view.shown], &view.details.notes);
    let modules = || view.modules().into_iter().flatten();
    let submodules = modules().filter(|(path, module)| module.public && !path.is_empty());
    let examples = modules().filter(|(path, _)| is_example(path));
    let total: i64 = view.versions.iter().map(|it| it.downloads).sum();
    html! {
        @if let Some((place, text)) = usage(view) {
            h2 { "Add to " (place) }
            (snippet(&text))
        }
        (directories(view, "Submodules", submodules.map(|it| it.0).collect()))
        (directories(view, "Examples", examples.map(|it| it.0).collect()))
        h2 { "About this version" }
        dl {
            dt { "Published" } dd { (date(shown.listed.published_at)) }
            dt { "Downloads" }
            dd {
                (grouped(shown.downloads))
                span.muted { " (all versions: " (grouped(total)) ")" }
            }
            dt { "Signed by" } dd { (history::signers(view, shown)) }
            @if let Some(source) = &notes.source {
                dt { "Source" }
                dd {
                    @match source.strip_prefix("https://") {
                        Some(short) => a href=(source) rel="nofollow noreferrer" { (short) },
                        None => (source),
                    }
                }
            }
            @if let Some(commit) = &notes.commit {
                dt { "Commit" } dd { (history::commit(commit)) }
            }
        }
    }
}

fn directories(view: &View, title: &str, paths: Vec<&String>) -> Markup {
    html! {
        @if !paths.is_empty() {
            h2 { (title) }
            nav.list aria-label=(title) {
                @for path in paths {
                    @let is_shown = *path == view.query.dir;
                    a href=(view.link(&[("dir", path)])) aria-current=[is_shown.then_some("page")] {
                        (path.split_once('/').map_or(path.as_str(), |(_, rest)| rest))
                    }
                }
            }
        }
    }
}

/// Where to paste, and what.
fn usage(view: &View) -> Option<(&'static str, String)> {
    let (address, dir, version) = (&view.address, &view.query.dir, &view.listed().version);
    // Before 1.0 a minor version may break callers. Only an exact constraint takes a pre-release.
    let version = match (version.major, version.pre.is_empty()) {
        (_, false) => version.to_string(),
        (0, true) => format!("~> {version}"),
        (major, true) => format!("~> {major}.{}", version.minor),
    };
    let label =
        identifier(dir.rsplit('/').find(|it| !it.is_empty()).unwrap_or(address.name.name()));
    if view.is_policy_set() {
        let table = format!("[[policies]]\nsource = \"{address}\"\nversion = \"{version}\"");
        return Some(("wardian.toml", table));
    }
    let text = match address.kind() {
        Kind::Provider => format!(
            "terraform {{\n  required_providers {{\n    {} = {{\n      \
             source  = \"{address}\"\n      version = \"{version}\"\n    }}\n  }}\n}}",
            address.name.name()
        ),
        Kind::Module => {
            let module = view.module().filter(|module| module.public)?;
            let source =
                if dir.is_empty() { address.to_string() } else { format!("{address}//{dir}") };
            // A directory's name must not become a template in the user's configuration.
            let source = format!("{source:?}").replace("${", "$${").replace("%{", "%%{");
            let required = module.variables.iter().filter(|(_, it)| it.default.is_none());
            let lines: String =
                required.map(|(name, it)| format!("  # {name} = {}\n", it.shape)).collect();
            let inputs = if lines.is_empty() { lines } else { format!("\n  # Required:\n{lines}") };
            format!(
                "module \"{label}\" {{\n  source  = {source}\n  version = \"{version}\"\n{inputs}}}"
            )
        }
    };
    Some(("your configuration", text))
}

fn identifier(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}
