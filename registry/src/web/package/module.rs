//! The sections that show a module's interface.

use maud::{Markup, html};
use wardian_interface::Shape;
use wardian_interface::module::{Block, Callee, Module, Traits, Variable};
use wardian_package::PackageAddr;

use super::{View, graph};
use crate::web::widgets::{Tone, badge, prose, table};

/// Configurations leave these out of an address.
const PUBLIC_HOSTS: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];

pub(super) fn inputs(module: &Module) -> Markup {
    let (required, optional): (Vec<_>, Vec<_>) =
        module.variables.iter().partition(|(_, variable)| variable.default.is_none());
    let row = |(name, variable): &(&String, &Variable)| {
        html! {
            tr id={ "input-" (name) } {
                th scope="row" { code { (name) } (badges(&variable.traits)) }
                td { code.block { (written(&variable.shape, 0)) } }
                td { (about(&variable.traits)) }
                @if let Some(default) = &variable.default { td { code.block { (shown(default)) } } }
            }
        }
    };
    let headings = ["Name", "Type", "Description", "Default"];
    html! {
        @if module.variables.is_empty() { p.empty { "This module has no inputs." } }
        @for (title, columns, variables) in [("Required", 3, required), ("Optional", 4, optional)] {
            @if !variables.is_empty() {
                h2 { (title) }
                div.stacking {
                    (table(&headings[..columns], html! { @for it in &variables { (row(it)) } }))
                }
            }
        }
    }
}

pub(super) fn outputs(module: &Module) -> Markup {
    let rows = html! {
        @for (name, output) in &module.outputs {
            tr id={ "output-" (name) } {
                th scope="row" { code { (name) } (badges(output)) }
                td { (about(output)) }
            }
        }
    };
    listing(&["Name", "Description"], rows, "This module has no outputs.")
}

pub(super) fn managed(module: &Module) -> impl Iterator<Item = (&String, &Block)> {
    module.blocks.iter().filter(|(_, block)| block.calls.is_none())
}

pub(super) fn resources(module: &Module) -> Markup {
    let rows = html! {
        @for (name, block) in managed(module) {
            tr { th scope="row" { code { (name) } } td { (block.instances) } }
        }
    };
    listing(&["Resource", "Instances"], rows, "This module has no resources of its own.")
}

pub(super) fn dependencies(view: &View, module: &Module) -> Markup {
    let needs = needs(view, module);
    let rows = html! {
        @for need in &needs {
            tr {
                th scope="row" {
                    @match &need.link {
                        Some(link) => a href=(link) { (need.name) },
                        None => (need.name),
                    }
                }
                td { code { (need.used_as) } }
                td { code { (need.requirement) } }
            }
        }
    };
    html! {
        @if !needs.is_empty() { (graph::draw(view, module)) }
        (listing(&["Source", "Used as", "Version"], rows, "This module depends on nothing."))
    }
}

/// A module or a provider that a module asks for.
pub(super) struct Need<'a> {
    pub name: String,
    /// The call's address, or `provider`.
    pub used_as: &'a str,
    pub requirement: String,
    pub link: Option<String>,
    /// For a module of the same package.
    pub directory: Option<&'a str>,
}

pub(super) fn needs<'a>(view: &View, module: &'a Module) -> Vec<Need<'a>> {
    let named = |address: &PackageAddr| match address.host == view.address.host {
        true => (address.name.to_string(), Some(super::path(&address.name))),
        false if PUBLIC_HOSTS.contains(&address.host.name()) => (address.name.to_string(), None),
        false => (address.to_string(), None),
    };
    let calls = module.blocks.iter().filter_map(|(used_as, block)| {
        let ((name, link), requirement) = match block.calls.as_ref()? {
            Callee::Local(dir) => ((format!("./{dir}"), Some(view.link(&[("dir", dir)]))), None),
            Callee::External { package: Some(at), version, .. } => (named(at), version.clone()),
            Callee::External { .. } => (("a source outside any registry".into(), None), None),
        };
        let (requirement, directory) = (requirement.unwrap_or_default(), block.directory());
        Some(Need { name, used_as, requirement, link, directory })
    });
    let providers = module.providers.iter().map(|(address, wanted)| {
        let (name, link) = match PackageAddr::try_from(address) {
            Ok(package) => named(&package),
            Err(_) => (address.to_string(), None),
        };
        let requirement = Vec::from_iter(wanted.versions.iter().map(String::as_str)).join(", ");
        Need { name, used_as: "provider", requirement, link, directory: None }
    });
    calls.chain(providers).collect()
}

fn listing(headings: &[&str], rows: Markup, nothing: &str) -> Markup {
    html! {
        @if rows.0.is_empty() {
            p.empty { (nothing) }
        } @else {
            div.stacking { (table(headings, rows)) }
        }
    }
}

fn badges(traits: &Traits) -> Markup {
    html! {
        @if traits.sensitive { " " (badge(Tone::Plain, "sensitive")) }
        @if traits.ephemeral { " " (badge(Tone::Plain, "ephemeral")) }
        @if traits.deprecated.is_some() { " " (badge(Tone::Warning, "deprecated")) }
    }
}

fn about(traits: &Traits) -> Markup {
    html! {
        (prose(traits.description.as_deref().unwrap_or_default()))
        @if let Some(advice) = &traits.deprecated { p.muted { (prose(advice)) } }
    }
}

/// Of a secret or long default, only the digest is recorded.
fn shown(default: &str) -> &str {
    if default.starts_with("sha256:") { "(not shown)" } else { default }
}

/// A type as a configuration writes it.
fn written(shape: &Shape, depth: usize) -> String {
    match shape {
        Shape::List(element) => format!("list({})", written(element, depth)),
        Shape::Set(element) => format!("set({})", written(element, depth)),
        Shape::Map(element) => format!("map({})", written(element, depth)),
        Shape::Tuple(elements) => {
            let elements = Vec::from_iter(elements.iter().map(|it| written(it, depth)));
            format!("tuple([{}])", elements.join(", "))
        }
        Shape::Object(members) => {
            let indent = "  ".repeat(depth);
            let lines = members.iter().map(|(name, member)| {
                let shape = written(&member.shape, depth + 1);
                match (member.optional, &member.default) {
                    (false, _) => format!("{indent}  {name} = {shape}\n"),
                    (true, None) => format!("{indent}  {name} = optional({shape})\n"),
                    (true, Some(it)) => {
                        format!("{indent}  {name} = optional({shape}, {})\n", shown(it))
                    }
                }
            });
            format!("object({{\n{}{indent}}})", lines.collect::<String>())
        }
        Shape::Any | Shape::Bool | Shape::Number | Shape::String => shape.to_string(),
    }
}
