//! Which packages are copied where: one, or all those in another registry's namespace.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::Deserialize;
use wardian_package::{Namespace, PackageAddr, PackageName, ParseError};
use wardian_syntax::Diagnostic;

use crate::discovery::{Discovery, Services};
use crate::{Access, Home, Result, credentials};

#[derive(Clone)]
pub enum Place {
    Namespace(Namespace),
    Package(PackageAddr),
}

impl FromStr for Place {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.matches('/').count() {
            ..=1 => text.parse().map(Self::Namespace),
            _ => text.parse().map(Self::Package),
        }
    }
}

impl Place {
    /// Each package that is here, with the address of its copy.
    pub fn copied_to(&self, to: &Self, home: &Home) -> Result<Vec<(PackageAddr, PackageAddr)>> {
        let unfit = |detail| Err(Diagnostic::error("The destination does not fit", detail));
        let within = |to: &Namespace, from: PackageAddr| {
            let name = PackageName::new(to.name(), from.name.name(), from.name.system())
                .map_err(|error| Diagnostic::error("Invalid destination", error.to_string()))?;
            Ok((from, PackageAddr { host: to.host().clone(), name }))
        };
        match (self, to) {
            (Self::Namespace(_), Self::Package(_)) => unfit("Copy a namespace to HOST/NAMESPACE."),
            (Self::Package(from), Self::Package(to)) if from.kind() != to.kind() => {
                unfit("A module is HOST/NAMESPACE/NAME/SYSTEM, and a provider HOST/NAMESPACE/TYPE.")
            }
            (Self::Package(from), Self::Package(to))
                if from.name.system().is_none() && from.name.name() != to.name.name() =>
            {
                unfit(
                    "A provider keeps its type, since its program and its resources are named by it.",
                )
            }
            (Self::Package(from), Self::Package(to)) => Ok(vec![(from.clone(), to.clone())]),
            (Self::Package(from), Self::Namespace(to)) => Ok(vec![within(to, from.clone())?]),
            (Self::Namespace(from), Self::Namespace(to)) => {
                let names = packages_in(home, from)?.into_iter();
                names
                    .map(|name| within(to, PackageAddr { host: from.host().clone(), name }))
                    .collect()
            }
        }
    }
}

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

fn packages_in(home: &Home, namespace: &Namespace) -> Result<BTreeSet<PackageName>> {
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
