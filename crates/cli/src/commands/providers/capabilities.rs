//! `wardian providers --capabilities`: who may do what.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use wardian_addr::{Origin, ProviderAddr};
use wardian_grants::http::HttpSettings;
use wardian_grants::{Capabilities, Ceiling, Grantee, Settings};
use wardian_report::text::printable;
use wardian_resolve::LockedProvider;
use wardian_state::State;

use crate::failure::{Failure, OrFail};
use crate::project::Project;
use crate::providers::used_by;
use crate::ui::Ui;

#[derive(Serialize)]
struct Report<'a> {
    format_version: &'static str,
    ceiling: Option<&'a Path>,
    /// Absent when the project's own code is not restricted.
    project: Option<&'a Capabilities>,
    providers: Vec<Holder<'a>>,
    modules: Vec<Holder<'a>>,
}

#[derive(Serialize)]
struct Holder<'a> {
    address: String,
    builtin: bool,
    /// A confined process, and not a component. Its request does not limit its grant.
    stock: bool,
    requested: Option<&'a Capabilities>,
    granted: &'a Capabilities,
    /// What is requested and granted. No grant is above the ceiling.
    allowed: Capabilities,
    /// Says where each secret comes from, and never what it is.
    http: &'a HttpSettings,
}

pub fn print(project: &Project<'_>, state: &State, json: bool, ui: &Ui) -> Result<(), Failure> {
    let settings = project.rights().settings();
    let providers: BTreeSet<_> = project.providers.required.keys().chain(used_by(state)).collect();
    let providers = providers.into_iter().filter(|address| !address.is_terraform());
    let modules: BTreeSet<_> = (project.config.walk())
        .filter_map(|config| match &config.files.origin {
            Origin::Installed { address, .. } => Some(address.to_string()),
            Origin::Project => None,
        })
        .collect();
    let module = |address| Holder::new(settings, &Grantee::Module(address), None);
    let report = Report {
        format_version: "1.0",
        ceiling: settings.ceiling().map(Ceiling::path),
        project: settings.ceiling().map(Ceiling::project),
        providers: providers.map(|it| provider(project, it)).collect::<Result<_, _>>()?,
        modules: modules.into_iter().map(module).collect(),
    };
    match json {
        true => ui.say(serde_json::to_string(&report).or_fail("Cannot produce the output")?),
        false => report.print(ui),
    }
    Ok(())
}

fn provider<'a>(project: &'a Project<'_>, address: &ProviderAddr) -> Result<Holder<'a>, Failure> {
    let (settings, grantee) = (project.rights().settings(), Grantee::Provider(address.clone()));
    let locked = project.providers.installed.lock().providers.get(address);
    let is_stock_build = locked.is_some_and(|locked| locked.native().is_some());
    let is_builtin = wardian_sandbox::builtin_version(address).is_some();
    if is_builtin && !is_stock_build {
        return Ok(Holder { builtin: true, ..Holder::new(settings, &grantee, None) });
    }
    match locked {
        Some(LockedProvider::Component { requests, .. }) => {
            Ok(Holder::new(settings, &grantee, Some(requests)))
        }
        Some(LockedProvider::Native { requests, .. }) => Ok(Holder {
            stock: true,
            builtin: is_builtin,
            requested: Some(requests),
            ..Holder::new(settings, &grantee, None)
        }),
        _ => Err(Failure::new(
            "Provider is not locked",
            format_args!("What {address} requests is not known yet. Run `wardian init`."),
        )),
    }
}

impl Report<'_> {
    fn print(&self, ui: &Ui) {
        let section = |title: String, lines: Vec<String>| {
            ui.say(format_args!("\n{title}"));
            lines.iter().for_each(|line| ui.say(format_args!("  {}", printable(line))));
        };
        let project = match self.ceiling.zip(self.project) {
            None => vec!["may do anything, because no ceiling is set".into()],
            Some((path, allowed)) => {
                let held = [format!("is held to the ceiling {}", path.display()), READS.into()];
                held.into_iter().chain(allowed.in_words().map(may)).collect()
            }
        };
        section("The project's own code".into(), project);
        self.providers
            .iter()
            .for_each(|it| section(format!("Provider {}", it.address), it.lines()));
        self.modules.iter().for_each(|it| section(format!("Module {}", it.address), it.lines()));
    }
}

const READS: &str = "may read its own files, and ordinary ones below the root module";

fn may(words: String) -> String {
    format!("may {words}")
}

impl<'a> Holder<'a> {
    fn new(settings: &'a Settings, grantee: &Grantee, requested: Option<&'a Capabilities>) -> Self {
        let (granted, http) = (settings.granted(grantee), settings.http(grantee));
        let allowed = requested.map_or_else(|| granted.clone(), |it| it.intersection(granted));
        let address = grantee.to_string();
        Self { address, builtin: false, stock: false, requested, granted, allowed, http }
    }

    fn lines(&self) -> Vec<String> {
        let baseline = match self.requested {
            _ if self.builtin && self.stock => {
                Some("is the stock build, confined to the rights of the module that uses it")
            }
            _ if self.stock => Some("is a stock provider, and runs confined"),
            _ if self.builtin => Some("is built in, and has the rights of the module that uses it"),
            None => Some(READS),
            Some(_) => self.allowed.is_empty().then_some("may use only the clock and randomness"),
        };
        let mut lines = Vec::from_iter(baseline.map(String::from));
        match self.stock {
            true => lines.extend(self.allowed.in_words_confined().map(may)),
            false => lines.extend(self.allowed.in_words().map(may)),
        }
        let HttpSettings { secrets, tls, plan_requests, .. } = self.http;
        lines.extend(secrets.keys().map(|key| format!("has a secret added for {key}")));
        let identified = tls.iter().filter(|(_, tls)| tls.client_key.is_some());
        lines
            .extend(identified.map(|(origin, _)| format!("has a client certificate for {origin}")));
        let exceptions = plan_requests.iter();
        lines
            .extend(exceptions.map(|it| format!("may send {} {} during plan", it.method, it.path)));
        if let Some(requested) = self.requested {
            let withheld = requested.specific().missing_from(&self.allowed);
            let unused = self.granted.missing_from(&self.allowed);
            for (label, rest) in [("requested only", withheld), ("granted only", unused)] {
                lines.extend((!rest.is_empty()).then(|| format!("{label}: {rest}")));
            }
        }
        lines
    }
}
