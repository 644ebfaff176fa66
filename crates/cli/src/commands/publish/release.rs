//! The checks and the output that every release goes through.

use wardian_interface::guard;
use wardian_package::{PackageAddr, ReleaseNotes, SigningKey, Version};
use wardian_resolve::{Draft, Provenance, Publisher, Review, Upload, signing_key};

use super::Args;
use crate::commands::diff;
use crate::failure::Failure;
use crate::ui::Ui;

pub(super) struct Releaser<'a> {
    args: &'a Args,
    ui: &'a Ui,
    /// A dry run has none, so that a pull request's checks need no secret.
    key: Option<SigningKey>,
}

impl<'a> Releaser<'a> {
    pub(super) fn new(args: &'a Args, ui: &'a Ui) -> Result<Self, Failure> {
        let key = if args.dry_run { None } else { Some(signing_key(ui.home()?)?) };
        Ok(Self { args, ui, key })
    }

    /// Lists all that a release holds.
    pub(super) fn describe(
        &self,
        address: &PackageAddr,
        version: &Version,
        draft: &Draft,
        provenance: &Provenance,
    ) {
        let ui = self.ui;
        let verb = if self.args.dry_run { "Checking" } else { "Sending" };
        ui.say(format_args!("{verb} {} {address} {version}:", address.kind()));
        for (path, size) in draft.tree().files() {
            ui.say(format_args!("  {size:>9}  {path}"));
        }
        for zip in draft.native.iter().flat_map(|native| &native.release.zips) {
            ui.say(format_args!("  {:>9}  {}", zip.size, zip.file_name(&address.name, version)));
        }
        for (path, reason) in &draft.makeup.left_out {
            ui.say(format_args!("Left out: {path:?} ({reason})"));
        }
        for directory in &draft.makeup.bundled {
            ui.say(format_args!("Bundled:  {directory:?}"));
        }
        if let Some(manifest) = &draft.manifest {
            ui.say(format_args!("Requests: {}", manifest.capabilities));
        }
        if let Some(release) = draft.native.as_ref().map(|native| &native.release) {
            ui.say(format_args!("Protocol: {}", release.protocols.join(", ")));
            ui.say(format_args!("OpenPGP:  key ID {}", release.openpgp.key_id()));
        }
        provenance.notes.source.iter().for_each(|url| ui.say(format_args!("Source:   {url}")));
        provenance.notes.commit.iter().for_each(|id| ui.say(format_args!("Commit:   {id}")));
        if let Some(file) = &provenance.uncommitted {
            ui.say(format_args!("Commit:   none, since {file} is not committed"));
        }
        ui.say(format_args!("Digest:   {}", draft.tree().digest()));
        self.key.iter().for_each(|key| ui.say(format_args!("Signer:   {}", key.public())));
    }

    pub(super) fn release(
        &self,
        publisher: &mut Publisher,
        version: &Version,
        draft: &Draft,
        mut notes: ReleaseNotes,
    ) -> Result<(), Failure> {
        let (ui, address) = (self.ui, publisher.address().clone());
        ui.check(draft.makeup.warnings.clone())?;
        draft.check_keys(&self.args.allow_private_key)?;
        let is_repeat = publisher.has(version);
        if !is_repeat {
            notes.guard_override = self.guard(publisher, version, draft)?;
        } else if !publisher.holds(version, draft)? {
            let detail = format!(
                "{address} {version} already exists with other contents. A version is immutable, \
                 so publish under a new one."
            );
            return Err(Failure::new("Version already published", detail));
        }
        ui.flush();
        let upload = match &self.key {
            Some(key) => publisher.publish(version, draft, notes, key)?,
            None if is_repeat => Upload::Repeated,
            None => {
                publisher.assume(version, draft);
                ui.say(format_args!("Would publish {address} {version}."));
                return Ok(());
            }
        };
        ui.say(match upload {
            Upload::Created => format!("Published {address} {version}."),
            Upload::Repeated => {
                format!("{address} {version} is already published, with these files.")
            }
        });
        Ok(())
    }

    /// Returns the override to sign. A release that needs none gets none, so it alarms nobody.
    fn guard(
        &self,
        publisher: &mut Publisher,
        version: &Version,
        draft: &Draft,
    ) -> Result<Option<String>, Failure> {
        let review = match publisher.review(version, draft) {
            Ok(review) => review,
            Err(error) if self.args.dry_run => return Err(error.into()),
            // A damaged release must not stop the one that replaces it. The registry still checks.
            Err(error) => {
                self.ui.warn("The changes are not listed", error);
                return Ok(self.args.allow_breaking.clone());
            }
        };
        if !review.breaches.is_empty() && self.args.allow_breaking.is_none() {
            let reasons = guard::refusal(version, &review.breaches).join("\n");
            return Err(Failure::new("The version bump is too small", reasons + "."));
        }
        show_changes(&review, self.ui);
        let reason = self.args.allow_breaking.clone().filter(|_| !review.breaches.is_empty());
        reason.iter().for_each(|it| self.ui.say(format_args!("Override: {it}")));
        Ok(reason)
    }
}

pub(super) fn show_changes(review: &Review, ui: &Ui) {
    if let Some((version, changes)) = review.since.as_ref().filter(|since| !since.1.is_empty()) {
        ui.say(format_args!("Changes since {version}:"));
        diff::list(changes, ui);
    }
}
