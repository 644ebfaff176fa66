//! Rules about providers that `init` and the other commands share.

use std::fmt::Display;

use wardian_addr::version::Constraint;
use wardian_addr::{ModulePath, ProviderAddr};
use wardian_grants::{Capabilities, Grantee, Settings};
use wardian_lang::Requirement;
use wardian_package::{Manifest, Version};
use wardian_syntax::{Diagnostic, Span};

use crate::client::printable;
use crate::{Lock, LockedProvider, Pin, Project, Result};

/// What resolving needs from the sandbox.
pub trait Components {
    /// The version of the stock provider that a built-in one stands in for.
    fn builtin_version(&self, provider: &ProviderAddr) -> Option<&'static str>;

    /// Asks a component about itself, in a sandbox that grants nothing.
    fn describe(&self, provider: &ProviderAddr, component: &[u8]) -> Result<Manifest, String>;
}

/// Asks the user for what a provider requests and lacks. `true` means that it has been granted.
pub type Consent<'a> = &'a dyn Fn(&ProviderAddr, &Version, &Capabilities) -> bool;

/// What all the modules that use one provider ask of it. It is empty for a provider that only the
/// state mentions.
pub(crate) struct Demands<'a> {
    pub(crate) provider: &'a ProviderAddr,
    requirements: &'a [Requirement],
    pub(crate) constraint: Constraint,
}

impl<'a> Demands<'a> {
    pub(crate) fn new(provider: &'a ProviderAddr, requirements: &'a [Requirement]) -> Result<Self> {
        let mut constraint = Constraint::default();
        for Requirement { version, span, .. } in requirements {
            let own = Constraint::provider(version.as_deref().unwrap_or("")).map_err(|error| {
                Diagnostic::error("Invalid version constraint", format!("{error}.")).at(*span)
            })?;
            constraint = constraint.and(&own);
        }
        Ok(Self { provider, requirements, constraint })
    }

    /// For a provider that only the state mentions.
    pub(crate) fn none(provider: &'a ProviderAddr) -> Self {
        Self { provider, requirements: &[], constraint: Constraint::default() }
    }

    /// Whether the built-in provider serves. Otherwise its stock build is installed.
    pub(crate) fn is_builtin(&self, project: &Project, builtin_version: Option<&str>) -> bool {
        // Objects that a stock build made are left to it, since its state may be newer.
        let was_stock =
            || project.lock.providers.get(self.provider).is_some_and(|it| it.native().is_some());
        let version = builtin_version.and_then(|text| text.parse().ok());
        version.is_some_and(|version| self.constraint.allows(&version))
            && !project.settings.declines_builtin(self.provider)
            && !(self.only_in_state() && was_stock())
    }

    pub(crate) fn allows(&self, version: &Version) -> bool {
        self.only_in_state() || self.constraint.allows(version)
    }

    pub(crate) fn only_in_state(&self) -> bool {
        self.requirements.is_empty()
    }

    /// The lock's entry for this provider, or why it has none that fits.
    pub(crate) fn locked<'l>(&self, lock: &'l Lock) -> Result<&'l LockedProvider, String> {
        let Self { provider, constraint, .. } = self;
        match lock.providers.get(provider).and_then(|locked| Some((locked, locked.version()?))) {
            None => Err(format!("provider {provider} is not locked")),
            Some((locked, version)) if self.allows(version) => Ok(locked),
            Some((_, version)) => Err(format!(
                "provider {provider} is locked at {version}, which does not meet \"{constraint}\""
            )),
        }
    }

    /// Each constraint, with the call that brought it.
    pub(crate) fn listing(&self) -> String {
        let line = |r: &Requirement| Some(demand(r.version.as_ref()?, &r.module));
        let lines: Vec<String> = self.requirements.iter().filter_map(line).collect();
        if lines.is_empty() { "  any release".to_owned() } else { lines.join("\n") }
    }

    /// Gives an error that has no place of its own the place where the provider is required.
    pub(crate) fn locate(&self, error: Diagnostic) -> Diagnostic {
        let span = error.span.or_else(|| self.span());
        error.at_opt(span)
    }

    fn span(&self) -> Option<Span> {
        let constrained = self.requirements.iter().find(|each| each.version.is_some());
        constrained.or(self.requirements.first()).map(|requirement| requirement.span)
    }
}

pub(crate) fn demand(constraint: impl Display, module: &ModulePath) -> String {
    if module.is_root() {
        format!("  \"{constraint}\" from the root module")
    } else {
        format!("  \"{constraint}\" from {module}")
    }
}

pub(crate) fn invalid_package(pin: &Pin, reason: impl Display) -> Diagnostic {
    let (Pin { source, version, .. }, reason) = (pin, printable(&reason.to_string()));
    let detail = format!("{source} {version} cannot be used: {reason}. Tell its publisher.");
    Diagnostic::error("Invalid provider package", detail)
}

/// Fails, naming the command to run, unless all that a provider requests has been granted.
pub fn require_grant(
    settings: &Settings,
    provider: &ProviderAddr,
    requests: &Capabilities,
) -> Result<()> {
    let missing = settings.unanswered(provider, requests);
    if missing.is_empty() { Ok(()) } else { Err(missing_grant(settings, provider, "", &missing)) }
}

pub(crate) fn check_grant(
    settings: &Settings,
    provider: &ProviderAddr,
    version: &Version,
    requests: &Capabilities,
    consent: Option<Consent<'_>>,
) -> Result<()> {
    let missing = settings.unanswered(provider, requests);
    if missing.is_empty() || grants(settings, provider, version, &missing, consent)? {
        return Ok(());
    }
    Err(missing_grant(settings, provider, &format!(" {version}"), &missing))
}

fn missing_grant(
    settings: &Settings,
    provider: &ProviderAddr,
    version: &str,
    missing: &Capabilities,
) -> Diagnostic {
    let without_exec = match missing.exec {
        true => "\n\nTo use it without commands, set `exec = false` in its table.",
        false => "",
    };
    let detail = format!(
        "The provider {provider}{version} requests {missing}, which {} does not grant.\n\n\
         To allow it, run:\n  {}\nor, to grant all that it requests:\n  \
         wardian grant {provider} --requested{without_exec}",
        settings.path().display(),
        printable(&missing.grant_command(provider)),
    );
    Diagnostic::error("Missing grant", detail)
}

/// Whether the user grants what is missing. What the ceiling forbids is not theirs to grant.
fn grants(
    settings: &Settings,
    provider: &ProviderAddr,
    version: &Version,
    missing: &Capabilities,
    consent: Option<Consent<'_>>,
) -> Result<bool> {
    if let Some(ceiling) = settings.ceiling()
        && let excess = ceiling.excess(&Grantee::Provider(provider.clone()), missing)
        && !excess.is_empty()
    {
        let detail = format!(
            "The provider {provider} {version} requests {excess}, which the ceiling {} does not \
             allow. Ask the ceiling's operator to add it there.",
            ceiling.path().display(),
        );
        return Err(Diagnostic::error("Request exceeds the ceiling", detail));
    }
    Ok(consent.is_some_and(|ask| ask(provider, version, missing)))
}
