//! The checks that every release goes through, and the version that a single one gets.

use std::path::{Path, PathBuf};

use wardian_addr::ProviderAddr;
use wardian_interface::{Change, guard};
use wardian_package::{Kind, PackageAddr, PublicKey, ReleaseNotes, SigningKey, Version};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};

use super::git::Repository;
use super::monorepo::Member;
use super::publisher::{Review, Suggestion};
use super::{Draft, Provenance, Publisher};
use crate::{Components, Home, Result, Upload, signing_key};

pub struct ReleaseOptions {
    pub dry_run: bool,
    /// Why breaking changes may go out under a small bump.
    pub allow_breaking: Option<String>,
    pub allow_private_key: Vec<PathBuf>,
}

pub enum ReleaseEvent<'a> {
    /// The version that a dry run goes on with.
    Suggested(&'a Version),
    /// All that is about to be checked. A dry run has no signer.
    Drafted {
        address: &'a PackageAddr,
        version: &'a Version,
        draft: &'a Draft,
        provenance: &'a Provenance,
        signer: Option<PublicKey>,
    },
    /// Those since this version.
    Changes(&'a Version, &'a [Change]),
    /// The semver guard gives way, for this reason.
    Overridden(&'a str),
    /// `None` if a dry run would have sent it.
    Released(&'a PackageAddr, &'a Version, Option<Upload>),
    Unchanged(&'a PackageAddr, &'a Version),
    /// It has changes, which need this tag.
    Untagged(&'a PackageAddr, &'a str),
    Tagged(&'a str),
    TagFailed(&'a str, &'a Diagnostics),
    /// Warnings, or the errors of one module among many.
    Problems(&'a Diagnostics),
}

pub struct Releaser<'a> {
    pub(super) home: &'a Home,
    pub(super) sources: &'a Sources,
    pub(super) options: &'a ReleaseOptions,
    pub(super) report: &'a dyn Fn(ReleaseEvent<'_>),
    /// A dry run has none, so that a pull request's checks need no secret.
    key: Option<SigningKey>,
}

impl<'a> Releaser<'a> {
    pub fn new(
        home: &'a Home,
        sources: &'a Sources,
        options: &'a ReleaseOptions,
        report: &'a dyn Fn(ReleaseEvent<'_>),
    ) -> Result<Self> {
        let guard_override = options.allow_breaking.clone();
        (ReleaseNotes { guard_override, ..ReleaseNotes::default() }.check())
            .map_err(|error| Diagnostic::error("Invalid --allow-breaking", error.to_string()))?;
        let key = if options.dry_run { None } else { Some(signing_key(home)?) };
        Ok(Self { home, sources, options, report, key })
    }

    /// Releases what is at `path`, as the given version or else as its commit's highest tag.
    pub fn release_one(
        &self,
        path: &Path,
        address: &PackageAddr,
        given: Option<Version>,
        components: &dyn Components,
    ) -> Result<(), Diagnostics> {
        let (repository, is_given) = (Repository::around(path)?, given.is_some());
        let (mut version, mut tagged) = (given, None);
        if let Some(repository) = repository.as_ref().filter(|_| !is_given) {
            let member = Member::one(repository, path, address.clone())?;
            version = member.tags(&repository.tags_at_head()?).pop().map(|tag| tag.version.clone());
            tagged = Some((repository, member));
        }
        let draft = &self.draft(path, address, version.as_ref(), components)?;
        let provenance = match repository.as_ref().map(|it| it.provenance(path, draft)) {
            // A version that was given needs nothing from git.
            Some(Err(error)) if is_given => {
                self.warn("No commit is recorded", &error);
                Provenance::default()
            }
            found => found.transpose()?.unwrap_or_default(),
        };

        let mut publisher = Publisher::open(self.home, address)?;
        let version = &match (version, provenance.uncommitted.as_ref().filter(|_| !is_given)) {
            (Some(version), None) => version,
            (Some(version), Some(file)) if !self.options.dry_run => {
                return Err(uncommitted(file, &version).into());
            }
            _ => self.suggest(&mut publisher, draft, tagged)?,
        };
        let signer = self.key.as_ref().map(SigningKey::public);
        let event =
            ReleaseEvent::Drafted { address, version, draft, provenance: &provenance, signer };
        (self.report)(event);
        Ok(self.release(&mut publisher, version, draft, provenance.notes)?)
    }

    fn draft(
        &self,
        path: &Path,
        address: &PackageAddr,
        version: Option<&Version>,
        components: &dyn Components,
    ) -> Result<Draft, Diagnostics> {
        match address.kind() {
            Kind::Module => Draft::module(path, self.home, self.sources),
            Kind::Provider if path.is_dir() => {
                let detail = "A native provider's zips are named for their version. Add --version.";
                let version = version.ok_or_else(|| Diagnostic::error(NO_VERSION, detail))?;
                Draft::native(path, &address.name, version, &signing_key(self.home)?)
            }
            Kind::Provider => {
                let provider = (address.to_string().parse::<ProviderAddr>())
                    .map_err(|error| Diagnostic::error("Invalid address", error.to_string()))?;
                Draft::provider(path, &provider, components)
            }
        }
    }

    /// A version is forever, so only a dry run goes on with a suggested one. So does a repeat.
    fn suggest(
        &self,
        publisher: &mut Publisher,
        draft: &Draft,
        tagged: Option<(&Repository, Member)>,
    ) -> Result<Version> {
        let (repository, member) = tagged.unzip();
        let reachable = repository.map(Repository::reachable_tags).transpose()?.unwrap_or_default();
        let last_tag = member.as_ref().and_then(|member| member.tags(&reachable).pop());
        let version = match publisher.suggest(draft, last_tag.map(|tag| &tag.version))? {
            Suggestion::Unchanged(version) => return Ok(version),
            Suggestion::Next(version) => version,
        };
        if self.options.dry_run {
            (self.report)(ReleaseEvent::Suggested(&version));
            return Ok(version);
        }
        self.show_changes(&publisher.review(&version, draft)?);
        let or_tag = member.map(|it| format!(", or tag the commit {}", it.tag_name(&version)));
        let detail = format!(
            "The suggested next version of {} is {version}. Add --version {version}{}.",
            publisher.address(),
            or_tag.unwrap_or_default(),
        );
        Err(Diagnostic::error(NO_VERSION, detail))
    }

    pub(super) fn release(
        &self,
        publisher: &mut Publisher,
        version: &Version,
        draft: &Draft,
        mut notes: ReleaseNotes,
    ) -> Result<()> {
        (self.report)(ReleaseEvent::Problems(&draft.makeup.warnings));
        draft.check_keys(&self.options.allow_private_key)?;
        let is_repeat = publisher.has(version);
        if !is_repeat {
            notes.guard_override = self.guard(publisher, version, draft)?;
        } else if !publisher.holds(version, draft)? {
            let detail = format!(
                "{} {version} already exists with other contents. A version is immutable, so \
                 publish under a new one.",
                publisher.address()
            );
            return Err(Diagnostic::error("Version already published", detail));
        }
        let upload = match &self.key {
            Some(key) => Some(publisher.publish(version, draft, notes, key)?),
            None if is_repeat => Some(Upload::Repeated),
            None => {
                publisher.assume(version, draft);
                None
            }
        };
        (self.report)(ReleaseEvent::Released(publisher.address(), version, upload));
        Ok(())
    }

    /// Returns the override to sign. A release that needs none gets none, so it alarms nobody.
    fn guard(
        &self,
        publisher: &mut Publisher,
        version: &Version,
        draft: &Draft,
    ) -> Result<Option<String>> {
        let ReleaseOptions { dry_run, allow_breaking, .. } = self.options;
        let review = match publisher.review(version, draft) {
            Ok(review) => review,
            Err(error) if *dry_run => return Err(error),
            // A damaged release must not stop the one that replaces it. The registry still checks.
            Err(error) => {
                self.warn("The changes are not listed", &error);
                return Ok(allow_breaking.clone());
            }
        };
        if !review.breaches.is_empty() && allow_breaking.is_none() {
            let reasons = guard::refusal(version, &review.breaches).join("\n");
            return Err(Diagnostic::error("The version bump is too small", reasons + "."));
        }
        self.show_changes(&review);
        let reason = allow_breaking.clone().filter(|_| !review.breaches.is_empty());
        Ok(reason.inspect(|reason| (self.report)(ReleaseEvent::Overridden(reason))))
    }

    pub(super) fn show_changes(&self, review: &Review) {
        if let Some((version, changes)) = review.since.as_ref().filter(|it| !it.1.is_empty()) {
            (self.report)(ReleaseEvent::Changes(version, changes));
        }
    }

    fn warn(&self, summary: &str, cause: &Diagnostic) {
        let warning = Diagnostic::warning(summary, cause.to_string());
        (self.report)(ReleaseEvent::Problems(&warning.into()));
    }
}

const NO_VERSION: &str = "No version to publish";

pub(super) fn uncommitted(file: &str, version: &Version) -> Diagnostic {
    let detail = format!(
        "The tag for {version} must name what is published, but {file} differs from the commit. \
         Commit it, or publish with --version."
    );
    Diagnostic::error("Uncommitted changes", detail)
}
