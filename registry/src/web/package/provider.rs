//! What a provider may access, and its documentation, from the schema in its manifest.

use maud::{Markup, html};
use serde_json::Value;
use wardian_interface::Interface;
use wardian_package::Manifest;

use super::View;
use crate::error::{Error, Result};
use crate::web::widgets::{Tone, badge, notice, prose, table};

/// Each part of a schema: its key there, its title, and how the name of a page in it begins.
const PARTS: [(&str, &str, &str); 4] = [
    ("resource_schemas", "Resources", "resource."),
    ("data_source_schemas", "Data sources", "data."),
    ("ephemeral_resource_schemas", "Ephemeral resources", "ephemeral."),
    ("functions", "Functions", "function."),
];

pub(super) fn access(view: &View) -> Markup {
    let Some(Interface::Provider(provider)) = view.details.interface.as_deref() else {
        let zips = view.versions[view.shown].native.iter().flat_map(|native| &native.zips);
        return html! {
            div.card {
                h2 { "What it may access" }
                p {
                    "This is a native program, which declares neither its needs nor its schema. "
                    "Wardian confines it to what your project grants. Under other clients it can "
                    "do all that you can."
                }
                p.facts { @for zip in zips { (badge(Tone::Plain, zip.platform())) } }
            }
        };
    };
    let wanted = &provider.capabilities;
    html! {
        div.card {
            h2 { "What it may access" }
            @if wanted.is_empty() {
                (notice(Tone::Good, "Nothing: no host, file, variable or command."))
            } @else {
                p { "It runs in a WebAssembly sandbox, and asks for your grant to:" }
                ul { @for words in wanted.in_words() { li { (words) } } }
                p.muted { "It gets only what " code { "wardian.toml" } " grants it." }
            }
        }
    }
}

/// A link to each page of the documentation.
pub(super) fn contents(view: &View) -> Markup {
    let Some(Interface::Provider(provider)) = view.details.interface.as_deref() else {
        return html! {};
    };
    let schema = &provider.schema;
    let names = [
        Vec::from_iter(schema.resource_schemas.keys()),
        Vec::from_iter(schema.data_source_schemas.keys()),
        Vec::from_iter(schema.ephemeral_resource_schemas.keys()),
        Vec::from_iter(schema.functions.keys()),
    ];
    html! {
        @for ((_, title, prefix), names) in PARTS.iter().zip(names).filter(|it| !it.1.is_empty()) {
            h2 { (title) }
            nav.list aria-label=(title) {
                @for name in names {
                    a href=(view.link(&[("tab", "docs"), ("doc", &format!("{prefix}{name}"))])) {
                        (name)
                    }
                }
            }
        }
    }
}

pub(super) fn docs(view: &View) -> Result<Markup> {
    let missing = || Error::not_found("such page in the documentation");
    let Some(Interface::Provider(provider)) = view.details.interface.as_deref() else {
        return Err(missing());
    };
    // The interface has the same schema without descriptions, for a manifest too large to keep.
    let schema = match view.documents.get(Manifest::FILE) {
        Some(json) => serde_json::from_str::<Value>(json)?["schema"].take(),
        None => serde_json::to_value(&provider.schema)?,
    };
    let doc = view.query.doc.as_str();
    let part = PARTS.iter().find_map(|(key, _, prefix)| Some((*key, doc.strip_prefix(prefix)?)));
    let content = match part {
        None if doc.is_empty() => html! {
            h2 { "Provider configuration" }
            (block(&schema["provider"]["block"], ""))
        },
        None => return Err(missing()),
        Some((key, name)) => {
            let entry = schema[key].get(name).ok_or_else(missing)?;
            html! {
                h2 { (name) }
                @if key == "functions" {
                    (function(name, entry))
                } @else {
                    (block(&entry["block"], ""))
                }
            }
        }
    };
    let link = |target: &str, label: &str| {
        let current = (target == doc).then_some("page");
        let target = view.link(&[("tab", "docs"), ("doc", target)]);
        html! { a href=(target) aria-current=[current] { (label) } }
    };
    Ok(html! {
        div.manual {
            nav.list aria-label="Documentation" {
                (link("", "Provider configuration"))
                @for (key, title, prefix) in PARTS {
                    @if entries(&schema[key]).next().is_some() { h3 { (title) } }
                    @for (name, _) in entries(&schema[key]) {
                        (link(&format!("{prefix}{name}"), name))
                    }
                }
            }
            div.stacking { (content) }
        }
    })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn description(of: &Value) -> Markup {
    prose(of["description"].as_str().or(of["summary"].as_str()).unwrap_or_default())
}

/// A block or a nested type, and then those inside it. `path` ends with a dot unless it is empty.
fn block(schema: &Value, path: &str) -> Markup {
    let mut attributes = Vec::from_iter(entries(&schema["attributes"]));
    attributes.sort_by_key(|(_, it)| (it["required"] != true, it["optional"] != true));
    let rows = html! {
        @for (name, attribute) in &attributes {
            tr {
                th scope="row" { code { (name) } }
                td {
                    code.block {
                        @match attribute["nested_type"]["nesting_mode"].as_str() {
                            Some("single") => "object",
                            Some(mode) => { (mode) "(object)" },
                            None => (written(&attribute["type"])),
                        }
                    }
                }
                td { (flags(attribute)) }
                td { (description(attribute)) }
            }
        }
    };
    html! {
        @if schema["deprecated"] == true { (notice(Tone::Warning, "This is deprecated.")) }
        p { (description(schema)) }
        @if !attributes.is_empty() {
            (table(&["Attribute", "Type", "Use", "Description"], rows))
        } @else if entries(&schema["block_types"]).next().is_none() {
            p.empty { "It has no attributes." }
        }
        @for (name, attribute) in attributes.iter().filter(|it| it.1["nested_type"].is_object()) {
            h3 { "In " code { (path) (name) } }
            (block(&attribute["nested_type"], &format!("{}.", within(path, name))))
        }
        @for (name, nested) in entries(&schema["block_types"]) {
            h3 { "Block " code { (path) (name) } " " (badge(Tone::Plain, how_many(nested))) }
            (block(&nested["block"], &format!("{}.", within(path, name))))
        }
    }
}

/// Bounded, since a path is repeated for everything below it.
fn within(path: &str, name: &str) -> String {
    format!("{path}{name}").chars().take(200).collect()
}

fn flags(attribute: &Value) -> Markup {
    html! {
        @if attribute["required"] == true {
            (badge(Tone::Good, "required"))
        } @else if attribute["optional"] == true {
            (badge(Tone::Plain, "optional"))
        } @else {
            (badge(Tone::Plain, "read-only"))
        }
        @for flag in ["sensitive", "write_only", "deprecated"] {
            @if attribute[flag] == true { " " (badge(Tone::Warning, flag.replace('_', "-"))) }
        }
    }
}

fn how_many(nested: &Value) -> String {
    let [least, most] = ["min_items", "max_items"].map(|key| nested[key].as_u64().unwrap_or(0));
    let is_single = matches!(nested["nesting_mode"].as_str(), Some("single" | "group"));
    match (least, if is_single { 1 } else { most }) {
        (0, 0) => "any number".to_owned(),
        (least, 0) => format!("at least {least}"),
        (0, most) => format!("at most {most}"),
        (least, most) if least == most => format!("exactly {least}"),
        (least, most) => format!("{least} to {most}"),
    }
}

fn function(name: &str, function: &Value) -> Markup {
    let fixed = function["parameters"].as_array().into_iter().flatten().map(|it| (it, ""));
    let variadic = function.get("variadic_parameter").filter(|it| it.is_object());
    let parameters =
        Vec::from_iter(fixed.chain(variadic.map(|it| (it, "..."))).map(|(it, dots)| {
            (format!("{}{dots}", it["name"].as_str().unwrap_or("argument")), it)
        }));
    let names = Vec::from_iter(parameters.iter().map(|(name, _)| name.as_str())).join(", ");
    let rows = html! {
        @for (name, parameter) in &parameters {
            tr {
                th scope="row" { code { (name) } }
                td { code.block { (written(&parameter["type"])) } }
                td { (description(parameter)) }
            }
        }
    };
    html! {
        p { (description(function)) }
        pre { code { (name) "(" (names) ") → " (written(&function["return_type"])) } }
        @if !parameters.is_empty() { (table(&["Parameter", "Type", "Description"], rows)) }
    }
}

/// A type's JSON form, as a configuration writes it.
fn written(ty: &Value) -> String {
    let inner = match &ty[1] {
        Value::Null => {
            return ty.as_str().filter(|it| *it != "dynamic").unwrap_or("any").to_owned();
        }
        Value::Object(members) => {
            let members = members.iter().map(|(name, ty)| format!("{name} = {}", written(ty)));
            format!("{{ {} }}", Vec::from_iter(members).join(", "))
        }
        Value::Array(elements) if ty[0] == "tuple" => {
            format!("[{}]", Vec::from_iter(elements.iter().map(written)).join(", "))
        }
        element => written(element),
    };
    format!("{}({inner})", ty[0].as_str().unwrap_or_default())
}
