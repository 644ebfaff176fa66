//! The packages in another registry's namespace.

use std::collections::BTreeSet;

use serde::Deserialize;
use wardian_package::{Namespace, PackageName};
use wardian_syntax::Diagnostic;

use crate::discovery::{Discovery, Services};
use crate::{Access, Home, Result, credentials};

/// The list of modules that some stock registries offer beside the protocol.
#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    meta: Meta,
    modules: Vec<Module>,
}

#[derive(Default, Deserialize)]
struct Meta {
    next_offset: Option<u64>,
}

#[derive(Deserialize)]
struct Module {
    namespace: String,
    name: String,
    provider: String,
}

pub fn packages_in(home: &Home, namespace: &Namespace) -> Result<BTreeSet<PackageName>> {
    let services = match credentials::is_logged_in(home, namespace.host()) {
        true => None,
        false => Some(Discovery::new(home).services(namespace.host())?),
    };
    let mut packages = match services.filter(|services| !services.is_wardian()) {
        Some(services) => stock_modules(&services, namespace)?,
        None => searched(&Access::new(home, namespace.host())?, namespace)?,
    };
    packages.retain(|package| package.namespace() == namespace.name());
    if packages.is_empty() {
        let detail = format!(
            "{} lists nothing in {}. Check the name and your token. Not every registry can list a \
             namespace; there, copy each package by its address.",
            namespace.host(),
            namespace.name()
        );
        return Err(Diagnostic::error("No packages to copy", detail));
    }
    Ok(packages)
}

fn searched(registry: &Access, namespace: &Namespace) -> Result<BTreeSet<PackageName>> {
    let (mut packages, mut after) = (BTreeSet::new(), String::new());
    loop {
        let page = registry.search(&format!("{}/", namespace.name()), &after)?;
        packages.extend(page.packages.iter().filter_map(|it| it.name.parse::<PackageName>().ok()));
        match page.next {
            Some(next) if next > after => after = next,
            _ => return Ok(packages),
        }
    }
}

fn stock_modules(services: &Services, namespace: &Namespace) -> Result<BTreeSet<PackageName>> {
    let (mut packages, mut offset) = (BTreeSet::new(), 0);
    loop {
        let path = format!("{}?limit=100&offset={offset}", namespace.name());
        let Some((page, _)) = services.get_json::<Page>(&services.url("modules.v1", &path)?)?
        else {
            return Ok(packages);
        };
        let name = |it: &Module| PackageName::new(&it.namespace, &it.name, Some(&it.provider)).ok();
        packages.extend(page.modules.iter().filter_map(name));
        match page.meta.next_offset {
            Some(next) if next > offset && !page.modules.is_empty() => offset = next,
            _ => return Ok(packages),
        }
    }
}
