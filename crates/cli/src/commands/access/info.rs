//! `wardian info`

use std::fmt::Display;
use std::process::ExitCode;

use serde_json::json;
use wardian_interface::Interface;
use wardian_interface::module::{Module, Traits};
use wardian_interface::provider::Provider;
use wardian_package::api::{self, VersionUsage};
use wardian_package::{PackageAddr, Version, release_version};
use wardian_text::one_line;

use super::{connect, time};
use crate::failure::{Failure, OrFail};
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wardian info registry.example.com/acme/vpc/aws
  wardian info registry.example.com/acme/vpc/aws --version 1.2.0 --json")]
pub struct Args {
    /// HOST/NAMESPACE/NAME/SYSTEM for a module, HOST/NAMESPACE/TYPE for a provider
    address: PackageAddr,
    /// The version to describe [default: the highest that is not withdrawn]
    #[arg(long, value_parser = release_version)]
    version: Option<Version>,
    /// Print one JSON object, which also has the README and the whole interface
    #[arg(long)]
    json: bool,
}

pub fn run(Args { address, version, json }: Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let (registry, name) = (connect(&address.host, ui)?, &address.name);
    let versions = registry.versions(name)?;
    let shown = match &version {
        Some(version) => versions.iter().find(|it| it.version == *version),
        None => api::current(&versions),
    };
    let missing = || format!("{address} has no such version. Without --version, all are listed.");
    let shown = shown.ok_or_else(missing).or_fail("Not found in the registry")?;
    let version = &shown.version;
    let (details, usage) = (registry.details(name, version)?, registry.usage(name)?.versions);
    let signed = registry.release(name, version)?.envelope.verify_release(name, version);
    let signers = signed.or_fail("Invalid signature")?.signers;
    let usage_of = |version: &Version| usage.iter().find(|it| it.version == *version);
    if json {
        let versions = versions.iter().map(|listed| {
            let mut entry = json!(listed);
            entry["status"] = listed.status().into();
            entry["usage"] = json!(usage_of(&listed.version));
            entry
        });
        ui.say(json!({
            "format": 1,
            "address": address,
            "version": version,
            "status": shown.status(),
            "description": details.description,
            "signers": signers,
            "source": details.notes.source,
            "commit": details.notes.commit,
            "readme": details.readme,
            "interface": details.interface,
            "versions": Vec::from_iter(versions),
        }));
        return Ok(ExitCode::SUCCESS);
    }

    ui.say(format_args!("{address} {version}"));
    if !details.description.is_empty() {
        ui.say(one_line(&details.description));
    }
    let marks = shown.lifecycle.marks().map(|(mark, notice)| row([&mark, notice]));
    let signers = signers.iter().map(|key| row([&"signer", key]));
    let origin = [("source", &details.notes.source), ("commit", &details.notes.commit)];
    let origin = origin.iter().filter_map(|(label, text)| Some(row([label, text.as_ref()?])));
    let published = row([&"published", &time(shown.published_at)]);
    section(ui, "Release", marks.chain([published]).chain(signers).chain(origin));
    match &details.interface {
        Some(Interface::Modules(modules)) => {
            modules.get("").into_iter().for_each(|top| module(ui, top));
            let offered = modules.iter().filter(|(path, it)| it.public && !path.is_empty());
            section(ui, "Submodules", offered.map(|(path, _)| row([path])));
        }
        Some(Interface::Provider(it)) => provider(ui, it),
        None => {}
    }
    let rows = versions.iter().rev().map(|listed| {
        let downloads = usage_of(&listed.version).map_or(0, |it| it.downloads);
        let downloads = format!("downloads: {downloads}");
        row([&listed.version, &time(listed.published_at), &listed.status(), &downloads])
    });
    section(ui, "Versions", rows);
    for listed in versions.iter().rev() {
        let title = match (listed.status(), &listed.version) {
            ("active", version) => format!("Using {version}"),
            (status, version) => format!("Still using {version} ({status})"),
        };
        section(ui, &title, usage_of(&listed.version).into_iter().flat_map(users));
    }
    Ok(ExitCode::SUCCESS)
}

/// Lists who is left on a version that has just been marked, if the registry can say.
pub fn say_who_is_left(address: &PackageAddr, version: &Version, ui: &Ui) {
    let Ok(Ok(usage)) = connect(&address.host, ui).map(|it| it.usage(&address.name)) else {
        return;
    };
    let left = usage.versions.iter().filter(|it| it.version == *version).flat_map(users);
    section(ui, &format!("Still using {version}"), left);
}

fn users(usage: &VersionUsage) -> impl Iterator<Item = Vec<String>> {
    let packages = usage.packages.iter().map(|it| {
        let wanted = if it.requirement.is_empty() { "any version" } else { &it.requirement };
        row([&"package", &it.package, &format!("{} asks for {wanted}", it.version)])
    });
    packages.chain(usage.roots.iter().map(|it| {
        row([&"root", &it.name, &format!("reported by {} at {}", it.account, time(it.reported_at))])
    }))
}

fn module(ui: &Ui, module: &Module) {
    let about = |traits: &Traits| traits.description.clone().unwrap_or_default();
    let inputs = module.variables.iter().map(|(name, it)| {
        let need = if it.default.is_none() { "required" } else { "optional" };
        row([name, &it.shape, &need, &about(&it.traits)])
    });
    section(ui, "Inputs", inputs);
    section(ui, "Outputs", module.outputs.iter().map(|(name, it)| row([name, &about(it)])));
    section(ui, "Resources and calls", module.blocks.keys().map(|name| row([name])));
    let providers = module.providers.iter().map(|(address, needs)| {
        row([address, &Vec::from_iter(needs.versions.iter().cloned()).join(", ")])
    });
    section(ui, "Providers", providers);
}

fn provider(ui: &Ui, Provider { capabilities, schema, .. }: &Provider) {
    let nothing = capabilities.is_empty().then(|| "access nothing outside its sandbox".to_owned());
    section(ui, "It may", capabilities.in_words().chain(nothing).map(|words| row([&words])));
    for (title, schemas) in [
        ("Resources", &schema.resource_schemas),
        ("Data sources", &schema.data_source_schemas),
        ("Ephemeral resources", &schema.ephemeral_resource_schemas),
    ] {
        section(ui, title, schemas.keys().map(|name| row([name])));
    }
    section(ui, "Functions", schema.functions.keys().map(|name| row([name])));
}

fn row<const N: usize>(cells: [&dyn Display; N]) -> Vec<String> {
    cells.iter().map(|cell| one_line(&cell.to_string())).collect()
}

/// A title and aligned rows, or nothing if there are no rows.
fn section(ui: &Ui, title: &str, rows: impl Iterator<Item = Vec<String>>) {
    const WIDEST_COLUMN: usize = 48;
    let rows = Vec::from_iter(rows);
    let Some(first) = rows.first() else { return };
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..first.len()).filter_map(widest));
    ui.say(format_args!("\n{title}:"));
    for row in &rows {
        let cells = row.iter().zip(&widths);
        let line = cells.map(|(cell, &width)| format!("  {cell:0$}", width.min(WIDEST_COLUMN)));
        ui.say(line.collect::<String>().trim_end());
    }
}
