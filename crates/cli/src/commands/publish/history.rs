//! `wardian publish --changed` and `--from-tags`: the releases that a repository's tags call for.
//!
//! A tagged version is always made from the tag's own commit, whatever is checked out.

use std::process::ExitCode;

use wardian_package::Kind;
use wardian_resolve::{
    Checkout, Draft, Member, Publisher, Repository, Suggestion, Tag, in_dependency_order,
};
use wardian_syntax::Sources;

use super::release::{Releaser, show_changes};
use super::{Args, uncommitted};
use crate::failure::Failure;
use crate::ui::Ui;

struct History<'a> {
    args: &'a Args,
    ui: &'a Ui,
    releaser: Releaser<'a>,
    repository: &'a Repository,
    checkout: Checkout<'a>,
    tags: Vec<Tag>,
}

pub(super) fn run(args: &Args, ui: &Ui) -> Result<ExitCode, Failure> {
    let repository = &Repository::around(&args.path)?.ok_or_else(|| {
        let detail = format!("{} is in no git repository, so it has no tags.", args.path.display());
        Failure::new("Not a git repository", detail)
    })?;
    let members = Member::all(repository, &args.path, &args.address)?;
    if members.iter().any(|member| member.address.kind() != Kind::Module) {
        let detail = "A provider has to be built first. Publish each build from its own tag.";
        return Err(Failure::new("Only modules are published from history", detail));
    }
    let tags = if args.changed { repository.reachable_tags()? } else { repository.tags()? };
    if args.from_tags && members.iter().all(|member| member.tags(&tags).is_empty()) {
        let example = members[0].tag_name(&wardian_package::Version::new(1, 2, 0));
        let detail = format!("No tag is named like {example}. In a shallow clone, fetch the tags.");
        return Err(Failure::new("No tags to publish", detail));
    }
    let (releaser, checkout) = (Releaser::new(args, ui)?, Checkout::new(repository)?);
    let history = History { args, ui, releaser, repository, checkout, tags };

    let home = ui.home()?;
    let drafts: Vec<_> =
        members.iter().map(|it| Draft::module(&it.path, home, ui.sources())).collect();
    let uses = |user: usize, used: usize| {
        user != used && drafts[user].as_ref().is_ok_and(|draft| members[used].is_used_by(draft))
    };
    let mut failed: Vec<usize> = Vec::new();
    for index in in_dependency_order(members.len(), uses) {
        let member = &members[index];
        let outcome = match (failed.iter().find(|used| uses(index, **used)), &drafts[index]) {
            _ if args.from_tags => history.release_all(member),
            (Some(used), _) => {
                let detail = format!("It uses {}, which failed.", members[*used].address);
                Err(Failure::new(format_args!("Skipped {}", member.address), detail))
            }
            (None, Err(errors)) => Err(errors.clone().into()),
            (None, Ok(draft)) => history.release_changed(member, draft),
        };
        if let Err(failure) = outcome {
            ui.report(&failure.0);
            failed.push(index);
        }
    }
    if failed.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let list: String = failed.iter().map(|it| format!("  {}\n", members[*it].address)).collect();
    let detail =
        format!("{list}\nMend what is reported above and run this again. The rest is done.");
    Err(Failure::new("Not everything could be published", detail))
}

impl History<'_> {
    /// One bad tag does not hold back the later ones.
    fn release_all(&self, member: &Member) -> Result<(), Failure> {
        let mut publisher = Publisher::open(self.ui.home()?, &member.address)?;
        let mut failed = Vec::new();
        for tag in member.tags(&self.tags) {
            if let Err(failure) = self.release_tag(member, &mut publisher, tag) {
                self.ui.note(format_args!("{} was not published:", tag.name));
                self.ui.report(&failure.0);
                failed.push(tag.name.as_str());
            }
        }
        match failed.is_empty() {
            true => Ok(()),
            false => Err(Failure::new("Some tags were left out", failed.join(", ") + ".")),
        }
    }

    fn release_changed(&self, member: &Member, draft: &Draft) -> Result<(), Failure> {
        let (ui, address) = (self.ui, &member.address);
        let mut publisher = Publisher::open(ui.home()?, address)?;
        let tags = member.tags(&self.tags);
        // What is older than the first release is history, which --from-tags brings over.
        let published = tags.iter().rposition(|tag| publisher.has(&tag.version));
        let new = &tags[published.map_or(tags.len().saturating_sub(1), |last| last + 1)..];
        new.iter().try_for_each(|tag| self.release_tag(member, &mut publisher, tag))?;

        let last = tags.last().map(|tag| &tag.version);
        if let Some(last) = last
            && publisher.holds(last, draft)?
        {
            if new.is_empty() {
                ui.say(format_args!("{address} has not changed since {last}."));
            }
            return Ok(());
        }
        let (Suggestion::Unchanged(version) | Suggestion::Next(version)) =
            publisher.suggest(draft, last)?;
        let name = member.tag_name(&version);
        if !self.args.tag {
            draft.check_keys(&self.args.allow_private_key)?;
            ui.say(format_args!(
                "{address} has changes with no tag. Tag them {name}, or add --tag."
            ));
            show_changes(&publisher.review(&version, draft)?, ui);
            return Ok(());
        }
        let provenance = self.repository.provenance(&member.path, draft)?;
        if let Some(file) = provenance.uncommitted.as_ref().filter(|_| !self.args.dry_run) {
            return Err(uncommitted(file, &version));
        }
        self.releaser.release(&mut publisher, &version, draft, provenance.notes)?;
        let is_tagged = self.repository.tags()?.iter().any(|tag| tag.name == name);
        if !self.args.dry_run && !is_tagged {
            self.repository.tag_head(&name)?;
            ui.say(format_args!("Made the tag {name}. Push it."));
        }
        Ok(())
    }

    fn release_tag(
        &self,
        member: &Member,
        publisher: &mut Publisher,
        tag: &Tag,
    ) -> Result<(), Failure> {
        let draft = |sources| {
            self.checkout.draft(tag, &member.path, self.ui.home()?, sources).map_err(Failure)
        };
        // A long history's text is kept only where an error has to quote it.
        let scratch = Sources::default();
        let (draft, notes) = draft(&scratch).or_else(|_| draft(self.ui.sources()))?;
        self.releaser.release(publisher, &tag.version, &draft, notes)
    }
}
